//! Snapshots: backups that write nothing to the cluster, once or whenever it changes.

mod changes;
pub mod follow;
pub mod read;
