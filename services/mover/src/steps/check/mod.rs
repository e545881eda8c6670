//! Check: everything that would stop the operation, found before any write and reported together.

pub mod of_backup;
pub mod of_move;
pub mod of_restore;
pub mod report;
pub mod source;
pub mod target;
pub mod trial;
