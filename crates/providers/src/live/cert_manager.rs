//! Whose cert-manager a cluster has.

use ferry_graph::Key;

use super::component::CORE_LABEL;
use super::{Component, crd};

/// What stands for cert-manager where a provider's label would.
pub const LABEL: &str = "cert-manager";
const VERSION_ANNOTATION: &str = "cert-manager.clusterctl.cluster.x-k8s.io/version";

/// The CRD that every installation has.
pub fn issuers() -> Key {
    crd::kind().key("", "issuers.cert-manager.io")
}

/// Whether clusterctl or Ferry installed this object as part of cert-manager.
pub fn is_part(object: &Component) -> bool {
    object.label(CORE_LABEL) == Some(LABEL) && object.helm_release().is_none()
}

/// What a cluster has of cert-manager.
#[derive(Debug, PartialEq, Eq)]
pub enum Installation {
    /// Nothing, or only what an undone install had to leave.
    Missing,
    /// Someone else's, which is never written to, even if it is sick.
    Foreign,
    /// One that clusterctl or Ferry installed, at this version.
    Own(String),
}

/// Judges by the live CRD of Issuers, and by the objects that have clusterctl's label.
pub fn installation(issuers: Option<&Component>, labelled: &[Component]) -> Installation {
    let deployment = labelled.iter().find(|it| is_part(it) && it.is_deployment());
    match (issuers, deployment) {
        (None, _) => Installation::Missing,
        (Some(crd), _) if !is_part(crd) => Installation::Foreign,
        (Some(_), None) => Installation::Missing,
        (Some(_), Some(deployment)) => {
            Installation::Own(deployment.annotation(VERSION_ANNOTATION).unwrap_or_default().into())
        }
    }
}
