//! Lock: takes and releases the Leases.

use ferry_cluster::{Lease, Standing, Terms};
use ferry_graph::Finding;

use super::Run;
use crate::failure::Failure;
use crate::job::Task;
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
        let target = self.ends.target.as_ref().map(|_| survey.target_namespaces());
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
        let has_next_wave = self.journal().waves.has_next();
        for side in self.sides() {
            self.reclaim(side).await?;
            let released = side.release(&side.cluster.until(&self.shutdown), &self.terms()).await;
            match released {
                // The next wave would take the decision in a Lease that is left for its own.
                Err(error) if self.job.handover.leave_source && error.code().is_some() && !has_next_wave => {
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

    pub(super) fn terms(&self) -> Terms {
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
}
