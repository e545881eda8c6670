//! Ferry against real etcd, kube-apiserver and garbage collector. One binary, so that the tests share two clusters.

#![allow(clippy::unwrap_used, reason = "a test that cannot go on has failed")]

mod access;
mod adaptations;
mod backups;
mod bad_input;
mod chart;
mod chosen;
mod crash_sweep;
mod faults;
mod findings;
mod late_writers;
mod moves;
mod observability;
mod offsite;
mod operations;
mod providers;
mod python_client;
mod records;
mod registrations;
mod replicas;
mod rig;
mod rivals;
mod runtime_cli;
mod servers;
mod services;
mod tenant;
mod thrift;
mod waves;
mod web_view;
mod webhooks;
mod writers;
