use ferry_api::mover as wire;
use ferry_graph::{Facts, Finding, Graph, Namespaces, Scope};
use serde_json::{Value, json};

use super::Adaptation;
use crate::object::sample;
use crate::survey::Survey;

fn renaming(pairs: &[(&str, &str)]) -> Adaptation {
    let namespaces = pairs.iter().map(|&(old, new)| (old.into(), new.into())).collect();
    Adaptation::parse(Some(&wire::Adaptation { namespaces, ..Default::default() })).unwrap()
}

fn edit(kind: &str, name: &str, selector: &str, patch: Value) -> wire::Edit {
    wire::Edit { kind: kind.into(), name: name.into(), selector: selector.into(), merge_patch_json: patch.to_string() }
}

fn editing(edits: Vec<wire::Edit>) -> Result<Adaptation, tonic::Status> {
    Adaptation::parse(Some(&wire::Adaptation { edits, ..Default::default() }))
}

fn object(kind: &str, namespace: &str, spec: Value) -> Value {
    let metadata =
        json!({"name": "x", "namespace": namespace, "uid": format!("{kind}/{namespace}"), "labels": {"a": "1"}});
    json!({"kind": kind, "metadata": metadata, "spec": spec})
}

fn survey(values: &[Value]) -> Survey {
    let objects: Vec<_> = values.iter().cloned().map(sample).collect();
    let scope = Scope { everything: true, ..Scope::default() };
    Survey {
        graph: Graph::select(objects.iter().map(Facts::alone).collect(), &scope),
        kinds: objects.iter().map(|it| it.kind().clone()).collect(),
        objects: objects.into_iter().map(|it| (it.key().clone(), it)).collect(),
        ..Survey::default()
    }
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
    let image = renaming(&[("a", "b"), ("b", "c")]).image(&sample(machine));
    assert_eq!(image.part(&["spec"]), spec("b", "c"));
    assert_eq!((image.key().namespace.as_str(), image.uid()), ("b", "Machine/a"));
    assert_eq!(image.annotation("metal3.io/BareMetalHost"), Some("b/host"));
}

#[test]
fn an_old_namespace_that_is_kept_is_pointed_out() {
    let identity = object("DevIdentity", "a", json!({"allowedNamespaces": {"list": ["a"]}, "region": "a"}));
    let findings = renaming(&[("a", "b")]).findings(&survey(&[identity]));
    assert!(matches!(&findings[..], [it] if it.message.starts_with("spec.allowedNamespaces.list ")), "{findings:?}");
}

#[test]
fn a_class_is_warned_of_when_its_patches_see_a_change() {
    let rolls = |patch: Value, adaptation: &Adaptation| {
        let fleet = [object("ClusterClass", "a", json!({"patches": [patch]})), object("Cluster", "a", json!({}))];
        reasons(adaptation.findings(&survey(&fleet))) == ["MACHINES_MAY_ROLL"]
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
    let fleet = survey(&[object("Machine", "a", json!({})), object("Machine", "b", json!({}))]);
    let findings = renaming(&[("a", "b")]).collisions(&fleet);
    assert!(matches!(&findings[..], [it] if it.message == "it and Machine a/x would both become Machine b/x"));
    assert_eq!(renaming(&[("a", "b"), ("b", "a")]).collisions(&fleet), []);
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
    let image = adaptation.unwrap().image(&sample(object("Machine", "a", json!({"gone": true, "kept": true}))));
    assert_eq!((image.part(&["spec"]), image.meta().labels["a"].as_str()), (json!({"n": 2, "kept": true}), "2"));
}

#[test]
fn a_patch_may_restate_an_identity_but_not_change_it() {
    let fleet = survey(&[object("Machine", "a", json!({}))]);
    let judge = |patch| reasons(editing(vec![edit("Machine", "", "", patch)]).unwrap().findings(&fleet));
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
fn a_patch_that_no_object_may_get_is_refused_with_its_cause() {
    for (kind, patch, words) in [
        ("Machine", json!([]), "JSON object"),
        ("Machine", json!({"metadata": null}), "metadata"),
        ("Machine", json!({"metadata": {"uid": "u"}}), "metadata.uid"),
        ("Machine", json!({"metadata": {"name": null}}), "metadata.name"),
        ("Machine", json!({"metadata": {"ownerReferences": []}}), "metadata.ownerReferences"),
        ("Machine", json!({"metadata": {"labels": {"a": 1}}}), "metadata.labels.a"),
        ("Machine", json!({"metadata": {"annotations": null}}), "one by one"),
        ("ClusterClass", json!({"metadata": {"annotations": {"cluster.x-k8s.io/paused": null}}}), "marks"),
        ("Cluster", json!({"spec": {"paused": false}}), "spec.paused"),
        ("Cluster", json!({"spec": null}), "spec.paused"),
        ("Machine", json!({"status": {}}), "status"),
        ("secrets", json!({"stringData": {"key": "hunter2"}}), "Secret's data"),
        ("", json!({"data": {"key": "hunter2"}}), "Secret's data"),
    ] {
        let error = editing(vec![edit(kind, "x", "", patch)]).unwrap_err();
        let message = error.message();
        assert!(message.starts_with("adaptation.edits[0]") && message.contains(words), "{message}");
        assert!(!message.contains("hunter2"));
    }
    assert!(editing(vec![edit("ConfigMap", "", "", json!({"data": {"key": "v"}}))]).is_ok());
    assert!(editing(vec![edit("", "", "", json!({}))]).is_err());
}

#[test]
fn what_fits_nothing_is_named() {
    let request = wire::Adaptation {
        namespaces: [("a", "b"), ("typo", "c")].map(|(old, new)| (old.into(), new.into())).into(),
        edits: vec![edit("Machine", "", "", json!({})), edit("Machine", "y", "", json!({}))],
        copy_status: vec!["Machine".into(), "Machina".into()],
        ..Default::default()
    };
    let fleet = survey(&[object("Machine", "a", json!({}))]);
    let misfits = Adaptation::parse(Some(&request)).unwrap().misfits(&fleet, &Namespaces::All);
    assert_eq!(reasons(misfits), ["RENAMED_NOT_FOUND", "STATUS_KIND_NOT_FOUND", "EDIT_UNUSED"]);
}

#[test]
fn one_namespace_for_all_of_a_backups_may_cover_some_that_are_not_chosen() {
    let asked = Adaptation::parse(Some(&wire::Adaptation { namespace: "drill".into(), ..Default::default() })).unwrap();
    let adaptation = asked.with_renaming(asked.renaming(["east".into(), "west".into()]));
    assert_eq!(adaptation.misfits(&survey(&[object("Cluster", "east", json!({}))]), &Namespaces::All), []);
}
