//! Fetches providers' releases from folders, GitHub and GitLab.

mod address;
mod allowed;
mod config;
mod error;
mod folder;
mod github;
mod gitlab;
mod http;
mod repositories;
#[cfg(test)]
mod tests;

pub use allowed::Allowed;
pub use config::read_config;
pub use error::Error;
pub use repositories::Repositories;

/// The variable that opens repositories on GitHub.
const GITHUB_TOKEN: &str = "GITHUB_TOKEN";
/// The variable that opens repositories on GitLab.
const GITLAB_TOKEN: &str = "GITLAB_ACCESS_TOKEN";

/// UTF-8, unless a byte order mark says that Windows wrote UTF-16.
fn decode(bytes: &[u8]) -> String {
    encoding_rs::UTF_8.decode(bytes).0.into_owned()
}
