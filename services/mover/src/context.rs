//! What every step is given, also in a dry run.

use std::sync::Arc;
use std::time::Duration;

use ferry_cluster::{Cluster, Fence, Records};
use ferry_graph::{Accepted, Code, Finding, Key, Rules};
use ferry_transfer::adaptation::Adaptation;
use tokio_util::sync::CancellationToken;

use crate::clusters::locked::LockedCluster;
use crate::config::Config;
use crate::events::tracker::Tracker;
use crate::failure::Failure;
use crate::peers::Peers;
use crate::spec::types::OperationKind;

/// It holds nothing that a step changes: the plan and the rest of the journal are passed beside it.
#[derive(Clone)]
pub(crate) struct Context {
    pub id: String,
    pub kind: OperationKind,
    pub config: Arc<Config>,
    pub events: Arc<Tracker>,
    /// The request's, with the renaming and the rules that are recorded.
    pub adaptation: Arc<Adaptation>,
    /// The blockers that the request lets pass.
    pub accepted: Accepted,
    /// The source and the target, as far as the operation has them.
    pub clusters: Vec<Arc<LockedCluster>>,
    /// Where the record is, or would be. A dry run may have no such cluster.
    pub records: Option<Records>,
    /// Open while this run is known to hold the record.
    pub record_fence: Fence,
    /// No request begins once this is cancelled.
    pub interrupt: CancellationToken,
    /// How long to wait for the discovery and inventory services.
    pub peer_timeout: Duration,
}

impl Context {
    /// A connection that writes only while this run holds its locks on that cluster.
    pub fn client(&self, cluster: &LockedCluster) -> Cluster {
        let events = self.events.clone();
        let warn = move |text: &str| events.finding(Finding::warning(Code::ApiWarning, text, ""));
        cluster.unfenced.fenced_by(&[self.fence_of(cluster)]).cancel_on(&self.interrupt).reporting_warnings(warn)
    }

    /// The same, but it needs the locks on every cluster. So nothing is deleted while the target is out of sight.
    pub fn client_with_all_locks(&self, cluster: &LockedCluster) -> Cluster {
        let fences = Vec::from_iter(self.clusters.iter().map(|cluster| self.fence_of(cluster)));
        self.client(cluster).fenced_by(&fences)
    }

    /// An undo must lift its pauses even if someone has removed the Leases. The record is then its lock.
    fn fence_of<'a>(&'a self, cluster: &'a LockedCluster) -> &'a Fence {
        if cluster.holds_a_lease() { &cluster.fence } else { &self.record_fence }
    }

    pub fn rules(&self) -> &Rules {
        &self.adaptation.rules
    }

    pub fn peers(&self) -> Peers {
        Peers::new(&self.config, self.peer_timeout)
    }

    pub async fn interruptible<T>(&self, work: impl Future<Output = Result<T, Failure>>) -> Result<T, Failure> {
        self.interrupt.run_until_cancelled(work).await.unwrap_or_else(|| Err(Failure::interrupted()))
    }

    pub async fn sleep(&self, duration: Duration) -> Result<(), Failure> {
        self.interrupt.run_until_cancelled(tokio::time::sleep(duration)).await.ok_or_else(Failure::interrupted)
    }

    pub fn warn(&self, key: &Key, code: Code, message: impl Into<String>, remedy: &str) {
        self.events.finding(Finding::warning(code, message, remedy).about(key));
    }

    /// Reports all the findings together, and fails if any blocks.
    pub fn report(&self, findings: impl IntoIterator<Item = Finding>) -> Result<(), Failure> {
        let findings = Vec::from_iter(findings.into_iter().map(|finding| self.accepted.judge(finding)));
        let blockers = findings.iter().filter(|finding| finding.blocks()).count();
        if !findings.is_empty() {
            self.events.reserve(findings.len());
        }
        for finding in findings {
            self.events.finding(finding);
        }
        if blockers == 0 { Ok(()) } else { Err(Failure::blocked(blockers)) }
    }
}
