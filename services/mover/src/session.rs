//! One run's hold on an operation: its record, its heartbeat and its cancellation.

use std::ops::Deref;
use std::sync::Arc;

use ferry_api::operation::now;
use ferry_cluster::{Cluster, Error, LeaseHolder, RecordState};
use ferry_graph::Code;
use ferry_transfer::checkpoint::Event;
use futures::future::join_all;
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use crate::context::Context;
use crate::failure::Failure;
use crate::record::journal::Journal;
use crate::record::store::{Record, Recorder};

/// The context of an operation that writes.
#[derive(Clone)]
pub(crate) struct Session {
    pub context: Context,
    pub recorder: Arc<Recorder>,
    /// Someone has asked to cancel, or the mover shuts down.
    pub cancel: CancellationToken,
    pub shutdown: CancellationToken,
}

impl Deref for Session {
    type Target = Context;

    fn deref(&self) -> &Context {
        &self.context
    }
}

impl Session {
    /// The same session for the steps after the decision, which only a shutdown stops.
    #[must_use]
    pub fn uncancellable(&self) -> Self {
        Self { context: Context { interrupt: self.shutdown.clone(), ..self.context.clone() }, ..self.clone() }
    }

    pub fn lease_holder(&self) -> LeaseHolder {
        let records = &self.recorder.records;
        LeaseHolder {
            operation: self.id.clone(),
            record_cluster: format!("{} ({})", records.cluster().name(), records.cluster().server()),
            record_namespace: records.namespace().into(),
            holder: self.recorder.holder.clone(),
            duration: self.config.lease,
        }
    }

    pub async fn save(&self, journal: &Journal) -> Result<(), Failure> {
        let record = Record { operation: self.events.operation(), journal: journal.clone() };
        let saving = Box::pin(self.recorder.save(self.record_cluster(), &record, RecordState::Held));
        Ok(self.record_fence.renewed_by(self.config.validity(), saving).await?)
    }

    /// Records the next checkpoint, and only then stands on it.
    pub async fn advance(&self, journal: &mut Journal, event: Event) -> Result<(), Failure> {
        let mut advanced = journal.clone();
        note(&mut advanced, event)?;
        self.save(&advanced).await?;
        *journal = advanced;
        Ok(())
    }

    /// Shows that this run is alive, proves that it still holds the record, and learns of a request to cancel.
    pub async fn beat(&self) -> Result<(), Error> {
        self.beat_through(self.record_cluster()).await
    }

    async fn beat_through(&self, cluster: Cluster) -> Result<(), Error> {
        let beating = self.recorder.beat(cluster, self.events.operation());
        self.record_fence.renewed_by(self.config.validity(), beating).await?;
        if self.recorder.cancel_requested() {
            self.cancel.cancel();
        }
        Ok(())
    }

    fn record_cluster(&self) -> Cluster {
        self.recorder.records.cluster().cancel_on(&self.shutdown)
    }

    /// Renews the record and each cluster's Leases, each in its own time, so that one outage does not shut the others.
    pub async fn keep_alive(self) {
        let holder = self.lease_holder();
        let interval = || sleep(self.config.renewal_interval());
        let beat = || async {
            let cluster = self.recorder.records.cluster().short_timeout();
            if self.recorder.exists() { self.beat_through(cluster).await } else { Ok(()) }
        };
        // A new phase is recorded at once, so that the record of a mover that dies says where it died.
        let record = self.repeat(beat, || async {
            tokio::select! {
                () = interval() => {}
                () = self.events.next_phase() => {}
            }
        });
        let mut leases = Vec::new();
        for cluster in &self.clusters {
            leases.push(self.repeat(|| cluster.renew(&holder, self.config.validity()), interval));
        }
        tokio::join!(record, join_all(leases));
    }

    async fn repeat<R, W>(&self, renew: impl Fn() -> R, wait: impl Fn() -> W)
    where
        R: Future<Output = Result<(), Error>>,
        W: Future<Output = ()>,
    {
        loop {
            let (renewed, ()) = tokio::join!(renew(), wait());
            match renewed {
                Ok(()) => {}
                Err(Error::LockLost) => break,
                Err(error) => tracing::warn!(operation = self.id, %error, "a renewal failed"),
            }
        }
        self.record_fence.lose();
        for cluster in &self.clusters {
            cluster.fence.lose();
        }
    }
}

/// Stands on the next checkpoint at once. This is for an event that a later run can learn without the record.
pub(crate) fn note(journal: &mut Journal, event: Event) -> Result<(), Failure> {
    let Some(next) = journal.checkpoint.next(event) else {
        return Err(Failure::new(Code::Internal, format!("{event:?} cannot happen at {:?}", journal.checkpoint), ""));
    };
    if next != journal.checkpoint {
        journal.checkpoint = next;
        journal.advanced = Some(now());
    }
    Ok(())
}
