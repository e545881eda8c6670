//! The watches that tell Delete what the source holds, in place of a list of every kind before each of its waves.

use std::collections::{BTreeSet, HashMap};
use std::convert::Infallible;
use std::sync::Arc;

use ferry_cluster::{Cluster, Lookout};
use ferry_graph::{Fate, Key, Kind, Object};
use futures::future::join_all;

use crate::journal::Journal;
use crate::plan::Plan;

/// Each takes a connection.
const MOST_WATCHES: usize = 64;
/// With more objects than this, a kind's events cost the server more than its lists.
const MOST_OBJECTS: usize = 500;

/// Where to watch: some kinds, in all the namespaces that objects are to leave.
pub(crate) struct Posts {
    namespaces: Vec<String>,
    /// For each namespace, the objects and the version of Verify's list, where the plan tells all that it had.
    kinds: Vec<(Arc<Kind>, Vec<Option<Listed>>)>,
}

type Listed = (Vec<Object>, String);

/// A kind has a lookout in each of the namespaces, or none at all.
#[derive(Default)]
pub(crate) struct Lookouts {
    namespaces: Vec<String>,
    by_kind: HashMap<Arc<Kind>, Vec<Lookout>>,
}

/// What the source is known to hold and to have lost: UIDs, by namespace, group and kind.
#[derive(Default)]
pub(crate) struct Expected(HashMap<Key, [Vec<String>; 2]>);

impl Expected {
    pub fn of(plan: &Plan) -> Self {
        let mut expected = Self::default();
        for item in plan.items().filter(|item| item.fate != Fate::LeftBehind) {
            expected.0.entry(place(&item.key)).or_default()[usize::from(item.gone)].push(item.source_uid.clone());
        }
        expected
    }
}

impl Posts {
    /// None within a focus, since a watch would bring what that leaves out.
    pub fn of(journal: &Journal) -> Self {
        let moved = journal.plan.items().filter(|item| item.fate == Fate::Moved);
        let namespaces = Vec::from_iter(BTreeSet::from_iter(moved.map(|item| item.key.namespace.clone())));
        let mut objects: HashMap<Key, Vec<Object>> = HashMap::new();
        for object in journal.plan.items().filter_map(|item| item.source.as_ref()) {
            objects.entry(place(object.key())).or_default().push(object.clone());
        }
        let held = |kind: &Kind, namespace: &str| objects.get(&kind.key(namespace, "")).map_or(&[][..], Vec::as_slice);
        let listed = |kind: &Kind, namespace: &String| {
            let mut of_kind = journal.lists.iter().filter(|list| list.group == kind.group && list.kind == kind.name);
            let list = of_kind.find(|list| list.namespace.is_empty() || list.namespace == *namespace)?;
            Some((held(kind, namespace).to_vec(), list.resource_version.clone()))
        };
        let is_small = |kind: &Kind| namespaces.iter().all(|namespace| held(kind, namespace).len() <= MOST_OBJECTS);
        let room = MOST_WATCHES.checked_div(namespaces.len()).filter(|_| journal.focus.is_empty()).unwrap_or(0);
        let kinds = journal.kinds.iter().chain(&journal.other_kinds).filter(|kind| kind.namespaced && is_small(kind));
        let kinds = kinds.take(room).map(|kind| (kind.clone(), namespaces.iter().map(|it| listed(kind, it)).collect()));
        Self { kinds: kinds.collect(), namespaces }
    }

    pub async fn open(self, source: &Cluster) -> Lookouts {
        let open_one = |kind: Arc<Kind>, namespace: String, listed: Option<Listed>| async move {
            match listed {
                Some((objects, version)) => Lookout::after_list(source, kind, &namespace, objects, &version).await,
                None => Lookout::open(source, kind, &namespace).await,
            }
        };
        let namespaces = &self.namespaces;
        let open = |(kind, lists): (Arc<Kind>, Vec<Option<Listed>>)| async move {
            let places = namespaces.iter().cloned().zip(lists);
            let opened = join_all(places.map(|(namespace, listed)| open_one(kind.clone(), namespace, listed))).await;
            Ok::<_, Infallible>(Option::from_iter(opened).map(|lookouts| (kind, lookouts)))
        };
        let Ok(opened) = source.for_each(self.kinds, open).await;
        Lookouts { by_kind: opened.into_iter().flatten().collect(), namespaces: self.namespaces }
    }
}

impl Lookouts {
    /// The objects of each kind that a watch can answer for.
    ///
    /// A quiet kind's watch cannot show that it is current, so the others vouch for it: none answers until one has
    /// shown a delete of Ferry's, it is read after they have caught up, and if one lags, all are given up.
    pub async fn look(&mut self, namespaces: &[String], expected: &Expected) -> HashMap<Arc<Kind>, Vec<Object>> {
        let mut catching_up = Vec::new();
        for (kind, lookouts) in &self.by_kind {
            for (namespace, lookout) in self.namespaces.iter().zip(lookouts) {
                let Some([present, gone]) = expected.0.get(&kind.key(namespace, "")) else { continue };
                catching_up.push(async move { (lookout, lookout.catch_up(present, gone).await, !gone.is_empty()) });
            }
        }
        let outcomes = join_all(catching_up).await;
        let any_deleted = outcomes.iter().any(|&(_, is_current, has_deletes)| is_current && has_deletes);
        // A busy server ends a watch whose events pile up. That is no silence, and says nothing of the others.
        let any_lags = outcomes.iter().any(|&(lookout, is_current, _)| !is_current && !lookout.has_ended());
        if any_lags || namespaces != self.namespaces {
            *self = Self::default();
        }
        let answer = |(kind, lookouts): (&Arc<Kind>, &Vec<Lookout>)| {
            Some((kind.clone(), lookouts.iter().map(Lookout::objects).collect::<Option<Vec<_>>>()?.concat()))
        };
        self.by_kind.iter().filter(|_| any_deleted).filter_map(answer).collect()
    }
}

fn place(key: &Key) -> Key {
    Key::new(&key.group, &key.kind, &key.namespace, "")
}
