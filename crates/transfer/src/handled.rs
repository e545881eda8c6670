//! What an operation did with each object. This outlasts the plans, so it holds names and nothing of the contents.

use std::collections::HashMap;

use ferry_graph::{Fate, Key};
use serde::{Deserialize, Serialize};

use crate::adaptation::Renaming;
use crate::item::Item;
use crate::plan::Plan;

/// The objects of all the plans of one operation, each once. It is part of record format 1.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct HandledObjects {
    /// A move in waves records this list with every later wave, so what many names share is written once.
    collections: Vec<Collection>,
    objects: Vec<Handled>,
}

/// The objects of one kind in one namespace.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Collection {
    group: String,
    kind: String,
    namespace: String,
    target_namespace: String,
}

/// What became of one object.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Handled {
    #[serde(rename = "in")]
    collection: usize,
    name: String,
    /// What a move was to do with it.
    pub fate: Fate,
    /// The target or the backup got it, and that was not undone.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub copied: bool,
    /// It has left the source.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub deleted: bool,
    /// The positions of its owners in the list.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub owners: Vec<u32>,
    /// The positions of the objects that name it, if only that has selected it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub named_by: Vec<u32>,
    /// For a Cluster that was compared with its workload cluster.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub verdict: Option<Verdict>,
}

/// How a Cluster's comparison with its workload cluster came out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Verdict {
    /// There was no finding.
    Matches,
    /// There were only warnings, which blockers become once the user accepts the Cluster.
    Warnings,
    /// There was a blocker, so the Cluster stays paused.
    Held,
}

/// Which of a plan's objects have been copied.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Copies {
    /// None: it is a dry run, it is undone, or its backup is not written.
    None,
    /// Those whose copy the plan knows of.
    OnTarget,
    /// All, since a backup is written whole.
    InBackup,
}

impl HandledObjects {
    /// Each object, with its name on the source and its namespace on the target.
    pub fn iter(&self) -> impl Iterator<Item = (Key, String, &Handled)> {
        self.objects.iter().map(|object| {
            let collection = self.collections.get(object.collection).cloned().unwrap_or_default();
            let Collection { group, kind, namespace, target_namespace } = collection;
            (Key { group, kind, namespace, name: object.name.clone() }, target_namespace, object)
        })
    }

    /// Adds the plan of a wave. An undone wave takes nothing back from an object that it shares with an earlier one.
    pub fn add(&mut self, plan: &Plan, renaming: &Renaming, copies: Copies) {
        let items = Vec::from_iter(plan.items().filter(|item| item.is_wanted() || item.is_given_up()));
        let positions = self.make_room(&items, renaming);
        let link = |known: &mut Vec<u32>, uids: &[String]| {
            for other in uids.iter().filter_map(|uid| positions.get(&plan.with_source_uid(uid)?.key)) {
                if !known.contains(other) {
                    known.push(*other);
                }
            }
        };
        for item in items {
            let object = &mut self.objects[positions[&item.key] as usize];
            let is_copied = match copies {
                Copies::None => false,
                Copies::OnTarget => item.target_uid().is_some(),
                Copies::InBackup => true,
            };
            if is_copied {
                object.copied = true;
                object.fate = item.fate;
            }
            object.deleted |= item.fate == Fate::Moved && item.gone;
            object.verdict = item.verdict;
            link(&mut object.owners, &item.after);
            link(&mut object.named_by, &item.named_by);
        }
    }

    /// Appends the items that are new, and returns the position of every object.
    fn make_room(&mut self, items: &[&Item], renaming: &Renaming) -> HashMap<Key, u32> {
        let mut positions: HashMap<Key, u32> = self.iter().map(|(key, ..)| key).zip(0..).collect();
        let mut collections: HashMap<Collection, usize> = self.collections.iter().cloned().zip(0..).collect();
        for item in items {
            if positions.contains_key(&item.key) {
                continue;
            }
            let Key { group, kind, namespace, name } = item.key.clone();
            let target_namespace = renaming.get(&namespace).unwrap_or(&namespace).clone();
            let collection = collections.entry(Collection { group, kind, namespace, target_namespace });
            let collection = *collection.or_insert_with_key(|new| {
                self.collections.push(new.clone());
                self.collections.len() - 1
            });
            positions.insert(item.key.clone(), self.objects.len() as u32);
            self.objects.push(Handled {
                collection,
                name,
                fate: item.fate,
                copied: false,
                deleted: false,
                owners: Vec::new(),
                named_by: Vec::new(),
                verdict: None,
            });
        }
        positions
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::samples::{self, named};

    /// A Cluster that has left the source, and a Secret of it with this fate.
    fn wave(cluster: &str, fate_of_secret: Fate) -> Plan {
        let mut plan = samples::copied(&[named("Cluster", cluster, &[]), named("Secret", "shared", &[cluster])]);
        for item in plan.items_mut() {
            item.fate = if item.key.is_cluster() { Fate::Moved } else { fate_of_secret };
        }
        plan
    }

    fn finished(mut plan: Plan) -> Plan {
        for item in plan.items_mut() {
            item.gone = item.fate == Fate::Moved;
        }
        plan
    }

    fn after_the_first_wave() -> HandledObjects {
        let mut objects = HandledObjects::default();
        objects.add(&finished(wave("a", Fate::Copied)), &Renaming::default(), Copies::OnTarget);
        objects
    }

    fn lines(objects: &HandledObjects) -> Vec<String> {
        let line = |(key, _, it): (Key, String, &Handled)| {
            format!("{} {:?} copied={} deleted={} {:?}", key.name, it.fate, it.copied, it.deleted, it.owners)
        };
        objects.iter().map(line).collect()
    }

    #[test]
    fn an_object_that_waves_share_is_listed_once_with_its_last_fate() {
        let mut objects = after_the_first_wave();
        objects.add(&finished(wave("b", Fate::Moved)), &Renaming::default(), Copies::OnTarget);
        let expected = [
            "a Moved copied=true deleted=true []",
            "shared Moved copied=true deleted=true [0, 2]",
            "b Moved copied=true deleted=true []",
        ];
        assert_eq!(lines(&objects), expected);
    }

    #[test]
    fn an_undone_wave_leaves_what_the_earlier_ones_did() {
        let mut objects = after_the_first_wave();
        objects.add(&wave("b", Fate::Moved), &Renaming::default(), Copies::None);
        let expected = [
            "a Moved copied=true deleted=true []",
            "shared Copied copied=true deleted=false [0, 2]",
            "b Moved copied=false deleted=false []",
        ];
        assert_eq!(lines(&objects), expected);
    }

    /// Records hold this form, so it may gain fields and never lose one.
    #[test]
    fn only_names_are_stored() {
        let mut objects = HandledObjects::default();
        let renaming = Renaming::from([("n".into(), "new".into())]);
        objects.add(&finished(wave("a", Fate::Copied)), &renaming, Copies::OnTarget);
        let expected = json!({
            "collections": [
                {"group": "cluster.x-k8s.io", "kind": "Cluster", "namespace": "n", "targetNamespace": "new"},
                {"group": "", "kind": "Secret", "namespace": "n", "targetNamespace": "new"},
            ],
            "objects": [
                {"in": 0, "name": "a", "fate": "moved", "copied": true, "deleted": true},
                {"in": 1, "name": "shared", "fate": "copied", "copied": true, "owners": [0]},
            ],
        });
        assert_eq!(serde_json::to_value(&objects).unwrap(), expected);
        assert_eq!(lines(&serde_json::from_value(expected).unwrap()), lines(&objects));
    }
}
