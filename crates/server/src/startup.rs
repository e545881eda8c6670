//! The start and the end of a service's process.

use std::error::Error;
use std::process::ExitCode;

use tracing_subscriber::filter::{EnvFilter, filter_fn};
use tracing_subscriber::prelude::*;

/// Sets up JSON logs on standard error, runs a service, and logs why it failed if it does.
pub fn run(service: impl Future<Output = Result<(), Box<dyn Error>>>) -> ExitCode {
    let levels = EnvFilter::try_from_default_env().unwrap_or_else(|_| EnvFilter::new("info"));
    // Whatever RUST_LOG says, only Ferry's own events pass: those of the Kubernetes client can quote Secrets.
    let own = filter_fn(|event| event.target().starts_with("ferry"));
    let logs = tracing_subscriber::fmt::layer().json().flatten_event(true).with_writer(std::io::stderr);
    tracing_subscriber::registry().with(logs.with_filter(levels).with_filter(own)).init();

    match tokio::runtime::Runtime::new().map_err(Into::into).and_then(|runtime| runtime.block_on(service)) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            tracing::error!(%error, "the service failed");
            ExitCode::FAILURE
        }
    }
}
