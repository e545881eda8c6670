//! Controllers and people who write before the commit, and the record of their writes that tests compare with.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use ferry_api::mover::{Operation, State};
use ferry_sandbox::{Client, Contract, Fleet, Method, Snapshot};
use serde_json::{Value, json};

use self::Side::{Source, Target};
use crate::rig::{Case, owner_ref, reasons};
use crate::servers::{Cue, Script, on, reply};

const BLOCK_MOVE: &str = "clusterctl.cluster.x-k8s.io/block-move";
pub const WORKERS: &str = "wc0000-md-0";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Side {
    Source,
    Target,
}

/// Everyone but Ferry. It keeps what the fleet would be after their writes, had nobody moved it.
#[derive(Clone)]
pub struct World {
    clients: [Client; 2],
    pub namespace: String,
    expected: Arc<Mutex<BTreeMap<String, Value>>>,
}

impl World {
    pub fn new(case: &Case, seeded: &Snapshot) -> Self {
        let expected = Arc::new(Mutex::new(seeded.iter().map(|it| (key(it), it.clone())).collect()));
        Self { clients: [case.source.clone(), case.target.clone()], namespace: case.namespace.clone(), expected }
    }

    pub fn expected(&self) -> Snapshot {
        self.expected.lock().unwrap().values().cloned().collect()
    }

    pub fn named(&self, kind: &str, name: &str) -> Value {
        let metadata = json!({"name": name, "namespace": self.namespace});
        json!({"apiVersion": Contract::V1Beta2.api_version(kind), "kind": kind, "metadata": metadata})
    }

    pub async fn get(&self, side: Side, kind: &str, name: &str) -> Option<Value> {
        self.clients[side as usize].get(&self.named(kind, name)).await.unwrap()
    }

    pub async fn runs(&self, side: Side, cluster: &str) -> bool {
        self.get(side, "Cluster", cluster).await.is_some_and(|cluster| cluster["spec"]["paused"] != true)
    }

    async fn send(&self, side: Side, method: Method, object: &Value, suffix: &str, body: &Value) -> Value {
        let client = &self.clients[side as usize];
        let path = client.path(object).await.unwrap();
        let path = if method == Method::POST { path.rsplit_once('/').unwrap().0 } else { &path };
        client.request(method, &format!("{path}{suffix}?fieldManager=person"), Some(body)).await.unwrap()
    }

    /// A patch that must not show in the end.
    pub async fn meddle(&self, side: Side, kind: &str, name: &str, patch: &Value) -> Value {
        self.send(side, Method::PATCH, &self.named(kind, name), "", patch).await
    }

    pub async fn unpause(&self, side: Side) {
        assert!(!self.runs(side, "wc0000").await);
        self.meddle(side, "Cluster", "wc0000", &json!({"spec": {"paused": null}})).await;
    }

    pub async fn edit(&self, side: Side, kind: &str, name: &str, patch: Value) {
        let edited = self.meddle(side, kind, name, &patch).await;
        let mut all = self.expected.lock().unwrap();
        let expected = all.get_mut(&key(&edited)).unwrap();
        merge(expected, &patch);
        if side == Source {
            let managers = edited["metadata"]["managedFields"].as_array().unwrap().iter();
            expected["metadata"]["managedFields"] = managers.filter(|it| it["manager"] != "ferry").cloned().collect();
        }
    }

    pub async fn set_status(&self, side: Side, object: &Value, status: &Value) {
        self.send(side, Method::PATCH, object, "/status", &json!({"status": status})).await;
    }

    /// Creates an object that is no part of the fleet.
    pub async fn plant(&self, side: Side, kind: &str, name: &str, fields: &Value) -> Value {
        let mut object = self.named(kind, name);
        merge(&mut object, fields);
        self.send(side, Method::POST, &object, "", &object).await
    }

    pub async fn create(&self, kind: &str, name: &str, fields: Value) -> Value {
        let created = self.plant(Source, kind, name, &fields).await;
        self.expected.lock().unwrap().insert(key(&created), created.clone());
        created
    }

    pub async fn create_under(&self, (owner_kind, owner): (&str, &str), kind: &str, name: &str, mut fields: Value) {
        let owner = self.get(Source, owner_kind, owner).await.unwrap();
        fields["metadata"]["ownerReferences"] = json!([owner_ref(&owner)]);
        self.create(kind, name, fields).await;
    }

    /// Creates the second Cluster of a fleet, object by object.
    pub async fn create_cluster(&self, cluster: &str) {
        let fleet = Fleet::new(&self.namespace, Contract::V1Beta2).clusters(2).control_plane_machines(1).workers(1);
        for mut object in fleet.objects().into_iter().filter(|it| key(it).contains(cluster)) {
            let [kind, name] = [&object["kind"], &object["metadata"]["name"]].map(|it| it.as_str().unwrap().to_owned());
            let owners = object.pointer_mut("/metadata/ownerReferences").and_then(Value::as_array_mut);
            for owner in owners.into_iter().flatten() {
                let key = format!("{}/{}", owner["kind"], owner["name"]);
                owner["uid"] = self.expected.lock().unwrap()[&key]["metadata"]["uid"].clone();
            }
            let status = object.as_object_mut().unwrap().remove("status");
            object["metadata"]["uid"].take();
            let created = self.create(&kind, &name, object).await;
            if let Some(status) = status {
                self.set_status(Source, &created, &status).await;
            }
        }
    }

    /// Deleting from the source takes the object out of the fleet; deleting a copy does not.
    pub async fn delete(&self, side: Side, kind: &str, name: &str) {
        let object = self.named(kind, name);
        self.clients[side as usize].delete(&object).await.unwrap();
        self.expected.lock().unwrap().retain(|other, _| side == Target || *other != key(&object));
    }

    /// Rolls the workers to a template that nothing owns yet.
    pub async fn change_template(&self) {
        self.create("DevMachineTemplate", "larger", json!({"spec": {"template": {"spec": {"size": "xl"}}}})).await;
        let patch = json!({"spec": {"template": {"spec": {"infrastructureRef": {"name": "larger"}}}}});
        self.edit(Source, "MachineDeployment", WORKERS, patch).await;
    }
}

fn key(object: &Value) -> String {
    format!("{}/{}", object["kind"], object["metadata"]["name"])
}

fn merge(object: &mut Value, patch: &Value) {
    let Some(fields) = patch.as_object() else { return *object = patch.clone() };
    for (name, value) in fields {
        merge(&mut object[name], value);
    }
    object.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, value| !value.is_null()));
}

pub fn label(name: &str) -> Value {
    json!({"metadata": {"labels": {name: "yes"}}})
}

#[track_caller]
pub fn assert_state(operation: &Operation, state: State) {
    assert_eq!(operation.state(), state, "{:?} {:#?}", operation.failure, operation.findings);
}

/// A list of the source once all is paused.
fn settling(resource: &str) -> Cue {
    on(Source, &format!("GET {resource}")).after(Source, "PATCH clusterresourcesets/cni")
}

/// Bindings are created last, so all else has its copy by then.
fn last_copy() -> Cue {
    on(Target, "POST clusterresourcesetbindings/wc0000")
}

#[tokio::test]
async fn edits_new_objects_and_deletions_during_settle_and_copy_reach_the_target() {
    let case = Case::new().await;
    let script = Script::start(&case).await;
    script.once(settling("secrets"), async |world| {
        world.edit(Source, "Secret", "wc0000-ca", json!({"data": {"tls.crt": "cm90YXRlZA=="}})).await;
    });
    script.once(last_copy(), async |world| {
        world.edit(Target, "MachineSet", "wc0000-md-0-set", label("on-target")).await;
        world.edit(Source, "MachineSet", "wc0000-md-0-set", label("on-source")).await;
        world.edit(Source, "MachineSet", "wc0000-md-0-set", json!({"spec": {"replicas": 7}})).await;
        world.edit(Source, "Cluster", "wc0000", json!({"spec": {"clusterNetwork": {"serviceDomain": null}}})).await;
        world.create_under(("Machine", "wc0000-cp-0"), "Secret", "late", json!({"data": {"a": "Yg=="}})).await;
        world.change_template().await;
        assert!(world.get(Target, "MachineHealthCheck", WORKERS).await.is_some());
        world.delete(Source, "MachineHealthCheck", WORKERS).await;
    });
    script.assert_moves(&case).await;
}

#[tokio::test]
async fn a_cluster_created_during_settle_is_paused_and_moves_too() {
    let case = Case::new().await;
    let script = Script::start(&case).await;
    script.once(settling("clusters"), async |world| world.create_cluster("wc0001").await);
    script.once(on(Target, "POST clusters/wc0001"), async |world| assert!(!world.runs(Source, "wc0001").await));
    assert_eq!(script.assert_moves(&case).await.summary.unwrap().clusters, 2);
}

#[tokio::test]
async fn a_pause_removed_on_the_source_is_back_before_the_commit() {
    let case = Case::new().await;
    let script = Script::start(&case).await;
    script.once(last_copy(), async |world| world.unpause(Source).await);
    script.once(on(Source, "").containing("committed"), async |world| {
        assert!(!world.runs(Source, "wc0000").await && !world.runs(Target, "wc0000").await);
    });
    script.assert_moves(&case).await;
}

#[tokio::test]
async fn copies_that_the_target_unpauses_or_deletes_are_mended_before_the_commit() {
    let case = Case::new().await;
    let script = Script::start(&case).await;
    script.once(on(Source, "GET clusters").after(Target, "POST clusterresourcesetbindings/wc0000"), async |world| {
        world.unpause(Target).await;
        world.delete(Target, "ClusterResourceSetBinding", "wc0000").await;
    });
    script.once(on(Source, "").containing("committed"), async |world| {
        assert!(!world.runs(Target, "wc0000").await);
        assert!(world.get(Target, "ClusterResourceSetBinding", "wc0000").await.is_some());
    });
    script.assert_moves(&case).await;
}

#[tokio::test]
async fn nothing_is_copied_until_a_provider_has_saved_its_state() {
    let case = Case::new().await;
    let script = Script::start(&case).await;
    script.once(settling("devmachines"), async |world| {
        world.edit(Source, "DevMachine", "wc0000-cp-0", json!({"metadata": {"annotations": {BLOCK_MOVE: ""}}})).await;
    });
    // Several quiet periods later, so only the block can have held the move.
    script.once(settling("devmachines").skipping(4), async |world| {
        assert!(world.get(Target, "ClusterClass", "in-memory").await.is_none());
        let saved = json!({"metadata": {"annotations": {BLOCK_MOVE: null, "example.com/status": "powered on"}}});
        world.edit(Source, "DevMachine", "wc0000-cp-0", saved).await;
    });
    script.assert_moves(&case).await;
}

#[tokio::test]
async fn a_block_that_never_lifts_is_named_and_the_move_undone() {
    let case = Case::new().await;
    let script = Script::start(&case).await;
    script.once(settling("devmachines"), async |world| {
        world.edit(Source, "DevMachine", "wc0000-cp-0", json!({"metadata": {"annotations": {BLOCK_MOVE: ""}}})).await;
    });
    let mut request = case.move_request();
    request.settling.as_mut().unwrap().timeout = Some(pbjson_types::Duration { seconds: 1, nanos: 0 });
    let operation = script.run(request).await;
    assert_state(&operation, State::Failed);
    let message = operation.failure.unwrap().message;
    assert!(message.contains("wc0000-cp-0") && message.contains("block-move"), "{message}");
    case.assert_not_moved(&script.world.expected()).await;
}

#[tokio::test]
async fn an_undo_keeps_the_class_that_a_strangers_cluster_now_uses() {
    let case = Case::new().await;
    let script = Script::start(&case).await;
    script.once(last_copy(), async |world| {
        let spec = json!({"spec": {"topology": {"classRef": {"name": "in-memory"}, "version": "v1.34.0"}}});
        world.plant(Target, "Cluster", "stranger", &spec).await;
    });
    script.fail(1, last_copy(), reply(422, "the binding is invalid"));
    let operation = script.run(case.move_request()).await;
    assert_state(&operation, State::Failed);
    assert!(reasons(&operation).contains(&"COPY_KEPT"));

    let before = script.world.expected();
    let class = before.iter().filter(|it| key(it).contains("in-memory")).cloned();
    let stranger = script.world.get(Target, "Cluster", "stranger").await.unwrap();
    case.assert_holds(&before, &class.chain([stranger]).collect()).await;
    assert!(script.world.runs(Target, "stranger").await);
}

#[tokio::test]
async fn an_undo_keeps_a_strangers_owner_and_stops_a_running_copy_first() {
    let case = Case::new().await;
    let script = Script::start(&case).await;
    script.once(last_copy(), async |world| {
        let owners = [owner_ref(&world.get(Target, "Cluster", "wc0000").await.unwrap())];
        world.plant(Target, "ConfigMap", "stranger", &json!({"metadata": {"ownerReferences": owners}})).await;
        world.unpause(Target).await;
    });
    script.fail(1, last_copy(), reply(422, "the binding is invalid"));
    assert_state(&script.run(case.move_request()).await, State::Failed);

    assert_eq!(script.world.expected().differences(&case.on_source().await), [""; 0]);
    let kept = case.on_target().await;
    let (stranger, owner) = (kept.get("ConfigMap", "stranger").unwrap(), kept.get("Cluster", "wc0000").unwrap());
    assert_eq!(stranger["metadata"]["ownerReferences"][0]["uid"], owner["metadata"]["uid"]);
    assert_eq!(owner["spec"]["paused"], true);
    assert!(kept.get("Machine", "wc0000-cp-0").is_none(), "{kept:?}");
}
