//! Reads the selected objects from the source, for a move or a backup.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::time::Duration;

use ferry_api::discovery::{Selection, StreamGraphRequest};
use ferry_api::{MAX_ENTRIES, rule_files};
use ferry_graph::{Code, Fate, Finding, Key, Kind, Namespaces, Node, Object, Rules};
use ferry_transfer::SourceSnapshot;
use ferry_transfer::checks::{self, Absence};
use ferry_transfer::object::marks;

use crate::clusters::locked::{Role, Source};
use crate::clusters::read::read;
use crate::context::Context;
use crate::failure::Failure;
use crate::record::journal::{Journal, Waves};
use crate::spec::types::{BackupSpec, MoveSpec, Selected, Settling};

/// How often objects may be replaced between the graph and the read of their bodies.
const ATTEMPTS: usize = 10;
const PAUSE_BETWEEN_ATTEMPTS: Duration = Duration::from_millis(200);

/// What an operation, or its wave in hand, takes from the source.
pub(crate) struct SourceSelection<'a> {
    pub source: &'a Source,
    pub settling: Settling,
    pub absence: Absence,
    request: Selection,
    namespaces: &'a Namespaces,
    purpose: Purpose,
}

enum Purpose {
    Move,
    /// With the namespaces in which it pauses nothing.
    Backup(BTreeSet<String>),
}

impl<'a> SourceSelection<'a> {
    pub fn of_move(source: &'a Source, spec: &'a MoveSpec, journal: &Journal) -> Self {
        let absence = if journal.waves.are_planned() {
            Absence::InAnotherWave
        } else if journal.continues_earlier {
            Absence::MayHaveMoved
        } else {
            Absence::IsAnError
        };
        let request = wave_in_hand(&spec.selected, &journal.waves);
        let namespaces = &spec.selected.scope.namespaces;
        Self { source, settling: spec.settling, absence, request, namespaces, purpose: Purpose::Move }
    }

    pub fn of_backup(source: &'a Source, spec: &'a BackupSpec, journal: &Journal) -> Self {
        let request = spec.selected.request.clone();
        let namespaces = &spec.selected.scope.namespaces;
        Self {
            source,
            settling: spec.settling,
            absence: Absence::IsAnError,
            request,
            namespaces,
            purpose: Purpose::Backup(journal.unpaused_namespaces.clone()),
        }
    }

    /// Fetches only the bodies that have changed since an earlier snapshot.
    pub async fn read(&self, cx: &Context, earlier: Option<&SourceSnapshot>) -> Result<SourceSnapshot, Failure> {
        let mut known = earlier.map(|earlier| earlier.objects.clone()).unwrap_or_default();
        for _ in 0..ATTEMPTS {
            let snapshot = self.read_once(cx, &known).await?;
            let is_read = |node: &Node| snapshot.objects.get(&node.key).is_some_and(|object| object.uid() == node.uid);
            if snapshot.graph.nodes.iter().all(|node| !node.is_selected() || is_read(node)) {
                return Ok(snapshot);
            }
            known = snapshot.objects;
            cx.sleep(PAUSE_BETWEEN_ATTEMPTS).await?;
        }
        Err(Failure::not_settled("objects keep being deleted while they are read"))
    }

    async fn read_once(&self, cx: &Context, known: &HashMap<Key, Object>) -> Result<SourceSnapshot, Failure> {
        let cluster = self.source.name().into();
        let selection = Some(Selection { rules: rule_files(cx.rules()), ..self.request.clone() });
        let request = StreamGraphRequest { cluster, selection, only_given_rules: true, ..Default::default() };
        let (header, mut graph) = cx.interruptible(cx.peers().graph(request)).await?;
        self.absence.excuse(&mut graph.findings);
        // These are judged from the bodies, which are newer.
        graph.findings.retain(|finding| !matches!(finding.code(), Code::NotProvisioned | Code::RollingOut));
        let kinds: Vec<Arc<Kind>> = header.kinds.into_iter().map(|kind| Arc::new(kind.into())).collect();
        let other_kinds = header.other_kinds.into_iter().map(|kind| Arc::new(kind.into())).collect();

        let by_name: HashMap<_, _> = kinds.iter().map(|kind| ((&kind.group, &kind.name), kind)).collect();
        let mut objects = HashMap::new();
        let mut wanted = Vec::new();
        for node in graph.nodes.iter().filter(|node| node.is_selected()) {
            let is_current = |it: &&Object| it.uid() == node.uid && it.meta().resource_version == node.resource_version;
            if let Some(object) = known.get(&node.key).filter(is_current) {
                objects.insert(node.key.clone(), object.clone());
            } else if let Some(&kind) = by_name.get(&(&node.key.group, &node.key.kind)) {
                wanted.push((kind.clone(), node.key.clone()));
            }
        }
        objects.extend(read(&cx.client(self.source), wanted).await?);
        let adaptation = cx.adaptation.clone();
        Ok(SourceSnapshot { graph, contract: header.contract, kinds, other_kinds, objects, adaptation })
    }

    /// What the source alone shows.
    pub fn findings(&self, cx: &Context, snapshot: &SourceSnapshot) -> Vec<Finding> {
        match self.purpose {
            Purpose::Move => checks::for_move(snapshot, &cx.id),
            Purpose::Backup(_) => checks::for_backup(snapshot),
        }
    }

    /// Whether the operation pauses an object. A backup leaves alone what it shares with other namespaces, such as a
    /// class, since the lock that a pause needs would keep their backups out.
    pub fn pauses(&self, rules: &Rules, key: &Key) -> bool {
        let is_own = match &self.purpose {
            Purpose::Move => true,
            Purpose::Backup(unpaused) if unpaused.contains(&key.namespace) => false,
            Purpose::Backup(_) => key.namespace.is_empty() || self.namespaces.contains(&key.namespace),
        };
        is_own && marks::is_pausable(rules, key)
    }

    /// The objects that are yet to be paused.
    pub fn unpaused(&self, snapshot: &SourceSnapshot) -> Vec<Object> {
        snapshot.unpaused().filter(|object| self.pauses(&snapshot.adaptation.rules, object.key())).cloned().collect()
    }

    /// Notes the namespaces and kinds that a snapshot touches, and tells whether any is new.
    pub fn note_in(&self, cx: &Context, journal: &mut Journal, snapshot: &SourceSnapshot) -> bool {
        let state_namespace = &cx.config.state_namespace;
        let mut any_new = journal.add_kinds(snapshot);
        match self.purpose {
            Purpose::Move => {
                let written = snapshot.namespaces_of(|key, fate| self.pauses(cx.rules(), key) || fate == Fate::Moved);
                any_new |= journal.add_locks(Role::Source, written, state_namespace);
                any_new |= journal.add_locks(Role::Target, snapshot.target_namespaces(), state_namespace);
            }
            Purpose::Backup(_) => {
                let written = snapshot.namespaces_of(|key, _| self.pauses(cx.rules(), key));
                let own_namespace = self.request.namespaces.first().unwrap_or(state_namespace);
                any_new |= journal.add_locks(Role::Source, written, own_namespace);
            }
        }
        any_new
    }
}

/// The last wave of whole namespaces takes all that is left in them, unless that would be an earlier one's leftovers.
fn wave_in_hand(selected: &Selected, waves: &Waves) -> Selection {
    let mut asked = selected.request.clone();
    let room = MAX_ENTRIES.saturating_sub(asked.include_objects.len());
    let pattern = |key: &Key| format!("{}.{}/{}/{}", key.kind, key.group, key.namespace, key.name);
    asked.include_objects.extend(waves.orphans.iter().take(room).map(pattern));
    let takes_the_rest = selected.scope.choice.is_everything() && waves.earlier.leftovers.is_empty();
    match waves.planned.get(waves.current) {
        Some(clusters) if waves.has_next() || !takes_the_rest => {
            let clusters = clusters.iter().map(|key| format!("{}/{}", key.namespace, key.name)).collect();
            Selection { clusters, selector: String::new(), ..asked }
        }
        _ => asked,
    }
}
