//! Access to Kubernetes: connections, the one retry layer, paged lists, watches, leases and stored records.
//!
//! A [`Registry`] turns a cluster's name into a [`Cluster`], which reads and writes objects as raw JSON.

mod access;
mod catalog;
mod cluster;
mod edit;
mod election;
mod error;
mod fan_out;
mod fence;
mod flags;
mod kubeconfig;
mod lease;
mod lookout;
mod mirror;
mod objects;
mod pace;
mod records;
mod redaction;
mod registrations;
mod registry;
mod retry;
mod review;
mod tls;
mod watch;

pub use catalog::Catalog;
pub use cluster::{Cluster, PATIENCE};
pub use edit::Guard;
pub use election::Election;
pub use error::{Error, Refusal};
pub use fan_out::{CONCURRENCY, concurrently};
pub use fence::Fence;
pub use flags::ClusterFlags;
pub use kubeconfig::{KubeconfigSource, PortableKubeconfig};
pub use lease::{Decision, Lease, Terms};
pub use lookout::Lookout;
pub use mirror::{Mirror, Reflection, version_of};
pub use objects::{Deletion, Listing, MANAGER};
pub use records::{Head, Records, Revision, Standing};
pub use registrations::{Registration, RegistrationError, Registrations};
pub use registry::{DEFAULT_STATE_NAMESPACE, Registry};
pub use review::{Access, User};
pub use tls::set_up_tls;
