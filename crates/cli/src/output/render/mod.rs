//! Turns messages into text, without any I/O.
//!
//! A function that returns lines leaves the removal of control characters to `output`, which does it for every line.

pub mod advice;
pub mod backups;
pub mod elsewhere;
pub mod ending;
pub mod events;
pub mod graph;
pub mod json;
pub mod lost_source;
pub mod operations;
pub mod provider_changes;
pub mod providers;
pub mod request;
pub mod runtime;
pub mod text;
pub mod yaml;
