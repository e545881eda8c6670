//! Lock and Commit: the Leases, their renewal, and the one write that decides.

use std::sync::Arc;

use ferry_api::mover::Phase;
use ferry_cluster::{Decision, Error, Lease, Standing, Terms};
use ferry_graph::Finding;
use futures::future::join_all;
use tokio::time::sleep;

use super::Run;
use crate::failure::Failure;
use crate::job::Task;
use crate::journal::Point;
use crate::record::operations_in;
use crate::side::Side;
use crate::survey::Survey;

impl Run {
    /// Takes every Lease that the journal names and that this run does not hold yet.
    pub(super) async fn lock(&self) -> Result<(), Failure> {
        let missing = self.unheld();
        for (side, namespace) in &missing {
            let cluster = side.cluster.until(self.interrupt());
            cluster.ensure_namespace(namespace).await?;
            let lease = Lease::create(&cluster, namespace, &self.terms()).await?;
            if let Some(obstacle) = self.obstacle(side, &lease).await? {
                return self.report(vec![obstacle]);
            }
            self.hold(side, lease).await?;
        }
        // A process that slept through a takeover must learn of it before it writes under new Leases.
        if missing.is_empty() { Ok(()) } else { Ok(self.beat().await?) }
    }

    /// Notes the namespaces that a survey touches, and tells whether any is new.
    pub(super) fn plan_locks(&self, survey: &Survey) -> bool {
        let source = self.ends.source.as_ref().map(|_| survey.written_namespaces(self.job.task == Task::Move));
        let target = self.ends.target.as_ref().map(|_| survey.namespaces());
        let (mut source, mut target) = (source.unwrap_or_default(), target.unwrap_or_default());
        // With cluster-scoped objects alone, there must still be a Lease to decide by.
        let mut journal = self.journal();
        if self.ends.source.is_some() && source.is_empty() && journal.source_locks.is_empty() {
            source.insert(self.config.state_namespace.clone());
        }
        if self.ends.target.is_some() && target.is_empty() && journal.target_locks.is_empty() {
            target.insert(self.config.state_namespace.clone());
        }
        journal.add_locks(source, target)
    }

    /// Takes up the Leases that earlier runs of this operation left on one side, and no others.
    pub(super) async fn reclaim(&self, side: &Side) -> Result<(), Failure> {
        for (_, namespace) in self.unheld().iter().filter(|(other, _)| std::ptr::eq(*other, side)) {
            let lease = Lease::read(&side.cluster.until(&self.shutdown), namespace).await?;
            if let Some(lease) = lease.filter(|lease| lease.operation() == self.id) {
                self.hold(side, lease).await?;
            }
        }
        Ok(())
    }

    pub(super) async fn unlock(&self) -> Result<(), Failure> {
        for side in self.sides() {
            self.reclaim(side).await?;
            let released = side.release(&side.cluster.until(&self.shutdown), &self.terms()).await;
            match released {
                Err(error) if self.job.handover.leave_source && error.code().is_some() => {
                    self.tracker.finding(Finding::warning("LEASE_LEFT", error.to_string(), "delete it by hand"));
                }
                released => released?,
            }
        }
        Ok(())
    }

    /// The blockers for the namespaces that other operations hold.
    pub(super) async fn busy_namespaces(&self) -> Result<Vec<Finding>, Failure> {
        let check = |(side, namespace)| self.busy(side, namespace);
        Ok(ferry_cluster::concurrently(self.unheld(), check).await?.into_iter().flatten().collect())
    }

    /// The same for a move's chosen namespaces, whatever they hold.
    pub(super) async fn busy_in_scope(&self) -> Result<Vec<Finding>, Failure> {
        let mut findings = Vec::new();
        if self.job.task == Task::Move {
            for side in self.sides() {
                for lease in Lease::list(&self.connection(side), &self.job.scope.namespaces).await? {
                    findings.extend(self.obstacle(side, &lease).await?);
                }
            }
        }
        Ok(findings)
    }

    async fn busy(&self, side: &Side, namespace: String) -> Result<Option<Finding>, Failure> {
        match Lease::read(&self.connection(side), &namespace).await {
            Ok(Some(lease)) => self.obstacle(side, &lease).await,
            // The check of rights reports that.
            Err(error) if !error.is_forbidden() => Err(error.into()),
            _ => Ok(None),
        }
    }

    /// Why a Lease may not be taken. Another operation's may, once that operation's record says that it is finished.
    async fn obstacle(&self, side: &Side, lease: &Lease) -> Result<Option<Finding>, Failure> {
        let (operation, (record_cluster, record_namespace)) = (lease.operation(), lease.record());
        if operation == self.id {
            return Ok(None);
        }
        let clusters: Vec<_> =
            self.config.registry.home().into_iter().chain(self.sides().map(|it| &it.cluster)).collect();
        let mut remedy =
            "resume or cancel it with access to that cluster; if its record is gone, see docs/safety.md".into();
        for cluster in clusters {
            match operations_in(cluster.until(self.interrupt()), record_namespace).get(operation).await {
                Ok(Some(head)) if head.standing() == Standing::Finished => return Ok(None),
                Ok(Some(_)) => {
                    remedy = format!("wait for it, or run `ferry operations resume {operation}` or `cancel`")
                }
                Err(error) if !error.is_forbidden() => return Err(error.into()),
                _ => {}
            }
        }
        let message = format!(
            "the namespace {} on {} is locked by the operation {operation}, recorded in {record_namespace} on \
             {record_cluster}",
            lease.namespace(),
            side.cluster.name()
        );
        Ok(Some(Finding::blocker("NAMESPACE_LOCKED", message, remedy)))
    }

    async fn hold(&self, side: &Side, mut lease: Lease) -> Result<(), Failure> {
        let terms = self.terms();
        if !lease.is_held_by(&terms) {
            // The Lease was read before this proof that the record is ours, so its holder is an earlier run.
            self.beat().await?;
            lease = lease.take(&side.cluster.until(&self.shutdown), &terms).await?;
        }
        side.hold(lease);
        Ok(())
    }

    /// Sorted by cluster and name, so that of two operations that want the same namespaces, one gets them all.
    fn unheld(&self) -> Vec<(&Side, String)> {
        let journal = self.journal();
        let sides = [(&self.ends.source, &journal.source_locks), (&self.ends.target, &journal.target_locks)];
        let wanted = sides.into_iter().flat_map(|(side, names)| {
            side.iter().flat_map(move |side| names.iter().map(move |namespace| (side, namespace.clone())))
        });
        let mut unheld: Vec<_> = wanted.filter(|(side, namespace)| side.lease(namespace).is_none()).collect();
        unheld.sort_by(|(a, ours), (b, theirs)| (&a.identity, ours).cmp(&(&b.identity, theirs)));
        unheld
    }

    /// The side whose first Lease decides: the source, or the target if there is no source to ask.
    fn decider(&self) -> &Side {
        self.sides().next().expect("an operation that writes has a cluster")
    }

    fn first_lease(&self, side: &Side) -> Option<Lease> {
        let journal = self.journal();
        let is_source = self.ends.source.as_ref().is_some_and(|source| std::ptr::eq(source, side));
        side.lease(if is_source { journal.source_locks.first()? } else { journal.target_locks.first()? })
    }

    /// Whether no final decision is known to stand.
    pub(super) fn is_open(&self) -> bool {
        let decision = self.first_lease(self.decider()).and_then(|lease| lease.decision());
        decision.is_none_or(|decision| decision == Decision::Prepared)
    }

    /// Tries to commit or to abort, and returns the decision that stands.
    pub(super) async fn record_decision(&self, commit: bool) -> Result<Decision, Failure> {
        if self.source_is_gone() {
            return self.decide_without_source(commit).await;
        }
        let mut commit = commit && self.is_open();
        if commit && let Err(failure) = self.mark_prepared().await {
            self.journal().abort_cause = Some(failure);
            commit = false;
        }
        self.reclaim(self.decider()).await?;
        let standing = self.mark(self.decider(), if commit { Decision::Committed } else { Decision::Aborted }).await?;
        // Without the Lease nothing was committed that counts: deleting waits until the record says so too.
        Ok(standing.unwrap_or(Decision::Aborted))
    }

    /// This is the last moment at which a cancel is heard.
    async fn mark_prepared(&self) -> Result<(), Failure> {
        self.tracker.phase(Phase::Commit, 0);
        if let Some(target) = &self.ends.target {
            self.mark(target, Decision::Prepared).await?;
        }
        self.unless_cancelled()
    }

    /// Only the user's word can stand in for the source's Lease, and only for a copy that was verified.
    async fn decide_without_source(&self, commit: bool) -> Result<Decision, Failure> {
        let marked = self.first_lease(self.decider()).and_then(|lease| lease.decision());
        let verified = self.journal().point == Point::Prepared;
        if commit && verified && marked.is_some_and(|decision| decision != Decision::Aborted) {
            self.mark(self.decider(), Decision::Committed).await?;
            return Ok(Decision::Committed);
        }
        if self.cancel.is_cancelled() {
            return Ok(self.mark(self.decider(), Decision::Aborted).await?.unwrap_or(Decision::Aborted));
        }
        let message = "the copy on the target was never verified, so it cannot be trusted without the source";
        Err(Failure::new(
            "NOT_PREPARED",
            message,
            "bring the source back; or run `ferry operations cancel`, and restore a backup instead",
        ))
    }

    async fn mark(&self, side: &Side, decision: Decision) -> Result<Option<Decision>, Failure> {
        let Some(lease) = self.first_lease(side) else { return Ok(None) };
        Ok(lease.decide(&side.cluster.until(&self.shutdown), &self.terms(), decision).await?.decision())
    }

    fn terms(&self) -> Terms {
        let recorder = self.recorder();
        let cluster = recorder.records.cluster();
        Terms {
            operation: self.id.clone(),
            record_cluster: format!("{} ({})", cluster.name(), cluster.server()),
            record_namespace: recorder.records.namespace().into(),
            holder: recorder.holder.clone(),
            duration: self.config.lease,
        }
    }

    async fn beat(&self) -> Result<(), Error> {
        self.beat_through(self.record_cluster().until(&self.shutdown)).await
    }

    async fn beat_through(&self, cluster: ferry_cluster::Cluster) -> Result<(), Error> {
        let command = self.journal().command.clone();
        self.recorder().beat(cluster, &command, self.tracker.operation()).await?;
        if self.recorder().cancel_requested() {
            self.cancel.cancel();
        }
        Ok(())
    }

    /// Renews the record and each side's Leases, each in its own time, so that one outage does not shut the others.
    pub(super) async fn keep_alive(self: Arc<Self>) {
        if self.job.dry_run {
            return;
        }
        let terms = self.terms();
        let record = self.repeat(|| async {
            if self.recorder().exists() { self.beat_through(self.record_cluster().briefly()).await } else { Ok(()) }
        });
        let mut sides = Vec::new();
        for side in self.sides() {
            sides.push(self.repeat(|| side.renew(&terms, self.config.validity())));
        }
        tokio::join!(record, join_all(sides));
    }

    async fn repeat<F: Future<Output = Result<(), Error>>>(&self, renew: impl Fn() -> F) {
        loop {
            match tokio::join!(renew(), sleep(self.config.renewal_interval())).0 {
                Ok(()) => {}
                Err(Error::LockLost) => return self.sides().for_each(|side| side.fence.lose()),
                Err(error) => tracing::warn!(operation = self.id, %error, "a renewal failed"),
            }
        }
    }
}
