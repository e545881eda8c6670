//! One object's part in a plan.

use std::sync::Arc;

use ferry_graph::{Fate, Key, Kind, Object, Stage};
use serde::{Deserialize, Serialize};

use crate::adaptation::Adaptation;
use crate::handled::Verdict;
use crate::object::content::{alterations, digest};
use crate::object::{managers, marks};

/// All that it takes to read an object.
pub type ObjectName = (Arc<Kind>, Key);

/// What an operation does with one object, and what it knows of the original and the copy.
///
/// The serialized fields are part of record format 1. The bodies are not: a resumed run reads both sides again.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Item {
    /// Its name on the source.
    pub key: Key,
    /// Its kind.
    pub kind: Arc<Kind>,
    /// The UID of the original.
    pub source_uid: String,
    /// `LeftBehind` here means that the operation no longer wants a copy.
    pub fate: Fate,
    /// When it is copied.
    pub stage: Stage,
    /// The source UIDs of the owners that are created before it and deleted after it.
    pub after: Vec<String>,
    /// The source UIDs of the objects that name it, if only that has selected it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) named_by: Vec<String>,
    /// Whether the target has it, and from whom.
    #[serde(rename = "placement")]
    pub target_state: TargetState,
    /// The digest of the desired object that the copy was, or is about to be, made from.
    pub digest: String,
    /// Someone else paused it, so it stays paused.
    pub paused_on_purpose: bool,
    /// It has left the source.
    pub gone: bool,
    /// The original has no room for `delete-for-move`, so Ferry strips it without that mark.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub unmarkable: bool,
    /// It appeared on the source after the commit.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) late: bool,
    /// For a Cluster that was compared with its workload cluster. No decision rests on it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) verdict: Option<Verdict>,
    /// The original, as last seen.
    #[serde(skip)]
    pub source: Option<Object>,
    /// What the target has under its name, as last seen.
    #[serde(skip)]
    pub target: Option<Object>,
    /// This run has sent a delete for the original, which may have landed.
    #[serde(skip)]
    pub delete_sent: bool,
    /// The desired object that the copy is known to follow.
    #[serde(skip)]
    pub(crate) base: Option<Object>,
    /// This run knows that no create of it can have landed.
    #[serde(skip)]
    pub(crate) untried: bool,
    #[serde(skip)]
    pub(crate) adaptation: Arc<Adaptation>,
}

/// How an object stands on the target.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum TargetState {
    /// The target lacked it when last asked. Ferry may have created it since.
    Lacking,
    /// Ferry created it, with this UID.
    Created(String),
    /// The target had it already, with this UID. Ferry never removes it.
    Adopted(String),
}

impl Item {
    /// An item for an object that the target lacks. The digest is costly, so it is left to the caller, who may know it.
    pub(crate) fn new(
        source: &Object,
        fate: Fate,
        stage: Stage,
        operation: &str,
        adaptation: &Arc<Adaptation>,
    ) -> Self {
        Self {
            key: source.key().clone(),
            kind: source.kind().clone(),
            source_uid: source.uid().into(),
            fate,
            stage,
            after: Vec::new(),
            named_by: Vec::new(),
            target_state: TargetState::Lacking,
            digest: String::new(),
            paused_on_purpose: marks::is_paused_on_purpose(&adaptation.rules, source, operation),
            gone: false,
            unmarkable: false,
            source: Some(source.clone()),
            target: None,
            delete_sent: false,
            base: None,
            untried: true,
            late: false,
            verdict: None,
            adaptation: adaptation.clone(),
        }
    }

    /// The UID of its copy.
    pub fn target_uid(&self) -> Option<&str> {
        match &self.target_state {
            TargetState::Lacking => None,
            TargetState::Created(uid) | TargetState::Adopted(uid) => Some(uid),
        }
    }

    /// Its name on the target.
    pub fn target_key(&self) -> Key {
        self.adaptation.key(&self.key)
    }

    /// The original's latest version, as the target is to have it.
    pub fn desired(&self) -> Option<Object> {
        self.source.as_ref().map(|source| self.adaptation.desired(source))
    }

    /// What to read of it on the source.
    pub fn on_source(&self) -> ObjectName {
        (self.kind.clone(), self.key.clone())
    }

    /// What to read of it on the target.
    pub fn on_target(&self) -> ObjectName {
        (self.kind.clone(), self.target_key())
    }

    /// Whether it is a Cluster that was unpaused on the target when last read.
    pub fn runs_on_target(&self) -> bool {
        self.key.is_cluster() && self.target.as_ref().is_some_and(|copy| !marks::is_paused(copy))
    }

    /// Whether someone has deleted its copy, and only finalizers keep it.
    pub fn is_terminating_on_target(&self) -> bool {
        let is_terminating = self.target.as_ref().is_some_and(|copy| copy.meta().deletion_timestamp.is_some());
        is_terminating && self.target_state != TargetState::Lacking
    }

    /// Whether it has a pause of its own.
    pub fn is_pausable(&self) -> bool {
        marks::is_pausable(&self.adaptation.rules, &self.key)
    }

    /// Whether its copy gets its status.
    pub fn copies_status(&self) -> bool {
        !self.is_adopted() && self.adaptation.copies_status(&self.kind)
    }

    /// Whether the target is to have it.
    pub fn is_wanted(&self) -> bool {
        self.fate != Fate::LeftBehind
    }

    /// Whether Ferry created its copy.
    pub fn is_created(&self) -> bool {
        matches!(self.target_state, TargetState::Created(_))
    }

    /// Whether the target had it already.
    pub fn is_adopted(&self) -> bool {
        matches!(self.target_state, TargetState::Adopted(_))
    }

    /// Whether it still has to be deleted from the source.
    pub fn is_leaving(&self) -> bool {
        self.fate == Fate::Moved && !self.gone
    }

    /// Whether it appeared on the source after the commit.
    pub fn is_late(&self) -> bool {
        self.late
    }

    /// Whether it stays on the source only because the target refused it.
    pub fn is_given_up(&self) -> bool {
        self.late && !self.gone && !self.is_wanted()
    }

    /// Whether it is a Cluster that runs before the operation and after it.
    pub fn is_managed_cluster(&self) -> bool {
        self.key.is_cluster() && self.is_wanted() && !self.paused_on_purpose
    }

    /// Takes the target's object for its copy, without a write.
    pub(crate) fn adopt(&mut self, found: &Object, desired: Option<Object>) {
        self.target_state = TargetState::Adopted(found.uid().into());
        self.base = desired;
    }

    /// Whether an object on the target is this operation's own copy.
    ///
    /// Where its UID was never learned, because a reply or a process was lost, the target lacked the name a moment
    /// before, under this operation's lock. So it is ours if it looks like what Ferry sent, or one of our copies owns it.
    pub(crate) fn is_own_copy(&self, found: &Object, operation: &str, is_own_uid: impl Fn(&str) -> bool) -> bool {
        let like_the_source = || self.desired().is_some_and(|it| alterations(&it, found).is_empty());
        let as_sent = || !self.untried && (digest(found) == self.digest || like_the_source());
        match &self.target_state {
            TargetState::Adopted(_) => false,
            TargetState::Created(uid) if uid == found.uid() => true,
            _ if marks::is_marked_by(found, operation) => true,
            // A set that has not yet seen its pause makes an empty one for our Cluster.
            _ if self.key.is_binding() => true,
            _ if self.key.is_cluster() => self.paused_on_purpose && marks::is_paused(found) && as_sent(),
            _ => {
                let has_own_owner = found.meta().owner_references.iter().any(|owner| is_own_uid(&owner.uid));
                has_own_owner || (!self.untried && managers::bears_trace(found)) || as_sent()
            }
        }
    }
}
