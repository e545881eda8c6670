//! Where backups are, and which of those places requests may name.

use std::fmt;
use std::fs::DirEntry;
use std::path::{Component, Path, PathBuf};
use std::str::FromStr;

use ferry_api::mover::BackupLocation;
use ferry_api::mover::backup_location::Place;
use ferry_api::status::{error, invalid};
use ferry_store::Url;
use tonic::{Code, Status};

/// In a root, the folder that has one for each namespace.
const OWNED: &str = "namespaces";

/// A place for backups.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Location {
    /// A directory of object files.
    Directory(PathBuf),
    /// An archive, or a prefix of archives.
    Url(Url),
}

/// Which locations requests may name.
#[derive(Clone, Debug)]
pub enum BackupRoot {
    /// These and those under them. A deployed mover starts with none, as its callers are not its machine's users.
    Under(Vec<Location>),
    /// Any, for a mover embedded in the user's own process.
    Anywhere,
}

/// Reads a flag: a URL, or a path from the working directory.
impl FromStr for Location {
    type Err = Box<dyn std::error::Error + Send + Sync>;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        Ok(if text.contains("://") { Self::Url(text.parse()?) } else { Self::Directory(std::path::absolute(text)?) })
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Directory(path) => path.display().fmt(f),
            Self::Url(url) => url.fmt(f),
        }
    }
}

impl Location {
    pub(crate) fn parse(field: &str, location: Option<&BackupLocation>) -> Result<Self, Status> {
        match location.and_then(|location| location.place.as_ref()) {
            Some(Place::Url(url)) => parse_url(&format!("{field}.url"), url).map(Self::Url),
            Some(Place::Directory(path)) => parse_directory(&format!("{field}.directory"), path).map(Self::Directory),
            None => Err(invalid(field, "name the backup's directory or URL")),
        }
    }

    pub(crate) fn url(&self) -> Option<&Url> {
        match self {
            Self::Url(url) => Some(url),
            Self::Directory(_) => None,
        }
    }

    /// The URL as a summary gives it. It is empty for a directory.
    pub(crate) fn archive_url(&self) -> String {
        self.url().map(Url::to_string).unwrap_or_default()
    }

    fn local_path(&self) -> Option<PathBuf> {
        match self {
            Self::Directory(path) => Some(path.clone()),
            Self::Url(url) => url.local_path(),
        }
    }
}

pub(crate) fn parse_url(field: &str, url: &str) -> Result<Url, Status> {
    url.parse().map_err(|cause: ferry_store::InvalidUrl| invalid(field, cause.to_string()))
}

pub(crate) fn parse_directory(field: &str, path: &str) -> Result<PathBuf, Status> {
    match path {
        "" => Err(invalid(field, "name the backup's directory")),
        // Other errors repeat the path, and a URL may hold a credential.
        _ if path.contains("://") => Err(invalid(field, "this is a URL, and no directory")),
        _ => Ok(path.into()),
    }
}

impl BackupRoot {
    /// The namespace N, if a location is in the folder `namespaces/N` of a root and no link leads out of that.
    pub(crate) fn owner_of(&self, location: &Location) -> Option<String> {
        self.folder_in(&format!("{OWNED}/"), location).filter(|name| ferry_api::is_dns_label(name))
    }

    /// The name F, if a location is in any other folder `F` of a root and no link leads out of that.
    pub(crate) fn folder_of(&self, location: &Location) -> Option<String> {
        self.folder_in("", location).filter(|name| name != OWNED)
    }

    /// `parent` is a path from a root. It is empty, or ends in a slash.
    fn folder_in(&self, parent: &str, location: &Location) -> Option<String> {
        let Self::Under(roots) = self else { return None };
        let location = self.permit(location).ok()?;
        let folder = |root: &Location| match location.local_path() {
            Some(path) => {
                let folders = root.local_path()?.join(parent);
                let name = path.strip_prefix(&folders).ok()?.iter().next()?.to_str()?;
                (!folders.join(name).exists() || is_inside(&path, &folders.join(name))).then(|| name.to_owned())
            }
            None => {
                let folders = format!("{}/{parent}", root.url()?.to_string().trim_end_matches('/'));
                Some(location.to_string().strip_prefix(&folders)?.split('/').next()?.to_owned())
            }
        };
        roots.iter().find_map(folder)
    }

    /// The location to open, if requests may use it.
    pub(crate) fn permit(&self, location: &Location) -> Result<Location, Status> {
        match location {
            Location::Directory(path) => self.permit_directory(path).map(Location::Directory),
            Location::Url(url) => self.permit_url(url).map(|()| location.clone()),
        }
    }

    pub(crate) fn permit_url(&self, url: &Url) -> Result<(), Status> {
        let Self::Under(roots) = self else { return Ok(()) };
        match url.local_path() {
            Some(path) => self.permit_directory(&path).map(drop),
            None if roots.iter().filter_map(Location::url).any(|root| root.contains(url)) => Ok(()),
            None => Err(refusal(roots, url)),
        }
    }

    pub(crate) fn permit_directory(&self, directory: &Path) -> Result<PathBuf, Status> {
        let Self::Under(roots) = self else { return Ok(directory.into()) };
        let mut local = roots.iter().filter_map(Location::local_path).peekable();
        let path = local.peek().map(|first| first.join(directory));
        path.filter(|path| local.any(|root| is_inside(path, &root))).ok_or_else(|| refusal(roots, directory.display()))
    }
}

fn refusal(roots: &[Location], asked: impl fmt::Display) -> Status {
    let message = match roots.iter().map(Location::to_string).collect::<Vec<_>>().join(", ") {
        roots if roots.is_empty() => "this mover has no place for backups; give it --backup-root".into(),
        roots => format!("{asked} lies or links outside the mover's backup roots: {roots}"),
    };
    error(Code::PermissionDenied, "LOCATION_NOT_ALLOWED", message, &[])
}

/// Whether a path is under a root as written and with its links followed, and so is all that would be read in it.
fn is_inside(path: &Path, root: &Path) -> bool {
    let climbs = |rest: &Path| rest.components().any(|part| part == Component::ParentDir);
    let (Ok(false), Ok(root)) = (path.strip_prefix(root).map(climbs), root.canonicalize()) else { return false };
    // What does not exist yet would come to lie in its nearest ancestor that does.
    let stays =
        |path: &Path| path.ancestors().find_map(|it| it.canonicalize().ok()).is_some_and(|it| it.starts_with(&root));
    let is_link = |entry: &DirEntry| entry.file_type().is_ok_and(|kind| kind.is_symlink());
    // Of the folders in a backup, only Ferry's own are entered.
    let is_read = |link: &DirEntry| !link.path().is_dir() || link.file_name().as_encoded_bytes().starts_with(b".ferry");
    stays(path)
        && path.read_dir().into_iter().flatten().flatten().filter(is_link).filter(is_read).all(|it| stays(&it.path()))
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn a_namespace_owns_its_folder_in_each_root_and_nothing_that_leads_out_of_it() {
        let scratch = tempfile::tempdir().unwrap();
        let at = |path: &str| format!("{}/{path}", scratch.path().display());
        ["namespaces/a", "namespaces/b"].iter().for_each(|it| fs::create_dir_all(at(it)).unwrap());
        symlink(at("namespaces/b"), at("namespaces/a/link")).unwrap();
        let roots = BackupRoot::Under(["s3://x/team", "gs://y", &at("")].map(|root| root.parse().unwrap()).into());
        for (text, owner) in [
            ("namespaces/a/nightly", Some("a")),
            ("./namespaces/new", Some("new")),
            (&format!("file://{}", at("namespaces/b/c.tar.zst")), Some("b")),
            ("s3://x/team/namespaces/%61/c.tar.zst", Some("a")),
            ("gs://y/namespaces/a", Some("a")),
            ("namespaces/a/link", None),
            ("namespaces/a/../b", None),
            ("namespaces/new/../b", None),
            ("namespaces", None),
            ("a", None),
            ("s3://x/namespaces/a", None),
            ("s3://x/team/namespaces/a.tar.zst", None),
        ] {
            let location = if text.contains("://") { text.parse().unwrap() } else { Location::Directory(text.into()) };
            assert_eq!(roots.owner_of(&location).as_deref(), owner, "{text}");
        }

        fs::create_dir(at("daily")).unwrap();
        symlink(at("namespaces/b"), at("daily/link")).unwrap();
        for (text, folder) in [
            ("daily/old", Some("daily")),
            ("s3://x/team/daily/c.tar.zst", Some("daily")),
            ("daily/link", None),
            ("daily/../weekly", None),
            ("namespaces/a", None),
            ("s3://x/team", None),
        ] {
            let location = if text.contains("://") { text.parse().unwrap() } else { Location::Directory(text.into()) };
            assert_eq!(roots.folder_of(&location).as_deref(), folder, "{text}");
        }
    }

    #[test]
    fn a_location_cannot_leave_the_backup_roots() {
        let scratch = tempfile::tempdir().unwrap();
        let at = |path: &str| format!("{}/{path}", scratch.path().display());
        ["root/baited", "root/plain", "root2", "second"].iter().for_each(|it| fs::create_dir_all(at(it)).unwrap());
        fs::write(at("root2/secret.yaml"), "").unwrap();
        symlink(at("root2"), at("root/out")).unwrap();
        symlink(at("root/plain"), at("root/latest")).unwrap();
        symlink(at("root2/secret.yaml"), at("root/baited/a.tar.zst")).unwrap();
        let roots = ["s3://b/team".into(), at("root"), format!("file://{}", at("second"))];
        let roots = BackupRoot::Under(roots.iter().map(|root| root.parse().unwrap()).collect());
        let permit = |text: &str| {
            let place = if text.contains("://") { Place::Url } else { Place::Directory };
            let location = Location::parse("location", Some(&BackupLocation { place: Some(place(text.into())) }));
            roots.permit(&location.unwrap()).map_err(|status| status.code())
        };
        let url = |path: &str| format!("file://{}", at(path));

        assert_eq!(permit("nightly"), Ok(Location::Directory(at("root/nightly").into())));
        for allowed in ["latest", &at("root"), &at("second/a"), &url("root/plain/a.tar.zst"), "s3://b/team/a"] {
            assert!(permit(allowed).is_ok(), "{allowed}");
        }
        let paths = ["../root2", "a/../../root2", "out", "out/new/deeper", "baited", &at("root2")];
        let urls =
            [&url("root2"), &url("root/%6Fut/a.tar.zst"), &url("root/baited/a.tar.zst"), "s3://b/team2", "s3://b"];
        for refused in paths.into_iter().chain(urls) {
            assert_eq!(permit(refused), Err(Code::PermissionDenied), "{refused}");
        }
        let nowhere = BackupRoot::Under(Vec::new());
        assert!(nowhere.permit_directory(scratch.path()).unwrap_err().message().contains("--backup-root"));
    }
}
