//! Each kind of operation from top to bottom, and the task that runs one.

pub mod backup;
pub mod dry_run;
pub mod ending;
pub mod execution;
pub mod r#move;
pub mod one_side;
pub mod providers;
pub mod restore;
