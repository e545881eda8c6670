//! What each kind of request asks of a cluster. Nothing here writes.

pub mod cert_manager;
pub mod clone;
pub mod delete;
pub mod install;
pub mod upgrade;
