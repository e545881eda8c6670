//! Where records can be: in the home cluster, or else in any cluster that the mover was given.

use ferry_cluster::{Cluster, Error, RecordHeader, Records};
use futures::StreamExt;
use futures::future::join_all;
use futures::stream::FuturesUnordered;

use crate::config::Config;
use crate::record::store::{Record, operations_in};

/// An operation's record, and where it is.
pub(crate) struct Stored {
    pub records: Records,
    pub header: RecordHeader,
    pub record: Record,
}

impl Stored {
    pub async fn load(records: &Records, id: &str) -> Result<Option<Self>, Error> {
        Ok(Record::load(records, id).await?.map(|(header, record)| Self { records: records.clone(), header, record }))
    }

    /// For a start, whose check of rights names what is missing.
    pub async fn load_if_allowed(records: &Records, id: &str) -> Result<Option<Self>, Error> {
        match Self::load(records, id).await {
            Err(error) if error.is_forbidden() => Ok(None),
            loaded => loaded,
        }
    }
}

/// Every store. `timeouts` says how long to wait for each.
pub(crate) async fn all(config: &Config, timeouts: fn(&Cluster) -> Cluster) -> Vec<Result<Records, Error>> {
    let records = |cluster: &Cluster| {
        operations_in(timeouts(&cluster.with_retry_timeout(config.patience)), &config.state_namespace)
    };
    if let Some(home) = config.registry.home() {
        return vec![Ok(records(home))];
    }
    let connected = join_all(config.registry.given().map(|name| config.registry.connect(name))).await;
    connected.into_iter().map(|cluster| cluster.map(|cluster| records(&cluster))).collect()
}

/// Looks in every store at once. One that cannot be reached matters only if no other has the record.
pub(crate) async fn find(config: &Config, id: &str) -> Result<Option<Stored>, Error> {
    let load = |records: Result<Records, Error>| async move { Stored::load(&records?, id).await };
    let mut loads: FuturesUnordered<_> = all(config, Cluster::first_contact).await.into_iter().map(load).collect();
    let mut result = Ok(None);
    while let Some(loaded) = loads.next().await {
        match loaded {
            Ok(Some(stored)) => return Ok(Some(stored)),
            Ok(None) => {}
            Err(error) => result = Err(error),
        }
    }
    result
}
