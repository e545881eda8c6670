//! Why a store cannot be used.

use crate::Url;

const MAX_CAUSE_CHARS: usize = 500;

/// Why a store did not do what was asked. Each message names the place, and none shows a credential.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The archive is not there.
    #[error("the archive {0} does not exist; `ferry backup list` shows those that do")]
    Missing(Url),
    /// A prefix has no archive to call its newest.
    #[error("{0} holds no archive with a dated name; check the URL, or name an archive (*.tar.zst or *.tar.zst.age)")]
    NoneDated(Url),
    /// The store refused, or did not answer.
    #[error("cannot {action} {url}: {cause}; {}", remedy(url))]
    Failed {
        /// What was asked.
        action: &'static str,
        /// The archive or the prefix.
        url: Url,
        /// The answer.
        cause: String,
    },
    /// The caller stopped an upload.
    #[error("the upload was interrupted")]
    Interrupted,
}

impl Error {
    /// A stable code in `UPPER_SNAKE_CASE`.
    pub fn reason(&self) -> &'static str {
        match self {
            Self::Missing(_) | Self::NoneDated(_) => "ARCHIVE_NOT_FOUND",
            Self::Failed { .. } | Self::Interrupted => "STORE_FAILED",
        }
    }

    pub(crate) fn failed<E: std::error::Error + 'static>(action: &'static str, url: &Url) -> impl FnOnce(E) -> Self {
        move |error| {
            let outer: &(dyn std::error::Error + 'static) = &error;
            let root = std::iter::successors(Some(outer), |error| error.source()).last().unwrap_or(outer);
            Self::Failed { action, url: url.clone(), cause: without_credentials(&root.to_string()) }
        }
    }
}

fn remedy(url: &Url) -> &'static str {
    match url.local_path() {
        Some(_) => "check that the directory exists, its permissions and the free space",
        None => "check the URL, and the endpoint and credentials in the mover's environment",
    }
}

/// A URL's query can hold a signature, and a store's XML can repeat the whole request with its session token.
fn without_credentials(message: &str) -> String {
    let element = |name: &str| Some(message.split_once(&format!("<{name}>"))?.1.split_once('<')?.0);
    let lead = message.split('<').next();
    let words = [lead, element("Code"), element("Message")].into_iter().flatten().flat_map(str::split_whitespace);
    let words: Vec<_> = words.filter_map(|word| word.split('?').next()).collect();
    words.join(" ").trim_end_matches(['.', ':']).chars().take(MAX_CAUSE_CHARS).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cause_keeps_the_code_and_loses_signatures_and_echoed_headers() {
        let message = "GET https://a/c?sig=hunter2 gave 403: <?xml version=\"1.0\"?>\n<Error><Code>Mismatch</Code>\
                       <Message>Bad key.</Message><CanonicalRequest>token:hunter2</CanonicalRequest></Error>";
        assert_eq!(without_credentials(message), "GET https://a/c gave 403: Mismatch Bad key");
    }
}
