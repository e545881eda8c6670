//! Recovery from a lost management cluster, with real API servers as its workload clusters.
