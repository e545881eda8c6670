//! Requests, checked and parsed.

pub mod adaptation;
pub mod parse;
pub mod shape;
pub mod types;
