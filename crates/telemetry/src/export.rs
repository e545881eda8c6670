//! Sends spans to an OTLP collector, in batches, from a thread of its own.

use std::time::Duration;

use ferry_api::{Credentials, foreign_channel};
use opentelemetry::KeyValue;
use opentelemetry_otlp::{ExporterBuildError, WithTonicConfig};
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::error::OTelSdkResult;
use opentelemetry_sdk::trace::{SdkTracerProvider, SpanData, SpanExporter};

use crate::SetupError;

const TIMEOUT: Duration = Duration::from_secs(10);

pub(crate) fn provider(service: &'static str, url: &str, tls: &Credentials) -> Result<SdkTracerProvider, SetupError> {
    let channel = match collector(url).map(|url| foreign_channel(url, tls, TIMEOUT)) {
        None => return Err(SetupError::Collector),
        Some(channel) => channel.map_err(|cause| ExporterBuildError::InternalFailure(cause.to_string()))?,
    };
    let exporter = opentelemetry_otlp::SpanExporter::builder().with_tonic().with_channel(channel).build()?;
    let version = KeyValue::new("service.version", env!("CARGO_PKG_VERSION"));
    let resource = Resource::builder().with_service_name(service).with_attribute(version).build();
    Ok(SdkTracerProvider::builder().with_resource(resource).with_batch_exporter(Complaining(exporter)).build())
}

fn collector(url: &str) -> Option<&str> {
    let uri: http::Uri = url.trim().parse().ok()?;
    let is_bare = !uri.authority()?.as_str().contains('@') && uri.path() == "/";
    (matches!(uri.scheme_str()?, "http" | "https") && is_bare).then(|| url.trim())
}

/// The SDK's own logs are off with those of every other crate, and spans must not get lost in silence.
#[derive(Debug)]
struct Complaining(opentelemetry_otlp::SpanExporter);

impl SpanExporter for Complaining {
    async fn export(&self, batch: Vec<SpanData>) -> OTelSdkResult {
        let spans = batch.len();
        self.0.export(batch).await.inspect_err(|error| tracing::warn!(spans, %error, "spans were not exported"))
    }

    fn shutdown_with_timeout(&self, timeout: Duration) -> OTelSdkResult {
        self.0.shutdown_with_timeout(timeout)
    }

    fn set_resource(&mut self, resource: &Resource) {
        self.0.set_resource(resource);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_collector_is_a_plain_url_and_nothing_more() {
        for url in ["https://127.0.0.1:4317", " http://localhost:4317/\n"] {
            assert!(collector(url).is_some(), "{url}");
        }
        for url in ["", "localhost:4317", "ftp://localhost", "http://a:b@localhost", "http://localhost/v1/traces"] {
            assert!(collector(url).is_none(), "{url}");
        }
    }
}
