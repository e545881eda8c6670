//! The steps that flows are made of. Each starts from what it finds, so a later run can simply do it again.

pub mod check;
pub mod commit;
pub mod copy;
pub mod delete;
pub mod discard;
pub mod in_order;
pub mod link;
pub mod lock;
pub mod obstacles;
pub mod pause;
pub mod probe;
pub mod remove;
pub mod repair;
pub mod rights;
pub mod save_backup;
pub mod selection;
pub mod settle;
pub mod sync;
pub mod undo;
pub mod unpause;
pub mod verify;
pub mod wait;
pub mod waves;
