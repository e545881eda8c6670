//! How two sets of objects differ, told without any value that could be secret. No I/O.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use ferry_api::mover::{Change, FieldDifference, ObjectDifference};
use ferry_graph::{Key, Object, Rules};
use ferry_transfer::object::content::{content, finalizers};
use ferry_transfer::object::{marks, merge};
use serde_json::{Value, json};

const MOST_FIELDS: usize = 20;
const LONGEST_PATH: usize = 200;
const LONGEST_VALUE: usize = 120;
/// Bootstrap and provider objects keep credentials, files and scripts in fields whose names end so.
const GUARDED_NAMES: [&str; 10] = [
    "token",
    "password",
    "passwd",
    "secret",
    "key",
    "credentials",
    "content",
    "data",
    "commands",
    "last-applied-configuration",
];

/// The objects that differ, and how many do not.
pub(super) fn between(old: &[Object], new: &[Object]) -> (Vec<ObjectDifference>, u32) {
    let mut pairs: BTreeMap<&Key, [Option<&Object>; 2]> = BTreeMap::new();
    for (side, objects) in [old, new].into_iter().enumerate() {
        objects.iter().for_each(|object| pairs.entry(object.key()).or_default()[side] = Some(object));
    }
    let names = [old, new].map(|objects| objects.iter().map(|it| (it.uid(), it.key())).collect::<HashMap<_, _>>());
    let total = pairs.len();
    let compare = |(key, [old, new]): (&Key, [Option<&Object>; 2])| {
        let mut fields = Fields::default();
        if let (Some(old), Some(new)) = (old, new) {
            fields.compare("", Some(&comparable(old, &names[0])), Some(&comparable(new, &names[1])), key.is_secret());
            fields.named.first()?;
        }
        let (object, change) = (Some(key.into()), change(old.is_some(), new.is_some()).into());
        Some(ObjectDifference { object, change, fields: fields.named, omitted_fields: fields.omitted })
    };
    let differences: Vec<_> = pairs.into_iter().filter_map(compare).collect();
    let same = total - differences.len();
    (differences, same as u32)
}

/// What a restore would bring back. Owners go by name, as each cluster has its own UIDs.
fn comparable(object: &Object, names: &HashMap<&str, &Key>) -> Value {
    let owners = object.meta().owner_references.iter().filter_map(|owner| names.get(owner.uid.as_str()));
    let owners: BTreeSet<String> = owners.map(ToString::to_string).collect();
    let finalizers: BTreeSet<&String> = finalizers(object).collect();
    let mut value = content(object);
    merge::apply(&mut value, &json!({"metadata": {"ownerReferences": owners, "finalizers": finalizers}}));
    // The content of the kinds that rules pause has such a pause already.
    let rules = Rules::only([]);
    if marks::is_paused_on_purpose(&rules, object, "") {
        merge::apply(&mut value, &marks::paused(&rules, object, None));
    }
    value
}

fn change(in_old: bool, in_new: bool) -> Change {
    match (in_old, in_new) {
        (false, _) => Change::Added,
        (_, false) => Change::Removed,
        _ => Change::Changed,
    }
}

#[derive(Default)]
struct Fields {
    named: Vec<FieldDifference>,
    omitted: u32,
}

impl Fields {
    /// Goes down to single values, even in a part that one side lacks, so that each is judged by its own name.
    fn compare(&mut self, path: &str, old: Option<&Value>, new: Option<&Value>, guarded: bool) {
        if old == new {
            return;
        }
        let both = || old.into_iter().chain(new);
        let keys: BTreeSet<&String> = both().filter_map(Value::as_object).flat_map(|map| map.keys()).collect();
        let length = both().filter_map(Value::as_array).map(Vec::len).max().unwrap_or(0);
        if !keys.is_empty() && both().all(Value::is_object) {
            for key in keys {
                let guarded = guarded || is_guarded(key);
                let path = if path.is_empty() { key.clone() } else { format!("{path}.{key}") };
                self.compare(&path, old.and_then(|it| it.get(key)), new.and_then(|it| it.get(key)), guarded);
            }
        } else if length > 0 && both().all(Value::is_array) {
            for at in 0..length {
                self.compare(
                    &format!("{path}[{at}]"),
                    old.and_then(|it| it.get(at)),
                    new.and_then(|it| it.get(at)),
                    guarded,
                );
            }
        } else if self.named.len() == MOST_FIELDS {
            self.omitted += 1;
        } else {
            let is_shown = !guarded && both().all(is_plain);
            let shown = |value: Option<&Value>| value.filter(|_| is_shown).map(Value::to_string).unwrap_or_default();
            self.named.push(FieldDifference {
                path: path.chars().take(LONGEST_PATH).collect(),
                change: change(old.is_some(), new.is_some()).into(),
                old_json: shown(old),
                new_json: shown(new),
            });
        }
    }
}

fn is_guarded(field: &str) -> bool {
    let field = field.to_lowercase();
    field != "metadata" && GUARDED_NAMES.iter().any(|name| field.ends_with(name))
}

/// Longer text may be a file or a manifest, with a Secret in it.
fn is_plain(value: &Value) -> bool {
    match value {
        Value::String(text) => text.len() <= LONGEST_VALUE && !text.contains(['\n', '{']),
        Value::Array(_) | Value::Object(_) => false,
        _ => true,
    }
}

#[cfg(test)]
mod tests {
    use ferry_graph::Kind;

    use super::*;

    fn object(kind: &str, name: &str, patch: Value) -> Object {
        let mut value = json!({"kind": kind, "metadata": {"name": name, "namespace": "ns", "uid": name}});
        merge::apply(&mut value, &patch);
        let group = if ["Secret", "ConfigMap"].contains(&kind) { "" } else { "cluster.x-k8s.io" };
        Object::from_value(Kind::namespaced(group, "v1", kind, "any"), &value).unwrap()
    }

    fn fields(old: Object, new: Object) -> Vec<String> {
        let fields = between(&[old], &[new]).0.into_iter().flat_map(|difference| difference.fields);
        fields.map(|it| format!("{} {} {}", it.path, it.old_json, it.new_json).trim().to_owned()).collect()
    }

    #[test]
    fn objects_are_matched_by_name_and_what_the_server_sets_is_no_difference() {
        let side = |uid: &str, extra: &str| {
            let owned = json!({"metadata": {"ownerReferences": [{"uid": uid}]}, "status": {"seen": uid}});
            let owner = json!({"metadata": {"uid": uid, "resourceVersion": uid}});
            [object("Cluster", "a", owner), object("Machine", "b", owned), object("Machine", extra, json!({}))]
        };
        let (differences, same) = between(&side("1", "gone"), &side("2", "new"));
        let changes: Vec<_> = differences.iter().map(|it| (it.object.clone().unwrap().name, it.change())).collect();
        assert_eq!((changes, same), (vec![("gone".into(), Change::Removed), ("new".into(), Change::Added)], 2));
    }

    #[test]
    fn a_changed_field_shows_both_values() {
        let old = object("Cluster", "a", json!({"spec": {"replicas": 1, "zones": ["a", "b"]}}));
        let new =
            json!({"metadata": {"labels": {"tier": "x"}}, "spec": {"paused": true, "replicas": 3, "zones": ["a"]}});
        let expected = ["metadata.labels.tier  \"x\"", "spec.paused  true", "spec.replicas 1 3", "spec.zones[1] \"b\""];
        assert_eq!(fields(old, object("Cluster", "a", new)), expected);
    }

    #[test]
    fn no_value_that_could_be_secret_is_shown() {
        let applied = json!({"kubectl.kubernetes.io/last-applied-configuration": "hunter2"});
        for (kind, patch) in [
            ("Secret", json!({"data": {"a": "hunter2"}, "stringData": {"a": "hunter2"}, "type": "hunter2"})),
            ("Secret", json!({"metadata": {"annotations": {"copy": "hunter2"}, "labels": {"a": "hunter2"}}})),
            ("Secret", json!({"metadata": {"annotations": applied}})),
            ("Machine", json!({"metadata": {"annotations": applied}})),
            ("ConfigMap", json!({"data": {"a": "hunter2"}, "binaryData": {"a": "hunter2"}})),
            (
                "Machine",
                json!({"spec": {"join": {"bootstrapToken": {"id": "hunter2"}}, "files": [{"content": "hunter2"}]}}),
            ),
            ("Machine", json!({"spec": {"preKubeadmCommands": ["login hunter2"], "values": "a: b\nc: hunter2"}})),
            ("Machine", json!({"spec": {"shape": {"password": "hunter2"}}})),
        ] {
            let (plain, loaded) = (object(kind, "a", json!({"spec": {"shape": 1}})), object(kind, "a", patch));
            for fields in [fields(plain.clone(), loaded.clone()), fields(loaded, plain)] {
                assert!(!fields.is_empty() && !fields.concat().contains("hunter2"), "{fields:?}");
            }
        }
    }

    #[test]
    fn fields_past_the_first_twenty_are_counted() {
        let with = |item: u8| [object("Machine", "a", json!({"spec": {"items": vec![item; 25]}}))];
        let (differences, _) = between(&with(0), &with(1));
        assert_eq!((differences[0].fields.len(), differences[0].omitted_fields), (20, 5));
    }
}
