//! The lock on one namespace. One operation's first Lease also records whether it commits or aborts.
//!
//! Every write is guarded by resourceVersion and checks the holder, so a process that slept through a takeover can
//! neither renew, decide nor release.

use std::sync::Arc;
use std::time::Duration;

use ferry_graph::{Key, Kind, Namespaces, Object};
use serde_json::{Value, json};

use crate::{Cluster, Deletion, Error, Guard, Listing, MANAGER, concurrently};

const NAME: &str = "ferry";
const LABEL: &str = "ferry.dev/lock";
const OPERATION: &str = "ferry.dev/operation";
const RECORD_CLUSTER: &str = "ferry.dev/record-cluster";
const RECORD_NAMESPACE: &str = "ferry.dev/record-namespace";
const DECISION: &str = "ferry.dev/decision";

/// Who takes a Lease, and for what.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LeaseHolder {
    /// The operation's id.
    pub operation: String,
    /// The cluster that holds the operation's record, in words for an operator.
    pub record_cluster: String,
    /// The namespace of that record.
    pub record_namespace: String,
    /// One run of the operation in one process.
    pub holder: String,
    /// How long a Lease must go without renewal before its holder counts as dead.
    pub duration: Duration,
}

/// How far the operation's commit has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Decision {
    /// On the target: the copy is verified, and the source's Lease will decide.
    Prepared,
    /// The only way is forward.
    Committed,
    /// The only way is back.
    Aborted,
}

impl Decision {
    fn name(self) -> &'static str {
        match self {
            Self::Prepared => "prepared",
            Self::Committed => "committed",
            Self::Aborted => "aborted",
        }
    }
}

/// One version of a namespace's Lease.
#[derive(Clone, Debug)]
pub struct Lease(Object);

impl Lease {
    /// The kind, for access checks.
    pub fn kind() -> Arc<Kind> {
        Kind::namespaced("coordination.k8s.io", "v1", "Lease", "leases")
    }

    /// The Lease of a namespace, if it has one.
    pub async fn read(cluster: &Cluster, namespace: &str) -> Result<Option<Self>, Error> {
        Self::read_as(cluster, &Self::kind().key(namespace, NAME)).await
    }

    pub(crate) async fn read_as(cluster: &Cluster, key: &Key) -> Result<Option<Self>, Error> {
        Ok(cluster.get(&Self::kind(), key).await?.map(Self))
    }

    /// The Leases of some namespaces. Those that the caller may not see are passed over.
    pub async fn list(cluster: &Cluster, namespaces: &Namespaces) -> Result<Vec<Self>, Error> {
        let list = |namespace: String| async move {
            let listing = Listing { labels: LABEL, ..Listing::whole(&namespace) };
            match cluster.list(&Self::kind(), listing, |object| Some(Self(object))).await {
                Err(error) if error.is_forbidden() => Ok(Vec::new()),
                listed => listed,
            }
        };
        Ok(concurrently(namespaces.to_list(), list).await?.concat())
    }

    /// Creates a namespace's Lease. If it has one already, that is returned: check its holder.
    pub async fn create(cluster: &Cluster, namespace: &str, holder: &LeaseHolder) -> Result<Self, Error> {
        let mut body = claim(holder);
        body["metadata"]["labels"][LABEL] = "".into();
        Self::create_as(cluster, &Self::kind().key(namespace, NAME), body).await
    }

    pub(crate) async fn create_as(cluster: &Cluster, key: &Key, mut body: Value) -> Result<Self, Error> {
        body["metadata"]["name"] = key.name.as_str().into();
        loop {
            match cluster.create(&Self::kind(), key, &body, MANAGER).await {
                Err(error) if error.is_conflict() && !error.is_denied() => {}
                created => return created.map(Self),
            }
            if let Some(existing) = Self::read_as(cluster, key).await? {
                return Ok(existing);
            }
        }
    }

    /// Takes the Lease from a holder that is known to be dead or done. A decision lasts as long as its operation.
    pub async fn take(&self, cluster: &Cluster, holder: &LeaseHolder) -> Result<Self, Error> {
        let mut patch = claim(holder);
        if self.operation() != holder.operation {
            patch["metadata"]["annotations"][DECISION] = Value::Null;
        }
        let untouched = |lease: &Self| lease.heartbeat() == self.heartbeat();
        self.change(cluster, holder, |lease| untouched(lease).then(|| patch.clone())).await
    }

    /// Shows that the holder is alive.
    pub async fn renew(&self, cluster: &Cluster, holder: &LeaseHolder) -> Result<Self, Error> {
        self.change(cluster, holder, |lease| lease.is_held_by(holder).then(|| json!({"spec": {"renewTime": now()}})))
            .await
    }

    /// Records a decision unless a final one stands. The result holds the one that counts.
    pub async fn decide(&self, cluster: &Cluster, holder: &LeaseHolder, decision: Decision) -> Result<Self, Error> {
        let patch = json!({"metadata": {"annotations": {DECISION: decision.name()}}});
        let open = |lease: &Self| lease.decision().is_none_or(|recorded| recorded == Decision::Prepared);
        self.change(cluster, holder, |lease| (lease.is_held_by(holder) && open(lease)).then(|| patch.clone())).await
    }

    /// Removes the Lease if it still belongs to this holder.
    pub async fn release(&self, cluster: &Cluster, holder: &LeaseHolder) -> Result<(), Error> {
        let mut current = Some(self.clone());
        while let Some(lease) = current.filter(|lease| lease.is_held_by(holder)) {
            match cluster.delete(&lease.0, Deletion::IfUnchanged).await {
                Err(error) if error.is_conflict() && !error.is_denied() => {}
                deleted => return deleted.map(drop),
            }
            current = cluster.reread(&lease.0).await?.map(Self);
        }
        Ok(())
    }

    /// Whether the two are versions of one object, as opposed to a Lease that was released and its successor.
    pub fn is_same(&self, other: &Self) -> bool {
        self.0.uid() == other.0.uid()
    }

    /// The namespace that it locks.
    pub fn namespace(&self) -> &str {
        &self.0.key().namespace
    }

    /// The id of the operation that it is held for.
    pub fn operation(&self) -> &str {
        self.0.annotation(OPERATION).unwrap_or_default()
    }

    /// The cluster and the namespace that hold the operation's record.
    pub fn record(&self) -> (&str, &str) {
        (self.0.annotation(RECORD_CLUSTER).unwrap_or_default(), self.0.annotation(RECORD_NAMESPACE).unwrap_or_default())
    }

    /// The decision that it records.
    pub fn decision(&self) -> Option<Decision> {
        let all = [Decision::Prepared, Decision::Committed, Decision::Aborted];
        all.into_iter().find(|decision| self.0.annotation(DECISION) == Some(decision.name()))
    }

    /// Whether this run holds it.
    pub fn is_held_by(&self, holder: &LeaseHolder) -> bool {
        self.0.value()["spec"]["holderIdentity"] == holder.holder
    }

    /// A value that changes with every renewal. Compare two of them; never compare clocks.
    pub fn heartbeat(&self) -> String {
        self.0.value()["spec"].to_string()
    }

    async fn change(
        &self,
        cluster: &Cluster,
        holder: &LeaseHolder,
        patch: impl Fn(&Self) -> Option<Value>,
    ) -> Result<Self, Error> {
        let edited = cluster.edit(&self.0, Guard::Strict, |object| patch(&Self(object.clone()))).await?;
        edited.map(Self).filter(|lease| lease.is_held_by(holder)).ok_or(Error::LockLost)
    }
}

pub(crate) fn claim(holder: &LeaseHolder) -> Value {
    json!({
        "metadata": {"annotations": {
            OPERATION: holder.operation,
            RECORD_CLUSTER: holder.record_cluster,
            RECORD_NAMESPACE: holder.record_namespace,
        }},
        "spec": {
            "holderIdentity": holder.holder,
            "leaseDurationSeconds": holder.duration.as_secs().max(1),
            "acquireTime": now(),
            "renewTime": now(),
        },
    })
}

/// Kubernetes' MicroTime takes exactly six decimals.
pub(crate) fn now() -> String {
    format!("{:.6}", jiff::Timestamp::now())
}
