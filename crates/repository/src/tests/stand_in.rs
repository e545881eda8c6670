//! Stand-ins for GitHub Enterprise Server and GitLab on loopback, which page, redirect and limit as their APIs document.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use axum::Router;
use axum::extract::Request;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Redirect, Response};
use reqwest::Url;
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::task::JoinHandle;

pub const TOKEN: &str = "stand-in-token";
pub const FILES: &[&str] = &["components.yaml", "metadata.yaml"];

/// A server that notes what it is asked.
pub struct StandIn {
    pub url: String,
    asked: Arc<Mutex<Vec<Asked>>>,
    task: JoinHandle<()>,
}

#[derive(Clone, Debug)]
pub struct Asked {
    pub path: String,
    pub query: HashMap<String, String>,
    pub authorization: Option<String>,
    pub accept: Option<String>,
}

/// A release's tag and the names of its files.
pub type Release = (String, &'static [&'static str]);

impl StandIn {
    pub async fn start(answer: impl Fn(&Asked) -> Response + Clone + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let asked = Arc::new(Mutex::new(Vec::new()));
        let notes = Arc::clone(&asked);
        let router = Router::new().fallback(move |request: Request| {
            let asked = Asked::of(&request);
            let response = answer(&asked);
            notes.lock().unwrap().push(asked);
            std::future::ready(response)
        });
        let task = tokio::spawn(async { axum::serve(listener, router).await.unwrap() });
        Self { url, asked, task }
    }

    /// Redirects once within itself, and then gives the path as the file's content.
    pub async fn downloads() -> Self {
        Self::start(|asked| match asked.path.strip_prefix("/signed/") {
            Some(file) => file.to_owned().into_response(),
            None => Redirect::temporary(&format!("/signed{}?signature=s", asked.path)).into_response(),
        })
        .await
    }

    /// Has the repository `acme/toy`. The tag `v9.9.9` is a draft.
    pub async fn github(releases: Vec<Release>, is_private: bool, downloads: &Self) -> Self {
        let downloads = downloads.url.clone();
        Self::start(move |asked| {
            let described = |(number, (tag, files)): (usize, &Release)| {
                let asset = |(index, name)| json!({"id": number * 10 + index, "name": name});
                json!({"tag_name": tag, "draft": tag == "v9.9.9", "assets": Vec::from_iter(files.iter().enumerate().map(asset))})
            };
            let download = |tag: &str, file: &str| Redirect::to(&format!("{downloads}/{tag}/{file}")).into_response();
            let has = |tag: &str, file: &str| releases.iter().any(|it| it.0 == tag && it.1.contains(&file));
            let api = asked.path.strip_prefix("/api/v3/repos/acme/toy/").filter(|_| !is_private || asked.has_token());
            match Vec::from_iter(api.unwrap_or(&asked.path).split('/'))[..] {
                ["", "acme", "toy", "releases", "download", tag, file] if !is_private && has(tag, file) => download(tag, file),
                ["releases"] => asked.page(releases.iter().enumerate().map(described).collect()),
                ["releases", "tags", tag] => match releases.iter().enumerate().find(|(_, it)| it.0 == tag) {
                    Some(release) => described(release).to_string().into_response(),
                    None => StatusCode::NOT_FOUND.into_response(),
                },
                ["releases", "assets", id] if asked.accept.as_deref() == Some("application/octet-stream") => {
                    let id: usize = id.parse().unwrap();
                    let (tag, files) = &releases[id / 10];
                    download(tag, files[id % 10])
                }
                _ => StatusCode::NOT_FOUND.into_response(),
            }
        })
        .await
    }

    /// Has the private project `acme/toy`, with these names and versions of packages. With none, it refuses to list.
    pub async fn gitlab(packages: Vec<(&'static str, String)>, downloads: &Self) -> Self {
        let downloads = downloads.url.clone();
        Self::start(move |asked| match asked.path.strip_prefix("/api/v4/projects/acme%2Ftoy/packages") {
            _ if !asked.has_token() => StatusCode::UNAUTHORIZED.into_response(),
            Some("") if packages.is_empty() => StatusCode::FORBIDDEN.into_response(),
            Some("") => {
                let similar = packages.iter().filter(|(name, _)| name.contains(&asked.query["package_name"]));
                asked.page(similar.map(|(name, version)| json!({"name": name, "version": version})).collect())
            }
            Some(file) => Redirect::to(&format!("{downloads}{}", file.replace("/generic/toy", ""))).into_response(),
            None => StatusCode::NOT_FOUND.into_response(),
        })
        .await
    }

    pub fn asked(&self) -> Vec<Asked> {
        self.asked.lock().unwrap().clone()
    }
}

impl Drop for StandIn {
    fn drop(&mut self) {
        self.task.abort();
    }
}

impl Asked {
    fn of(request: &Request) -> Self {
        let header = |name: &str| request.headers().get(name).map(|it| it.to_str().unwrap().to_owned());
        let url = Url::parse(&format!("http://127.0.0.1{}", request.uri())).unwrap();
        let query = url.query_pairs().into_owned().collect();
        Self { path: url.path().into(), query, authorization: header("authorization"), accept: header("accept") }
    }

    fn has_token(&self) -> bool {
        self.authorization == Some(format!("Bearer {TOKEN}"))
    }

    fn page(&self, items: Vec<Value>) -> Response {
        let number = |name: &str, default: usize| self.query.get(name).map_or(default, |it| it.parse().unwrap());
        let size = number("per_page", 20).min(100);
        let page = number("page", 1);
        let (to, relation) = if page * size < items.len() { (page + 1, "next") } else { (1, "first") };
        let link = format!("<{}?per_page={size}&page={to}>; rel=\"{relation}\"", self.path);
        let body = Value::from_iter(items.into_iter().skip((page - 1) * size).take(size));
        ([("link", link)], body.to_string()).into_response()
    }
}
