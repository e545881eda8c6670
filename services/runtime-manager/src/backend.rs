//! Everything outside the process that calls and operations work with.

use std::sync::Arc;

use ferry_cluster::{CONCURRENCY, Cluster, Election, Error, Lease, Refusal, concurrently};
use ferry_graph::{Kind, Object};
use ferry_runtime::{Config, Instance};
use tokio_util::sync::CancellationToken;
use tonic::Status;

use crate::provisioner::Provisioner;
use crate::refusal::{no_provisioner, not_imported};
use crate::resources::Resources;
use crate::store::{Store, Stored};
use crate::{Settings, SetupError};

const LEASE: &str = "ferry-runtime-manager";

pub(crate) struct Backend {
    pub config: Arc<Config>,
    /// Someone waits for the answer of a call, so this connection gives up within seconds.
    pub for_calls: Cluster,
    /// Operations have slots of their own, so that neither side can starve the other.
    pub for_operations: Cluster,
    pub store: Store,
    pub runtimes: Resources,
    pub kubeconfig_requests: Resources,
    pub election: Election,
    pub shutdown: CancellationToken,
    provisioner: Option<Provisioner>,
    state_namespace: String,
}

impl Backend {
    pub fn new(
        cluster: &Cluster,
        settings: &Settings,
        config: Arc<Config>,
        shutdown: &CancellationToken,
    ) -> Result<Self, SetupError> {
        config.check_shoot_domain()?;
        let for_calls = cluster.short_timeout().limited_to(CONCURRENCY / 2);
        Ok(Self {
            for_operations: cluster.limited_to(CONCURRENCY / 2),
            store: Store::new(for_calls.clone(), &settings.state_namespace),
            runtimes: Resources::new(&cluster.short_timeout(), &config.namespace, "Runtime"),
            kubeconfig_requests: Resources::new(&cluster.short_timeout(), &config.namespace, "GardenerCluster"),
            election: Election::new(cluster, &settings.state_namespace, LEASE, settings.lease),
            shutdown: shutdown.clone(),
            provisioner: config.provisioner.as_ref().map(Provisioner::new).transpose()?,
            state_namespace: settings.state_namespace.clone(),
            for_calls,
            config,
        })
    }

    pub fn provisioner(&self) -> Result<&Provisioner, Status> {
        self.provisioner.as_ref().ok_or_else(no_provisioner)
    }

    /// An instance's ledger, for a call about it. "It does not exist" would be untrue of one that has a Runtime.
    pub async fn ledger_of(&self, instance_id: &str) -> Result<Stored, Status> {
        let stored = self.store.read(instance_id).await?;
        if stored.ledger.state.is_some() {
            return Ok(stored);
        }
        let Some(runtime) = self.runtimes.labelled_with(instance_id).await? else { return Ok(stored) };
        // An order may have come between the two reads.
        let stored = self.store.read(instance_id).await?;
        if stored.ledger.state.is_some() { Ok(stored) } else { Err(not_imported(instance_id, &runtime)) }
    }

    /// The GardenerCluster that has an instance's runtime id, whoever owns it. They are read only beside a Provisioner.
    pub async fn legacy_namesake(&self, instance: &Instance) -> Result<Option<Object>, Error> {
        if self.provisioner.is_none() {
            return Ok(None);
        }
        self.kubeconfig_requests.namesake(&self.for_calls, instance).await
    }

    /// Finds at start-up what would otherwise fail the first operation.
    pub async fn prepare(&self) -> Result<(), Error> {
        let cluster = &self.for_calls;
        self.require_rights().await?;
        self.require_kim().await?;
        let namespace = Kind::namespace().key("", &self.config.namespace);
        if let Ok(None) = cluster.get_metadata(&Kind::namespace(), &namespace).await {
            return Err(Error::unknown_namespace(cluster.name(), &namespace.name));
        }
        self.ensure_state_namespace().await?;
        self.store.watch().await
    }

    pub async fn ensure_state_namespace(&self) -> Result<(), Error> {
        self.for_calls.ensure_namespace(&self.state_namespace).await
    }

    /// Fails as "not found" if one of KIM's kinds is missing.
    pub async fn require_kim(&self) -> Result<(), Error> {
        for resources in
            [&self.runtimes].into_iter().chain(self.provisioner.as_ref().map(|_| &self.kubeconfig_requests))
        {
            let missing = || self.lacking(404, &format!("it has no {} CRD; install KIM", resources.kind.name));
            resources.mirror().await.map_err(|error| if error.is_not_found() { missing() } else { error })?;
        }
        Ok(())
    }

    async fn require_rights(&self) -> Result<(), Error> {
        let (state, runtimes) = (&self.state_namespace, &self.config.namespace);
        let mut needs = vec![
            (Kind::config_map(), state, "get list watch create update delete"),
            (Lease::kind(), state, "get create patch delete"),
            (self.runtimes.kind.clone(), runtimes, "get list watch create update delete"),
        ];
        if self.provisioner.is_some() {
            needs.push((self.kubeconfig_requests.kind.clone(), runtimes, "get list watch create delete"));
        }
        let rights = needs.iter().flat_map(|(kind, namespace, verbs)| {
            verbs.split(' ').map(|verb| (verb.to_owned(), kind.clone(), (*namespace).clone()))
        });
        let check = |(verb, kind, namespace): (String, Arc<Kind>, String)| async move {
            let granted = self.for_calls.may(&verb, &kind, &namespace).await?;
            Ok::<_, Error>((!granted).then(|| format!("{verb} {kind} in {namespace}")))
        };
        let missing: Vec<String> = concurrently(Vec::from_iter(rights), check).await?.into_iter().flatten().collect();
        if missing.is_empty() {
            Ok(())
        } else {
            Err(self.lacking(403, &format!("the user cannot {}", missing.join(", "))))
        }
    }

    fn lacking(&self, code: u16, message: &str) -> Error {
        let (cluster, action) = (self.for_calls.name().into(), "manage runtimes".into());
        Refusal { cluster, action, code, message: message.into(), repeated: false }.into()
    }
}
