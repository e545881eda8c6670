//! What an adaptation would break, and what in it fits nothing.

use std::collections::HashMap;

use ferry_graph::{Finding, Key, Namespaces, Object};
use serde_json::Value;

use super::{Adaptation, references};
use crate::survey::Survey;

/// The variables through which a class's patches see what a move changes.
const UID_VARIABLE: &str = "builtin.cluster.uid";
const NAMESPACE_VARIABLES: [&str; 3] = [
    "builtin.cluster.namespace",
    "builtin.cluster.topology.classNamespace",
    "builtin.cluster.topology.classRef.namespace",
];

impl Adaptation {
    /// What is wrong with the images of the selected objects, each taken alone.
    pub fn findings(&self, survey: &Survey) -> Vec<Finding> {
        let renames_a_cluster = survey.objects.keys().any(|key| key.is_cluster() && self.key(key) != *key);
        let about = |(object, _): (&Object, _)| {
            let rolls = object.key().is_class().then(|| rollout(object, renames_a_cluster)).flatten();
            let findings = self.changed_identity(object).into_iter().chain(self.doubt(object)).chain(rolls);
            findings.map(|finding| finding.about(object.key())).collect::<Vec<_>>()
        };
        survey.selected().flat_map(about).collect()
    }

    /// The objects that would have the same name on the target.
    pub fn collisions(&self, survey: &Survey) -> Vec<Finding> {
        if self.renaming.is_empty() {
            return Vec::new();
        }
        let mut taken: HashMap<Key, &Key> = HashMap::new();
        let mut findings = Vec::new();
        for key in survey.selected().map(|(object, _)| object.key()) {
            if let Some(other) = taken.insert(self.key(key), key) {
                let message = format!("it and {other} would both become {}", self.key(key));
                let remedy = "give their namespaces different ones on the target";
                findings.push(Finding::blocker("NAME_COLLISION", message, remedy).about(key));
            }
        }
        findings
    }

    /// The parts of the request that fit nothing in a whole selection, which is how a typing error shows.
    pub fn misfits(&self, survey: &Survey, scope: &Namespaces) -> Vec<Finding> {
        let present = survey.namespaces();
        let is_named = |namespace: &str| matches!(scope, Namespaces::Only(names) if names.contains(namespace));
        let mapped = self.renaming.keys().filter(|_| self.namespace.is_none());
        let namespaces = mapped.filter(|old| !present.contains(*old) && !is_named(old)).map(|old| {
            let message = format!("nothing is selected in the namespace {old}, which is to be renamed");
            Finding::blocker("RENAMED_NOT_FOUND", message, "correct --to-namespace")
        });
        let unknown = self.with_status.iter().filter(|pattern| !survey.kinds.iter().any(|kind| pattern.is_of(kind)));
        let kinds = unknown.map(|pattern| {
            Finding::blocker("STATUS_KIND_NOT_FOUND", format!("no kind matches {pattern}"), "correct --copy-status")
        });
        let idle = self.edits.iter().enumerate().filter(|(_, edit)| !survey.objects.values().any(|it| edit.fits(it)));
        let edits = idle.map(|(at, _)| {
            Finding::warning(
                "EDIT_UNUSED",
                format!("edits[{at}] fits no selected object"),
                "check its kind, name and selector",
            )
        });
        namespaces.chain(kinds).chain(edits).collect()
    }

    fn changed_identity(&self, object: &Object) -> Option<Finding> {
        let key = self.key(object.key());
        let identity = [
            ("apiVersion", object.kind().api_version()),
            ("kind", key.kind),
            ("metadata.name", key.name),
            ("metadata.namespace", key.namespace),
        ];
        self.edits.iter().enumerate().filter(|(_, edit)| edit.fits(object)).find_map(|(at, edit)| {
            let stated = |path: &str| path.split('.').try_fold(&edit.patch, |value, field| value.get(field));
            let (path, _) = identity.iter().find(|(path, own)| stated(path).is_some_and(|it| it != own))?;
            let remedy = "take that out of the patch; --to-namespace changes a namespace";
            Some(Finding::blocker("EDIT_CHANGES_IDENTITY", format!("edits[{at}] would change its {path}"), remedy))
        })
    }

    fn doubt(&self, object: &Object) -> Option<Finding> {
        if self.renaming.is_empty() || object.key().group.is_empty() {
            return None;
        }
        let paths = references::doubtful(self.image(object).part(&["spec"]), &self.renaming);
        let message = format!("{} holds an old namespace but is no reference, so it is kept", paths.first()?);
        Some(Finding::warning("NAMESPACE_IN_SPEC", message, "if it means the management cluster's, add an edit"))
    }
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
    Some(Finding::warning("MACHINES_MAY_ROLL", message, "put the old value into the patch, or accept the rollout"))
}
