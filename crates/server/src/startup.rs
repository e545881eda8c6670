//! The start and the end of a service's process.

use std::error::Error;
use std::process::ExitCode;

pub use ferry_telemetry::TelemetryFlags;

/// Sets up logs, metrics and traces under a program's name, runs its service, and logs why it failed if it does.
#[tokio::main]
pub async fn run(
    name: &'static str,
    telemetry: &TelemetryFlags,
    service: impl Future<Output = Result<(), Box<dyn Error>>>,
) -> ExitCode {
    let observed = async {
        let telemetry = telemetry.start(name).await?;
        let served = service.await;
        telemetry.stop().await;
        served
    };
    match observed.await {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            tracing::error!(%error, "the service failed");
            ExitCode::FAILURE
        }
    }
}
