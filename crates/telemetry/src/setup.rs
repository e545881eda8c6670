//! Turns on what a service's flags ask for.

use std::io;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

use ferry_api::Credentials;
use opentelemetry::trace::TracerProvider;
use opentelemetry_sdk::trace::{SdkTracer, SdkTracerProvider};
use tokio::net::TcpListener;
use tracing::Subscriber;
use tracing_subscriber::filter::{EnvFilter, FilterExt, LevelFilter, filter_fn};
use tracing_subscriber::fmt::MakeWriter;
use tracing_subscriber::prelude::*;

use crate::logs::JsonLogs;
use crate::{endpoint, export, metrics};

/// A collector that is down must not use up the time that a pod has to stop.
const FLUSH_LIMIT: Duration = Duration::from_secs(5);

/// Where a service's metrics and traces go. Flatten it into a binary's flags.
#[derive(Debug, Default, clap::Args)]
pub struct TelemetryFlags {
    /// Serve Prometheus metrics at /metrics on this address, over plain HTTP [default: no metrics]
    #[arg(long, value_name = "IP:PORT")]
    metrics_listen: Option<SocketAddr>,
    /// Let --metrics-listen reach beyond loopback, although whoever connects can read the metrics
    #[arg(long, requires = "metrics_listen")]
    allow_unauthenticated_metrics: bool,
    /// Send traces to this OTLP collector over gRPC, such as https://collector:4317 [default: no traces]
    #[arg(long, value_name = "URL")]
    otlp_endpoint: Option<String>,
    /// The authorities that sign the collector's certificate [default: the system's]
    #[arg(long, value_name = "FILE", requires = "otlp_endpoint")]
    otlp_ca_file: Option<PathBuf>,
    /// A client certificate for the collector
    #[arg(long, value_name = "FILE", requires = "otlp_endpoint")]
    otlp_cert_file: Option<PathBuf>,
    /// That certificate's key
    #[arg(long, value_name = "FILE", requires = "otlp_cert_file")]
    otlp_key_file: Option<PathBuf>,
}

/// A failure to set up metrics or traces.
#[derive(Debug, thiserror::Error)]
pub enum SetupError {
    /// Metrics would be open to the network, and no flag says that they may be.
    #[error("metrics on {0} would be open to the network; use a loopback address, or --allow-unauthenticated-metrics")]
    Exposed(SocketAddr),
    /// The address cannot be had.
    #[error("cannot serve metrics on {0}: {1}; choose another address with --metrics-listen")]
    Listen(SocketAddr, io::Error),
    /// The collector's URL is of no use. It is not repeated, since it may hold a password.
    #[error("--otlp-endpoint is not a URL such as http://127.0.0.1:4317; a user and a path are not supported")]
    Collector,
    /// An `OTEL_` variable, or a certificate for the collector, is wrong.
    #[error("cannot export traces: {0}")]
    Exporter(#[from] opentelemetry_otlp::ExporterBuildError),
}

/// The telemetry of a running service.
pub struct Telemetry(Option<SdkTracerProvider>);

impl TelemetryFlags {
    /// Starts JSON logs on standard error, even if it then fails, and what the flags ask for. Call it once.
    pub async fn start(&self, service: &'static str) -> Result<Telemetry, SetupError> {
        let tls = Credentials {
            ca_file: self.otlp_ca_file.clone(),
            cert_file: self.otlp_cert_file.clone(),
            key_file: self.otlp_key_file.clone(),
            token_file: None,
        };
        let provider = self.otlp_endpoint.as_deref().map(|url| export::provider(service, url, &tls)).transpose();
        let tracer = provider.iter().flatten().next().map(|provider| provider.tracer("ferry"));
        let levels = EnvFilter::try_from_default_env().unwrap_or_else(|_| EnvFilter::new("info"));
        subscriber(levels, io::stderr, tracer).init();
        let telemetry = Telemetry(provider?);

        if let Some(wanted) = self.metrics_address()? {
            let failed = |error| SetupError::Listen(wanted, error);
            let listener = TcpListener::bind(wanted).await.map_err(failed)?;
            let address = listener.local_addr().map_err(failed)?;
            tokio::spawn(endpoint::serve(listener, metrics::turn_on()));
            tracing::info!(%address, "serving metrics");
        }
        Ok(telemetry)
    }

    fn metrics_address(&self) -> Result<Option<SocketAddr>, SetupError> {
        match self.metrics_listen {
            Some(address) if !address.ip().is_loopback() && !self.allow_unauthenticated_metrics => {
                Err(SetupError::Exposed(address))
            }
            address => Ok(address),
        }
    }
}

impl Telemetry {
    /// Sends the spans that are still waiting.
    pub async fn stop(self) {
        if let Some(provider) = self.0 {
            // The exporter logs its own failures.
            let _ = tokio::task::spawn_blocking(move || provider.shutdown_with_timeout(FLUSH_LIMIT)).await;
        }
    }
}

pub(crate) fn subscriber(
    levels: EnvFilter,
    writer: impl for<'a> MakeWriter<'a> + Send + Sync + 'static,
    tracer: Option<SdkTracer>,
) -> impl Subscriber + Send + Sync {
    // Whatever RUST_LOG says, only Ferry's own spans and events exist: those of the Kubernetes client can quote Secrets.
    let own = filter_fn(|metadata| metadata.target().starts_with("ferry"));
    // A warning needs the ids of the spans around it, even when their level is not logged.
    let logs = JsonLogs(writer).with_filter(levels.or(filter_fn(|metadata| metadata.is_span())));
    let traces = tracer.map(|tracer| {
        let layer = tracing_opentelemetry::layer().with_tracer(tracer);
        layer.with_location(false).with_threads(false).with_tracked_inactivity(false).with_filter(LevelFilter::INFO)
    });
    tracing_subscriber::registry().with(logs).with(traces).with(own)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn allowed(address: &str, allow_unauthenticated_metrics: bool) -> bool {
        let metrics_listen = Some(address.parse().unwrap());
        TelemetryFlags { metrics_listen, allow_unauthenticated_metrics, ..Default::default() }.metrics_address().is_ok()
    }

    #[test]
    fn metrics_leave_loopback_only_when_a_flag_says_so() {
        assert!(allowed("127.0.0.1:9090", false) && allowed("[::1]:9090", false));
        assert!(!allowed("0.0.0.0:9090", false) && !allowed("[::]:9090", false));
        assert!(allowed("0.0.0.0:9090", true));
    }
}
