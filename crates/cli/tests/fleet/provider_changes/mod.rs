//! Installing, upgrading, deleting and cloning providers, on small components of the tests' own.

mod clones;
mod crash_sweep;
mod deletes;
mod deployed;
mod exclusion;
pub mod fixtures;
mod installs;
mod other_installers;
mod secrecy;
mod storage_versions;
mod upgrades;
