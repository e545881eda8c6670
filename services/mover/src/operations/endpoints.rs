//! Makes first contact with an operation's clusters.

use std::sync::Arc;

use ferry_cluster::{Cluster, Error};
use ferry_graph::Code;
use futures::future::join_all;
use tonic::Status;

use crate::clusters::locked::{LockedCluster, Role, Source, Target};
use crate::config::Config;
use crate::failure::Failure;
use crate::record::journal::IdempotencyKey;
use crate::spec::types::{OperationKind, RestoreSpec, Spec};

/// The clusters that an operation has, and that answer.
#[derive(Default)]
pub(crate) struct Endpoints {
    pub source: Option<Source>,
    pub target: Option<Target>,
    /// Why a move that is being cancelled has no target.
    pub target_outage: Option<Failure>,
}

impl Endpoints {
    pub fn clusters(&self) -> Vec<Arc<LockedCluster>> {
        let source = self.source.iter().map(|source| source.0.clone());
        source.chain(self.target.iter().map(|target| target.0.clone())).collect()
    }

    /// The clusters that a request names. With `source_is_gone`, a source that does not answer is left out.
    pub async fn named_in(config: &Config, spec: &Spec) -> Result<Self, Status> {
        let [source, target] = spec.cluster_names();
        let source = async {
            match connect_if_named(config, spec, Role::Source, source).await {
                Err(error) if spec.source_is_gone() => require_gone(error).map(|()| None),
                source => Ok(source?),
            }
        };
        let target = async { Ok(connect_if_named(config, spec, Role::Target, target).await?) };
        let (source, target) = tokio::try_join!(source, target)?;
        Ok(Self { source: source.map(Source), target: target.map(Target), target_outage: None })
    }

    /// The clusters that an operation began with, under whatever names this mover knows them.
    pub async fn recorded(
        config: &Config,
        spec: &Spec,
        key: &IdempotencyKey,
        cancelling: bool,
    ) -> Result<Self, Status> {
        let [source, target] = spec.cluster_names();
        let (source, target) = tokio::join!(
            find_if_recorded(config, spec, Role::Source, source, key.source.as_deref()),
            find_if_recorded(config, spec, Role::Target, target, key.target.as_deref()),
        );
        let source = match source {
            Ok(source) => source.map(Source),
            Err(Missing::Elsewhere) if spec.source_is_gone() => None,
            Err(Missing::Failed(error)) if spec.source_is_gone() => require_gone(error).map(|()| None)?,
            Err(missing) if spec.kind() == OperationKind::Move && missing.may_be_gone() => {
                return Err(missing
                    .failure()
                    .then("only if the source will never run again, resume with --source-is-gone")
                    .into());
            }
            Err(missing) => return Err(missing.failure().into()),
        };
        match target {
            Ok(target) => Ok(Self { source, target: target.map(Target), target_outage: None }),
            Err(Missing::Failed(error)) if cancelling && source.is_some() && error.may_pass() => {
                Ok(Self { source, target: None, target_outage: Some(error.into()) })
            }
            Err(missing) => Err(missing.failure().into()),
        }
    }
}

/// Refuses a recovery whose source answers. That one is not lost, and its controllers may well be running.
pub(crate) async fn require_lost(config: &Config, spec: &Spec) -> Result<(), Status> {
    let Spec::Restore(RestoreSpec { recovery: Some(recovery), dry_run: false, .. }) = spec else { return Ok(()) };
    if recovery.source.is_empty() {
        return Ok(());
    }
    let detail = match config.registry.connect(&recovery.source).await?.first_contact().identity().await {
        Err(error) if error.is_unanswered() || matches!(error, Error::NoClusterApi { .. }) => return Ok(()),
        Err(error) => format!(": {error}"),
        Ok(_) => String::new(),
    };
    let remedy = "use `ferry move`, or power it off first";
    Err(Failure::new(Code::SourceAnswers, format!("the source is not fenced, since it answers{detail}"), remedy).into())
}

/// Only a source that gives no answer at all is gone. One that turns the user away may well be running its Clusters.
fn require_gone(error: Error) -> Result<(), Status> {
    match error {
        // Without Cluster API it runs no Cluster. Without a kubeconfig, the user's word is all there is.
        Error::NoClusterApi { .. } | Error::UnknownCluster { .. } => Ok(()),
        error if error.is_unanswered() => Ok(()),
        Error::Kubeconfig { .. } => {
            let remedy =
                "if the source is gone with its kubeconfig, run `ferry operations resume` with the target's alone";
            Err(Failure::from(error).then(remedy).into())
        }
        error => Err(source_answers(&format!(": {error}"))),
    }
}

pub(crate) fn source_answers(detail: &str) -> Status {
    let message = format!("the source is not gone, since it answers{detail}");
    Failure::new(Code::SourceAnswers, message, "go on without --source-is-gone").into()
}

pub(crate) fn other_clusters() -> Failure {
    let message = "these are not the clusters or the backup that the operation began with";
    Failure::new(Code::OtherClusters, message, "give Ferry those; `ferry operations get` names them")
}

async fn connect(config: &Config, spec: &Spec, role: Role, name: &str) -> Result<Arc<LockedCluster>, Error> {
    let cluster: Cluster = config.registry.connect(name).await?.with_retry_timeout(config.patience);
    let identity = match spec {
        Spec::Providers(_) | Spec::Restore(RestoreSpec { recovery: Some(_), .. }) => {
            cluster.first_contact().kubernetes_identity().await?
        }
        Spec::Move(_) | Spec::Backup(_) | Spec::Restore(_) => cluster.first_contact().identity().await?,
    };
    Ok(LockedCluster::new(role, cluster, identity))
}

async fn connect_if_named(
    config: &Config,
    spec: &Spec,
    role: Role,
    name: &str,
) -> Result<Option<Arc<LockedCluster>>, Error> {
    if name.is_empty() { Ok(None) } else { connect(config, spec, role, name).await.map(Some) }
}

/// Why a recorded cluster cannot be had.
enum Missing {
    /// All clusters that this mover knows are other ones.
    Elsewhere,
    Failed(Error),
}

impl Missing {
    /// Whether `source_is_gone` would be accepted for it.
    fn may_be_gone(&self) -> bool {
        match self {
            Self::Elsewhere => true,
            Self::Failed(error) => require_gone(error.clone()).is_ok(),
        }
    }

    fn failure(self) -> Failure {
        match self {
            Self::Elsewhere => other_clusters(),
            Self::Failed(error) => error.into(),
        }
    }
}

/// The CLI calls its clusters `source` and `target` by the flags that it is given, which may be others next time. So
/// if the recorded name does not lead to the cluster, the other kubeconfigs are tried.
async fn find_if_recorded(
    config: &Config,
    spec: &Spec,
    role: Role,
    name: &str,
    identity: Option<&str>,
) -> Result<Option<Arc<LockedCluster>>, Missing> {
    let Some(identity) = identity else { return Ok(None) };
    let is_it = |attempt: &Result<Arc<LockedCluster>, Error>| attempt.as_ref().is_ok_and(|it| it.identity == identity);
    let mut attempts = vec![connect(config, spec, role, name).await];
    if !attempts.iter().any(is_it) && config.registry.home().is_none() {
        let others = config.registry.given().filter(|other| *other != name);
        attempts.extend(join_all(others.map(|other| connect(config, spec, role, other))).await);
    }
    let mut first_error = None;
    for attempt in attempts {
        match attempt {
            Ok(cluster) if cluster.identity == identity => return Ok(Some(cluster)),
            Ok(_) | Err(Error::UnknownCluster { .. }) => {}
            Err(error) => first_error = first_error.or(Some(error)),
        }
    }
    Err(first_error.map_or(Missing::Elsewhere, Missing::Failed))
}
