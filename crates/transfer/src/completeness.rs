//! Whether some objects are enough to bring their Clusters back. One that lacks a part is worse than one that is lost:
//! its controllers would make the part anew.

use ferry_graph::{Code, Facts, Finding, Key, Object, Rules};

use crate::SourceSnapshot;
use crate::object::marks;

/// What a backup of these objects should warn of.
pub fn of_backup(snapshot: &SourceSnapshot, operation: &str) -> Vec<Finding> {
    let nodes = &snapshot.graph.nodes;
    let exists = |key: &Key| nodes.binary_search_by(|node| node.key.cmp(key)).is_ok();
    let mut findings = Vec::new();
    for (object, _) in snapshot.selected() {
        let key = object.key();
        if (key.is_cluster() || key.is_machine()) && object.meta().deletion_timestamp.is_none() {
            findings
                .extend(missing_parts(object, &snapshot.adaptation.rules, exists).into_iter().map(Finding::lenient));
        }
        findings.extend(in_transit(object, operation));
    }
    findings
}

/// A finding about a Cluster or a Machine for each part that it names and lacks.
pub fn missing_parts(object: &Object, rules: &Rules, exists: impl Fn(&Key) -> bool) -> Vec<Finding> {
    let key = object.key();
    let facts = Facts::alone_by_rules(rules, object);
    // Bootstrap data is of no use once a machine has joined. What lies elsewhere may be out of the user's sight.
    let parts = facts.needs().filter(|part| !part.is_secret() && part.namespace == key.namespace);
    let missing = parts.filter(|part| !exists(part) && !exists(&part.in_namespace("")));
    let finding = |part| Finding::blocker(Code::PartMissing, format!("it names {part}, which is missing"), "create it");
    let mut findings = Vec::from_iter(missing.map(finding));

    let authority = Key::new("", "Secret", &key.namespace, &format!("{}-ca", key.name));
    if key.is_cluster() && !exists(&authority) {
        let message = format!("its CA, the Secret {}, is missing", authority.name);
        let finding = Finding::blocker(Code::CaMissing, message, "put it back, or a new CA may lock everyone out");
        // A cloud's own control plane keeps its CA to itself.
        let is_kubeadm = object.part(&["spec", "controlPlaneRef", "kind"]) == "KubeadmControlPlane";
        findings.push(if is_kubeadm { finding } else { finding.lenient() });
    }
    findings.into_iter().map(|finding| finding.about(key)).collect()
}

fn in_transit(object: &Object, operation: &str) -> Option<Finding> {
    let other = object.annotation(marks::PAUSED_BY).filter(|it| *it != operation && object.key().is_cluster());
    let message = match other {
        Some(other) => format!("the operation {other} has paused it, and may be moving it; a restore leaves it paused"),
        None if marks::is_marked_for_delete(object) => "a move is deleting it from this cluster".into(),
        None => return None,
    };
    Some(Finding::warning(Code::InTransit, message, "back up again when that has ended").about(object.key()))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::samples::{named, patched};

    #[test]
    fn a_missing_part_blocks_and_so_does_a_missing_ca_of_kubeadm() {
        let judged = |kind: &str, present: &[&str]| {
            let reference = json!({"apiGroup": "controlplane.cluster.x-k8s.io", "kind": kind, "name": "plane"});
            let cluster = patched(&named("Cluster", "a", &[]), json!({"spec": {"controlPlaneRef": reference}}));
            let findings = missing_parts(&cluster, &Rules::default(), |key| present.contains(&key.name.as_str()));
            Vec::from_iter(findings.iter().map(|it| (it.code(), it.blocks())))
        };
        assert_eq!(judged("KubeadmControlPlane", &["plane", "a-ca"]), []);
        assert_eq!(judged("KubeadmControlPlane", &[]), [(Code::PartMissing, true), (Code::CaMissing, true)]);
        assert_eq!(judged("AWSManagedControlPlane", &["plane"]), [(Code::CaMissing, false)]);
    }

    #[test]
    fn what_another_operation_has_paused_or_is_deleting_is_in_transit() {
        let is_in_transit = |kind, annotations| {
            let object = patched(&named(kind, "a", &[]), json!({"metadata": {"annotations": annotations}}));
            in_transit(&object, "ours").is_some()
        };
        assert!(is_in_transit("Cluster", json!({marks::PAUSED_BY: "other"})));
        assert!(is_in_transit("Machine", json!({marks::DELETE_FOR_MOVE: ""})));
        assert!(!is_in_transit("Cluster", json!({marks::PAUSED_BY: "ours"})));
        assert!(!is_in_transit("ClusterClass", json!({marks::PAUSED_BY: "other"})));
    }
}
