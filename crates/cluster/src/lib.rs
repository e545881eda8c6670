//! Access to Kubernetes: connections, the one retry layer, paged lists, watches, leases and stored records.
//!
//! A [`Registry`] turns a cluster's name into a [`Cluster`], which reads and writes objects as raw JSON.

mod access;
mod call;
mod catalog;
mod client_error;
mod cluster;
mod deprecated;
mod discovery;
mod edit;
mod election;
mod error;
mod exchange;
mod fan_out;
mod fence;
mod flags;
mod kubeconfig;
mod lease;
mod login;
mod objects;
mod pace;
mod portable;
mod records;
mod redaction;
mod reflector;
mod registrations;
mod registry;
mod retry;
mod review;
mod revision;
mod status;
#[cfg(test)]
mod tests;
mod watch;

pub use catalog::Catalog;
pub use cluster::{Cluster, RETRY_TIMEOUT};
#[allow(deprecated, reason = "other programs import them from here")]
pub use deprecated::{Head, Lookout, Mirror, PATIENCE, Reflection, Standing, Terms};
pub use edit::Guard;
pub use election::Election;
pub use error::{Error, Refusal};
pub use fan_out::{CONCURRENCY, concurrently};
pub use fence::Fence;
pub use flags::ClusterFlags;
pub use kubeconfig::KubeconfigSource;
pub use lease::{Decision, Lease, LeaseHolder};
pub use login::set_up_tls;
pub use objects::{Deletion, Listing, MANAGER};
pub use portable::PortableKubeconfig;
pub use records::{RecordHeader, RecordState, Records, Revision};
pub use reflector::{Projection, Reflector, version_of};
pub use registrations::{Registration, RegistrationError, Registrations};
pub use registry::{DEFAULT_STATE_NAMESPACE, Registry};
pub use review::{Access, User};
pub use watch::WatchEnd;
