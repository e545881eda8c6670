//! Lists and compares the Cluster API providers of management clusters
