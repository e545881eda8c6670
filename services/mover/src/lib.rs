//! Moves, backs up and restores Cluster API objects
