//! The operations that a mover knows: those that it runs, and those in the records that it can reach.

pub mod assemble;
pub mod control;
pub mod earlier;
pub mod endpoints;
pub mod filter;
pub mod following;
pub mod gauges;
pub mod launch;
pub mod objects;
pub mod patrol;
pub mod request_id;
pub mod restores;
pub mod revert;
pub mod runs;
pub mod start;
pub mod stores;
pub mod takeover;
pub mod watch;
