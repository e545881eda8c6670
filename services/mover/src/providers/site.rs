//! What a cluster has of providers.

use std::collections::HashSet;
use std::sync::Arc;

use ferry_api::inventory::Provider;
use ferry_cluster::{Cluster, Error, Listing};
use ferry_graph::{CLUSTERCTL_LABEL, Key, Kind, Object};
use ferry_providers::ProviderId;
use ferry_providers::live::cert_manager::{self, Installation};
use ferry_providers::live::{Component, crd, is_generated, is_generated_kind};

use crate::clusters::locked::LockedCluster;
use crate::context::Context;
use crate::failure::Failure;

pub(crate) struct Site {
    pub client: Cluster,
    /// As the inventory service lists them.
    pub providers: Vec<Provider>,
    pub contract: String,
    /// Every kind that it serves, at every version.
    pub kinds: Vec<Arc<Kind>>,
    /// The objects that have clusterctl's label, but for the kinds of providers and what controllers make.
    pub labelled: Vec<Component>,
    pub cert_manager: Installation,
}

impl Site {
    pub async fn read(cx: &Context, cluster: &LockedCluster) -> Result<Self, Failure> {
        let client = cx.client(cluster);
        let inventory = cx.interruptible(cx.peers().validate(cluster.name())).await?;
        let kinds = client.served_kinds().await?;
        let labelled = list_labelled(&client, &kinds).await?;
        let issuers = client.get_metadata(&crd::kind(), &cert_manager::issuers()).await?.map(Component::from);
        let cert_manager = cert_manager::installation(issuers.as_ref(), &labelled);
        Ok(Self { client, providers: inventory.providers, contract: inventory.contract, kinds, labelled, cert_manager })
    }

    pub fn installed(&self, wanted: &ProviderId) -> Option<&Provider> {
        self.providers.iter().find(|it| ProviderId::of(it).as_ref() == Some(wanted))
    }

    pub fn parts_of(&self, provider: &Provider) -> Vec<Component> {
        let label = label(provider);
        self.labelled.iter().filter(|it| it.is_part_of(&label, &provider.namespace)).cloned().collect()
    }

    pub fn parts_of_cert_manager(&self) -> Vec<Component> {
        self.labelled.iter().filter(|it| cert_manager::is_part(it)).cloned().collect()
    }

    /// `None` also if the kind is not served yet.
    pub async fn get(&self, kind: &Arc<Kind>, key: &Key) -> Result<Option<Component>, Error> {
        if !self.kinds.contains(kind) {
            return Ok(None);
        }
        Ok(self.client.get(kind, key).await?.map(Component::from))
    }
}

pub(crate) fn label(provider: &Provider) -> String {
    ProviderId::of(provider).map_or(provider.name.clone(), |it| it.label())
}

/// Each kind once, at its preferred version, unless controllers make all of its objects.
pub(crate) fn installable_kinds(kinds: &[Arc<Kind>]) -> Vec<Arc<Kind>> {
    let mut seen = HashSet::new();
    kinds.iter().filter(|kind| seen.insert(kind.to_string()) && !is_generated_kind(kind)).cloned().collect()
}

/// The metadata of every object of a CRD.
pub(crate) async fn objects_of(client: &Cluster, definition: &Component) -> Result<Vec<Object>, Error> {
    let Some(kind) = crd::served(&definition.body).into_iter().next() else { return Ok(Vec::new()) };
    client.list(&kind, Listing::metadata(""), Some).await
}

async fn list_labelled(client: &Cluster, kinds: &[Arc<Kind>]) -> Result<Vec<Component>, Error> {
    let client = &client.skipping_broken_kinds();
    let list = |kind: Arc<Kind>| async move {
        let keep = |object| Some(Component::from(object)).filter(|it| !is_generated(it));
        match client.list(&kind, Listing { labels: CLUSTERCTL_LABEL, ..Listing::default() }, keep).await {
            // Some other program's dead webhook must not keep providers from being mended.
            Err(error) if error.is_conversion_failure() => Ok(Vec::new()),
            listed => listed,
        }
    };
    let definitions = list(crd::kind()).await?;
    // The objects of providers' kinds are users', whatever their labels. Only runtime extensions ship one.
    let of_providers =
        definitions.iter().filter(|it| it.provider().is_some() && it.text("/spec/names/kind") != "ExtensionConfig");
    let mut skipped = HashSet::<String>::from_iter(of_providers.map(|it| it.key().name));
    skipped.insert(crd::kind().to_string());
    let others = installable_kinds(kinds).into_iter().filter(|kind| !skipped.contains(&kind.to_string()));
    let others = client.for_each(others, list).await?;
    Ok(definitions.into_iter().chain(others.into_iter().flatten()).collect())
}
