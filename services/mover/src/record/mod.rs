//! An operation as it is stored in Kubernetes.

pub mod journal;
pub mod objects;
pub mod store;
pub mod summary;
