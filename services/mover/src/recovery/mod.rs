//! What a recovery does beyond a restore: it asks the workload clusters.

pub mod compare;
pub mod fence;
pub mod providers;
pub mod release;
mod workload;
