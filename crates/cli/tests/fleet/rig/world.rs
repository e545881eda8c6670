//! Controllers and people, and the record of their writes that tests compare with.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use ferry_sandbox::{Client, Contract, Fleet, Method, Snapshot};
use serde_json::{Value, json};

use self::Side::{Source, Target};
use super::{Case, owner_ref};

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

    /// Removes an object from the source as the garbage collector would, which may have been quicker. The fleet is
    /// still expected to have the object.
    pub async fn collect(&self, kind: &str, name: &str) {
        if let Err(error) = self.clients[Source as usize].delete(&self.named(kind, name)).await {
            assert_eq!(error.code(), Some(404), "{error}");
        }
    }

    /// Deletes a Secret from the source, and creates it again with other data.
    pub async fn rotate(&self, name: &str) {
        let old = self.get(Source, "Secret", name).await.unwrap();
        self.delete(Source, "Secret", name).await;
        let metadata =
            json!({"labels": old["metadata"]["labels"], "ownerReferences": old["metadata"]["ownerReferences"]});
        let data = json!({"value": "cm90YXRlZA=="});
        let fields = json!({"metadata": metadata, "type": old["type"], "immutable": old["immutable"], "data": data});
        self.create("Secret", name, fields).await;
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
