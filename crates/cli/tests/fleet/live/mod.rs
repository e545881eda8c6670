//! The live suite: Ferry with the real programs of cert-manager and Cluster API, and beside the real clusterctl.
//!
//! The programs come from a folder that `FERRY_LIVE` names, so these tests run only when asked for. See
//! docs/live-suite.md.

#![cfg(target_os = "linux")]

mod beside_clusterctl;
mod components;
mod conversion;
mod folder;
mod management;
mod pivot;
mod recovery;
mod workloads;
