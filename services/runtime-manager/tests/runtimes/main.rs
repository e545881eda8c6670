//! The service's binary on a real API server, with stand-ins for KIM and the Provisioner.

#![allow(clippy::unwrap_used, reason = "a panic is how a test fails")]

mod crashes;
mod failures;
mod imports;
mod intake;
mod life_cycle;
mod live;
mod migration;
mod ownership;
mod peers;
mod queries;
mod replicas;
mod rig;
mod startup;
mod sweep;
