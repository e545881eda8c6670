//! What every Ferry service needs: listening, health, reflection, logs and a clean shutdown.

mod memory;
mod serve;
mod startup;
mod stream;

pub use memory::in_memory;
pub use serve::{ServeError, ServerFlags};
pub use startup::{TelemetryFlags, run};
pub use stream::{Sender, stream};
