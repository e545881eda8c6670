//! Who builds a cluster: KIM or the Provisioner.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Config, Plan};

/// The label that names the driver of an existing runtime. Only the exact value `false` means KIM.
pub const DRIVER_LABEL: &str = "kyma-project.io/controlled-by-provisioner";

/// The system that builds and changes a cluster.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Driver {
    /// Kyma Infrastructure Manager, through the Runtime resource.
    Kim,
    /// The Provisioner, through GraphQL.
    Provisioner,
}

impl Driver {
    /// The value of [`DRIVER_LABEL`] that names it.
    pub fn label_value(self) -> &'static str {
        match self {
            Self::Kim => "false",
            Self::Provisioner => "true",
        }
    }
}

/// How a new or unsuspended runtime is built.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Mode {
    /// KIM builds it from its Runtime.
    Kim,
    /// The Provisioner builds it, and there is no Runtime.
    ProvisionerOnly,
    /// The Provisioner builds it. A Runtime is rendered for inspection, but not created.
    DryRun,
    /// The Provisioner builds it. A Runtime is created, which KIM only looks at.
    ViewOnly,
}

impl Mode {
    /// Who builds the cluster.
    pub fn driver(self) -> Driver {
        if self == Self::Kim { Driver::Kim } else { Driver::Provisioner }
    }
}

impl Config {
    /// How the switches want a new or unsuspended runtime of this plan built.
    pub fn mode(&self, plan: Plan) -> Mode {
        let kim = &self.kim;
        if self.provisioner.is_none() {
            Mode::Kim
        } else if !kim.enabled || !kim.plans.contains(&plan) {
            Mode::ProvisionerOnly
        } else if kim.kim_only_plans.contains(&plan) {
            Mode::Kim
        } else if kim.dry_run {
            Mode::DryRun
        } else if kim.view_only {
            Mode::ViewOnly
        } else {
            Mode::Kim
        }
    }

    /// Who drives an existing runtime, given its Runtime if it has one. The switches have no say in this.
    pub fn driver(&self, runtime: Option<&Value>) -> Driver {
        let is_handed_over =
            runtime.is_some_and(|runtime| runtime["metadata"]["labels"][DRIVER_LABEL] == Driver::Kim.label_value());
        if self.provisioner.is_none() || is_handed_over { Driver::Kim } else { Driver::Provisioner }
    }
}
