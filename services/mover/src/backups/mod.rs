//! Backups as files and archives.

pub mod archive;
pub mod calls;
pub mod destination;
pub mod difference;
mod dump;
pub mod open;
pub mod permit;
