//! An object described as the writes that its controllers make, one for each field manager.

use serde_json::{Value, json};

use super::Fleet;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Operation {
    Apply,
    Update,
    Status,
}

pub(super) struct Write {
    pub(super) manager: &'static str,
    pub(super) operation: Operation,
    pub(super) fields: Value,
}

/// How an object holds on to its owner.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Tie {
    Plain,
    Controller,
    /// A controller whose deletion the object blocks.
    Blocking,
}

pub(super) struct Blueprint {
    /// The type, namespace and name.
    pub(super) address: Value,
    /// A stand-in for the UID that a server will assign.
    pub(super) uid: String,
    /// The owner reference, with the owner's stand-in UID.
    pub(super) owner: Option<Value>,
    /// The number of owners above the object.
    pub(super) depth: usize,
    pub(super) writes: Vec<Write>,
}

impl Blueprint {
    pub(super) fn new(fleet: &Fleet, kind: &str, name: &str) -> Self {
        Self {
            address: json!({
                "apiVersion": fleet.contract.api_version(kind),
                "kind": kind,
                "metadata": {"namespace": fleet.namespace, "name": name},
            }),
            uid: format!("{}.{kind}.{name}", fleet.namespace),
            owner: None,
            depth: 0,
            writes: Vec::new(),
        }
    }

    pub(super) fn owned_by(mut self, owner: &Self, tie: Tie) -> Self {
        let mut reference = json!({
            "apiVersion": owner.address["apiVersion"],
            "kind": owner.address["kind"],
            "name": owner.address["metadata"]["name"],
            "uid": owner.uid,
        });
        if tie != Tie::Plain {
            reference["controller"] = true.into();
        }
        if tie == Tie::Blocking {
            reference["blockOwnerDeletion"] = true.into();
        }
        self.owner = Some(reference);
        self.depth = owner.depth + 1;
        self
    }

    pub(super) fn apply(self, manager: &'static str, fields: Value) -> Self {
        self.write(manager, Operation::Apply, fields)
    }

    pub(super) fn update(self, manager: &'static str, fields: Value) -> Self {
        self.write(manager, Operation::Update, fields)
    }

    pub(super) fn finalizers(self, manager: &'static str, finalizers: &[&str]) -> Self {
        self.update(manager, json!({"metadata": {"finalizers": finalizers}}))
    }

    pub(super) fn status(self, manager: &'static str, status: Value) -> Self {
        self.write(manager, Operation::Status, json!({"status": status}))
    }

    fn write(mut self, manager: &'static str, operation: Operation, fields: Value) -> Self {
        match self.writes.last_mut() {
            Some(last) if (last.manager, last.operation) == (manager, operation) => merge(&mut last.fields, &fields),
            _ => self.writes.push(Write { manager, operation, fields }),
        }
        self
    }

    /// The object after all its writes.
    pub(super) fn object(&self) -> Value {
        let mut object = self.address.clone();
        object["metadata"]["uid"] = self.uid.as_str().into();
        if let Some(owner) = &self.owner {
            object["metadata"]["ownerReferences"] = json!([owner]);
        }
        for write in &self.writes {
            merge(&mut object, &write.fields);
        }
        object
    }
}

pub(super) fn merged(mut base: Value, extra: &Value) -> Value {
    merge(&mut base, extra);
    base
}

fn merge(base: &mut Value, extra: &Value) {
    match (base, extra) {
        (Value::Object(base), Value::Object(extra)) => {
            for (key, value) in extra {
                merge(base.entry(key).or_insert(Value::Null), value);
            }
        }
        (base, _) => base.clone_from(extra),
    }
}
