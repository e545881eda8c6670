//! Serves `/metrics`. A scrape reads memory alone, so it costs no cluster anything.

use std::convert::Infallible;
use std::time::Duration;

use http::header::CONTENT_TYPE;
use http::{Method, Request, Response, StatusCode};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use tokio::net::TcpListener;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use crate::metrics::Metrics;

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";
/// With these two, idle connections cannot use up the files that the service needs.
const MOST_CONNECTIONS: usize = 64;
const CONNECTION_LIMIT: Duration = Duration::from_secs(10);
const ACCEPT_PAUSE: Duration = Duration::from_secs(1);

pub(crate) async fn serve(listener: TcpListener, metrics: &'static Metrics) {
    let mut connections = JoinSet::new();
    loop {
        if connections.len() == MOST_CONNECTIONS {
            connections.join_next().await;
        }
        match listener.accept().await {
            Ok((socket, _)) => {
                let service = service_fn(move |request| async move { Ok::<_, Infallible>(answer(&request, metrics)) });
                let connection =
                    http1::Builder::new().keep_alive(false).serve_connection(TokioIo::new(socket), service);
                connections.spawn(timeout(CONNECTION_LIMIT, connection));
            }
            Err(error) => {
                tracing::warn!(%error, "cannot accept a scrape");
                sleep(ACCEPT_PAUSE).await;
            }
        }
    }
}

fn answer<B>(request: &Request<B>, metrics: &Metrics) -> Response<String> {
    let response = if request.method() == Method::GET && request.uri().path() == "/metrics" {
        Response::builder().header(CONTENT_TYPE, OPEN_METRICS).body(metrics.text())
    } else {
        Response::builder().status(StatusCode::NOT_FOUND).body("only GET /metrics is served here\n".into())
    };
    response.expect("the status and the header are constants")
}
