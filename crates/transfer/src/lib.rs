//! The decisions of a move, a backup and a restore. Nothing here does I/O, so each rule is tested in milliseconds.
//!
//! | Module | Decides |
//! |---|---|
//! | [`checkpoint`] | How far an operation has come, and what a resumed run does |
//! | [`checks`] | Which findings stop an operation |
//! | [`planning`] | The [`Plan`] for a [`SourceSnapshot`], given what the target holds |
//! | [`trial`] | Which creates the target is asked about beforehand, and what its answers mean |
//! | [`sync`] | The next write to one copy |
//! | [`deletion`] | The next batch of deletes, and the patches of one delete |
//! | [`late`] | What to do with writes that the source took after the commit |
//! | [`health`] | Whether the target is fit to be unpaused |
//! | [`completeness`] | Whether a backup has all that its Clusters need |
//! | [`drift`] | How a workload cluster differs from its restored Machines |
//! | [`missing`] | What may be put back beside running controllers |
//! | [`undo`] | Which copies an undo removes |
//! | [`handled`] | What is remembered of each object once its plan is gone |

pub mod adaptation;
pub mod adaptation_checks;
pub mod checkpoint;
pub mod checks;
pub mod completeness;
pub mod deletion;
pub mod drift;
pub mod handled;
pub mod health;
mod item;
pub mod late;
pub mod missing;
pub mod object;
mod old_namespaces;
mod plan;
pub mod planning;
#[cfg(test)]
mod samples;
mod snapshot;
pub mod sync;
pub mod trial;
pub mod undo;

pub use item::{Item, ObjectName, TargetState};
pub use plan::{Collections, Plan};
pub use snapshot::SourceSnapshot;
