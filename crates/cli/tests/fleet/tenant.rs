//! A user with full rights in one namespace on each side, who may also read CRDs and nothing else.

use std::path::Path;

use ferry_sandbox::{Client, Fault, Relay, Snapshot};
use serde_json::{Value, json};

use crate::rig::{Case, Finished, eventually, ferry};

const RBAC: &str = "rbac.authorization.k8s.io";

struct Tenant {
    case: Case,
    before: Snapshot,
}

impl Tenant {
    async fn with_full_rights() -> Self {
        Self::with_verbs(&["*"], &["*"]).await
    }

    async fn with_verbs(on_source: &[&str], on_target: &[&str]) -> Self {
        let case = Case::alone().await;
        let before = case.seed(1).await;
        for (client, verbs) in [(&case.source, on_source), (&case.target, on_target)] {
            client.create_namespace(&case.namespace).await.unwrap();
            // The core group stays whole, so that one question tells when the Role is in force.
            let core = json!({"apiGroups": [""], "resources": ["*"], "verbs": ["*"]});
            let rules = json!([core, {"apiGroups": ["*"], "resources": ["*"], "verbs": verbs}]);
            let crds = json!([{
                "apiGroups": ["apiextensions.k8s.io"],
                "resources": ["customresourcedefinitions"],
                "verbs": ["get", "list"],
            }]);
            for object in [grant("Role", &case.namespace, rules), grant("ClusterRole", &case.namespace, crds)].concat()
            {
                client.create(&object).await.unwrap();
            }
            await_right(client, json!({"namespace": case.namespace, "resource": "secrets", "verb": "get"})).await;
            let crds =
                json!({"group": "apiextensions.k8s.io", "resource": "customresourcedefinitions", "verb": "list"});
            await_right(client, crds).await;
        }
        Self { case, before }
    }

    async fn run(&self, command: &str, paths: &[(&str, &Path)]) -> Finished {
        let namespace = self.case.namespace.as_str();
        let mut ferry = ferry([command, "--state-namespace", namespace]);
        if command != "restore" {
            ferry.args(["-n", namespace, "--settle", "100ms"]);
        }
        for (flag, path) in paths {
            ferry.arg(flag).arg(path);
        }
        Finished::run(ferry).await
    }

    async fn run_move(&self, source: &Path, target: &Path) -> Finished {
        self.run("move", &[("--kubeconfig", source), ("--to-kubeconfig", target)]).await
    }

    /// Takes back the rights outside the namespace, and the records, which share it with the fleet.
    async fn leave(&self) {
        let namespace = &self.case.namespace;
        for client in [&self.case.source, &self.case.target] {
            let mut objects = client.list("v1", "ConfigMap", namespace).await.unwrap();
            objects.retain(|it| it["metadata"]["name"].as_str().unwrap().starts_with("ferry-"));
            for object in objects.iter().chain(&grant("ClusterRole", namespace, Value::Null)) {
                client.delete(object).await.unwrap();
            }
        }
    }
}

/// A Role or a ClusterRole, and its binding to the tenant.
fn grant(kind: &str, namespace: &str, rules: Value) -> Vec<Value> {
    let (version, mut metadata) = (format!("{RBAC}/v1"), json!({"name": namespace}));
    if kind == "Role" {
        metadata["namespace"] = namespace.into();
    }
    let binding = json!({
        "apiVersion": version,
        "kind": format!("{kind}Binding"),
        "metadata": metadata,
        "roleRef": {"apiGroup": RBAC, "kind": kind, "name": namespace},
        "subjects": [{"apiGroup": RBAC, "kind": "User", "name": "tenant"}],
    });
    vec![json!({"apiVersion": version, "kind": kind, "metadata": metadata, "rules": rules}), binding]
}

async fn await_right(client: &Client, attributes: Value) {
    let spec = json!({"user": "tenant", "resourceAttributes": attributes});
    let review = json!({"apiVersion": "authorization.k8s.io/v1", "kind": "SubjectAccessReview", "spec": spec});
    let is_allowed = async || client.create(&review).await.unwrap()["status"]["allowed"] == true;
    eventually("the right granted", async || is_allowed().await.then_some(())).await;
}

#[tokio::test]
async fn a_tenant_moves_their_namespace_and_is_told_which_rights_the_skipped_checks_need() {
    let tenant = Tenant::with_full_rights().await;
    let planes = tenant.case.planes;
    let moved = tenant.run_move(planes.source.tenant_kubeconfig(), planes.target.tenant_kubeconfig()).await;
    tenant.leave().await;

    moved.assert(0, "could not check the providers' versions");
    let output = moved.stdout + &moved.stderr;
    assert!(output.to_lowercase().contains("grant the right to list provider"), "{output}");
    assert_eq!(output.matches("could not check").count(), output.matches("grant the right to").count(), "{output}");
    tenant.case.assert_moved(&tenant.before).await;
}

#[tokio::test]
async fn a_tenant_is_refused_the_same_cluster_under_two_kubeconfigs() {
    let tenant = Tenant::with_full_rights().await;
    let plane = &tenant.case.planes.source;
    let relay = Relay::start(plane, async |_| Fault::None).await.unwrap();
    let mut refusals = Vec::new();
    // An administrator can tell clusters apart in ways that the tenant cannot, and the two must still agree.
    for (source, target) in [
        (plane.tenant_kubeconfig(), relay.tenant_kubeconfig()),
        (plane.kubeconfig(), relay.tenant_kubeconfig()),
        (plane.tenant_kubeconfig(), relay.kubeconfig()),
    ] {
        refusals.push(tenant.run_move(source, target).await);
    }
    tenant.leave().await;

    refusals.iter().for_each(|refusal| refusal.assert(3, "the same cluster"));
    tenant.case.assert_not_moved(&tenant.before).await;
}

#[tokio::test]
async fn rights_missing_on_both_sides_are_named_together_before_any_write() {
    let tenant = Tenant::with_verbs(&["get", "list", "create", "patch"], &["get", "list", "patch", "delete"]).await;
    let planes = tenant.case.planes;
    let source = Relay::start(&planes.source, async |_| Fault::None).await.unwrap();
    let target = Relay::start(&planes.target, async |_| Fault::None).await.unwrap();
    let refused = tenant.run_move(source.tenant_kubeconfig(), target.tenant_kubeconfig()).await;
    tenant.leave().await;

    refused.assert(3, &format!("delete machines.cluster.x-k8s.io in {} on source", tenant.case.namespace));
    refused.assert(3, &format!("create machines.cluster.x-k8s.io in {} on target", tenant.case.namespace));
    assert_eq!((source.writes(), target.writes()), (0, 0));
    tenant.case.assert_not_moved(&tenant.before).await;
}

#[tokio::test]
async fn a_tenant_backs_up_their_namespace_and_restores_it() {
    let tenant = Tenant::with_full_rights().await;
    let (planes, scratch) = (tenant.case.planes, tempfile::tempdir().unwrap());
    let directory = ("--directory", scratch.path());
    let saved = tenant.run("backup", &[("--kubeconfig", planes.source.tenant_kubeconfig()), directory]).await;
    let restored = tenant.run("restore", &[("--to-kubeconfig", planes.target.tenant_kubeconfig()), directory]).await;
    tenant.leave().await;

    saved.assert(0, "");
    restored.assert(0, "");
    tenant.case.assert_holds(&tenant.before, &tenant.before).await;
}
