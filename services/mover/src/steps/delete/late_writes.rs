//! Finds what was written to the source since the last look, and carries it over.
//!
//! Lists decide, and watches only add: an exact list says what is there, and the change log has the last version of
//! what the garbage collector took before a list could show it.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use ferry_api::mover::Outcome;
use ferry_graph::{Code, Facts, Fate, Finding, Kind, Object, PartialObjectMetadata};
use ferry_transfer::late::changes;
use ferry_transfer::late::objects::{self, Cause, Judge, Verdict};
use ferry_transfer::{Collections, Item};

use super::carry::Carrier;
use crate::clusters::change_log::{ChangeLog, MOST_WATCHES};
use crate::clusters::list::Lists;
use crate::events::tracker::Count;
use crate::failure::Failure;
use crate::record::journal::Journal;
use crate::session::Session;

const KINDS_NAMED: usize = 3;

pub(crate) struct LateWrites<'a> {
    session: &'a Session,
    carrier: &'a Carrier<'a>,
    log: ChangeLog,
    /// Deleted objects that are yet to be judged.
    deleted: Vec<Object>,
}

/// An object that is not in the plan.
struct Candidate {
    metadata: PartialObjectMetadata,
    facts: Facts,
    /// It is read only once its spec or its data is needed.
    body: Option<Object>,
}

impl<'a> LateWrites<'a> {
    /// After an earlier run's deletes, it asks the source for the events since that run's first list.
    pub fn new(session: &'a Session, carrier: &'a Carrier<'a>, journal: &mut Journal) -> Self {
        let mut log = ChangeLog::new(carrier.source.clone());
        if !journal.plan.items().any(|item| item.gone) {
            journal.watch_from.clear();
        } else if journal.watch_from.is_empty() {
            journal.kinds.iter().filter(|kind| kind.namespaced).for_each(|kind| log.note_gap(kind));
        }
        log.follow(&journal.watch_from);
        for item in journal.plan.items() {
            objects::note_needs(&journal.plan, item, &mut journal.needed);
        }
        Self { session, carrier, log, deleted: Vec::new() }
    }

    /// Lists every kind in the namespaces that objects leave.
    pub async fn list(&mut self, journal: &mut Journal) -> Result<Vec<PartialObjectMetadata>, Failure> {
        // In this order, an owner that went before one of these events is missing from the list.
        self.drain_log(journal);

        let moved = journal.plan.items().filter(|item| item.fate == Fate::Moved);
        let essential: Collections = moved.map(|item| (item.kind.clone(), item.key.namespace.clone())).collect();
        let namespaces = Vec::from_iter(BTreeSet::from_iter(essential.iter().map(|(_, namespace)| namespace.clone())));
        let mut kinds = journal.all_kinds();
        kinds.retain(|kind| kind.namespaced);
        let lists = Lists { kinds: &kinds, namespaces: &namespaces, essential: &essential };
        let mut listed = lists.metadata(&self.carrier.source).await?;

        listed.versions.retain(|list| journal.kinds.contains(&list.kind));
        self.log.follow(&listed.versions);
        if journal.watch_from.is_empty() && !journal.plan.items().any(|item| item.gone) {
            journal.watch_from = listed.versions.into_iter().take(MOST_WATCHES).collect();
            self.session.save(journal).await?;
        }
        Ok(listed.objects)
    }

    /// Brings the plan and the target up to date with a list, and with what was deleted before it.
    pub async fn carry(&mut self, journal: &mut Journal, listed: &[PartialObjectMetadata]) -> Result<(), Failure> {
        self.carry_changes(journal, listed).await?;
        self.carry_last_writes(journal).await?;
        self.carry_new_objects(journal, listed).await
    }

    /// Carries over what the last deletes set the garbage collector to, and says what could not be seen.
    pub async fn finish(&mut self, journal: &mut Journal, listed: &[PartialObjectMetadata]) -> Result<(), Failure> {
        let gaps = self.session.interruptible(async { Ok(self.log.flush().await) }).await?;
        self.session.report(unseen(&gaps))?;
        self.drain_log(journal);
        self.carry_last_writes(journal).await?;
        self.carry_new_objects(journal, listed).await
    }

    /// A watch across the cluster also shows other people's namespaces.
    fn drain_log(&mut self, journal: &Journal) {
        let namespaces: HashSet<&String> = journal.source_locks.iter().collect();
        let deleted = self.log.drain().into_iter();
        self.deleted.extend(deleted.filter(|object| namespaces.contains(&object.key().namespace)));
    }

    async fn carry_changes(&self, journal: &mut Journal, listed: &[PartialObjectMetadata]) -> Result<(), Failure> {
        let found = changes::compare(&mut journal.plan, listed);
        self.session.report(found.warnings)?;
        for key in &found.gone {
            self.session.events.object(key, Outcome::Deleted, Count::InPhase);
        }
        let Self { carrier, .. } = *self;
        let plan = &journal.plan;
        let changed = found.to_read.iter().filter_map(|key| plan.get(key).cloned()).collect();
        let catch_up = |mut item: Item| async move {
            let result = match carrier.reread(&mut item).await {
                Ok(true) => carrier.pause_and_copy(plan, &mut item).await,
                absent => absent.map(drop),
            };
            (item, result)
        };
        carrier.for_each(changed, catch_up).await.note_in(journal)
    }

    /// An original that the garbage collector took, or that Ferry deleted regardless, may have had one more write.
    async fn carry_last_writes(&mut self, journal: &mut Journal) -> Result<(), Failure> {
        let plan = &journal.plan;
        let (of_items, of_others): (Vec<Object>, _) =
            self.deleted.drain(..).partition(|object| plan.with_source_uid(object.uid()).is_some());
        self.deleted = of_others;
        let written = of_items.iter().filter_map(|last| changes::with_last_write(plan, last)).collect();
        self.copy(journal, written).await
    }

    /// Each pass takes the objects that are tied to the plan, which may tie further ones.
    async fn carry_new_objects(
        &mut self,
        journal: &mut Journal,
        listed: &[PartialObjectMetadata],
    ) -> Result<(), Failure> {
        let mut present: HashSet<&str> = listed.iter().map(PartialObjectMetadata::uid).collect();
        let mut waiting = self.candidates(journal, listed).await?;
        loop {
            let collected = self.take_collected(journal, &present);
            let collected_uids: HashSet<String> = collected.iter().map(|it| it.metadata.uid().to_owned()).collect();
            // At the end, the list is older than the last events.
            present.retain(|uid| !collected_uids.contains(*uid));
            let mut tied = Vec::new();
            for candidate in std::mem::take(&mut waiting).into_iter().chain(collected) {
                objects::keep_classes_for(&mut journal.plan, &candidate.facts);
                let judge = judge(self.session, journal, listed);
                match judge.verdict(&journal.plan, &journal.needed, &candidate.metadata, &candidate.facts) {
                    Verdict::Unrelated => waiting.push(candidate),
                    Verdict::Stays(_) if collected_uids.contains(candidate.metadata.uid()) => {
                        self.session.events.finding(objects::lost_to_collector(candidate.metadata.key()));
                    }
                    Verdict::Stays(warning) => self.session.events.finding(warning),
                    Verdict::Carry => tied.push(candidate),
                }
            }
            let mut added = Vec::new();
            // One that has gone since the list will be in the change log.
            for object in self.read(tied).await?.into_iter().filter_map(|candidate| candidate.body) {
                if journal.plan.get(object.key()).is_some() {
                    continue;
                }
                let mut item = judge(self.session, journal, listed).item(&journal.plan, &object);
                item.gone = collected_uids.contains(object.uid());
                objects::note_needs(&journal.plan, &item, &mut journal.needed);
                journal.plan.put(item.clone());
                added.push(item);
            }
            if added.is_empty() {
                return Ok(());
            }
            self.session.save(journal).await?;
            self.copy(journal, added).await?;
        }
    }

    async fn candidates(&self, journal: &Journal, listed: &[PartialObjectMetadata]) -> Result<Vec<Candidate>, Failure> {
        let judge = judge(self.session, journal, listed);
        let new = |metadata: &PartialObjectMetadata| Candidate {
            metadata: metadata.clone(),
            facts: Facts::of_metadata_alone(self.session.rules(), metadata),
            body: None,
        };
        let all = judge.candidates(&journal.plan, &journal.needed).into_iter().map(new);
        let (with_specs, mut candidates): (Vec<_>, Vec<_>) = all.partition(|it| judge.needs_spec(&it.metadata));
        candidates.extend(self.read(with_specs).await?);
        Ok(candidates)
    }

    /// Takes from the deleted objects those that the garbage collector took, the latest first.
    fn take_collected(&mut self, journal: &Journal, present: &HashSet<&str>) -> Vec<Candidate> {
        let mut collected = Vec::new();
        for object in std::mem::take(&mut self.deleted) {
            match objects::cause(&journal.plan, present, &object) {
                Cause::Collected if journal.plan.with_source_uid(object.uid()).is_none() => {
                    collected.push(Candidate {
                        metadata: object.metadata(),
                        facts: Facts::alone_by_rules(self.session.rules(), &object),
                        body: Some(object),
                    });
                }
                Cause::Unknown => self.deleted.push(object),
                Cause::Collected | Cause::Meant => {}
            }
        }
        collected.reverse();
        collected
    }

    /// Gives each its body, and leaves out those that have gone.
    async fn read(&self, candidates: Vec<Candidate>) -> Result<Vec<Candidate>, Failure> {
        let source = &self.carrier.source;
        let rules = self.session.rules();
        let read = |candidate: Candidate| async move {
            if candidate.body.is_some() {
                return Ok(Some(candidate));
            }
            let Candidate { metadata, .. } = candidate;
            let found = source.get(metadata.kind(), metadata.key()).await?.filter(|it| it.uid() == metadata.uid());
            Ok::<_, Failure>(found.map(|body| Candidate {
                metadata,
                facts: Facts::alone_by_rules(rules, &body),
                body: Some(body),
            }))
        };
        Ok(source.for_each(candidates, read).await?.into_iter().flatten().collect())
    }

    async fn copy(&self, journal: &mut Journal, items: Vec<Item>) -> Result<(), Failure> {
        let Self { carrier, .. } = *self;
        let plan = &journal.plan;
        let copy = |mut item: Item| async move {
            let result = carrier.pause_and_copy(plan, &mut item).await;
            (item, result)
        };
        carrier.for_each(items, copy).await.note_in(journal)
    }
}

fn judge<'a>(session: &'a Session, journal: &'a Journal, listed: &'a [PartialObjectMetadata]) -> Judge<'a> {
    let Journal { kinds, unselected, .. } = journal;
    Judge { operation: &session.id, adaptation: &session.adaptation, kinds, unselected, listed }
}

/// The warning for the kinds whose deletions were not all seen.
pub(crate) fn unseen(kinds: &BTreeSet<Arc<Kind>>) -> Option<Finding> {
    let mut names = Vec::from_iter(kinds.iter().take(KINDS_NAMED).map(ToString::to_string));
    if kinds.len() > KINDS_NAMED {
        names.push(format!("{} more kinds", kinds.len() - KINDS_NAMED));
    }
    let message = format!(
        "Ferry could not watch {} the whole time that it deleted from the source; a dependent that was written just \
         before its owner's delete may have been garbage-collected unseen",
        names.join(", ")
    );
    let remedy = "if something writes to these Clusters despite the pause, check that the target has its objects";
    (!kinds.is_empty()).then(|| Finding::warning(Code::WritesUnseen, message, remedy))
}
