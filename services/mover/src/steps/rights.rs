//! Whether the user of each kubeconfig may do all that the operation will ask for.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use ferry_cluster::{Cluster, Error, Lease};
use ferry_graph::{Code, Fate, Finding, Kind};
use ferry_transfer::SourceSnapshot;

use super::selection::SourceSelection;
use crate::clusters::locked::Role;
use crate::context::Context;
use crate::failure::Failure;
use crate::record::journal::Journal;

const ALL_VERBS: [&str; 5] = ["get", "list", "create", "patch", "delete"];
const GRANT: &str = "grant that right";

/// The verbs needed, by namespace and kind.
#[derive(Default)]
pub(crate) struct Needs(BTreeMap<(String, Arc<Kind>), BTreeSet<&'static str>>);

impl Needs {
    pub fn on_source(
        journal: &Journal,
        selection: &SourceSelection<'_>,
        snapshot: &SourceSnapshot,
        deletes: bool,
    ) -> Self {
        let mut needs = Self::for_locks(&journal.source_locks);
        for (object, fate) in snapshot.selected() {
            let namespace = &object.key().namespace;
            if selection.pauses(&snapshot.adaptation.rules, object.key()) {
                needs.add(namespace, object.kind(), &["get", "list", "patch"]);
            }
            if deletes && fate == Fate::Moved {
                needs.add(namespace, object.kind(), &["get", "patch", "delete"]);
            }
        }
        needs
    }

    pub fn on_target(journal: &Journal, snapshot: &SourceSnapshot) -> Self {
        let mut needs = Self::for_locks(&journal.target_locks);
        for (kind, key) in snapshot.names_on_target() {
            needs.add(&key.namespace, &kind, &ALL_VERBS);
            if snapshot.adaptation.copies_status(&kind) {
                let status = Kind { plural: format!("{}/status", kind.plural), ..Kind::clone(&kind) };
                needs.add(&key.namespace, &status.into(), &["patch"]);
            }
        }
        needs
    }

    fn for_locks(namespaces: &[String]) -> Self {
        let mut needs = Self::default();
        for namespace in namespaces {
            needs.add(namespace, &Lease::kind(), &ALL_VERBS);
        }
        needs
    }

    fn add(&mut self, namespace: &str, kind: &Arc<Kind>, verbs: &[&'static str]) {
        self.0.entry((namespace.into(), kind.clone())).or_default().extend(verbs);
    }
}

/// A blocker for each right that is missing on the operation's clusters, or for its record.
pub(crate) async fn missing(cx: &Context, mut on_source: Needs, mut on_target: Needs) -> Result<Vec<Finding>, Failure> {
    let mut checks = Vec::new();
    for cluster in &cx.clusters {
        let needs = match cluster.role {
            Role::Source => std::mem::take(&mut on_source),
            Role::Target => std::mem::take(&mut on_target),
        };
        checks.push(missing_on(cx.client(cluster), needs, GRANT));
    }
    if let Some(records) = &cx.records {
        let mut needs = Needs::default();
        needs.add(records.namespace(), &Kind::config_map(), &ALL_VERBS);
        let remedy = "grant that right, or pass --state-namespace with a namespace of your own";
        checks.push(missing_on(records.cluster().cancel_on(&cx.interrupt), needs, remedy));
    }
    Ok(futures::future::try_join_all(checks).await?.concat())
}

/// An administrator costs one request, and the owner of a namespace two.
async fn missing_on(cluster: Cluster, mut needs: Needs, remedy: &'static str) -> Result<Vec<Finding>, Error> {
    let cluster = &cluster;
    if cluster.may_do_anything("").await? {
        return Ok(Vec::new());
    }
    let namespaces = BTreeSet::from_iter(needs.0.keys().map(|(it, _)| it.clone()).filter(|it| !it.is_empty()));
    let inspect = |namespace: String| async move {
        let is_owned = cluster.may_do_anything(&namespace).await?;
        let found = cluster.get_metadata(&Kind::namespace(), &Kind::namespace().key("", &namespace)).await;
        Ok::<_, Error>((is_owned.then_some(namespace), matches!(found, Ok(None))))
    };
    let inspected = cluster.for_each(namespaces, inspect).await?;
    let owned: BTreeSet<&String> = inspected.iter().filter_map(|(owned, _)| owned.as_ref()).collect();
    needs.0.retain(|(namespace, _), _| !owned.contains(namespace));
    if inspected.iter().any(|(_, is_absent)| *is_absent) {
        needs.add("", &Kind::namespace(), &["create"]);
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
        Ok::<_, Error>((!lacking.is_empty()).then(|| Finding::blocker(Code::RightMissing, message, remedy)))
    };
    Ok(cluster.for_each(needs.0, check).await?.into_iter().flatten().collect())
}
