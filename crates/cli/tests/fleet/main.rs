//! Ferry against real etcd, kube-apiserver and garbage collector. One binary, so that the tests share two clusters.

#![allow(clippy::unwrap_used, reason = "a test that cannot go on has failed")]

mod crash_sweep;
mod cut;
mod faults;
mod menagerie;
mod operations;
mod rig;
mod rivals;
