//! Reads every kind as it was at one moment.
//!
//! The API promises an order only within one kind. But a resourceVersion is etcd's revision, so it serves for all
//! kinds that share one etcd.

use std::sync::Arc;

use ferry_graph::Kind;
use http::Method;
use serde_json::Value;

use crate::call::Call;
use crate::objects::{METADATA_LIST, collection_path};
use crate::{Cluster, Error};

impl Cluster {
    /// The same connection, reading all but CRDs as they were at this resourceVersion. Once etcd has compacted that,
    /// reads fail with 410.
    #[must_use]
    pub fn at_revision(&self, revision: u64) -> Self {
        Self { revision: Some(revision), ..self.clone() }
    }

    /// The present resourceVersion, or `None` if Secrets and ConfigMaps are counted apart from a custom kind, as with
    /// `--etcd-servers-overrides`. No read would show that: it would quietly give them as of another time.
    pub async fn revision(&self, custom: &Arc<Kind>, namespace: &str) -> Result<Option<u64>, Error> {
        let before = self.revision_of(custom, namespace).await?;
        let [secrets, config_maps] = [Kind::secret(), Kind::config_map()];
        let built_in =
            tokio::try_join!(self.revision_of(&secrets, namespace), self.revision_of(&config_maps, namespace))?;
        let after = self.revision_of(custom, namespace).await?;
        Ok([built_in.0, built_in.1].iter().all(|it| (before..=after).contains(it)).then_some(after))
    }

    async fn revision_of(&self, kind: &Kind, namespace: &str) -> Result<u64, Error> {
        let call =
            Call::new(Method::GET, format!("{}?limit=1", collection_path(kind, namespace)), format!("list {kind}"));
        let call = Call { accept: METADATA_LIST, ..call };
        let list: Value = self.decode(&call, &self.send(&call).await?)?;
        list["metadata"]["resourceVersion"].as_str().and_then(|it| it.parse().ok()).ok_or_else(|| self.garbled(&call))
    }

    /// The resourceVersion to read a kind at, if this connection has one. CRDs change seldom, and are large.
    pub(crate) fn revision_for(&self, kind: &Kind) -> Option<u64> {
        self.revision.filter(|_| kind.group != "apiextensions.k8s.io")
    }
}
