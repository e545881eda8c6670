//! Reads the selected objects as they all were at one moment.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, Mutex, PoisonError};

use ferry_cluster::{Cluster, Error};
use ferry_collect::{Asked, ListOptions, Reading};
use ferry_graph::{Code, Key, Kind, Namespaces, Object};
use ferry_transfer::SourceSnapshot;

use crate::clusters::locked::Source;
use crate::clusters::read::read_present;
use crate::context::Context;
use crate::failure::Failure;
use crate::spec::types::Selected;

/// etcd compacts every five minutes, so a read that meets that this often will never finish.
const ATTEMPTS: usize = 4;

pub(crate) struct Moment {
    pub snapshot: SourceSnapshot,
    /// The custom resources that were listed and are no part of it, such as the Clusters of other namespaces.
    pub unselected: HashMap<Key, Object>,
    pub revision: u64,
    /// The lists in which a change may change the snapshot, each with its namespace.
    pub collections: BTreeSet<(Arc<Kind>, String)>,
}

pub(crate) async fn now(cx: &Context, source: &Source, selected: &Selected) -> Result<Moment, Failure> {
    let client = &cx.client(source);
    let asked = &Asked {
        scope: selected.scope.clone(),
        rules: cx.rules().clone(),
        leave_kinds: selected.overrides.leave_kinds.clone(),
        confined: selected.request.confined,
    };
    let mut attempts = 0;
    loop {
        attempts += 1;
        match at(cx, client, revision(client, &asked.scope.namespaces).await?, asked).await {
            Err(error) if error.code() == Some(410) && attempts < ATTEMPTS => {
                cx.events.waiting("a new read, since etcd has compacted the last one's revision".into());
            }
            read => return whole(read?),
        }
    }
}

/// At one revision no object can go between two reads. If one has, something on the way ignores the revision.
fn whole(moment: Moment) -> Result<Moment, Failure> {
    let SourceSnapshot { graph, objects, .. } = &moment.snapshot;
    let Some(lost) = graph.nodes.iter().find(|node| node.is_selected() && !objects.contains_key(&node.key)) else {
        return Ok(moment);
    };
    let message = format!("{} was listed, and then missing at the same resourceVersion", lost.key);
    Err(Failure::new(Code::NoCommonRevision, message, "try again, or back up without --snapshot"))
}

async fn revision(client: &Cluster, namespaces: &Namespaces) -> Result<u64, Failure> {
    let catalog = client.catalog().await?;
    let clusters = catalog.of(&Key::cluster("", "")).expect("a catalog has Cluster API");
    let namespace = namespaces.to_list().into_iter().next().unwrap_or_default();
    client.revision(&clusters.kind, &namespace).await?.ok_or_else(|| {
        let message =
            "Secrets or ConfigMaps lie in an etcd of their own, so they cannot be read at the Clusters' moment";
        Failure::new(Code::NoCommonRevision, message, "back up without --snapshot")
    })
}

async fn at(cx: &Context, client: &Cluster, revision: u64, asked: &Asked) -> Result<Moment, Error> {
    let client = &client.at_revision(revision);
    let bodies = Mutex::new(HashMap::new());
    let keep = |object: &Object| {
        bodies.lock().unwrap_or_else(PoisonError::into_inner).insert(object.key().clone(), object.clone());
    };
    let options = ListOptions { on_body: Some(&keep), ..ListOptions::default() };
    let Reading { catalog, mut graph, lists, .. } = ferry_collect::read(client, asked, options).await?;
    let mut bodies = bodies.into_inner().unwrap_or_else(PoisonError::into_inner);
    // These are judged from the bodies.
    graph.findings.retain(|finding| !matches!(finding.code(), Code::NotProvisioned | Code::RollingOut));

    let kinds = Vec::from_iter(catalog.definitions.iter().filter(|it| it.selectable).map(|it| it.kind.clone()));
    let kind_of = |group: &str, name: &str| kinds.iter().find(|it| it.group == group && it.name == name).cloned();
    let mut collections =
        BTreeSet::from_iter(lists.into_iter().filter_map(|it| Some((kind_of(&it.group, &it.kind)?, it.namespace))));
    let mut objects = HashMap::new();
    let mut unread = Vec::new();
    for key in graph.nodes.iter().filter(|node| node.is_selected()).map(|node| &node.key) {
        let Some(kind) = kind_of(&key.group, &key.kind) else { continue };
        if !collections.contains(&(kind.clone(), String::new())) {
            collections.insert((kind.clone(), key.namespace.clone()));
        }
        match bodies.remove_entry(key) {
            Some((key, object)) => _ = objects.insert(key, object),
            None => unread.push((kind, key.clone())),
        }
    }
    objects.extend(read_present(client, unread).await?);
    let contract = catalog.contract.version().into();
    let snapshot =
        SourceSnapshot { graph, contract, kinds, other_kinds: Vec::new(), objects, adaptation: cx.adaptation.clone() };
    Ok(Moment { snapshot, unselected: bodies, revision, collections })
}
