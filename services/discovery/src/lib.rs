//! Streams the Cluster API object graph of a management cluster
