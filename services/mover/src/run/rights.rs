//! Whether the caller may do all that the operation will ask for.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use ferry_cluster::{Cluster, Error, Lease, concurrently};
use ferry_graph::{Fate, Finding, Kind};

use super::Run;
use crate::failure::Failure;
use crate::job::Task;
use crate::object::marks;
use crate::survey::Survey;

/// The verbs needed, by namespace and kind.
#[derive(Default)]
struct Needs(BTreeMap<(String, Arc<Kind>), BTreeSet<&'static str>>);

impl Needs {
    fn add(&mut self, namespace: &str, kind: &Arc<Kind>, verbs: &[&'static str]) {
        self.0.entry((namespace.into(), kind.clone())).or_default().extend(verbs);
    }

    fn for_locks(namespaces: &[String]) -> Self {
        let mut needs = Self::default();
        namespaces
            .iter()
            .for_each(|namespace| needs.add(namespace, &Lease::kind(), &["get", "list", "create", "patch", "delete"]));
        needs
    }
}

impl Run {
    pub(super) async fn missing_rights(&self, survey: &Survey) -> Result<Vec<Finding>, Failure> {
        let (mut on_source, mut on_target) = {
            let journal = self.journal();
            (Needs::for_locks(&journal.source_locks), Needs::for_locks(&journal.target_locks))
        };
        for (object, fate) in survey.selected() {
            let (namespace, kind) = (&object.key().namespace, object.kind());
            if marks::is_pausable(object.key()) {
                on_source.add(namespace, kind, &["get", "list", "patch"]);
            }
            if self.job.task == Task::Move && fate == Fate::Moved && !self.job.handover.leave_source {
                on_source.add(namespace, kind, &["get", "patch", "delete"]);
            }
            let namespace = self.adaptation.namespace(namespace);
            on_target.add(namespace, kind, &["get", "list", "create", "patch", "delete"]);
            if self.adaptation.copies_status(kind) {
                let status = Kind { plural: format!("{}/status", kind.plural), ..Kind::clone(kind) };
                on_target.add(namespace, &status.into(), &["patch"]);
            }
        }

        let mut checks = Vec::new();
        checks.extend(self.ends.source.as_ref().map(|_| (self.source(), on_source)));
        checks.extend(self.ends.target.as_ref().map(|_| (self.target(), on_target)));
        if let Some(recorder) = &self.recorder {
            let mut needs = Needs::default();
            needs.add(recorder.records.namespace(), &Kind::config_map(), &["get", "list", "create", "patch", "delete"]);
            checks.push((recorder.records.cluster().until(self.interrupt()), needs));
        }
        let mut findings = concurrently(checks, |(cluster, needs)| missing(cluster, needs)).await?.concat();
        let state = format!("{} in {} ", Kind::config_map(), self.config.state_namespace);
        for finding in findings.iter_mut().filter(|finding| finding.message.contains(&state)) {
            finding.remedy += ", or pass --state-namespace with a namespace of your own";
        }
        Ok(findings)
    }
}

/// An administrator costs one request, and the owner of a namespace two.
async fn missing(cluster: Cluster, mut needs: Needs) -> Result<Vec<Finding>, Error> {
    let cluster = &cluster;
    if cluster.may_do_anything("").await? {
        return Ok(Vec::new());
    }
    let namespaces: BTreeSet<String> = needs.0.keys().map(|(namespace, _)| namespace.clone()).collect();
    for namespace in namespaces.iter().filter(|namespace| !namespace.is_empty()) {
        if cluster.may_do_anything(namespace).await? {
            needs.0.retain(|(other, _), _| other != namespace);
        }
        if let Ok(None) = cluster.get_metadata(&Kind::namespace(), &Kind::namespace().key("", namespace)).await {
            needs.add("", &Kind::namespace(), &["create"]);
        }
    }
    let check = |((namespace, kind), verbs): ((String, Arc<Kind>), BTreeSet<&'static str>)| async move {
        let mut lacking = Vec::new();
        for verb in verbs {
            if !cluster.may(verb, &kind, &namespace).await? {
                lacking.push(verb);
            }
        }
        let place = if namespace.is_empty() { String::new() } else { format!(" in {namespace}") };
        let message = format!("the user may not {} {kind}{place} on {}", lacking.join(", "), cluster.name());
        Ok::<_, Error>((!lacking.is_empty()).then(|| Finding::blocker("RIGHT_MISSING", message, "grant that right")))
    };
    Ok(concurrently(needs.0, check).await?.into_iter().flatten().collect())
}
