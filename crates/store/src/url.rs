//! The URL of an archive or a prefix. It is read strictly, so that what is checked is what the store gets.

use std::{fmt, path::PathBuf, str::FromStr};

use jiff::Timestamp;
use object_store::path::Path;
use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, utf8_percent_encode};

use crate::name;

const MAX_BYTES: usize = 2000;
const ESCAPED: &AsciiSet = &CONTROLS.add(b' ').add(b'%').add(b'?').add(b'#');
const AZURE_HOSTS: [&str; 4] =
    ["blob.core.windows.net", "dfs.core.windows.net", "blob.fabric.microsoft.com", "dfs.fabric.microsoft.com"];

/// Why a URL is refused. It never repeats the URL, which may hold a credential.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum InvalidUrl {
    /// It names no store that Ferry knows.
    #[error(
        "write s3://BUCKET/PATH, gs://BUCKET/PATH, az://CONTAINER/PATH or file:///PATH; \
         for another S3 server, set AWS_ENDPOINT_URL in the mover's environment"
    )]
    Form,
    /// It has a part that could be a credential.
    #[error("it may have no user, password, port, query or fragment; credentials belong in the mover's environment")]
    Credentials,
    /// Its path could mean different things to Ferry and to a store.
    #[error("its path must be UTF-8, without `.` or `..` or empty parts, backslashes or control characters")]
    Path,
    /// It is beyond the limit.
    #[error("it is longer than {MAX_BYTES} bytes")]
    TooLong,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Backend {
    Local,
    S3,
    Google,
    Azure,
}

/// An archive, if its name ends in `.tar.zst` or `.tar.zst.age`, and otherwise a prefix.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Url {
    pub(crate) backend: Backend,
    /// Everything up to the bucket or container, with no slash at the end.
    pub(crate) base: String,
    pub(crate) path: Path,
}

impl FromStr for Url {
    type Err = InvalidUrl;

    fn from_str(text: &str) -> Result<Self, InvalidUrl> {
        if text.len() > MAX_BYTES {
            return Err(InvalidUrl::TooLong);
        }
        let (scheme, rest) = text.trim().split_once("://").ok_or(InvalidUrl::Form)?;
        let (authority, path) = split(rest);
        let (user, host) = authority.split_once('@').map_or((None, authority), |(user, host)| (Some(user), host));
        let scheme = scheme.to_ascii_lowercase();
        // Hadoop's form has the container where other URLs have a user.
        let names_container = matches!(&*scheme, "az" | "abfs" | "abfss") && is_azure(host);
        if rest.contains(['?', '#']) || authority.contains(':') || (user.is_some() && !names_container) {
            return Err(InvalidUrl::Credentials);
        }
        let (backend, base, path) = match &*scheme {
            "file" if matches!(authority, "" | "localhost") => (Backend::Local, "file://".to_owned(), path),
            _ if !is_name(host) || !user.is_none_or(is_name) => return Err(InvalidUrl::Form),
            "s3" | "s3a" => (Backend::S3, format!("s3://{host}"), path),
            "gs" => (Backend::Google, format!("gs://{host}"), path),
            "az" | "azure" | "adl" | "abfs" | "abfss" => (Backend::Azure, format!("{scheme}://{authority}"), path),
            "https" if is_azure(host) && is_name(split(path).0) => {
                let (container, path) = split(path);
                (Backend::Azure, format!("https://{host}/{container}"), path)
            }
            _ => return Err(InvalidUrl::Form),
        };
        let path = percent_decode_str(path).decode_utf8().map_err(|_| InvalidUrl::Path)?;
        // Azure takes a backslash for a slash, and drops the dots at the end of a part.
        let is_ambiguous = |part: &str| part.contains('\\') || part.chars().all(|c| matches!(c, '.' | ' '));
        if path.split_terminator('/').any(is_ambiguous) {
            return Err(InvalidUrl::Path);
        }
        Ok(Self { backend, base, path: Path::parse(path).map_err(|_| InvalidUrl::Path)? })
    }
}

fn split(text: &str) -> (&str, &str) {
    text.split_once('/').unwrap_or((text, ""))
}

fn is_name(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphanumeric())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
}

fn is_azure(host: &str) -> bool {
    host.split_once('.').is_some_and(|(_, service)| AZURE_HOSTS.contains(&service))
}

impl Url {
    /// Whether it names one archive, and no prefix.
    pub fn is_archive(&self) -> bool {
        name::is_archive(self.name())
    }

    /// Whether it has the name of an encrypted archive.
    pub fn is_named_encrypted(&self) -> bool {
        name::is_encrypted(self.name())
    }

    /// Whether `other` is this, or lies under it at any depth. Links on a local disk are not looked at.
    pub fn contains(&self, other: &Self) -> bool {
        self.base == other.base && other.path.prefix_matches(&self.path)
    }

    /// The prefix that it lies directly under.
    pub fn parent(&self) -> Self {
        self.at(self.path.parent().unwrap_or_default())
    }

    /// The path of a `file://` URL.
    pub fn local_path(&self) -> Option<PathBuf> {
        (self.backend == Backend::Local).then(|| format!("/{}", self.path).into())
    }

    /// A new archive under this prefix, named for the present moment.
    pub fn dated(&self, encrypted: bool) -> Self {
        self.at(self.path.clone().join(name::dated(Timestamp::now(), encrypted)))
    }

    pub(crate) fn name(&self) -> &str {
        self.path.filename().unwrap_or_default()
    }

    pub(crate) fn at(&self, path: Path) -> Self {
        Self { backend: self.backend, base: self.base.clone(), path }
    }
}

impl fmt::Display for Url {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.base, utf8_percent_encode(self.path.as_ref(), ESCAPED))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_form_has_one_spelling_that_reads_back() {
        for (typed, backend, spelled) in [
            ("s3://b", Backend::S3, "s3://b/"),
            (" S3A://b/x/y/ ", Backend::S3, "s3://b/x/y"),
            ("gs://a.b_c/my backups/é%3f%252e", Backend::Google, "gs://a.b_c/my%20backups/%C3%A9%3F%252e"),
            ("az://c/x", Backend::Azure, "az://c/x"),
            ("abfss://c@a.dfs.core.windows.net/x", Backend::Azure, "abfss://c@a.dfs.core.windows.net/x"),
            ("https://a.blob.core.windows.net/c", Backend::Azure, "https://a.blob.core.windows.net/c/"),
            ("file://localhost/a/b.tar.zst", Backend::Local, "file:///a/b.tar.zst"),
        ] {
            let url: Url = typed.parse().unwrap();
            assert_eq!((url.backend, url.to_string().as_str()), (backend, spelled));
            assert_eq!(spelled.parse(), Ok(url));
        }
    }

    #[test]
    fn credentials_other_hosts_and_ambiguous_paths_are_refused() {
        let refused = |error, texts: &[&str]| {
            texts.iter().for_each(|text| assert_eq!(text.parse::<Url>(), Err(error), "{text}"));
        };
        refused(InvalidUrl::Credentials, &["s3://id:key@b/x", "s3://id:k/ey@b/x", "gs://token@b", "az://key@c/x"]);
        refused(InvalidUrl::Credentials, &["az://c/x?sig=1", "s3://b#x", "abfs://c:key@a.dfs.core.windows.net"]);
        refused(InvalidUrl::Form, &["", "/x", "s3:/b", "s3:///x", "s3://../x", "s3://b%2Fc", "file://x/y"]);
        refused(InvalidUrl::Form, &["http://localhost/b", "https://a.blob.core.windows.net.example/c", "memory:///"]);
        refused(InvalidUrl::Form, &["https://a.blob.core.windows.net", "https://a.blob.core.windows.net/../c"]);
        refused(InvalidUrl::Path, &["s3://b/a/../x", "s3://b/a/%2e%2E/x", "s3://b/a%2F..%2Fx", "s3://b//x"]);
        refused(InvalidUrl::Path, &["az://c/a/..%5Cx", "az://c/a/.../x", "file:///a/%00", "gs://b/%ff", "s3://b/a\nb"]);
        refused(InvalidUrl::TooLong, &[&format!("s3://b/{}", "x".repeat(2000))]);
    }

    #[test]
    fn a_prefix_contains_whole_names_of_its_own_bucket() {
        let contains = |text: &str| "s3://b/team".parse::<Url>().unwrap().contains(&text.parse().unwrap());
        assert!(["s3://b/team", "s3a://b/team/", "s3://b/%74eam/a/b.tar.zst"].into_iter().all(contains));
        assert!(
            !["s3://b", "s3://b/team2", "s3://b/team.tar.zst", "s3://b2/team", "gs://b/team"].into_iter().any(contains)
        );
    }
}
