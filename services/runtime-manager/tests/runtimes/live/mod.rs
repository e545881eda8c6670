//! The service with the real KIM and the real Provisioner, on a stand-in for Gardener.
//!
//! The programs come from a folder that `FERRY_LIVE_KYMA` names, so these tests run only when asked for. See
//! docs/live-kyma.md.

#![cfg(target_os = "linux")]

mod answers;
mod folder;
mod kim;
mod landscape;
mod life_cycle;
mod migration;
mod provisioner;
mod shoots;
