//! What an operation records of itself, so that any mover can finish it. This is format 1: add fields with defaults,
//! and never change or remove a serialized name.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use ferry_api::mover::{ClusterPause, Summary};
use ferry_backup::NamespaceMetadata;
use ferry_graph::{Key, Kind, Namespaces, Rules};
use ferry_transfer::adaptation::{Adaptation, Renaming};
use ferry_transfer::checkpoint::Checkpoint;
use ferry_transfer::handled::HandledObjects;
use ferry_transfer::{ObjectName, Plan, SourceSnapshot};
use pbjson_types::Timestamp;
use serde::{Deserialize, Serialize};

use crate::clusters::list::ListVersion;
use crate::clusters::locked::Role;
use crate::failure::Failure;

/// All that a run needs besides the request and the two clusters.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Journal {
    #[serde(rename = "command")]
    pub key: IdempotencyKey,
    #[serde(rename = "point")]
    pub checkpoint: Checkpoint,
    /// The namespaces to lock on each side. Each is recorded before its Lease is taken, and the first never changes.
    pub source_locks: Vec<String>,
    pub target_locks: Vec<String>,
    /// The namespaces that the target lacked at Check, as they are to be created.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub new_namespaces: BTreeMap<String, NamespaceMetadata>,
    /// All rules that the operation began with, whatever a later mover has. Earlier releases recorded none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rules: Option<Rules>,
    /// The kinds that can be selected, and those of dependents that cannot.
    pub kinds: Vec<Arc<Kind>>,
    pub other_kinds: Vec<Arc<Kind>>,
    /// Objects that may bear a probe's mark.
    pub probes: Vec<ObjectName>,
    pub plan: Plan,
    /// The UIDs of the source's objects that were seen and not selected.
    #[serde(rename = "bystanders")]
    pub unselected: BTreeSet<String>,
    /// Objects that a moved spec names and that the plan lacks.
    #[serde(rename = "newlyNeeded")]
    pub needed: BTreeSet<Key>,
    /// The lists from before the first delete. A run that takes over watches from there, to learn what it has missed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub watch_from: Vec<ListVersion>,
    /// Why the operation is undone.
    pub abort_cause: Option<Failure>,
    /// In a move in waves, all else in the journal but the key, the rules and `objects` is about the wave in hand.
    #[serde(default)]
    pub waves: Waves,
    /// The objects of the finished waves, and in a closed journal those of the whole operation. An earlier release
    /// drops this field, so its absence after a wave or at the end means that they are unknown.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub objects: Option<Arc<HandledObjects>>,
    /// An earlier operation of the same command has moved some of what the request names.
    #[serde(default, rename = "carriesOn")]
    pub continues_earlier: bool,
    /// A moment before the first pause, for as long as the pause lasts.
    #[serde(default)]
    pub pause_start: Option<Timestamp>,
    #[serde(default)]
    pub paused_clusters: u32,
    #[serde(default)]
    pub pauses: Vec<ClusterPause>,
    /// When it came to its checkpoint or its wave. A takeover leaves this alone.
    #[serde(default)]
    pub advanced: Option<Timestamp>,
    /// Only a change of providers has this.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub saved: Option<Saved>,
    /// A recovery is past its providers. Until then, the rest of its journal is that of a change of providers.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_providers: bool,
    /// A comparison has held some Clusters. Their objects are the user's to edit and delete, and are not repaired.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub awaits_user: bool,
    /// The Clusters that a comparison has found in the hands of another recovery, each with that recovery's id.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub reported_rivals: BTreeSet<(Key, String)>,
    /// The namespaces in which a backup pauses nothing, since a held restore has their locks.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub unpaused_namespaces: BTreeSet<String>,
    /// The `traceparent` of the call that began the operation.
    #[serde(default)]
    pub trace: String,
}

/// The stages of a change of providers hold credentials, so they lie in Secrets. The checkpoint is that of the stage
/// in hand.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Saved {
    /// How many Secrets there are.
    pub parts: usize,
    /// The stage in hand, from 0.
    pub stage: usize,
    /// What all the stages do. The Secrets are gone by the time that it is reported.
    pub summary: Summary,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Waves {
    /// The Clusters of each wave. Empty if there are no waves.
    pub planned: Vec<Vec<Key>>,
    pub current: usize,
    /// What the finished ones did.
    pub earlier: Summary,
    /// Shared objects whose owners have all left, so that nothing else would select them again.
    pub orphans: BTreeSet<Key>,
}

impl Waves {
    pub fn are_planned(&self) -> bool {
        !self.planned.is_empty()
    }

    pub fn has_next(&self) -> bool {
        self.current + 1 < self.planned.len()
    }
}

/// What makes two requests the same command, whatever names they use for the clusters and however they wait.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct IdempotencyKey {
    /// The identities of the clusters. A restore has no source, and a backup no target.
    pub source: Option<String>,
    pub target: Option<String>,
    pub namespaces: Namespaces,
    /// For a restore: a digest of the names and UIDs in the backup, which may lie at another path next time.
    pub backup: Option<String>,
    #[serde(default)]
    pub clusters: BTreeSet<Key>,
    #[serde(default)]
    pub selector: Option<String>,
    #[serde(default)]
    pub renaming: Renaming,
    /// A digest of the edits.
    #[serde(default)]
    pub edits: Option<String>,
}

impl Journal {
    /// What is worth keeping of a finished operation. The digests of Secrets are not.
    pub fn closed(self, objects: Option<Arc<HandledObjects>>) -> Self {
        Self { key: self.key, checkpoint: self.checkpoint, objects, ..Self::default() }
    }

    /// The journal for the next part of a recovery.
    pub fn begun_again(&self, has_providers: bool) -> Self {
        let Self { key, rules, trace, plan, .. } = self.clone();
        Self { key, rules, trace, plan, has_providers, ..Self::default() }
    }

    pub fn locks(&self, role: Role) -> &[String] {
        match role {
            Role::Source => &self.source_locks,
            Role::Target => &self.target_locks,
        }
    }

    /// Adds namespaces to lock, and tells whether any is new. A side needs a Lease to decide by even if it has only
    /// cluster-scoped objects, and then gets the `fallback`.
    pub fn add_locks(&mut self, role: Role, mut wanted: BTreeSet<String>, fallback: &str) -> bool {
        let locks = match role {
            Role::Source => &mut self.source_locks,
            Role::Target => &mut self.target_locks,
        };
        if wanted.is_empty() && locks.is_empty() {
            wanted.insert(fallback.into());
        }
        for namespace in locks.iter() {
            wanted.remove(namespace);
        }
        let any_new = !wanted.is_empty();
        locks.extend(wanted);
        any_new
    }

    /// Takes the metadata of namespaces by their names on the source. Of several that become one, the first counts.
    pub fn note_new_namespaces(&mut self, adaptation: &Adaptation, originals: BTreeMap<String, NamespaceMetadata>) {
        let renamed = originals.into_iter().rev().map(|(name, it)| (adaptation.namespace(&name).to_owned(), it));
        self.new_namespaces = renamed.collect();
    }

    /// Adds a snapshot's kinds, so that an undo will look there, and tells whether any is new.
    pub fn add_kinds(&mut self, snapshot: &SourceSnapshot) -> bool {
        let add = |known: &mut Vec<Arc<Kind>>, seen: &[Arc<Kind>]| {
            let new = Vec::from_iter(seen.iter().filter(|kind| !known.contains(kind)).cloned());
            known.extend_from_slice(&new);
            !new.is_empty()
        };
        add(&mut self.kinds, &snapshot.kinds) | add(&mut self.other_kinds, &snapshot.other_kinds)
    }

    /// Every kind in which a dependent is looked for.
    pub fn all_kinds(&self) -> Vec<Arc<Kind>> {
        [self.kinds.clone(), self.other_kinds.clone()].concat()
    }
}
