//! The metrics, traces and logs of Ferry's services.
//!
//! A service's process calls [`TelemetryFlags::start`]. The CLI never does, so in its embedded services every hook
//! returns at once.

mod census;
mod context;
mod endpoint;
mod export;
mod logs;
pub mod metrics;
mod rpc;
mod setup;

pub use census::Census;
pub use context::{PhaseSpan, current_trace, operation_ended, operation_span, traced};
pub use rpc::{Rpc, RpcLayer};
pub use setup::{SetupError, Telemetry, TelemetryFlags};
