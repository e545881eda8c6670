//! What an operation records of itself, so that any mover can finish it. This is format 1: add fields with defaults,
//! and never change or remove one.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use ferry_api::discovery::KindList;
use ferry_api::mover::{ClusterPause, Summary};
use ferry_graph::{Key, Kind, Namespaces};
use pbjson_types::Timestamp;
use serde::{Deserialize, Serialize};

use crate::adaptation::Renaming;
use crate::failure::Failure;
use crate::plan::Plan;

/// All that a run needs besides the request and the two clusters.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Journal {
    pub command: Command,
    pub point: Point,
    /// The namespaces to lock on each side. Each is recorded before its Lease is taken, and the first never changes.
    pub source_locks: Vec<String>,
    pub target_locks: Vec<String>,
    /// The kinds that can be selected, and those of dependents that cannot.
    pub kinds: Vec<Arc<Kind>>,
    pub other_kinds: Vec<Arc<Kind>>,
    /// Objects that may bear a probe's mark.
    pub probes: Vec<(Arc<Kind>, Key)>,
    pub plan: Plan,
    /// The UIDs of the source's objects that were seen and not selected.
    pub bystanders: BTreeSet<String>,
    /// The UIDs of the objects that owned nothing when this run verified them.
    #[serde(skip)]
    pub leaves: HashSet<String>,
    /// Those of this run's last lists of the source that held nothing but the plan's items.
    #[serde(skip)]
    pub lists: Vec<KindList>,
    /// The names of the Clusters that this run narrows its lists to.
    #[serde(skip)]
    pub focus: Vec<String>,
    /// The last run stopped in good order, so that the record knows of every event that it sent.
    #[serde(skip)]
    pub handed_on: bool,
    /// Objects that a spec began to name after the commit.
    pub newly_needed: BTreeSet<Key>,
    /// Why the operation is undone.
    pub abort_cause: Option<Failure>,
    /// In a move in waves, all else in the journal but the command is about the wave in hand.
    #[serde(default)]
    pub waves: Waves,
    /// An earlier operation of the same command has moved some of what the request names.
    #[serde(default)]
    pub carries_on: bool,
    /// A moment before the first pause, for as long as the pause lasts.
    #[serde(default)]
    pub pause_start: Option<Timestamp>,
    #[serde(default)]
    pub paused_clusters: u32,
    #[serde(default)]
    pub pauses: Vec<ClusterPause>,
    /// When it came to its point or its wave. A takeover leaves this alone.
    #[serde(default)]
    pub advanced: Option<Timestamp>,
    /// The `traceparent` of the call that began the operation.
    #[serde(default)]
    pub trace: String,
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
pub(crate) struct Command {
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

/// How far an operation has come. Each point is recorded before the work that follows it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Point {
    /// Nothing is locked or written.
    #[default]
    Checking,
    /// The source may be paused, and the target may hold copies.
    Preparing,
    /// The copy is verified. Only the deciding Lease knows whether it was committed.
    Prepared,
    /// Objects may be gone from the source.
    Committed,
    /// The source is done with, and the target may be unpaused.
    HandingOver,
    /// Only Leases are left.
    Done,
    /// It was aborted.
    Undoing,
    /// It was aborted, and only Leases are left.
    Undone,
}

impl Point {
    pub fn is_committed(self) -> bool {
        matches!(self, Self::Committed | Self::HandingOver | Self::Done)
    }

    pub fn is_aborted(self) -> bool {
        matches!(self, Self::Undoing | Self::Undone)
    }
}

impl Command {
    pub fn is_backup(&self) -> bool {
        self.target.is_none()
    }
}

impl Journal {
    /// What is worth keeping of a finished operation. The digests of Secrets are not.
    pub fn closed(self) -> Self {
        Self { command: self.command, point: self.point, ..Self::default() }
    }

    /// Adds namespaces to lock, and tells whether any is new.
    pub fn add_locks(&mut self, source: BTreeSet<String>, target: BTreeSet<String>) -> bool {
        let before = self.source_locks.len() + self.target_locks.len();
        for (locks, mut wanted) in [(&mut self.source_locks, source), (&mut self.target_locks, target)] {
            locks.iter().for_each(|namespace| _ = wanted.remove(namespace));
            locks.extend(wanted);
        }
        self.source_locks.len() + self.target_locks.len() > before
    }
}
