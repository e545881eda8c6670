//! The forms of a repository's address. Each ends in `VERSION/FILE`.

use std::path::{Path, PathBuf};

use ferry_providers::parse_version;
use percent_encoding::percent_decode_str;
use reqwest::Url;

use crate::http;

const FORMS: &str = "write /FOLDER/LABEL/VERSION/FILE, https://HOST/OWNER/REPOSITORY/releases/VERSION/FILE \
    or https://HOST/api/v4/projects/PROJECT/packages/generic/NAME/VERSION/FILE";

/// Where one provider's components are.
pub(crate) struct Address {
    pub source: Source,
    /// `None` for `latest`.
    pub version: Option<String>,
    pub file: String,
}

/// All of an address that stands before the version.
pub(crate) enum Source {
    Folder(PathBuf),
    GitHub(Url),
    GitLab(Url),
}

impl Address {
    pub fn parse(text: &str, label: &str) -> Result<Self, &'static str> {
        if Path::new(text).is_absolute() {
            return Self::of_path(Path::new(text), label);
        }
        let url = Url::parse(text).map_err(|_| FORMS)?;
        match url.scheme() {
            "file" => Self::of_path(&url.to_file_path().map_err(|()| FORMS)?, label),
            _ if http::is_protected(&url) => Self::of_url(&url),
            "http" => Err("use https; plain http is only for loopback addresses"),
            _ => Err(FORMS),
        }
    }

    fn of_path(path: &Path, label: &str) -> Result<Self, &'static str> {
        let release = path.parent().ok_or(FORMS)?;
        // Under another label, the components would be installed as a provider that they are not.
        let folder = release.parent().filter(|folder| folder.ends_with(label));
        let folder = folder.ok_or("the folder that holds the versions must be named by the provider's label")?;
        Self::new(Source::Folder(folder.into()), name_of(release)?, name_of(path)?)
    }

    fn of_url(url: &Url) -> Result<Self, &'static str> {
        if url.query().is_some() || url.fragment().is_some() {
            return Err("it may have no query and no fragment");
        }
        let segments = http::segments(url);
        // Some servers decode a path before they resolve it.
        if segments.iter().any(|segment| decoded(segment).split(['/', '\\']).any(|part| part == "..")) {
            return Err("it may not hold `..`");
        }
        let (source, version, file) = match segments.as_slice() {
            [.., "api", "v4", "projects", _, "packages", "generic", _, version, file] => {
                (Source::GitLab(http::parent(url, 2)), version, file)
            }
            [_, _, "releases", version, file] => (Source::GitHub(http::parent(url, 2)), version, file),
            // The links on GitHub's own pages.
            [_, _, "releases", "download", version, file]
            | [_, _, "releases", version @ "latest", "download", file] => {
                (Source::GitHub(http::parent(url, 3)), version, file)
            }
            _ => return Err(FORMS),
        };
        Self::new(source, &decoded(version), &decoded(file))
    }

    fn new(source: Source, version: &str, file: &str) -> Result<Self, &'static str> {
        if file.contains(['/', '\\']) {
            return Err(FORMS);
        }
        let version = match version {
            "latest" => None,
            _ if parse_version(version).is_some() => Some(version.into()),
            _ => return Err("the part before the file's name must be `latest` or a version such as v1.2.3"),
        };
        Ok(Self { source, version, file: file.into() })
    }
}

fn name_of(path: &Path) -> Result<&str, &'static str> {
    path.file_name().and_then(|name| name.to_str()).ok_or(FORMS)
}

pub(crate) fn decoded(segment: &str) -> String {
    percent_decode_str(segment).decode_utf8_lossy().into_owned()
}
