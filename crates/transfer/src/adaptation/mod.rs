//! How the copies differ from their originals: another namespace, the user's edits, and status.

mod desired;
pub(crate) mod references;
#[cfg(test)]
mod tests;

pub use desired::{Adaptation, Edit};
pub use references::Renaming;
