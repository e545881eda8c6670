//! Giving a runtime to KIM, which writes the Runtime's `oidcConfig` into the Shoot.

use serde_json::Value;

use super::MIGRATOR_LABEL;
use super::fields::{Part, at};
use crate::edit::{put, set, slot};
use crate::{DRIVER_LABEL, Driver, oidc};

const API_SERVER: [&str; 4] = ["spec", "shoot", "kubernetes", "kubeAPIServer"];
const OIDC_CONFIG: &str = "spec.shoot.kubernetes.kubeAPIServer.oidcConfig";

/// The Runtime with KIM as its driver.
pub fn handed_over(runtime: &Value) -> Value {
    let mut runtime = runtime.clone();
    set(&mut runtime, &["metadata", "labels", DRIVER_LABEL], Driver::Kim.label_value());
    drop_empty_groups_prefix(&mut runtime);
    runtime
}

/// Moves the `oidcConfig` of a migrated Runtime to the new issuer, where an update has removed it with the old one.
///
/// KIM 1.22.1 ignores such a Runtime's `additionalOidcConfig`, and so does any KIM if the Shoot lacks the OIDC extension.
/// An entry with required claims or a key set is not copied, since the copy would admit more than the entry does.
pub fn keep_issuer(live: &Value, updated: &mut Value) {
    let is_migrated = live["metadata"]["labels"][MIGRATOR_LABEL] == "true";
    let is_removed = at(live, OIDC_CONFIG)["issuerURL"].is_string() && at(updated, OIDC_CONFIG).is_null();
    let entry = Part::Oidc.of(updated);
    let can_be_copied = entry.is_object() && entry["requiredClaims"].is_null() && entry["jwks"].is_null();
    if is_migrated && is_removed && can_be_copied {
        oidc::mirror(slot(updated, &API_SERVER));
        drop_empty_groups_prefix(updated);
    }
}

/// In `additionalOidcConfig` "-" means no prefix, but an API server would put it before the name of every group.
fn drop_empty_groups_prefix(runtime: &mut Value) {
    if at(runtime, OIDC_CONFIG)["groupsPrefix"] == "-" {
        put(slot(runtime, &API_SERVER), &["oidcConfig", "groupsPrefix"], None::<Value>);
    }
}
