//! An operation's progress, for those who watch it.

pub mod timeline;
pub mod tracker;
