//! One reading of the source, and the plan that follows from it. No I/O.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use ferry_api::discovery::KindList;
use ferry_graph::{Fate, Finding, Graph, Key, Kind, Object, Reason, readiness};

use crate::adaptation::Adaptation;
use crate::object::content::{differences, digest, has_only_defaults_more, is_unchanged};
use crate::object::marks;
use crate::plan::{Item, Placement, Plan};

const FIELDS_NAMED: usize = 3;

/// The graph of the source, with the body of every selected object.
#[derive(Clone, Debug, Default)]
pub(crate) struct Survey {
    pub graph: Graph,
    pub contract: String,
    /// The kinds that can be selected.
    pub kinds: Vec<Arc<Kind>>,
    /// The kinds of dependents that cannot.
    pub other_kinds: Vec<Arc<Kind>>,
    /// What discovery listed.
    pub lists: Vec<KindList>,
    pub objects: HashMap<Key, Object>,
    pub adaptation: Arc<Adaptation>,
}

impl Survey {
    /// The selected objects, by name.
    pub fn selected(&self) -> impl Iterator<Item = (&Object, Fate)> {
        let nodes = self.graph.nodes.iter().filter(|node| node.is_selected());
        nodes.filter_map(|node| Some((self.objects.get(&node.key)?, node.fate)))
    }

    pub fn selected_kinds(&self) -> BTreeSet<Arc<Kind>> {
        self.selected().map(|(object, _)| object.kind().clone()).collect()
    }

    pub fn unpaused(&self) -> impl Iterator<Item = &Object> {
        self.selected().map(|(object, _)| object).filter(|it| marks::is_pausable(it.key()) && !marks::is_paused(it))
    }

    /// An object whose provider is still saving state.
    pub fn blocking(&self) -> Option<&Key> {
        self.selected().find(|(object, _)| object.annotation(marks::BLOCK_MOVE).is_some()).map(|(it, _)| it.key())
    }

    /// An object that has come, gone or changed since an earlier survey.
    pub fn changed_since<'a>(&'a self, earlier: &'a Self) -> Option<&'a Key> {
        let changed =
            |(key, now): &(&Key, &Object)| earlier.objects.get(*key).is_none_or(|then| !is_unchanged(then, now));
        let gone = || earlier.objects.keys().find(|key| !self.objects.contains_key(*key));
        self.objects.iter().find(changed).map(|(key, _)| key).or_else(gone)
    }

    pub fn unprovisioned(&self) -> Vec<Finding> {
        let finding = |(object, _): (&Object, Fate)| {
            let remedy = "wait for it, or pass --wait-for-machines";
            Some(Finding::blocker("NOT_PROVISIONED", readiness::unprovisioned(object)?, remedy).about(object.key()))
        };
        self.selected().filter_map(finding).collect()
    }

    /// Warns of Clusters that will not run on the target.
    pub fn staying_paused(&self, operation: &str) -> Vec<Finding> {
        let clusters = self.selected().map(|(object, _)| object).filter(|object| object.key().is_cluster());
        let finding = |cluster: &Object| {
            let message = match cluster.annotation(marks::PAUSED_BY) {
                Some(other) => format!("the operation {other} paused it, so it may run elsewhere; it stays paused"),
                None => "it was paused before Ferry came, and stays paused".into(),
            };
            Finding::warning("STAYS_PAUSED", message, "").about(cluster.key())
        };
        clusters.filter(|cluster| marks::is_paused_on_purpose(cluster, operation)).map(finding).collect()
    }

    /// The namespaces in which the source is written to.
    pub fn written_namespaces(&self, deleting: bool) -> BTreeSet<String> {
        let written = |(it, fate): &(&Object, Fate)| marks::is_pausable(it.key()) || (deleting && *fate == Fate::Moved);
        let namespaces = self.selected().filter(written).map(|(object, _)| object.key().namespace.clone());
        namespaces.filter(|namespace| !namespace.is_empty()).collect()
    }

    /// The UIDs of the objects that own nothing.
    pub fn leaves(&self) -> HashSet<String> {
        let edges = self.graph.nodes.iter().flat_map(|node| &node.edges);
        let owners: HashSet<usize> = edges.filter(|edge| edge.is_ownership()).map(|edge| edge.to).collect();
        let nodes = self.graph.nodes.iter().enumerate();
        nodes.filter(|(at, _)| !owners.contains(at)).map(|(_, node)| node.uid.clone()).collect()
    }

    /// The lists that held selected objects alone, so that a plan tells all that they had.
    pub fn lists_of_the_selected(&self) -> Vec<KindList> {
        let mut counts: HashMap<[&str; 3], u32> = HashMap::new();
        for Key { group, kind, namespace, .. } in self.objects.keys().filter(|key| !key.namespace.is_empty()) {
            [namespace, ""].into_iter().for_each(|within| *counts.entry([group, kind, within]).or_default() += 1);
        }
        let selected = |it: &KindList| counts.get(&[&*it.group, &it.kind, &it.namespace]).copied().unwrap_or(0);
        self.lists
            .iter()
            .filter(|it| !it.resource_version.is_empty() && it.object_count == selected(it))
            .cloned()
            .collect()
    }

    pub fn namespaces(&self) -> BTreeSet<String> {
        self.objects.keys().map(|key| key.namespace.clone()).filter(|namespace| !namespace.is_empty()).collect()
    }

    pub fn target_namespaces(&self) -> BTreeSet<String> {
        self.namespaces().iter().map(|namespace| self.adaptation.namespace(namespace).into()).collect()
    }

    /// What to read of the selected objects on the target.
    pub fn copies(&self) -> impl Iterator<Item = (Arc<Kind>, Key)> {
        self.selected().map(|(object, _)| (object.kind().clone(), self.adaptation.key(object.key())))
    }

    /// The UIDs of what belongs to Clusters that are not chosen.
    pub fn unchosen(&self) -> HashSet<&str> {
        self.graph.nodes.iter().filter(|node| node.reason == Reason::NotChosen).map(|node| node.uid.as_str()).collect()
    }

    /// The plan for this survey, given what the target holds, and what an earlier plan has put there.
    pub fn plan(&self, mut earlier: Plan, on_target: &HashMap<Key, Object>, operation: &str) -> (Plan, Vec<Finding>) {
        earlier.recall_sources(&self.objects);
        earlier.recognize(on_target, operation);
        let (mut plan, mut findings) = (Plan::default(), self.adaptation.collisions(self));
        let mut shared = HashSet::new();
        for step in self.graph.order() {
            let node = &self.graph.nodes[step.node];
            let source = &self.objects[&node.key];
            if node.fate == Fate::Copied
                && (node.key.namespace.is_empty() || step.after.iter().any(|it| shared.contains(it)))
            {
                shared.insert(step.node);
            }
            let after = step.after.iter().map(|&owner| self.graph.nodes[owner].uid.clone()).collect();
            let mut item = Item::undigested(source, node.fate, step.stage, after, operation, &self.adaptation);
            item.target = on_target.get(&item.target_key()).cloned();
            match (earlier.get(&node.key), &item.target) {
                (Some(known @ Item { placement: Placement::Created(_), .. }), _) => {
                    (item.placement, item.digest) = (known.placement.clone(), known.digest.clone());
                    (item.base, item.untried) = (known.base.clone(), false);
                }
                (_, Some(found)) => {
                    let image = self.adaptation.image(source);
                    findings.extend(objection(&image, found, shared.contains(&step.node)));
                    (item.placement, item.digest) = (Placement::Adopted(found.uid().into()), digest(&image));
                    item.base = Some(image);
                }
                (_, None) => item.digest = digest(&self.adaptation.image(source)),
            }
            plan.put(item);
        }
        let copied = |item: &&Item| matches!(item.placement, Placement::Created(_));
        for stray in earlier.items().filter(copied).filter(|item| !self.objects.contains_key(&item.key)) {
            let mut stray = stray.clone();
            (stray.fate, stray.source) = (Fate::LeftBehind, None);
            plan.put(stray);
        }
        (plan, findings)
    }
}

/// What speaks against adopting the target's object. `shared`: it is cluster-scoped, or under such an owner.
pub(crate) fn objection(image: &Object, found: &Object, shared: bool) -> Option<Finding> {
    let mut fields = differences(image, found);
    if fields.len() > FIELDS_NAMED {
        fields.splice(FIELDS_NAMED.., ["and more".into()]);
    }
    let differs = format!("the target has a different object of this name (see {})", fields.join(", "));
    let finding = if found.meta().deletion_timestamp.is_some() {
        Finding::blocker("TARGET_TERMINATING", "the target is deleting an object of this name", "wait until it is gone")
    } else if !fields.is_empty() && shared {
        Finding::warning("TARGET_DIFFERS", format!("{differs}, which is kept"), "check that it serves these Clusters")
    } else if !fields.is_empty() && !found.key().is_cluster() && has_only_defaults_more(image, found) {
        Finding::warning("TARGET_DIFFERS", format!("{differs}, but only by its defaults, so it is adopted"), "")
    } else if !fields.is_empty() {
        Finding::blocker("TARGET_DIFFERS", differs, "make the two equal, or remove the target's")
    } else if found.key().is_cluster() && !marks::is_paused(found) {
        running_on_target()
    } else {
        return None;
    };
    Some(finding.about(image.key()))
}

pub(crate) fn running_on_target() -> Finding {
    Finding::blocker("RUNNING_ON_TARGET", "the target is already running it", "decide which side manages it")
}
