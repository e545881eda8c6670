//! What only the cluster itself can tell.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::fields::{at, items, text};
use crate::limits::MAX_DOCUMENT_BYTES;
use crate::{MAIN_POOL, Rejection};

const FILTER_EXTENSION: &str = "shoot-networking-filter";

/// The values of a running cluster that the Provisioner's record may lack, or have out of date.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Live {
    /// The range for pods.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pods_cidr: Option<String>,
    /// The range for services.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub services_cidr: Option<String>,
    /// Whether outgoing traffic is filtered.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub egress_filter: Option<bool>,
    /// The version of Kubernetes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kubernetes_version: Option<String>,
    /// The version of the main pool's machine image.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub machine_image_version: Option<String>,
    /// The failure tolerance of a highly available control plane.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failure_tolerance: Option<String>,
    /// The administrators, which neither the Provisioner nor the Shoot gives.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub administrators: Option<Vec<String>>,
    /// The Shoot's `infrastructureConfig`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub infrastructure_config: Option<Value>,
    /// The Shoot's `controlPlaneConfig`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub control_plane_config: Option<Value>,
}

impl Live {
    /// The name and the values of a Gardener Shoot. One that is being deleted is a [`Rejection::Gap`].
    pub fn from_shoot(shoot_json: &str) -> Result<(String, Self), Rejection> {
        let invalid = |problem: String| Rejection::of("shoot", problem);
        if shoot_json.len() > MAX_DOCUMENT_BYTES {
            return Err(invalid(format!("has {} bytes; the limit is {MAX_DOCUMENT_BYTES}", shoot_json.len())));
        }
        let shoot: Value =
            serde_json::from_str(shoot_json).map_err(|error| invalid(format!("is not valid JSON: {error}")))?;
        let is_shoot = shoot.get("kind").is_none_or(|kind| kind == "Shoot") && shoot["spec"].is_object();
        let name = text(at(&shoot, "metadata.name")).filter(|_| is_shoot);
        let name = name.ok_or_else(|| invalid("must be a Shoot, with metadata.name and spec".to_owned()))?;
        if !at(&shoot, "metadata.deletionTimestamp").is_null() {
            return Err(Rejection::Gap(format!("the Shoot {name:.63?} is being deleted")));
        }

        let spec = &shoot["spec"];
        let owned = |root, path| text(at(root, path)).map(str::to_owned);
        let object = |path| Some(at(spec, path)).filter(|value| value.is_object()).cloned();
        let main_pool = items(at(spec, "provider.workers")).iter().find(|worker| worker["name"] == MAIN_POOL);
        let is_filter = |extension: &Value| extension["type"] == FILTER_EXTENSION && extension["disabled"] != true;
        let live = Self {
            pods_cidr: owned(spec, "networking.pods"),
            services_cidr: owned(spec, "networking.services"),
            egress_filter: Some(items(&spec["extensions"]).iter().any(is_filter)),
            kubernetes_version: owned(spec, "kubernetes.version"),
            machine_image_version: main_pool.and_then(|worker| owned(worker, "machine.image.version")),
            failure_tolerance: owned(spec, "controlPlane.highAvailability.failureTolerance.type"),
            administrators: None,
            infrastructure_config: object("provider.infrastructureConfig"),
            control_plane_config: object("provider.controlPlaneConfig"),
        };
        Ok((name.to_owned(), live))
    }

    /// These values, with each gap filled from `fallback`.
    #[must_use]
    pub fn or(self, fallback: Self) -> Self {
        Self {
            pods_cidr: self.pods_cidr.or(fallback.pods_cidr),
            services_cidr: self.services_cidr.or(fallback.services_cidr),
            egress_filter: self.egress_filter.or(fallback.egress_filter),
            kubernetes_version: self.kubernetes_version.or(fallback.kubernetes_version),
            machine_image_version: self.machine_image_version.or(fallback.machine_image_version),
            failure_tolerance: self.failure_tolerance.or(fallback.failure_tolerance),
            administrators: self.administrators.or(fallback.administrators),
            infrastructure_config: self.infrastructure_config.or(fallback.infrastructure_config),
            control_plane_config: self.control_plane_config.or(fallback.control_plane_config),
        }
    }
}
