//! The layer that counts, times and traces every RPC.

use std::collections::HashSet;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Instant;

use ferry_api::operation::parse_id;
use futures::future::BoxFuture;
use http::{HeaderMap, Request, Response};
use http_body_util::BodyExt;
use prost::Message;
use prost_types::FileDescriptorSet;
use tonic::Code;
use tonic::body::Body;
use tower::{Layer, Service};
use tracing::field::Empty;
use tracing::{Instrument, Span};
use tracing_opentelemetry::OpenTelemetrySpanExt;

use crate::context::{OPERATION_HEADER, TRACE_HEADER, parent};
use crate::logs::current_operation;
use crate::metrics::{self, word};

const HEALTH: &str = "/grpc.health.v1.Health/";

/// Put it outside the layers that refuse calls, so that it counts refusals, and inside gRPC-Web, which hides trailers.
#[derive(Clone)]
pub struct RpcLayer {
    /// Each as `package.Service/Method`. A caller chooses the path, so no other becomes a label or a span's name.
    rpcs: Arc<HashSet<String>>,
}

/// A service behind an [`RpcLayer`].
#[derive(Clone)]
pub struct Rpc<S> {
    layer: RpcLayer,
    inner: S,
}

/// A call, which is reported when its reply has been sent or given up.
struct Call {
    method: String,
    started: Instant,
    span: Span,
    code: Code,
}

impl RpcLayer {
    /// The layer for one of Ferry's services, by its full name.
    pub fn new(service: &str) -> Self {
        let contracts = FileDescriptorSet::decode(ferry_api::DESCRIPTORS).expect("the build wrote the descriptors");
        let services = contracts.file.iter().flat_map(|file| file.service.iter().map(move |it| (file.package(), it)));
        let own = services.filter(|(package, it)| format!("{package}.{}", it.name()) == service);
        let rpcs = own.flat_map(|(_, it)| &it.method).map(|method| format!("{service}/{}", method.name()));
        Self { rpcs: Arc::new(rpcs.collect()) }
    }

    fn begin(&self, path: &str, headers: &HeaderMap) -> Call {
        let (method, span) = match path.strip_prefix('/').and_then(|rpc| self.rpcs.get(rpc)) {
            Some(rpc) => (rpc.rsplit('/').next().unwrap_or_default(), span(rpc, headers)),
            None if path.starts_with(HEALTH) => ("health", Span::none()),
            None => ("other", Span::none()),
        };
        Call { method: method.into(), started: Instant::now(), span, code: Code::Cancelled }
    }
}

fn span(rpc: &str, headers: &HeaderMap) -> Span {
    let header = |name| headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default();
    let span = tracing::info_span!(
        parent: None,
        "rpc",
        otel.name = rpc,
        otel.kind = "server",
        otel.status_code = Empty,
        rpc.system = "grpc",
        rpc.grpc.status_code = Empty,
        operation = parse_id(OPERATION_HEADER, header(OPERATION_HEADER)).ok(),
    );
    // This fails only where there are no traces.
    let _ = span.set_parent(parent(header(TRACE_HEADER)));
    span
}

impl<S> Layer<S> for RpcLayer {
    type Service = Rpc<S>;

    fn layer(&self, inner: S) -> Rpc<S> {
        Rpc { layer: self.clone(), inner }
    }
}

impl<B, S: Service<Request<B>, Response = Response<Body>, Future: Send + 'static>> Service<Request<B>> for Rpc<S> {
    type Response = Response<Body>;
    type Error = S::Error;
    type Future = BoxFuture<'static, Result<Response<Body>, S::Error>>;

    fn poll_ready(&mut self, context: &mut Context<'_>) -> Poll<Result<(), S::Error>> {
        self.inner.poll_ready(context)
    }

    fn call(&mut self, request: Request<B>) -> Self::Future {
        let mut call = self.layer.begin(request.uri().path(), request.headers());
        let reply = call.span.in_scope(|| self.inner.call(request)).instrument(call.span.clone());
        Box::pin(async move {
            let reply = reply.await.inspect_err(|_| call.code = Code::Unknown)?;
            // An error that comes before any message is in the headers.
            call.read_status(reply.headers());
            Ok(reply.map(|body| {
                Body::new(body.map_frame(move |frame| {
                    frame.trailers_ref().inspect(|trailers| call.read_status(trailers));
                    frame
                }))
            }))
        })
    }
}

impl Call {
    fn read_status(&mut self, headers: &HeaderMap) {
        if let Some(status) = headers.get("grpc-status") {
            self.code = Code::from_bytes(status.as_bytes());
        }
    }
}

impl Drop for Call {
    fn drop(&mut self) {
        // A span ends when it was last left, and a stream goes on after its handler has returned.
        let _entered = self.span.enter();
        self.span.record("rpc.grpc.status_code", self.code as i64);
        if is_own_fault(self.code) {
            self.span.record("otel.status_code", "error");
        }
        let (method, took) = (&self.method, self.started.elapsed());
        metrics::rpc_ended(method, self.code, took);
        if current_operation().is_some() {
            let (code, seconds) = (word(self.code), took.as_secs_f64());
            tracing::info!(method, code, seconds, "a call for an operation ended");
        }
    }
}

/// The codes that OpenTelemetry's conventions count against a server.
fn is_own_fault(code: Code) -> bool {
    use Code::{DataLoss, DeadlineExceeded, Internal, Unavailable, Unimplemented, Unknown};
    matches!(code, Unknown | DeadlineExceeded | Unimplemented | Internal | Unavailable | DataLoss)
}

#[cfg(test)]
mod tests {
    use std::convert::Infallible;

    use ferry_api::mover::mover_service_server::SERVICE_NAME;
    use http_body_util::Full;
    use tonic::Status;
    use tower::ServiceExt;

    use super::*;

    async fn call(path: &str, reply: Response<Body>) -> Body {
        let mut reply = Some(reply);
        let inner = tower::service_fn(|_| std::future::ready(Ok::<_, Infallible>(reply.take().unwrap())));
        let request = Request::post(path).body(()).unwrap();
        RpcLayer::new(SERVICE_NAME).layer(inner).oneshot(request).await.unwrap().into_body()
    }

    fn stream_ending_in(status: Status) -> Response<Body> {
        let trailers = status.into_http::<()>().headers().clone();
        Response::new(Body::new(Full::from("message").with_trailers(async { Some(Ok(trailers)) })))
    }

    #[tokio::test]
    async fn a_call_counts_once_under_its_last_status_and_no_path_makes_a_new_label() {
        let (metrics, watch) = (metrics::turn_on(), format!("/{SERVICE_NAME}/WatchOperation"));
        call(&watch, stream_ending_in(Status::unavailable(""))).await.collect().await.unwrap();
        drop(call(&watch, stream_ending_in(Status::ok(""))).await);
        for path in [&format!("/{SERVICE_NAME}/Move"), &format!("/{SERVICE_NAME}/Invented"), "/Move", "/"] {
            call(path, Status::permission_denied("").into_http()).await;
        }

        let text = metrics.text();
        let mut series: Vec<&str> = text.lines().filter_map(|line| line.strip_prefix("ferry_rpcs_total")).collect();
        series.sort_unstable();
        let expected = [
            r#"{method="Move",code="permission_denied"} 1"#,
            r#"{method="WatchOperation",code="cancelled"} 1"#,
            r#"{method="WatchOperation",code="unavailable"} 1"#,
            r#"{method="other",code="permission_denied"} 3"#,
        ];
        assert_eq!(series, expected);
    }
}
