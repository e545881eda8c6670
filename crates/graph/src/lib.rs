//! Cluster API object graphs: selection, ordering and comparison, without I/O
