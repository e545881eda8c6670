//! Repositories on the stand-ins for GitHub and GitLab.

use std::time::SystemTime;

use axum::http::StatusCode;
use axum::response::{IntoResponse, Redirect, Response};
use reqwest::Url;
use tokio::net::TcpListener;

use super::stand_in::{FILES, StandIn, TOKEN};
use super::{config_of, open, toy};
use crate::http::{Http, Session};
use crate::repositories::MAX_METADATA_BYTES;
use crate::{Allowed, Error, GITHUB_TOKEN, GITLAB_TOKEN, Repositories};

fn on_github(host: &StandIn, version: &str) -> String {
    format!("{}/acme/toy/releases/{version}/components.yaml", host.url)
}

fn on_gitlab(host: &StandIn, version: &str) -> String {
    format!("{}/api/v4/projects/acme%2Ftoy/packages/generic/toy/{version}/components.yaml", host.url)
}

fn with_token(url: &str, variable: &str) -> Repositories {
    let mut config = config_of(url);
    config.variables.insert(variable.into(), TOKEN.into());
    open(&config)
}

fn has_no_credentials(host: &StandIn) -> bool {
    !host.asked().is_empty() && host.asked().iter().all(|it| it.authorization.is_none())
}

#[tokio::test]
async fn github_is_listed_page_by_page_without_drafts_and_unfinished_releases() {
    let mut releases = Vec::from_iter((0..210).map(|patch| (format!("v1.0.{patch}"), FILES)));
    releases.extend(["v9.9.9", "v2.0.0-rc.1", "nightly"].map(|tag| (tag.into(), FILES)));
    releases.extend([("v1.1.0".into(), &FILES[..1]), ("v1.2.0".into(), &FILES[..0])]);
    let downloads = StandIn::downloads().await;
    let github = StandIn::github(releases, false, &downloads).await;

    let offer = open(&config_of(&on_github(&github, "latest"))).offer(&toy(), None).await.unwrap();
    assert_eq!(offer.versions.len(), 211);
    assert_eq!(offer.versions[209..], ["v1.0.209", "v2.0.0-rc.1"]);
    assert_eq!(offer.metadata_yaml, "v1.0.209/metadata.yaml");
    assert_eq!(github.asked().iter().filter(|it| it.path.starts_with("/api/")).count(), 3);

    let releases = open(&config_of(&on_github(&github, "v1.0.0"))).releases(&toy()).await.unwrap();
    assert_eq!(releases.versions, offer.versions[..210]);
}

#[tokio::test]
async fn a_known_version_costs_nothing_of_githubs_rate_limit() {
    let downloads = StandIn::downloads().await;
    let github = StandIn::github(vec![("v1.0.0".into(), FILES)], false, &downloads).await;
    for version in ["v1.0.0", "download/v1.0.0"] {
        let repositories = with_token(&on_github(&github, version), GITHUB_TOKEN);
        assert_eq!(repositories.offer(&toy(), None).await.unwrap().versions, ["v1.0.0"]);
        // Spawned, as the mover needs futures that can move between threads.
        let release = tokio::spawn(async move { repositories.release(&toy(), "v1.0.0").await });
        assert_eq!(release.await.unwrap().unwrap().components, "v1.0.0/components.yaml");
    }
    assert!(github.asked().iter().all(|it| it.path.contains("/download/")));
}

#[tokio::test]
async fn a_private_repository_opens_with_the_token_which_the_download_host_never_sees() {
    let downloads = StandIn::downloads().await;
    let github = StandIn::github(vec![("v1.0.0".into(), FILES)], true, &downloads).await;
    let url = on_github(&github, "latest");
    let repositories = with_token(&url, GITHUB_TOKEN);
    assert_eq!(repositories.offer(&toy(), None).await.unwrap().metadata_yaml, "v1.0.0/metadata.yaml");
    assert_eq!(repositories.release(&toy(), "v1.0.0").await.unwrap().components, "v1.0.0/components.yaml");
    assert!(has_no_credentials(&downloads));
    assert!(!format!("{repositories:?}").contains(TOKEN));
    assert!(matches!(with_token(&url, GITLAB_TOKEN).offer(&toy(), None).await, Err(Error::NotFound(_))));
}

#[tokio::test]
async fn gitlab_is_listed_page_by_page_for_the_exact_package() {
    let mut packages = Vec::from_iter((0..120).map(|minor| ("toy", format!("v1.{minor}.0"))));
    packages.push(("toy-extras", "v5.0.0".into()));
    let downloads = StandIn::downloads().await;
    let gitlab = StandIn::gitlab(packages, &downloads).await;
    let url = on_gitlab(&gitlab, "v1.0.0");
    let repositories = with_token(&url, GITLAB_TOKEN);
    let releases = repositories.releases(&toy()).await.unwrap();
    assert_eq!(releases.versions.len(), 120);
    assert_eq!(releases.metadata_yaml, "v1.119.0/metadata.yaml");
    assert_eq!(repositories.release(&toy(), "v1.7.0").await.unwrap().components, "v1.7.0/components.yaml");
    assert!(has_no_credentials(&downloads));
    let error = open(&config_of(&url)).offer(&toy(), None).await.unwrap_err().to_string();
    assert!(error.ends_with("refused access with HTTP status 401; check GITLAB_ACCESS_TOKEN"), "{error}");
}

#[tokio::test]
async fn a_gitlab_token_that_may_not_list_still_gives_the_pinned_version() {
    let downloads = StandIn::downloads().await;
    let gitlab = StandIn::gitlab(Vec::new(), &downloads).await;
    let releases = with_token(&on_gitlab(&gitlab, "v1.0.0"), GITLAB_TOKEN).releases(&toy()).await.unwrap();
    assert_eq!(releases.versions, ["v1.0.0"]);
}

#[tokio::test]
async fn each_failure_of_a_host_is_explained_without_credentials() {
    fn in_an_hour() -> String {
        (SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs() + 3650).to_string()
    }
    type Answer = fn() -> Response;
    let cases: [(Answer, &str); 9] = [
        (
            || {
                (StatusCode::FORBIDDEN, [("x-ratelimit-remaining", "0"), ("x-ratelimit-reset", &in_an_hour())])
                    .into_response()
            },
            "is used up; try again in 36",
        ),
        (|| (StatusCode::FORBIDDEN, [("retry-after", "60")]).into_response(), "in 60 seconds, or set GITHUB_TOKEN"),
        (|| (StatusCode::TOO_MANY_REQUESTS, [("ratelimit-reset", in_an_hour())]).into_response(), "try again in 36"),
        (|| StatusCode::FORBIDDEN.into_response(), "status 403; check GITHUB_TOKEN"),
        (|| (StatusCode::BAD_GATEWAY, "hunter2").into_response(), "the HTTP status is 502 Bad Gateway"),
        (|| "hunter2".into_response(), "the answer is not the API's JSON"),
        (|| "[]".into_response(), "the repository of infrastructure-toy has no release"),
        (|| Redirect::to("/again?signature=hunter2").into_response(), "it redirects more than 5 times"),
        (|| Redirect::to("file:///hunter2").into_response(), "it redirects to no remote https address"),
    ];
    for (answer, expected) in cases {
        let host = StandIn::start(move |_| answer()).await;
        let url = on_github(&host, "latest").replace("://", "://user:hunter2@");
        let error = with_token(&url, GITHUB_TOKEN).offer(&toy(), None).await.unwrap_err();
        assert!(error.to_string().contains(expected), "{error}");
        assert!(["hunter2", TOKEN].iter().all(|it| !format!("{error} {error:?}").contains(it)), "{error}");
        assert_eq!(host.asked()[0].authorization.as_deref(), Some("Basic dXNlcjpodW50ZXIy"));
    }
}

#[tokio::test]
async fn a_download_has_limits_of_size_and_time() {
    let large = StandIn::start(|_| "#".repeat(MAX_METADATA_BYTES + 1).into_response()).await;
    let error = open(&config_of(&on_github(&large, "v1.0.0"))).offer(&toy(), None).await.unwrap_err();
    assert!(error.to_string().ends_with("metadata.yaml is larger than the limit of 64 KiB"), "{error}");

    let silent = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = Url::parse(&format!("http://{}/file", silent.local_addr().unwrap())).unwrap();
    let http = Http::with_timeout(std::time::Duration::from_millis(50));
    let error = Session { http: &http, token: None, credential: GITHUB_TOKEN }.file(&url, 1).await.unwrap_err();
    assert!(error.to_string().ends_with("it took more than 50ms"), "{error}");
}

#[tokio::test]
async fn only_listed_urls_are_asked_but_their_downloads_may_lie_elsewhere() {
    let downloads = StandIn::downloads().await;
    let github = StandIn::github(vec![("v1.0.0".into(), FILES)], false, &downloads).await;
    let under = |prefix: String, url: &str| Repositories::new(&config_of(url), &Allowed::Under(vec![prefix])).unwrap();
    let url = on_github(&github, "latest");
    let at = |path: &str| format!("{}{path}", github.url);
    for (prefix, url) in [
        (at("/acme/to"), url.clone()),
        (at("/acme/toy/releases/v2.0.0"), url.clone()),
        (downloads.url.clone(), url.clone()),
        (String::new(), url.clone()),
        (at("/listed"), url.replace("/acme", "/listed/%2e%2e/acme")),
        (at("/acme"), on_gitlab(&github, "latest")),
    ] {
        let repositories = under(prefix, &url);
        assert!(repositories.releases(&toy()).await.unwrap_err().is_not_allowed(), "{repositories:?}");
        assert!(repositories.release(&toy(), "v1.0.0").await.unwrap_err().is_not_allowed(), "{repositories:?}");
    }
    assert!(github.asked().is_empty());
    for prefix in ["", "/acme/", "/acme/toy"] {
        assert_eq!(under(at(prefix), &url).releases(&toy()).await.unwrap().metadata_yaml, "v1.0.0/metadata.yaml");
    }
}
