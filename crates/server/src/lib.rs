//! What every Ferry service needs: listening, TLS, authentication, rights, limits, health, reflection and a clean
//! shutdown.
//!
//! A service states its [`Policy`], and [`Server::serve`] puts its routes behind the `layers` that enforce it.

mod caller;
mod connections;
mod entries;
mod flags;
mod layers;
mod memory;
mod policy;
mod quota;
mod recent;
mod reviews;
mod right;
mod serve;
mod startup;
mod stream;
mod tls;

pub use caller::Caller;
pub use flags::ServerFlags;
pub use memory::in_memory;
pub use policy::{Audit, Needs, Policy};
pub use quota::Slot;
pub use right::Right;
pub use serve::{ServeError, Server};
pub use startup::{TelemetryFlags, run};
pub use stream::{Sender, shutting_down, stream};
