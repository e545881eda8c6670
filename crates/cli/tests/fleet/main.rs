//! Ferry against real etcd, kube-apiserver and garbage collector. One binary, so that the tests share two clusters.

#![allow(clippy::unwrap_used, reason = "a test that cannot go on has failed")]

mod backups;
mod bad_input;
mod crash_sweep;
mod cut;
mod faults;
mod findings;
mod menagerie;
mod moves;
mod operations;
mod rig;
mod rivals;
mod services;
