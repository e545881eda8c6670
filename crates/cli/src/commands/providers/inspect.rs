//! The `ferry providers` commands that only read.

use ferry_api::inventory::{
    Command, CompareClustersRequest, GetProviderRequest, ListProvidersRequest, ListProvidersResponse,
    PlanProvidersRequest, ProviderReleases, SimulateInstallRequest, ValidateProvidersRequest,
    compare_clusters_request::Origin,
};
use tonic::Status;

use super::{config, repository};
use crate::{
    args::{
        Globals, Service, StateFlags, given,
        placement::{Kubeconfig, Placement, Side},
        providers::InspectCommand,
    },
    connection::Connection,
    outcome::{Error, Exit},
    output::{render::providers, show},
};

pub async fn run(command: &InspectCommand, globals: &Globals) -> Result<Exit, Error> {
    let target = match command {
        InspectCommand::Plan { target, .. } | InspectCommand::Compare { target, .. } => target.into(),
        _ => Side::default(),
    };
    let (source, output) = (Side::from(&command.flags().source), command.flags().output);
    let placement = Placement::new(Service::Inventory, &globals.servers, source, target, &StateFlags::default())?;
    let cluster = placement.source()?;
    let connection = Connection::open(Service::Inventory, &placement)?;
    let mut client = ferry_api::inventory_client(connection.channel());
    let explain = |status| connection.explain(status);

    let passed = match command {
        InspectCommand::List { .. } => {
            show(output, &list(&connection, cluster).await.map_err(explain)?, providers::list)?;
            true
        }
        InspectCommand::Get { name, sort, .. } => {
            let request = GetProviderRequest { cluster, name: name.to_lowercase(), r#type: sort.clone() };
            show(output, client.get_provider(request).await.map_err(explain)?.get_ref(), providers::one)?;
            true
        }
        InspectCommand::Validate { repository, .. } => {
            let request = ValidateProvidersRequest { cluster, releases: releases(repository)? };
            let response = client.validate_providers(request).await.map_err(explain)?.into_inner();
            show(output, &response, providers::validation)?;
            response.valid
        }
        InspectCommand::Simulate { repository, config, installs, .. } => {
            let releases = match given(repository) {
                Some(path) => repository::read(path.as_ref())?,
                None => config::offers(given(&config.config), installs.installs()).await?,
            };
            let request = SimulateInstallRequest { cluster, providers: installs.installs(), releases };
            let response = client.simulate_install(request).await.map_err(explain)?.into_inner();
            show(output, &response, providers::simulation)?;
            response.valid
        }
        InspectCommand::Plan { repository, config, contract, target, .. } => {
            // A target's flag that is empty is refused: an upgrade plan for the source is not what was asked for.
            let flags = [&target.to, &target.kubeconfig.to_kubeconfig, &target.kubeconfig.to_kubeconfig_context];
            let (cluster, source, changed) = match flags.iter().any(|flag| flag.is_some()) {
                true => (placement.target()?, cluster, Side::from(target)),
                false => (cluster, String::new(), Side::from(&command.flags().source)),
            };
            let contract = contract.clone().unwrap_or_default();
            // A target can be planned at the source's own versions, so it needs no repository unless one is named.
            let releases = match (given(repository), given(&config.config)) {
                (None, config) if config.is_some() || source.is_empty() => {
                    let installed = list(&connection, placement.source()?).await.map_err(explain)?.providers;
                    config::releases(config, &installed).await?
                }
                _ => releases(repository)?,
            };
            let request = PlanProvidersRequest { cluster, source, releases, contract, upgrades: Vec::new() };
            let mut response = client.plan_providers(request).await.map_err(explain)?.into_inner();
            response.commands.iter_mut().for_each(|command| aim(command, &changed.kubeconfig));
            show(output, &response, |response| providers::plan(response, changed.name.as_deref()))?;
            response.feasible
        }
        InspectCommand::Compare { .. } => {
            let origin = Some(Origin::Source(cluster));
            let request = CompareClustersRequest { origin, target: placement.target()?, ..Default::default() };
            let response = client.compare_clusters(request).await.map_err(explain)?.into_inner();
            show(output, &response, providers::comparison)?;
            response.compatible
        }
    };
    Ok(if passed { Exit::Done } else { Exit::Refused })
}

fn releases(repository: &Option<String>) -> Result<Vec<ProviderReleases>, Error> {
    given(repository).map_or(Ok(Vec::new()), |path| repository::read(path.as_ref()))
}

/// Points a command at the cluster that the plan is for.
fn aim(command: &mut Command, kubeconfig: &Kubeconfig) {
    let is_kubectl = command.words.first().is_some_and(|program| program == "kubectl");
    let context = if is_kubectl { "--context" } else { "--kubeconfig-context" };
    for (flag, value) in [("--kubeconfig", &kubeconfig.path), (context, &kubeconfig.context)] {
        command.words.extend(value.iter().flat_map(|value| [flag.to_owned(), value.clone()]));
    }
}

/// Every page, as one.
async fn list(connection: &Connection, cluster: String) -> Result<ListProvidersResponse, Status> {
    let mut client = ferry_api::inventory_client(connection.channel());
    let mut request = ListProvidersRequest { cluster, ..ListProvidersRequest::default() };
    let mut providers = Vec::new();
    loop {
        let mut page = client.list_providers(request.clone()).await?.into_inner();
        providers.append(&mut page.providers);
        if page.next_page_token.is_empty() {
            return Ok(ListProvidersResponse { providers, ..page });
        }
        request.page_token = page.next_page_token;
    }
}
