//! What a move reads from one object, and the patches that it sends.

pub mod content;
pub mod copy;
pub mod managers;
pub mod marks;
pub mod merge;
pub mod owners;
pub mod status;
pub mod unpaused;
