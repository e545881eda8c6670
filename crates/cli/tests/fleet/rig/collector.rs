//! An OTLP receiver on loopback, which keeps the spans that it is sent.

use std::path::Path;

use opentelemetry_proto::tonic::collector::trace::v1::trace_service_server::{TraceService, TraceServiceServer};
use opentelemetry_proto::tonic::collector::trace::v1::{ExportTraceServiceRequest, ExportTraceServiceResponse};
use opentelemetry_proto::tonic::common::v1::KeyValue;
use opentelemetry_proto::tonic::common::v1::any_value::Value;
use opentelemetry_proto::tonic::trace::v1::Span;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tonic::transport::Server;
use tonic::transport::server::TcpIncoming;
use tonic::{Request, Response, Status};

use super::webhook::self_signed_tls;

#[derive(Clone)]
pub struct Collector {
    pub url: String,
    spans: watch::Sender<Vec<(String, Span)>>,
}

impl Collector {
    /// It ends with the test's runtime.
    pub fn start() -> Self {
        let incoming = TcpIncoming::bind(([127, 0, 0, 1], 0).into()).unwrap();
        let collector = Self { url: format!("http://{}", incoming.local_addr().unwrap()), spans: Default::default() };
        tokio::spawn(Server::builder().serve_with_incoming(TraceServiceServer::new(collector.clone()), incoming));
        collector
    }

    /// The same behind TLS, with a certificate that it writes to a file.
    pub async fn start_with_tls(authority: &Path) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let (certificate, tls) = self_signed_tls();
        std::fs::write(authority, certificate).unwrap();
        let plain = Self::start();
        let behind = plain.url.trim_start_matches("http://").to_owned();
        let collector = Self { url: format!("https://{}", listener.local_addr().unwrap()), ..plain };
        tokio::spawn(async move {
            while let Ok((socket, _)) = listener.accept().await {
                let (mut outer, mut inner) =
                    (tls.accept(socket).await.unwrap(), TcpStream::connect(&behind).await.unwrap());
                tokio::spawn(async move { tokio::io::copy_bidirectional(&mut outer, &mut inner).await });
            }
        });
        collector
    }

    /// Each span with the name of its service. A service that has stopped has sent all of its own.
    pub fn spans(&self) -> Vec<(String, Span)> {
        self.spans.borrow().clone()
    }
}

#[tonic::async_trait]
impl TraceService for Collector {
    async fn export(
        &self,
        request: Request<ExportTraceServiceRequest>,
    ) -> Result<Response<ExportTraceServiceResponse>, Status> {
        for batch in request.into_inner().resource_spans {
            let service = attribute(&batch.resource.unwrap().attributes, "service.name").to_owned();
            let spans = batch.scope_spans.into_iter().flat_map(|scope| scope.spans);
            self.spans.send_modify(|all| all.extend(spans.map(|span| (service.clone(), span))));
        }
        Ok(Response::new(ExportTraceServiceResponse::default()))
    }
}

/// The text of an attribute, or the empty string.
pub fn attribute<'a>(attributes: &'a [KeyValue], key: &str) -> &'a str {
    match attributes.iter().find(|it| it.key == key).and_then(|it| it.value.as_ref()?.value.as_ref()) {
        Some(Value::StringValue(text)) => text,
        _ => "",
    }
}
