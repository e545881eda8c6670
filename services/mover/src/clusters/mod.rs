//! The two clusters of an operation, and the reads of them. Every read is exact: none comes from a stale cache.

pub mod admission;
pub mod change_log;
pub mod list;
pub mod locked;
pub mod namespaces;
pub mod read;
