//! Downloads within limits of size and time, and keeps credentials with the host that they are for.

use std::net::IpAddr;
use std::time::{Duration, SystemTime};

use reqwest::header::{ACCEPT, LINK, LOCATION};
use reqwest::{Client, Response, StatusCode, Url, redirect};
use serde::de::DeserializeOwned;
use tokio::sync::OnceCell;

use crate::Error;
use crate::address::decoded;

/// For one file or page, with its redirects.
const TIMEOUT: Duration = Duration::from_secs(120);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_REDIRECTS: usize = 5;
/// Ten pages of the largest size hold as many versions as a plan takes.
const MAX_PAGES: usize = 10;
/// GitHub describes every file of every release in its list.
const MAX_PAGE_BYTES: usize = 32 << 20;

/// Clients are built at first use, since loading the system's certificates is slow and a folder needs none.
pub(crate) struct Http {
    timeout: Duration,
    tls: OnceCell<Client>,
    loopback: OnceCell<Client>,
}

/// How to ask one host.
#[derive(Clone, Copy)]
pub(crate) struct Session<'a> {
    pub http: &'a Http,
    pub token: Option<&'a str>,
    /// What an error advises to set.
    pub credential: &'static str,
}

struct Answer {
    body: Vec<u8>,
    has_next_page: bool,
}

impl Session<'_> {
    pub async fn file(self, url: &Url, limit: usize) -> Result<Vec<u8>, Error> {
        Ok(self.get(url, "application/octet-stream", limit).await?.body)
    }

    pub async fn json<T: DeserializeOwned>(self, url: &Url) -> Result<T, Error> {
        self.get(url, "application/json", MAX_PAGE_BYTES).await?.json(url)
    }

    /// Counts the pages itself, so that no link can lead the token elsewhere.
    pub async fn list<T: DeserializeOwned>(self, url: &Url) -> Result<Vec<T>, Error> {
        let mut items = Vec::new();
        for page in 1..=MAX_PAGES {
            let mut url = url.clone();
            url.query_pairs_mut().append_pair("per_page", "100").append_pair("page", &page.to_string());
            let answer = self.get(&url, "application/json", MAX_PAGE_BYTES).await?;
            items.extend(answer.json::<Vec<T>>(&url)?);
            if !answer.has_next_page {
                break;
            }
        }
        Ok(items)
    }

    async fn get(self, url: &Url, accept: &str, limit: usize) -> Result<Answer, Error> {
        let download = async {
            let response = self.follow(url, accept).await?;
            self.check(url, &response)?;
            Answer::read(url, response, limit).await
        };
        let late = |_| Error::unreadable(shown(url), format!("it took more than {:?}", self.http.timeout));
        tokio::time::timeout(self.http.timeout, download).await.map_err(late)?
    }

    async fn follow(self, first: &Url, accept: &str) -> Result<Response, Error> {
        let mut url = first.clone();
        for _ in 0..=MAX_REDIRECTS {
            let client = self.http.client(&url).await.map_err(|error| failed(first, error))?;
            let mut request = client.get(without_credentials(&url)).header(ACCEPT, accept);
            if url.origin() == first.origin() {
                if !first.username().is_empty() {
                    request = request.basic_auth(decoded(first.username()), first.password().map(decoded));
                } else if let Some(token) = self.token {
                    request = request.bearer_auth(token);
                }
            }
            let response = request.send().await.map_err(|error| failed(first, error))?;
            let Some(location) = header(&response, LOCATION.as_str()).filter(|_| response.status().is_redirection())
            else {
                return Ok(response);
            };
            // A remote host has no business with what listens on the mover's loopback.
            let is_safe = |next: &Url| is_protected(next) && (is_loopback(&url) || !is_loopback(next));
            let next = url.join(location).ok().filter(is_safe);
            url = next.ok_or_else(|| Error::unreadable(shown(first), "it redirects to no remote https address"))?;
        }
        Err(Error::unreadable(shown(first), format!("it redirects more than {MAX_REDIRECTS} times")))
    }

    fn check(self, url: &Url, response: &Response) -> Result<(), Error> {
        let place = shown(url);
        let credential = self.credential;
        let status = response.status();
        // GitHub also answers 403 when a limit is used up.
        let is_used_up =
            header(response, "x-ratelimit-remaining") == Some("0") || header(response, "retry-after").is_some();
        if status == StatusCode::TOO_MANY_REQUESTS || (status == StatusCode::FORBIDDEN && is_used_up) {
            let when = seconds_to_wait(response).map_or("later".into(), |seconds| format!("in {seconds} seconds"));
            return Err(Error::RateLimited { place, when, credential });
        }
        match status.as_u16() {
            200 => Ok(()),
            404 => Err(Error::NotFound(place)),
            status @ (401 | 403) => Err(Error::Refused { place, status, credential }),
            _ => Err(Error::unreadable(place, format!("the HTTP status is {status}"))),
        }
    }
}

impl Answer {
    async fn read(url: &Url, mut response: Response, limit: usize) -> Result<Self, Error> {
        let has_next_page = header(&response, LINK.as_str()).is_some_and(|links| links.contains(r#"rel="next""#))
            || header(&response, "x-next-page").is_some_and(|page| !page.is_empty());
        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(|error| failed(url, error))? {
            if body.len() + chunk.len() > limit {
                return Err(Error::TooLarge { place: shown(url), limit });
            }
            body.extend_from_slice(&chunk);
        }
        Ok(Self { body, has_next_page })
    }

    fn json<T: DeserializeOwned>(&self, url: &Url) -> Result<T, Error> {
        serde_json::from_slice(&self.body)
            .map_err(|_| Error::unreadable(shown(url), "the answer is not the API's JSON"))
    }
}

impl Default for Http {
    fn default() -> Self {
        Self::with_timeout(TIMEOUT)
    }
}

impl Http {
    pub fn with_timeout(timeout: Duration) -> Self {
        Self { timeout, tls: OnceCell::new(), loopback: OnceCell::new() }
    }

    async fn client(&self, url: &Url) -> reqwest::Result<&Client> {
        let builder = || {
            ferry_cluster::set_up_tls();
            Client::builder().user_agent("ferry").redirect(redirect::Policy::none()).connect_timeout(CONNECT_TIMEOUT)
        };
        if url.scheme() == "https" {
            return self.tls.get_or_try_init(async || builder().build()).await;
        }
        // A proxy would see the token in the clear.
        self.loopback.get_or_try_init(async || builder().no_proxy().tls_certs_only([]).build()).await
    }
}

fn header<'a>(response: &'a Response, name: &str) -> Option<&'a str> {
    response.headers().get(name)?.to_str().ok()
}

fn seconds_to_wait(response: &Response) -> Option<u64> {
    let number = |name| header(response, name)?.parse::<u64>().ok();
    let now = SystemTime::UNIX_EPOCH.elapsed().ok()?.as_secs();
    let reset = number("x-ratelimit-reset").or_else(|| number("ratelimit-reset"));
    number("retry-after").or(reset.map(|reset| reset.saturating_sub(now)))
}

/// Gives only the innermost cause. The outer one quotes the URL, and a download host's is signed.
fn failed(url: &Url, error: reqwest::Error) -> Error {
    let error = error.without_url();
    let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |it| it.source());
    Error::unreadable(shown(url), causes.last().unwrap_or(&error))
}

/// Whether nobody on the network can read or change a request.
pub(crate) fn is_protected(url: &Url) -> bool {
    url.scheme() == "https" || (url.scheme() == "http" && is_loopback(url))
}

fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost" || host.parse().is_ok_and(|address: IpAddr| address.to_canonical().is_loopback())
}

fn without_credentials(url: &Url) -> Url {
    let mut url = url.clone();
    // These fail only for a URL that can have no credentials.
    let _ = url.set_username("");
    let _ = url.set_password(None);
    url
}

/// A URL as an error may show it.
pub(crate) fn shown(url: &Url) -> String {
    format!("{}{}", url.origin().ascii_serialization(), url.path())
}

/// The segments of the path, still encoded.
pub(crate) fn segments(url: &Url) -> Vec<&str> {
    url.path().split('/').filter(|segment| !segment.is_empty()).collect()
}

/// The URL without the last segments of its path.
pub(crate) fn parent(url: &Url, levels: usize) -> Url {
    let segments = segments(url);
    let mut parent = url.clone();
    parent.set_path(&segments[..segments.len().saturating_sub(levels)].join("/"));
    parent
}

/// The URL with more segments, which are encoded.
pub(crate) fn child(url: &Url, segments: &[&str]) -> Url {
    let mut child = url.clone();
    child.path_segments_mut().expect("an HTTP URL has a path").pop_if_empty().extend(segments);
    child
}
