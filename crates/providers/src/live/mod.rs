//! Providers' objects on a cluster: what to take from one, what to write to one, and when they serve.

mod capture;
pub mod cert_manager;
mod component;
pub mod crd;
mod difference;
mod installable;
pub mod inventory;
pub mod readiness;
pub mod references;
mod secrets;
mod stage;
#[cfg(test)]
mod tests;

pub use capture::{Capture, Captured, Obstacle};
pub use component::{Component, Tier};
pub use difference::{Difference, differences};
pub use installable::{installable, is_generated, is_generated_kind, replacing, succeeding};
pub use secrets::Secrets;
pub use stage::{Stage, Write};
