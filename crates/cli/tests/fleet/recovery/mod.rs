//! Recovery from a lost management cluster, with real API servers as its workload clusters.

mod comparisons;
mod crash_sweep;
mod empty_target;
mod lost_cluster;
mod management;
mod rivals;
mod workloads;
