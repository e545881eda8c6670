//! Requests, checked and parsed.

pub mod adaptation;
pub mod fields;
pub mod labels;
pub mod parse;
pub mod providers;
pub mod shape;
pub mod types;
