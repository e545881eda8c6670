use ferry_graph::{Finding, Namespaces};
use serde_json::{Value, json};

use super::{Adaptation, Edit};
use crate::adaptation_checks::{collisions, hazards, misfits};
use crate::samples::{self, object as sample};
use crate::snapshot::SourceSnapshot;

fn renaming(pairs: &[(&str, &str)]) -> Adaptation {
    Adaptation::default().with_renaming(pairs.iter().map(|&(old, new)| (old.into(), new.into())).collect())
}

fn edit(kind: &str, name: &str, selector: &str, patch: Value) -> Edit {
    let name = (!name.is_empty()).then(|| name.into());
    Edit { kind: kind.parse().ok(), name, selector: selector.parse().ok(), patch }
}

fn editing(edits: Vec<Edit>) -> Adaptation {
    Adaptation { edits, ..Adaptation::default() }
}

fn object(kind: &str, namespace: &str, spec: Value) -> Value {
    let metadata =
        json!({"name": "x", "namespace": namespace, "uid": format!("{kind}/{namespace}"), "labels": {"a": "1"}});
    json!({"kind": kind, "metadata": metadata, "spec": spec})
}

fn snapshot(adaptation: &Adaptation, values: &[Value]) -> SourceSnapshot {
    let objects: Vec<_> = values.iter().cloned().map(sample).collect();
    SourceSnapshot { adaptation: adaptation.clone().into(), ..samples::snapshot(&objects) }
}

fn reasons(findings: Vec<Finding>) -> Vec<String> {
    findings.into_iter().map(|finding| finding.reason).collect()
}

#[test]
fn references_follow_the_renaming_and_other_namespaces_stay() {
    let spec = |ours: &str, theirs: &str| {
        json!({
            "infrastructureRef": {"kind": "DevCluster", "name": "i", "namespace": ours},
            "topology": {"class": "c", "classNamespace": theirs, "variables": [{"value": {"name": "s", "namespace": ours}}]},
            "credentials": [{"secretName": "s", "secretNamespace": ours}, {"name": "s", "namespace": "other"}],
            "chart": {"namespace": "a", "releaseName": "r", "releaseNamespace": "a", "name2": "a"},
            "vm": {"metadata": {"name": "vm", "namespace": "a"}},
        })
    };
    let mut machine = object("Machine", "a", spec("a", "b"));
    machine["metadata"]["annotations"] = json!({"metal3.io/BareMetalHost": "a/host"});
    let desired = renaming(&[("a", "b"), ("b", "c")]).desired(&sample(machine));
    assert_eq!(desired.part(&["spec"]), spec("b", "c"));
    assert_eq!((desired.key().namespace.as_str(), desired.uid()), ("b", "Machine/a"));
    assert_eq!(desired.annotation("metal3.io/BareMetalHost"), Some("b/host"));
}

#[test]
fn an_old_namespace_that_is_kept_is_pointed_out() {
    let identity = object(
        "DevIdentity",
        "a",
        json!({"allowedNamespaces": {"list": ["a"]}, "providerID": "metal://a/host", "word": "banana", "ref": {"name": "y", "namespace": "a"}}),
    );
    let findings = hazards(&snapshot(&renaming(&[("a", "new-a")]), &[identity]));
    let paths = Vec::from_iter(findings.iter().filter_map(|finding| finding.message.split(' ').next()));
    assert_eq!(paths, ["spec.allowedNamespaces.list", "spec.providerID"]);
}

#[test]
fn a_class_is_warned_of_when_its_patches_see_a_change() {
    let rolls = |patch: Value, adaptation: &Adaptation| {
        let fleet = [object("ClusterClass", "a", json!({"patches": [patch]})), object("Cluster", "a", json!({}))];
        reasons(hazards(&snapshot(adaptation, &fleet))) == ["MACHINES_MAY_ROLL"]
    };
    for (patch, expected) in [
        (json!({"template": "{{ .builtin.cluster.namespace }}"}), [false, true]),
        (json!({"external": {"generatePatchesExtension": "e"}}), [false, true]),
        (json!({"variable": "builtin.cluster.uid"}), [true, true]),
        (json!({"variable": "builtin.cluster.name"}), [false, false]),
    ] {
        let adaptations = [Adaptation::default(), renaming(&[("a", "b")])];
        assert_eq!(adaptations.map(|it| rolls(patch.clone(), &it)), expected, "{patch}");
    }
}

#[test]
fn a_collision_names_both_objects_and_a_swap_is_none() {
    let fleet = [object("Machine", "a", json!({})), object("Machine", "b", json!({}))];
    let findings = collisions(&snapshot(&renaming(&[("a", "b")]), &fleet));
    assert!(matches!(&findings[..], [it] if it.message == "it and Machine a/x would both become Machine b/x"));
    assert_eq!(collisions(&snapshot(&renaming(&[("a", "b"), ("b", "a")]), &fleet)), []);
}

#[test]
fn edits_apply_in_order_to_the_objects_that_fit_all_their_fields() {
    let adaptation = editing(vec![
        edit("machine", "", "", json!({"spec": {"n": 1, "gone": null}})),
        edit("", "x", "a=1", json!({"spec": {"n": 2}, "metadata": {"labels": {"a": "2"}}})),
        edit("Machine", "x", "a=2", json!({"spec": {"n": 3}})),
        edit("Machine", "y", "", json!({"spec": {"n": 4}})),
        edit("Cluster", "x", "", json!({"spec": {"n": 5}})),
    ]);
    let desired = adaptation.desired(&sample(object("Machine", "a", json!({"gone": true, "kept": true}))));
    assert_eq!((desired.part(&["spec"]), desired.meta().labels["a"].as_str()), (json!({"n": 2, "kept": true}), "2"));
}

#[test]
fn a_patch_may_restate_an_identity_but_not_change_it() {
    let fleet = [object("Machine", "a", json!({}))];
    let judge = |patch| reasons(hazards(&snapshot(&editing(vec![edit("Machine", "", "", patch)]), &fleet)));
    assert_eq!(judge(json!({"kind": "Machine", "metadata": {"name": "x", "namespace": "a"}})), [""; 0]);
    for patch in [
        json!({"kind": null}),
        json!({"apiVersion": "v1"}),
        json!({"metadata": {"name": "y"}}),
        json!({"metadata": {"namespace": "b"}}),
    ] {
        assert_eq!(judge(patch), ["EDIT_CHANGES_IDENTITY"]);
    }
}

#[test]
fn what_fits_nothing_is_named() {
    let adaptation = Adaptation {
        edits: vec![edit("Machine", "", "", json!({})), edit("Machine", "y", "", json!({}))],
        with_status: vec!["Machine".parse().unwrap(), "Machina".parse().unwrap()],
        ..renaming(&[("a", "b"), ("typo", "c")])
    };
    let fleet = [object("Machine", "a", json!({}))];
    let misfits = misfits(&snapshot(&adaptation, &fleet), &Namespaces::All);
    assert_eq!(reasons(misfits), ["RENAMED_NOT_FOUND", "STATUS_KIND_NOT_FOUND", "EDIT_UNUSED"]);
}

#[test]
fn one_namespace_for_all_of_a_backups_may_cover_some_that_are_not_chosen() {
    let asked = Adaptation { namespace: Some("drill".into()), ..Adaptation::default() };
    let adaptation = asked.with_renaming(asked.renaming_of(["east".into(), "west".into()]));
    assert_eq!(misfits(&snapshot(&adaptation, &[object("Cluster", "east", json!({}))]), &Namespaces::All), []);
}
