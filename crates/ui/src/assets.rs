//! The page's files. They hold no secret, so reading them takes no token.

use axum::Router;
use axum::http::header;
use axum::routing::get;

macro_rules! embedded {
    ($($name:literal,)*) => { &[$(($name, include_str!(concat!("../assets/", $name)))),*] };
}

/// Each file's path, and its text.
pub(crate) const FILES: &[(&str, &str)] = embedded![
    "address.js",
    "api.js",
    "connection.js",
    "dom.js",
    "follow.js",
    "format.js",
    "icon.svg",
    "index.html",
    "main.js",
    "model/commands.js",
    "model/filter.js",
    "model/groups.js",
    "model/history.js",
    "model/layout.js",
    "model/objects.js",
    "model/operation.js",
    "model/times.js",
    "parts/activity.js",
    "parts/badge.js",
    "parts/card.js",
    "parts/drawer.js",
    "parts/figures.js",
    "parts/findings.js",
    "parts/frame.js",
    "parts/graph.js",
    "parts/icon.js",
    "parts/marks.js",
    "parts/notices.js",
    "parts/outage.js",
    "parts/pauses.js",
    "parts/rove.js",
    "parts/states.js",
    "parts/steps.js",
    "parts/summary.js",
    "parts/timeline.js",
    "parts/verdicts.js",
    "repeat.js",
    "styles/graph.css",
    "styles/operation.css",
    "styles/page.css",
    "styles/parts.css",
    "styles/theme.css",
    "views/latest.js",
    "views/objects.js",
    "views/operation.js",
    "views/operations.js",
    "views/providers.js",
    "views/runtimes.js",
    "views/snapshots.js",
];

pub(crate) fn routes<S: Clone + Send + Sync + 'static>() -> Router<S> {
    FILES.iter().fold(Router::new(), |router, &(name, text)| {
        let path = format!("/{}", name.trim_end_matches("index.html"));
        router.route(&path, get(([(header::CONTENT_TYPE, content_type(name))], text)))
    })
}

fn content_type(name: &str) -> &'static str {
    match name.rsplit('.').next() {
        Some("html") => "text/html; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("js") => "text/javascript; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => "text/plain; charset=utf-8",
    }
}
