//! The places from which a mover may fetch.

use std::path::{Component, Path, PathBuf};

use reqwest::Url;

use crate::{Error, http};

/// A caller chooses the addresses, but a deployed mover reads them with its own network and its own files.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Allowed {
    /// For a mover inside the CLI, which can reach only what its user can.
    Anything,
    /// Only under these URLs and absolute folders, compared by whole segments of the path.
    Under(Vec<String>),
}

impl Allowed {
    pub(crate) fn check_url(&self, url: &Url) -> Result<(), Error> {
        let Self::Under(prefixes) = self else { return Ok(()) };
        let holds =
            |prefix: Url| prefix.origin() == url.origin() && http::segments(url).starts_with(&http::segments(&prefix));
        if prefixes.iter().filter_map(|prefix| Url::parse(prefix).ok()).any(holds) {
            return Ok(());
        }
        Err(Error::NotAllowed(http::shown(url)))
    }

    /// Judges the path as it is written, so that a refusal tells nothing about the mover's files.
    pub(crate) fn check_path(&self, path: &Path) -> Result<(), Error> {
        let Self::Under(prefixes) = self else { return Ok(()) };
        let climbs = path.components().any(|it| it == Component::ParentDir);
        if !climbs && folders(prefixes).any(|folder| path.starts_with(folder)) {
            return Ok(());
        }
        Err(Error::NotAllowed(path.display().to_string()))
    }

    /// Whether a path with its links resolved is still inside. A listed folder may itself be a link.
    pub(crate) fn holds_resolved(&self, resolved: &Path) -> bool {
        let Self::Under(prefixes) = self else { return true };
        folders(prefixes).filter_map(|folder| folder.canonicalize().ok()).any(|folder| resolved.starts_with(folder))
    }
}

fn folders(prefixes: &[String]) -> impl Iterator<Item = PathBuf> {
    prefixes.iter().filter_map(|prefix| match Url::parse(prefix) {
        Ok(url) if url.scheme() == "file" => url.to_file_path().ok(),
        _ => Some(PathBuf::from(prefix)).filter(|path| path.is_absolute()),
    })
}
