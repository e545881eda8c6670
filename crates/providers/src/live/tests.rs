//! What is taken from a live object, what is written over one, and when it is ready.

use ferry_graph::Kind;
use serde_json::{Value, json};

use super::cert_manager::{Installation, installation};
use super::crd::Replacement;
use super::*;

const INJECTED: &str = "cert-manager.io/inject-ca-from";

fn component(group: &str, kind: &str, name: &str, mut body: Value) -> Component {
    body["metadata"]["name"] = name.into();
    Component { kind: Kind::cluster_scoped(group, "v1", kind, &Kind::usual_plural(kind)), body }
}

fn deployment(body: Value) -> Component {
    component("apps", "Deployment", "manager", body)
}

fn with_pod(spec: Value) -> Component {
    deployment(json!({"spec": {"template": {"spec": spec}}}))
}

fn webhooks(annotations: Value, bundles: &[Value]) -> Component {
    let hooks = Vec::from_iter(bundles.iter().map(|bundle| json!({"clientConfig": {"caBundle": bundle}})));
    let body = json!({"metadata": {"annotations": annotations}, "webhooks": hooks});
    component("admissionregistration.k8s.io", "MutatingWebhookConfiguration", "hooks", body)
}

/// The last of the versions is the storage version.
fn definition(versions: &[&str], stored: &[&str]) -> Component {
    let version = |name: &&str| json!({"name": name, "served": true, "storage": Some(name) == versions.last()});
    let spec = json!({"versions": Vec::from_iter(versions.iter().map(version))});
    let body = json!({"spec": spec, "status": {"storedVersions": stored}});
    component("apiextensions.k8s.io", "CustomResourceDefinition", "hosts.example.org", body)
}

#[test]
fn what_a_cluster_assigned_is_not_taken_to_another() {
    let service =
        |ip| json!({"spec": {"clusterIP": ip, "ipFamilies": ["IPv4"], "ports": [{"port": 1, "nodePort": 2}]}});
    let tokens =
        json!({"secrets": [{"name": "it-token-x"}], "imagePullSecrets": [{"name": "it-dockercfg-x"}, {"name": "own"}]});
    for (kind, live, expected) in [
        ("Service", service("10.0.0.1"), json!({"spec": {"ports": [{"port": 1}]}})),
        ("Service", service("None"), json!({"spec": {"clusterIP": "None", "ports": [{"port": 1}]}})),
        ("ClusterRole", json!({"aggregationRule": {}, "rules": [1]}), json!({"aggregationRule": {}})),
        ("ClusterRole", json!({"rules": [1]}), json!({"rules": [1]})),
        ("ServiceAccount", tokens, json!({"secrets": [], "imagePullSecrets": [{"name": "own"}]})),
        ("PersistentVolumeClaim", json!({"spec": {"volumeName": "v"}, "status": {}}), json!({"spec": {}})),
        (
            "Secret",
            json!({"metadata": {"uid": "u", "finalizers": ["f"]}, "data": {"a": "b"}}),
            json!({"data": {"a": "b"}}),
        ),
    ] {
        let taken = installable(&component("", kind, "it", live));
        assert_eq!(taken.body, component("", kind, "it", expected).body, "{kind}");
    }
}

#[test]
fn a_bundle_is_taken_only_if_nothing_would_inject_it() {
    let bundle = |annotations| {
        installable(&webhooks(annotations, &[json!("ca")])).text("/webhooks/0/clientConfig/caBundle").to_owned()
    };
    assert_eq!(bundle(json!({INJECTED: "a/b"})), "");
    assert_eq!(bundle(json!({})), "ca");
}

#[test]
fn an_update_keeps_the_live_bundle_and_no_write_sends_the_placeholder() {
    let new = webhooks(json!({INJECTED: "a/b"}), &[json!("Cg=="), Value::Null, json!("own")]);
    let bundles =
        |body: Value| Vec::from_iter((0..3).map(|at| body["webhooks"][at]["clientConfig"]["caBundle"].clone()));
    assert_eq!(bundles(replacing(Some(&webhooks(json!({}), &[json!("live")])), &new)), ["live", "live", "own"]);
    assert_eq!(bundles(replacing(None, &new)), [Value::Null, Value::Null, json!("own")]);
}

#[test]
fn an_upgrade_keeps_the_labels_and_placement_of_users_but_not_an_old_contract() {
    let mut installed =
        with_pod(json!({"nodeSelector": {"pool": "infra"}, "priorityClassName": "old", "hostNetwork": true}));
    installed.body["metadata"]["labels"] = json!({"team": "a", "app": "old", "cluster.x-k8s.io/v1alpha4": "v1alpha4"});
    let mut new = with_pod(json!({"priorityClassName": "new"}));
    new.body["metadata"]["labels"] = json!({"app": "new"});
    let merged = succeeding(&installed, new).body;
    assert_eq!(merged["metadata"]["labels"], json!({"team": "a", "app": "new"}));
    assert_eq!(
        merged["spec"]["template"]["spec"],
        json!({"nodeSelector": {"pool": "infra"}, "priorityClassName": "new"})
    );
}

#[test]
fn a_crd_is_replaced_only_once_it_has_every_stored_version() {
    for (stored, new, expected) in [
        (&["v1", "v2"][..], &["v1", "v2", "v3"][..], Replacement::Ready),
        (&["v2"], &["v2", "v3"], Replacement::Ready),
        (&["v1", "v2"], &["v2", "v3"], Replacement::AfterMigration),
        (&["v2"], &["v3"], Replacement::Impossible),
    ] {
        assert_eq!(
            crd::replacement(&definition(&["v1", "v2"], stored), &definition(new, &[])),
            expected,
            "{stored:?} {new:?}"
        );
    }
}

#[test]
fn the_storage_version_changes_only_after_the_commit() {
    let write = Write { before: Some(definition(&["v1"], &[])), after: definition(&["v1", "v2"], &[]) };
    assert_eq!(crd::storage_version(&write.staged()), "v1");
    assert_eq!(crd::served(&write.staged().body).len(), 2);
    assert!(write.changes_storage());
}

#[test]
fn a_deployment_is_ready_once_only_its_new_pods_run() {
    for (observed, replicas, updated, available, is_ready) in [
        (1, 1, 1, 1, false),
        (2, 1, 0, 1, false),
        (2, 2, 1, 1, false),
        (2, 2, 1, 2, false),
        (2, 1, 1, 0, false),
        (2, 1, 1, 1, true),
    ] {
        let status = json!({"observedGeneration": observed, "replicas": replicas, "updatedReplicas": updated, "availableReplicas": available});
        let live = deployment(json!({"metadata": {"generation": 2}, "status": status}));
        assert_eq!(readiness::pending(&live).is_none(), is_ready, "{status}");
    }
    assert!(readiness::pending(&webhooks(json!({INJECTED: "a/b"}), &[json!("ca"), Value::Null])).is_some());
}

#[test]
fn a_difference_names_each_field_and_shows_no_variable() {
    let manager =
        |image, args: &[&str]| with_pod(json!({"containers": [{"name": "manager", "image": image, "args": args}]}));
    let before = manager("a:1", &["--v=2", "--key=old-key", "--feature-gates=A=true,B=true"]);
    let after = manager("a:2", &["--feature-gates=C=false,A=true", "--key=new-key"]);
    let mut secrets = Secrets::default();
    secrets.extend(&["new-key".into()]);
    let found = differences(&before, &after);
    let words = found.iter().map(|it| it.describe(&secrets).replace("spec.template.spec.containers.manager.", ""));
    assert_eq!(
        Vec::from_iter(words),
        [
            "removes args.--feature-gates.B",
            "sets args.--feature-gates.C to false",
            "changes args.--key",
            "removes args.--v",
            "sets image to a:2"
        ]
    );
    assert_eq!(found.iter().filter(|it| it.drops_a_setting()).count(), 2);

    let secret = |value| component("", "Secret", "s", json!({"data": {"password": value}}));
    assert_eq!(differences(&secret("YQ=="), &secret("Yg=="))[0].describe(&secrets), "changes data.password");
}

#[test]
fn a_value_is_hidden_as_typed_and_as_an_api_server_quotes_it() {
    let mut secrets = Secrets::default();
    secrets.extend(&["pa\"ss\nsecond line".into(), "1".into()]);
    assert_eq!(secrets.hide(r#"1: pa"ss, "pa\"ss\nsecond line""#), r#"1: [hidden], "[hidden]\n[hidden]""#);
}

#[test]
fn pruning_deletes_nothing_that_holds_data_or_credentials() {
    let of_kind = |kind| component("", kind, "old", json!({}));
    let kept = component("", "Service", "kept", json!({}));
    let mut stage = Stage { writes: vec![Write { before: None, after: kept.clone() }], ..Stage::default() };
    stage.prune(["Namespace", "Secret", "PersistentVolumeClaim", "Service"].map(of_kind));
    stage.prune([kept, definition(&["v1"], &[])]);
    assert_eq!(Vec::from_iter(stage.deletes.iter().map(|it| it.key().to_string())), ["Service old"]);
}

#[test]
fn a_pod_needs_what_it_names_but_not_the_systems_classes() {
    let pod = with_pod(json!({
        "imagePullSecrets": [{"name": "pull"}],
        "priorityClassName": "system-cluster-critical",
        "containers": [{"name": "manager", "envFrom": [{"configMapRef": {"name": "proxy"}}]}],
        "volumes": [{"name": "ca", "projected": {"sources": [{"secret": {"name": "ca"}}]}}],
    }));
    let mut named = Vec::from_iter(references::named_by(&pod).into_iter().map(|(_, key)| key.to_string()));
    named.sort();
    assert_eq!(named, ["ConfigMap proxy", "Secret ca", "Secret pull"]);
}

#[test]
fn cert_manager_is_foreign_unless_its_crd_has_the_label_and_no_chart() {
    let metadata = |annotations| json!({"metadata": {"labels": {"clusterctl.cluster.x-k8s.io/core": "cert-manager"}, "annotations": annotations}});
    let own = deployment(metadata(json!({"cert-manager.clusterctl.cluster.x-k8s.io/version": "v1.2.3"})));
    let of_chart = deployment(metadata(json!({"meta.helm.sh/release-name": "certs"})));
    let parts = std::slice::from_ref(&own);
    assert_eq!(installation(None, &[]), Installation::Missing);
    assert_eq!(installation(Some(&own), &[]), Installation::Missing);
    assert_eq!(installation(Some(&own), parts), Installation::Own("v1.2.3".into()));
    assert_eq!(installation(Some(&of_chart), parts), Installation::Foreign);
    assert_eq!(installation(Some(&definition(&["v1"], &[])), parts), Installation::Foreign);
}
