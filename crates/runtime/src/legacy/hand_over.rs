//! Giving a runtime to KIM, which writes the Runtime's `oidcConfig` into the Shoot.

use serde_json::Value;

use super::MIGRATOR_LABEL;
use super::fields::{Part, at, items};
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

/// Ends the trust of an `oidcConfig` that is left from the Provisioner, after an update has replaced `old_entries`.
///
/// Without one, KIM sets the operator's, as on the clusters that it builds. A migrated Runtime gets a copy of the new entry
/// instead, since KIM 1.22.1 ignores its `additionalOidcConfig`, and so does any KIM if the Shoot lacks the OIDC extension.
/// An entry with required claims or a key set is not copied, since the copy would admit more than the entry does.
pub(crate) fn withdraw_old_issuer(runtime: &mut Value, old_entries: &Value) {
    let (copy, entry) = (at(runtime, OIDC_CONFIG), Part::Oidc.of(runtime));
    let is_migrated = runtime["metadata"]["labels"][MIGRATOR_LABEL] == "true";
    let is_copied = |old: &Value| old["issuerURL"] == copy["issuerURL"] && old["clientID"] == copy["clientID"];
    let is_owners = is_migrated || items(old_entries).iter().any(is_copied);
    let can_be_copied = entry.is_object() && entry["requiredClaims"].is_null() && entry["jwks"].is_null();
    if !is_owners {
        return;
    }
    put(slot(runtime, &API_SERVER), &["oidcConfig"], None::<Value>);
    if is_migrated && can_be_copied {
        oidc::mirror(slot(runtime, &API_SERVER));
        drop_empty_groups_prefix(runtime);
    }
}

/// In `additionalOidcConfig` "-" means no prefix, but an API server would put it before the name of every group.
fn drop_empty_groups_prefix(runtime: &mut Value) {
    if at(runtime, OIDC_CONFIG)["groupsPrefix"] == "-" {
        put(slot(runtime, &API_SERVER), &["oidcConfig", "groupsPrefix"], None::<Value>);
    }
}
