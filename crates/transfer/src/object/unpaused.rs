//! What a backup needs to know of an object whose controllers are running.

use ferry_graph::{Object, Rules};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::content::{content, finalizers};
use super::marks;

/// The patch that gives an object what its provider would write in answer to a pause. Without that, a copy would act on
/// real resources as soon as it is created, or destroy them when it is removed.
pub fn answer_to_pause(rules: &Rules, object: &Object) -> Option<Value> {
    let answer = rules.of(object.key()).on_pause?;
    // The provider has answered already, but someone may have overwritten the value since.
    if object.annotation(answer.keeps_old_in.as_ref().unwrap_or(&answer.annotation)).is_some() {
        let value = answer.value.as_deref().filter(|value| object.annotation(&answer.annotation) != Some(value))?;
        return Some(json!({"metadata": {"annotations": {&answer.annotation: value}}}));
    }
    let value = match &answer.value {
        Some(value) => value.clone(),
        None => Some(object.part(&["status"])).filter(|status| !status.is_null())?.to_string(),
    };
    let mut annotations = json!({&answer.annotation: value});
    if let Some(name) = &answer.keeps_old_in {
        annotations[name] = object.annotation(&answer.annotation).unwrap_or_default().into();
    }
    Some(json!({"metadata": {"annotations": annotations}}))
}

/// A checksum of all that makes a new snapshot worth writing. Of the status, conditions and times do not count:
/// controllers rewrite those when nothing has happened.
pub fn substance(rules: &Rules, object: &Object) -> [u8; 32] {
    let meta = object.meta();
    let mut status = object.part(&["status"]);
    drop_heartbeats(&mut status);
    let owners = Vec::from_iter(meta.owner_references.iter().map(|it| &it.uid));
    let is_paused = marks::has_pause(rules, object);
    let all = json!([
        meta.uid,
        meta.deletion_timestamp,
        owners,
        Vec::from_iter(finalizers(object)),
        is_paused,
        content(object),
        status
    ]);
    Sha256::digest(all.to_string()).into()
}

fn drop_heartbeats(value: &mut Value) {
    let is_time =
        |it: &Value| it.as_str().is_some_and(|it| it.len() >= 20 && it.as_bytes()[10] == b'T' && it.ends_with('Z'));
    match value {
        Value::Object(fields) => {
            fields.retain(|name, value| name != "conditions" && name != "observedGeneration" && !is_time(value));
            fields.values_mut().for_each(drop_heartbeats);
        }
        Value::Array(items) => items.iter_mut().for_each(drop_heartbeats),
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use ferry_graph::Kind;

    use super::*;
    use crate::samples::{named, patched};

    fn answered(group: &str, kind: &str, annotations: Value) -> Option<Value> {
        let body = json!({"metadata": {"name": "a", "annotations": annotations}, "status": {"state": "provisioned"}});
        let object = Object::from_value(Kind::namespaced(group, "v1", kind, "plural"), &body).unwrap();
        answer_to_pause(&Rules::default(), &object).map(|mut patch| patch["metadata"]["annotations"].take())
    }

    #[test]
    fn a_snapshot_answers_the_pause_for_azure_and_metal3_once() {
        const POLICY: &str = "serviceoperator.azure.com/reconcile-policy";
        const EARLIER: &str = "sigs.k8s.io/cluster-api-provider-azure-pre-pause-reconcile-policy";
        let network = |annotations| answered("network.azure.com", "VirtualNetwork", annotations);
        assert_eq!(network(json!({POLICY: "manage"})), Some(json!({POLICY: "skip", EARLIER: "manage"})));
        // A network that the user brought must not become Azure Service Operator's on the way.
        assert_eq!(network(json!({POLICY: "skip"})), Some(json!({POLICY: "skip", EARLIER: "skip"})));
        assert_eq!(network(json!({POLICY: "skip", EARLIER: "manage"})), None);
        assert_eq!(network(json!({POLICY: "manage", EARLIER: "manage"})), Some(json!({POLICY: "skip"})));

        let status = json!({"baremetalhost.metal3.io/status": r#"{"state":"provisioned"}"#});
        assert_eq!(answered("metal3.io", "BareMetalHost", json!({})), Some(status));
        assert_eq!(answered("cluster.x-k8s.io", "Machine", json!({})), None);
    }

    #[test]
    fn only_heartbeats_leave_the_substance_as_it_was() {
        let before = patched(&named("Cluster", "a", &[]), json!({"spec": {"paused": null}, "status": {"phase": "Up"}}));
        for (patch, counts) in [
            (json!({"metadata": {"resourceVersion": "99"}}), false),
            (json!({"status": {"conditions": [{"type": "Ready"}], "lastUpdated": "2027-01-01T00:00:00Z"}}), false),
            (json!({"status": {"phase": "Down"}}), true),
            (json!({"spec": {"paused": true}}), true),
            (json!({"spec": {"time": "2027-01-01T00:00:00Z"}}), true),
            (json!({"metadata": {"deletionTimestamp": "2027-01-01T00:00:00Z"}}), true),
            (json!({"metadata": {"ownerReferences": [{"uid": "new"}]}}), true),
        ] {
            let [old, new] = [&before, &patched(&before, patch.clone())].map(|it| substance(&Rules::default(), it));
            assert_eq!(old != new, counts, "{patch}");
        }
    }
}
