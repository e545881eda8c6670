//! Giving a runtime back to the Provisioner, and what bars that.

use serde_json::Value;

use super::fields::{Part, at, count, items, text};
use super::{Live, View};
use crate::edit::{set, slot};
use crate::{DRIVER_LABEL, Driver, Instance, Oidc, expressible, oidc};

/// The features of the live Runtime that the Provisioner cannot express, in words. Any of them bars a revert, and so
/// does a [`resized_volume`].
pub fn inexpressible(instance: &Instance, runtime: &Value) -> Vec<String> {
    let (shoot, worker) = (Part::Shoot.of(runtime), Part::Worker.of(runtime));
    let entries = items(at(shoot, "kubernetes.kubeAPIServer.additionalOidcConfig"));
    let any_entry = |has: fn(&Value) -> bool| entries.iter().any(has);
    let has_pools =
        items(at(shoot, "provider.workers")).len() > 1 || !items(at(shoot, "provider.additionalWorkers")).is_empty();
    let features = [
        (instance.provider.label(), !instance.provider.facts().is_known_to_provisioner),
        ("additional worker pools", has_pools),
        ("the OIDC list form", entries.len() > 1 || matches!(instance.parameters.oidc, Some(Oidc::List { .. }))),
        ("an OIDC groups prefix", any_entry(|entry| text(&entry["groupsPrefix"]).is_some_and(|prefix| prefix != "-"))),
        (
            "required OIDC claims",
            any_entry(|entry| entry["requiredClaims"].as_object().is_some_and(|claims| !claims.is_empty())),
        ),
        ("an OIDC key set (JWKS)", any_entry(|entry| text(&entry["jwks"]).is_some())),
        ("an access control list", !items(at(shoot, "kubernetes.kubeAPIServer.acl.allowedCIDRs")).is_empty()),
        ("gVisor", items(at(worker, "cri.containerRuntimes")).iter().any(|sandbox| sandbox["type"] == "gvisor")),
        ("ingress filtering", at(runtime, "spec.security.networking.filter.ingress.enabled") == true),
        ("dual stack", at(shoot, "networking.dualStack") == true),
        ("a colocated control plane", shoot["enforceSeedLocation"] == true),
        ("audit log access", at(runtime, "spec.auditLogAccessEnabled") == true),
        ("a volume on this cloud", !expressible::has_volume(instance.provider) && worker["volume"].is_object()),
        (
            "maxSurge or maxUnavailable as a percentage",
            worker["maxSurge"].is_string() || worker["maxUnavailable"].is_string(),
        ),
    ];
    features.into_iter().filter(|(_, is_used)| *is_used).map(|(feature, _)| feature.to_owned()).collect()
}

/// The resize, in words, if the Runtime's volume no longer has the size that the Provisioner gave it.
pub fn resized_volume(view: &View, runtime: &Value) -> Option<String> {
    let built = format!("{}Gi", count(&view.record(&Live::default())["volumeSizeGB"])?);
    let current = text(at(Part::Worker.of(runtime), "volume.size"))?;
    (current != built).then(|| format!("a volume resize from {built} to {current}"))
}

/// The Runtime with the Provisioner as its driver, and its copy of the OIDC configuration back in step.
pub fn reverted(runtime: &Value) -> Value {
    let mut runtime = runtime.clone();
    set(&mut runtime, &["metadata", "labels", DRIVER_LABEL], Driver::Provisioner.label_value());
    if Part::Oidc.of(&runtime).is_object() {
        oidc::mirror(slot(&mut runtime, &["spec", "shoot", "kubernetes", "kubeAPIServer"]));
    }
    runtime
}
