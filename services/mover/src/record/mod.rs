//! An operation as it is stored in Kubernetes.

pub mod journal;
pub mod store;
pub mod summary;
