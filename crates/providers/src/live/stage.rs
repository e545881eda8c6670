//! A set of changes that is committed, or undone, as one.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use ferry_graph::Kind;
use serde::{Deserialize, Serialize};

use super::{Component, Tier, crd};

/// One object to write.
#[derive(Clone, Serialize, Deserialize)]
pub struct Write {
    /// What the cluster had under its name, [installable](super::installable). An undo writes it back.
    pub before: Option<Component>,
    /// What it is to be.
    pub after: Component,
}

/// The changes to cert-manager, or to all providers. It is stored while its operation runs: add fields with defaults.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Stage {
    /// What it changes, in words.
    pub title: String,
    /// What to create or replace.
    pub writes: Vec<Write>,
    /// What to delete once it is committed.
    pub deletes: Vec<Component>,
    /// The kinds that those deletes leave without a controller.
    pub abandoned: Vec<Arc<Kind>>,
    /// How long the objects may take to serve. `None` does not wait.
    pub timeout: Option<Duration>,
}

impl Write {
    /// What to write before the commit.
    pub fn staged(&self) -> Component {
        match &self.before {
            Some(before) if before.is_crd() => crd::with_storage_of(before, &self.after),
            _ => self.after.clone(),
        }
    }

    /// Whether it is a CRD that is to store its objects in another version.
    pub fn changes_storage(&self) -> bool {
        self.before
            .as_ref()
            .is_some_and(|it| it.is_crd() && crd::storage_version(it) != crd::storage_version(&self.after))
    }
}

impl Stage {
    /// Whether it changes nothing.
    pub fn is_empty(&self) -> bool {
        self.writes.is_empty() && self.deletes.is_empty()
    }

    /// Of the old release's objects, deletes those that the new one lacks. A Secret may be the only copy of a
    /// credential, so it stays.
    pub fn prune(&mut self, installed: impl IntoIterator<Item = Component>) {
        let wanted = BTreeSet::from_iter(self.writes.iter().map(|write| write.after.key()));
        let may_go = |it: &Component| !it.holds_data() && !it.key().is_secret();
        self.deletes.extend(installed.into_iter().filter(|it| may_go(it) && !wanted.contains(&it.key())));
    }

    /// The writes of some tiers.
    pub fn writes_of(&self, tiers: &[Tier]) -> Vec<&Write> {
        let defined = self.defined_kinds();
        self.writes.iter().filter(|write| tiers.contains(&write.after.tier(&defined))).collect()
    }

    /// Puts objects in batches, in the order to delete them. Webhooks go before their Pods, and a namespace, which
    /// takes its entry with it, goes last.
    pub fn deletion_order<'a>(&self, objects: impl IntoIterator<Item = &'a Component>) -> Vec<Vec<&'a Component>> {
        use Tier::*;
        const ORDER: [Tier; 7] = [Custom, Webhook, Workload, Support, Definition, Entry, Namespace];
        let defined = self.defined_kinds();
        let mut batches: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for object in objects {
            let place = ORDER.iter().position(|tier| *tier == object.tier(&defined));
            batches.entry(place).or_default().push(object);
        }
        batches.into_values().collect()
    }

    fn defined_kinds(&self) -> Vec<Arc<Kind>> {
        let crds = self.writes.iter().map(|write| &write.after).filter(|it| it.is_crd());
        crds.flat_map(|it| crd::served(&it.body)).collect()
    }
}
