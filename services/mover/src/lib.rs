//! The mover service: it moves, backs up and restores Cluster API objects and changes providers, as operations that
//! any mover can finish.
//!
//! Start reading at `flows`: one short file for each kind of operation, which calls `steps` in order. The decisions
//! are in the crates `ferry-transfer` and `ferry-providers`. Each module uses only those below it:
//!
//! | Module | Job |
//! |---|---|
//! | `api` | The RPCs, and the rights that they need |
//! | `operations` | Starts, finds, cancels and takes over operations |
//! | `flows` | Each kind of operation, from top to bottom |
//! | `snapshots`, `recovery` | Reads at one moment and follows changes; asks workload clusters |
//! | `providers` | The steps of a change of providers |
//! | `steps` | Check, lock, pause, settle, copy, verify, commit, delete, unpause, undo, wait |
//! | `session`, `context` | What every step is given: the record, the fences, the cancellation and the events |
//! | `record`, `events`, `clusters`, `backups`, `spec` | The stored record, the watchers, reads, archives and requests |

mod api;
mod backups;
mod clusters;
mod config;
mod context;
mod events;
mod failure;
mod flows;
mod location;
mod operations;
mod peers;
mod providers;
mod record;
mod recovery;
mod required_rights;
mod session;
mod snapshots;
mod spec;
mod steps;

pub use ferry_api::mover::mover_service_server::SERVICE_NAME;
pub use ferry_api::operation::WARNING_METADATA;

pub use crate::api::service::Mover;
pub use crate::config::Config;
pub use crate::location::{BackupRoot, Location};
pub use crate::record::store::unfinished_on;
