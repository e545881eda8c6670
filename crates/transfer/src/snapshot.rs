//! One reading of the source.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use ferry_graph::{Fate, Graph, Key, Kind, Object, Reason};

use crate::adaptation::Adaptation;
use crate::item::ObjectName;
use crate::object::content::is_unchanged;
use crate::object::marks;

/// The graph of a cluster or a backup, with the body of every selected object.
#[derive(Clone, Debug, Default)]
pub struct SourceSnapshot {
    /// What is selected, and why.
    pub graph: Graph,
    /// The cluster's Cluster API contract.
    pub contract: String,
    /// The kinds that can be selected.
    pub kinds: Vec<Arc<Kind>>,
    /// The kinds of dependents that cannot.
    pub other_kinds: Vec<Arc<Kind>>,
    /// The selected objects.
    pub objects: HashMap<Key, Object>,
    /// How their copies are to differ.
    pub adaptation: Arc<Adaptation>,
}

impl SourceSnapshot {
    /// The selected objects, by name.
    pub fn selected(&self) -> impl Iterator<Item = (&Object, Fate)> {
        let nodes = self.graph.nodes.iter().filter(|node| node.is_selected());
        nodes.filter_map(|node| Some((self.objects.get(&node.key)?, node.fate)))
    }

    /// The selected Clusters, by name.
    pub fn clusters(&self) -> impl Iterator<Item = &Object> {
        self.selected().map(|(object, _)| object).filter(|object| object.key().is_cluster())
    }

    /// The kinds of the selected objects.
    pub fn selected_kinds(&self) -> BTreeSet<Arc<Kind>> {
        self.selected().map(|(object, _)| object.kind().clone()).collect()
    }

    /// The objects that have a pause of their own, and are not paused.
    pub fn unpaused(&self) -> impl Iterator<Item = &Object> {
        let rules = &self.adaptation.rules;
        let objects = self.selected().map(|(object, _)| object);
        objects.filter(|it| marks::is_pausable(rules, it.key()) && !marks::has_pause(rules, it))
    }

    /// An object whose provider is still saving state.
    pub fn blocking(&self) -> Option<&Key> {
        self.selected().find(|(object, _)| object.annotation(marks::BLOCK_MOVE).is_some()).map(|(it, _)| it.key())
    }

    /// An object that has come, gone or changed since an earlier snapshot.
    pub fn changed_since<'a>(&'a self, earlier: &'a Self) -> Option<&'a Key> {
        let changed =
            |(key, now): &(&Key, &Object)| earlier.objects.get(*key).is_none_or(|then| !is_unchanged(then, now));
        let gone = || earlier.objects.keys().find(|key| !self.objects.contains_key(*key));
        self.objects.iter().find(changed).map(|(key, _)| key).or_else(gone)
    }

    /// The namespaces of the selected objects that pass a test.
    pub fn namespaces_of(&self, test: impl Fn(&Key, Fate) -> bool) -> BTreeSet<String> {
        let keys = self.selected().filter(|(object, fate)| test(object.key(), *fate)).map(|(object, _)| object.key());
        keys.filter(|key| !key.namespace.is_empty()).map(|key| key.namespace.clone()).collect()
    }

    /// The namespaces of all selected objects.
    pub fn namespaces(&self) -> BTreeSet<String> {
        self.namespaces_of(|_, _| true)
    }

    /// The names that those have on the target.
    pub fn target_namespaces(&self) -> BTreeSet<String> {
        self.namespaces().iter().map(|namespace| self.adaptation.namespace(namespace).into()).collect()
    }

    /// What to read of the selected objects on the target.
    pub fn names_on_target(&self) -> impl Iterator<Item = ObjectName> {
        self.selected().map(|(object, _)| (object.kind().clone(), self.adaptation.key(object.key())))
    }

    /// The UIDs of the objects that were seen and not selected.
    pub fn unselected(&self) -> BTreeSet<String> {
        self.graph.nodes.iter().filter(|node| !node.is_selected()).map(|node| node.uid.clone()).collect()
    }

    /// The UIDs of what belongs to Clusters that are not chosen.
    pub fn unchosen(&self) -> HashSet<&str> {
        self.graph.nodes.iter().filter(|node| node.reason == Reason::NotChosen).map(|node| node.uid.as_str()).collect()
    }
}
