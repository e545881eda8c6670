//! `ferry providers install`, `upgrade`, `delete` and `clone`.

use ferry_api::MoverClient;
use ferry_api::mover::watch_operation_response::Event;
use ferry_api::mover::{
    CloneProvidersRequest, DeleteProvidersRequest, InstallProvidersRequest, Operation, ProviderConfig, ProviderRun,
    UpgradeProvidersRequest, WatchOperationRequest,
};
use tonic::Status;

use super::config;
use crate::{
    args::{
        Globals, RunFlags, Service, given,
        placement::{Placement, Side},
        provider_changes::{ProviderChangeCommand, WaitFlags},
    },
    commands::follow::{Follower, Role, see_through},
    connection::Connection,
    outcome::{Error, Exit},
};

#[derive(Clone)]
enum Request {
    Install(InstallProvidersRequest),
    Upgrade(UpgradeProvidersRequest),
    Delete(DeleteProvidersRequest),
    Clone(CloneProvidersRequest),
}

pub async fn run(command: &ProviderChangeCommand, globals: &Globals) -> Result<Exit, Error> {
    let flags = command.flags();
    let target = match command {
        ProviderChangeCommand::Clone { target, .. } => target.into(),
        _ => Side::default(),
    };
    let placement = Placement::new(Service::Mover, &globals.servers, Side::from(&flags.source), target, &flags.state)?;
    let mut request = request(command, &placement).await?;
    let connection = Connection::open(Service::Mover, &placement)?;
    let client = ferry_api::mover_client(connection.channel());
    let used = match placement.is_embedded() {
        true => None,
        false => {
            Some(used_variables(client.clone(), request.clone()).await.map_err(|status| connection.explain(status))?)
        }
    };
    if let Some((config, _)) = request.config_and_run() {
        config::add_environment(config, used.as_deref());
    }
    let follower = Follower::new(&connection, &placement, Role::Driver, flags.report, globals.verbosity)?;
    see_through(follower, request.send(client), Some(0)).await.map(Exit::from)
}

async fn request(command: &ProviderChangeCommand, placement: &Placement) -> Result<Request, Error> {
    let cluster = placement.source()?;
    let labels = command.flags().labels.to_map()?;
    let run = |no_wait: bool, wait: Option<&WaitFlags>| {
        let RunFlags { dry_run, request_id } = command.flags().run;
        Some(ProviderRun {
            validate_only: dry_run,
            request_id: request_id.map(|id| id.to_string()).unwrap_or_default(),
            no_wait,
            wait_timeout: wait.and_then(WaitFlags::timeout).map(Into::into),
            labels: labels.clone(),
        })
    };
    Ok(match command {
        ProviderChangeCommand::Install { config, target_namespace, no_wait, wait, providers, .. } => {
            Request::Install(InstallProvidersRequest {
                cluster,
                providers: providers.as_typed(),
                target_namespace: target_namespace.clone().unwrap_or_default(),
                config: Some(config::read(given(&config.config)).await?),
                run: run(*no_wait, Some(wait)),
            })
        }
        ProviderChangeCommand::Upgrade { config, contract, patch_only, wait, providers, .. } => {
            Request::Upgrade(UpgradeProvidersRequest {
                cluster,
                providers: providers.as_typed(),
                contract: contract.clone().unwrap_or_default(),
                patch_only: *patch_only,
                config: Some(config::read(given(&config.config)).await?),
                run: run(false, Some(wait)),
            })
        }
        ProviderChangeCommand::Delete { all, include_crd, include_namespace, providers, .. } => {
            Request::Delete(DeleteProvidersRequest {
                cluster,
                providers: providers.installs(),
                all: *all,
                include_crds: *include_crd,
                include_namespaces: *include_namespace,
                run: run(false, None),
            })
        }
        ProviderChangeCommand::Clone { config, no_wait, wait, .. } => Request::Clone(CloneProvidersRequest {
            source: cluster,
            target: placement.target()?,
            images: config::images(given(config)).await?,
            run: run(*no_wait, Some(wait)),
        }),
    })
}

/// Asks a deployed mover, by a dry run, which variables the releases use. The rest of the environment stays here.
async fn used_variables(mut client: MoverClient, mut request: Request) -> Result<Vec<String>, Status> {
    let Some((_, run)) = request.config_and_run() else { return Ok(Vec::new()) };
    run.validate_only = true;
    let id = request.send(client.clone()).await?.unwrap_or_default().id;
    let mut events = client.watch_operation(WatchOperationRequest { id, after_sequence: 0 }).await?.into_inner();
    while let Some(event) = events.message().await? {
        let Some(Event::Ended(Operation { provider_steps, failure, .. })) = event.event else { continue };
        // Without the names, the real run would quietly give optional variables their defaults.
        return match failure.filter(|failure| failure.reason != "BLOCKED") {
            Some(failure) => {
                Err(ferry_api::status::error(tonic::Code::FailedPrecondition, &failure.reason, failure.message, &[]))
            }
            None => Ok(provider_steps.into_iter().flat_map(|step| step.variables).collect()),
        };
    }
    Err(Status::unavailable("the mover did not finish its dry run; try again"))
}

impl Request {
    /// Only an install and an upgrade have variables.
    fn config_and_run(&mut self) -> Option<(&mut ProviderConfig, &mut ProviderRun)> {
        match self {
            Self::Install(InstallProvidersRequest { config, run, .. })
            | Self::Upgrade(UpgradeProvidersRequest { config, run, .. }) => config.as_mut().zip(run.as_mut()),
            Self::Delete(_) | Self::Clone(_) => None,
        }
    }

    async fn send(self, mut client: MoverClient) -> Result<Option<Operation>, Status> {
        Ok(match self {
            Self::Install(request) => client.install_providers(request).await?.into_inner().operation,
            Self::Upgrade(request) => client.upgrade_providers(request).await?.into_inner().operation,
            Self::Delete(request) => client.delete_providers(request).await?.into_inner().operation,
            Self::Clone(request) => client.clone_providers(request).await?.into_inner().operation,
        })
    }
}
