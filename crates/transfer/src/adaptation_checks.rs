//! What an adaptation would break, and what in it fits nothing.

use std::collections::HashMap;

use ferry_graph::{Code, Finding, Key, Namespaces, Object};
use serde_json::Value;

use crate::adaptation::Adaptation;
use crate::old_namespaces;
use crate::snapshot::SourceSnapshot;

/// The variables through which a class's patches see what a move changes.
const UID_VARIABLE: &str = "builtin.cluster.uid";
const NAMESPACE_VARIABLES: [&str; 3] = [
    "builtin.cluster.namespace",
    "builtin.cluster.topology.classNamespace",
    "builtin.cluster.topology.classRef.namespace",
];

/// What is wrong with the desired objects, each taken alone.
pub fn hazards(snapshot: &SourceSnapshot) -> Vec<Finding> {
    let adaptation = &snapshot.adaptation;
    let renames_a_cluster = snapshot.objects.keys().any(|key| key.is_cluster() && adaptation.key(key) != *key);
    let about = |(object, _): (&Object, _)| {
        let rolls = object.key().is_class().then(|| rollout(object, renames_a_cluster)).flatten();
        let findings = changed_identity(adaptation, object).into_iter().chain(rolls);
        findings.map(|finding| finding.about(object.key())).collect::<Vec<_>>()
    };
    snapshot.selected().flat_map(about).chain(old_namespaces::findings(snapshot)).collect()
}

/// The objects that would have the same name on the target.
pub fn collisions(snapshot: &SourceSnapshot) -> Vec<Finding> {
    let adaptation = &snapshot.adaptation;
    if adaptation.renaming.is_empty() {
        return Vec::new();
    }
    let mut taken: HashMap<Key, &Key> = HashMap::new();
    let mut findings = Vec::new();
    for key in snapshot.selected().map(|(object, _)| object.key()) {
        if let Some(other) = taken.insert(adaptation.key(key), key) {
            let message = format!("it and {other} would both become {}", adaptation.key(key));
            let remedy = "give their namespaces different ones on the target";
            findings.push(Finding::blocker(Code::NameCollision, message, remedy).about(key));
        }
    }
    findings
}

/// The parts of the request that fit nothing in a whole selection, which is how a typing error shows.
pub fn misfits(snapshot: &SourceSnapshot, scope: &Namespaces) -> Vec<Finding> {
    let adaptation = &snapshot.adaptation;
    let present = snapshot.namespaces();
    let is_named = |namespace: &str| matches!(scope, Namespaces::Only(names) if names.contains(namespace));
    let mapped = adaptation.renaming.keys().filter(|_| adaptation.namespace.is_none());
    let namespaces = mapped.filter(|old| !present.contains(*old) && !is_named(old)).map(|old| {
        let message = format!("nothing is selected in the namespace {old}, which is to be renamed");
        Finding::blocker(Code::RenamedNotFound, message, "correct --to-namespace")
    });
    let unknown =
        adaptation.with_status.iter().filter(|pattern| !snapshot.kinds.iter().any(|kind| pattern.is_of(kind)));
    let kinds = unknown.map(|pattern| {
        Finding::blocker(Code::StatusKindNotFound, format!("no kind matches {pattern}"), "correct --copy-status")
    });
    let idle =
        adaptation.edits.iter().enumerate().filter(|(_, edit)| !snapshot.objects.values().any(|it| edit.fits(it)));
    let edits = idle.map(|(at, _)| {
        Finding::warning(
            Code::EditUnused,
            format!("edits[{at}] fits no selected object"),
            "check its kind, name and selector",
        )
    });
    namespaces.chain(kinds).chain(edits).collect()
}

fn changed_identity(adaptation: &Adaptation, object: &Object) -> Option<Finding> {
    let key = adaptation.key(object.key());
    let identity = [
        ("apiVersion", object.kind().api_version()),
        ("kind", key.kind),
        ("metadata.name", key.name),
        ("metadata.namespace", key.namespace),
    ];
    adaptation.edits.iter().enumerate().filter(|(_, edit)| edit.fits(object)).find_map(|(at, edit)| {
        let stated = |path: &str| path.split('.').try_fold(&edit.patch, |value, field| value.get(field));
        let (path, _) = identity.iter().find(|(path, own)| stated(path).is_some_and(|it| it != own))?;
        let remedy = "take that out of the patch; --to-namespace changes a namespace";
        Some(Finding::blocker(Code::EditChangesIdentity, format!("edits[{at}] would change its {path}"), remedy))
    })
}

/// A patch whose input changes yields other templates, and Cluster API then replaces the Machines.
fn rollout(class: &Object, renamed: bool) -> Option<Finding> {
    let patches = class.part(&["spec", "patches"]);
    let text = patches.to_string();
    let changing = [UID_VARIABLE].into_iter().chain(NAMESPACE_VARIABLES.into_iter().filter(|_| renamed));
    let used: Vec<&str> = changing.filter(|variable| text.contains(variable)).collect();
    let is_external = |patch: &Value| patch["external"].is_object();
    let message = if !used.is_empty() {
        format!("its patches use {}, which will change, so its Clusters may replace their Machines", used.join(" and "))
    } else if renamed && patches.as_array().is_some_and(|all| all.iter().any(is_external)) {
        "it has an external patch; if that uses the namespace, its Clusters may replace their Machines".into()
    } else {
        return None;
    };
    Some(Finding::warning(Code::MachinesMayRoll, message, "put the old value into the patch, or accept the rollout"))
}
