//! Each kind of operation from top to bottom, and the task that runs one.

pub mod backup;
pub mod ending;
pub mod execution;
pub mod r#move;
pub mod one_side;
pub mod providers;
pub mod put_back;
pub mod recover;
pub mod restore;
pub mod snapshot;
pub mod unrecorded;
