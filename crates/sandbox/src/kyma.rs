//! Stand-ins for Kyma Infrastructure Manager (KIM), the Provisioner and Gardener. None of them builds a cluster.
//!
//! The first two behave as a broker sees the real ones behave, awkward parts included. The live suite runs the real two,
//! each as a [`Program`], on the third.

mod crds;
mod gardener;
mod kim;
mod loopback;
mod program;
mod provisioner;

pub use self::crds::install_crds;
pub use self::gardener::{Gardener, ShootTrouble};
pub use self::kim::{Kim, KimOptions, ShootHistory};
pub use self::program::Program;
pub use self::provisioner::{Call, CallFault, LegacyRuntime, Provisioner, sample_gardener_config};

/// The group and version of Runtime and GardenerCluster.
pub const API_VERSION: &str = "infrastructuremanager.kyma-project.io/v1";

/// A well-formed kubeconfig that leads nowhere and holds no credential.
fn placeholder_kubeconfig(shoot: &str) -> String {
    format!(
        "# From a stand-in: there is no such cluster.\n\
         apiVersion: v1\nkind: Config\nclusters:\n- name: {shoot}\n  cluster:\n    server: https://{shoot}.invalid\n"
    )
}
