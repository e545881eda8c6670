//! Real Kubernetes control planes and generated fleets, for Ferry's demo, tests and benchmarks.
//!
//! ```no_run
//! use ferry_sandbox::{Contract, ControlPlane, Fleet, Programs, Snapshot};
//!
//! # async fn example() -> Result<(), Box<dyn std::error::Error>> {
//! let programs = Programs::locate().await?;
//! let plane = ControlPlane::start(&programs, Contract::V1Beta2).await?;
//! Fleet::new("fleet", Contract::V1Beta2).clusters(2).seed(plane.client()).await?;
//! let before = Snapshot::take(plane.client(), "fleet").await?;
//! assert!(before.get("Cluster", "wc0001").is_some());
//! # Ok(())
//! # }
//! ```

mod azurite;
mod background;
mod catalog;
mod client;
mod controllers;
mod crd;
mod distance;
mod fleet;
#[cfg(target_os = "linux")]
mod kubelet;
pub mod kyma;
mod plane;
mod programs;
mod relay;
mod s3;
mod snapshot;
mod tools;
mod volume;
mod watchdog;

pub use azurite::Azurite;
pub use catalog::Contract;
pub use client::{ApiError, Client};
pub use controllers::StandInControllers;
pub use crd::{CLUSTERCTL_LABEL, Crd, MOVE_HIERARCHY_LABEL, MOVE_LABEL, Scope};
pub use distance::Distance;
pub use fleet::Fleet;
pub use http::Method;
#[cfg(target_os = "linux")]
pub use kubelet::{KubeletOptions, SharedPorts, StandInKubelet};
pub use plane::{ControlPlane, PlaneError};
pub use programs::{Install, InstallError, Installer, Programs};
pub use relay::{Fault, Relay, RelayedRequest};
pub use s3::{S3Programs, S3Server, Tap};
pub use snapshot::Snapshot;
pub use tools::{required_tool, tool};
pub use volume::{VolumeError, volume_files};
