//! The places that hold archives.
