//! Dry-run creates, to learn before anything is paused whether the target will take the copies.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use ferry_graph::{Code, Facts, Finding, Key, Kind};
use serde_json::Value;

use crate::adaptation::Adaptation;
use crate::item::Item;
use crate::object::copy;
use crate::object::owners::Owner;
use crate::plan::Plan;

/// Every cluster has it. A create needs a namespace that exists, even in a dry run.
pub const STAND_IN_NAMESPACE: &str = "default";
/// Of one kind. Real fleets have two or three shapes of each.
const MOST_SAMPLES: usize = 8;

/// One create to try.
pub struct Trial {
    /// The object's name on the source.
    pub original: Key,
    /// Its kind.
    pub kind: Arc<Kind>,
    /// The name to try it under.
    pub key: Key,
    /// What the real create would send.
    pub body: Value,
    /// Whether it goes to the [`STAND_IN_NAMESPACE`].
    is_displaced: bool,
    /// The kinds and names of its owners and of what it needs, none of which the target has yet.
    relatives: BTreeSet<String>,
}

/// One object of each shape of each kind, and the kinds that had more shapes than are tried.
///
/// `missing` are the namespaces that the target lacks.
pub fn samples(plan: &Plan, missing: &BTreeSet<String>, operation: &str) -> (Vec<Trial>, Vec<Arc<Kind>>) {
    let mut shapes: BTreeMap<&Arc<Kind>, BTreeMap<_, &Item>> = BTreeMap::new();
    for item in plan.items().filter(|item| item.is_wanted() && !item.is_adopted()) {
        let (Some(original), Some(desired)) = (&item.source, item.desired()) else { continue };
        let mut fields = BTreeSet::new();
        // The keys of a Secret or a ConfigMap are data, and no schema knows them.
        if !item.key.group.is_empty() {
            paths(&desired.value_without(&["metadata", "status"]), "", &mut fields);
        }
        let edits = Vec::from_iter(item.adaptation.edits.iter().map(|edit| edit.fits(original)));
        let owners = BTreeSet::from_iter(original.meta().owner_references.iter().map(|owner| owner.kind.clone()));
        let namespace = Some(item.target_key().namespace).filter(|it| !missing.contains(it));
        // In this order, the edited objects are the last to be left out.
        let shape = (std::cmp::Reverse(edits), fields, owners, namespace);
        shapes.entry(&item.kind).or_default().entry(shape).or_insert(item);
    }
    let cut_short = shapes.iter().filter(|(_, all)| all.len() > MOST_SAMPLES).map(|(kind, _)| Arc::clone(kind));
    let items = shapes.values().flat_map(|all| all.values().take(MOST_SAMPLES));
    (items.filter_map(|item| Trial::new(plan, item, missing, operation)).collect(), cut_short.collect())
}

fn paths(value: &Value, path: &str, found: &mut BTreeSet<String>) {
    match value {
        Value::Array(items) => items.iter().for_each(|item| paths(item, path, found)),
        Value::Object(fields) if !path.ends_with(".metadata") => {
            fields.iter().for_each(|(field, value)| paths(value, &format!("{path}.{field}"), found));
        }
        _ => _ = found.insert(path.into()),
    }
}

impl Trial {
    fn new(plan: &Plan, item: &Item, missing: &BTreeSet<String>, operation: &str) -> Option<Self> {
        let rules = &item.adaptation.rules;
        let mut desired = item.desired()?;
        let namespace = desired.key().namespace.clone();
        let is_displaced = missing.contains(&namespace);
        if is_displaced {
            let renaming = [(namespace, STAND_IN_NAMESPACE.into())].into();
            desired = Adaptation { renaming, rules: rules.clone(), ..Adaptation::default() }.desired(&desired);
        }
        // Admission checks the right to name an owner, but not that it exists. So the original's UID will do.
        let owners = desired.meta().owner_references.iter().filter_map(|owner| plan.with_source_uid(&owner.uid));
        let owners = Vec::from_iter(owners);
        let on_target = |owner: &&Item| {
            let (kind, name, uid) = (owner.kind.name.clone(), owner.key.name.clone(), owner.source_uid.clone());
            (uid.clone(), Owner { api_version: owner.kind.api_version(), kind, name, uid, is_own_copy: true })
        };
        let facts = Facts::alone_by_rules(rules, &desired);
        let related = owners.iter().map(|owner| &owner.key).chain(facts.needs()).chain(facts.soft_owners());
        let words = related.flat_map(|key| [&key.kind, &key.name]);
        Some(Self {
            original: item.key.clone(),
            kind: item.kind.clone(),
            key: desired.key().clone(),
            body: copy::creation(rules, &desired, &owners.iter().map(on_target).collect(), Some(operation)),
            is_displaced,
            relatives: words.filter(|word| ![&item.key.kind, &item.key.name].contains(word)).cloned().collect(),
        })
    }

    /// What it means that the target turned the create down with this message.
    ///
    /// A denial has no code for its cause, so the words must tell whether it is only the trial's fault. If they are
    /// misread that way, the real create meets the same denial, and the move is undone.
    pub fn finding(&self, message: &str, is_of_webhook: bool) -> Finding {
        let words = || message.split(|it: char| !it.is_alphanumeric() && !"-.".contains(it));
        let lower = message.to_lowercase();
        let misses_another = ["not found", "notfound", "not exist"].iter().any(|it| lower.contains(it))
            || words().any(|word| self.relatives.contains(word.trim_end_matches('.')));
        let is_of_namespace = |word: &str| word == STAND_IN_NAMESPACE || word.eq_ignore_ascii_case("namespace");
        let minds_the_namespace = self.is_displaced && words().any(|word| is_of_namespace(word.trim_end_matches('.')));
        let action = format!("a dry run of its create fails on the target: {message}");
        let finding = if (is_of_webhook && misses_another) || minds_the_namespace {
            let message = format!("{action}; that may pass once its namespace and the objects before it are there");
            Finding::warning(Code::CheckSkipped, message, "")
        } else {
            Finding::blocker(Code::TargetRefuses, action, "mend that on the target, or change the copies with --edits")
        };
        finding.about(&self.original)
    }

    /// Whether it is tried in another namespace than its own.
    pub fn is_displaced(&self) -> bool {
        self.is_displaced
    }
}
