//! The gRPC service.

pub mod policy;
pub mod service;
