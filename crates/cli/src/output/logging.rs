//! Logs of the embedded services, on stderr.

use std::io::IsTerminal;

use tracing_subscriber::{EnvFilter, filter::filter_fn, fmt, prelude::*};

/// The verbosity from which logs are on.
pub const DEBUG_VERBOSITY: u32 = 4;
const TRACE_VERBOSITY: u32 = 6;

/// Turns logs on if `RUST_LOG` or the verbosity asks for them.
pub fn init(verbosity: u32) {
    let directives = match std::env::var("RUST_LOG") {
        Ok(directives) if !directives.is_empty() => directives,
        _ if verbosity >= TRACE_VERBOSITY => "trace".to_owned(),
        _ if verbosity >= DEBUG_VERBOSITY => "debug".to_owned(),
        _ => return,
    };
    // No directive may reach other crates: kube's logs can quote Secrets.
    let own_crates = filter_fn(|metadata| metadata.target().starts_with("ferry"));
    let stderr =
        fmt::layer().with_writer(std::io::stderr).with_ansi(std::io::stderr().is_terminal()).log_internal_errors(false);
    tracing_subscriber::registry().with(EnvFilter::new(directives)).with(stderr.with_filter(own_crates)).init();
}
