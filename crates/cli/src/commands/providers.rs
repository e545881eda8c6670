//! `ferry providers`.

use ferry_api::inventory::{
    CompareClustersRequest, ListProvidersRequest, ListProvidersResponse, compare_clusters_request::Origin,
};
use tonic::Status;

use super::show;
use crate::{
    args::{Globals, ProvidersCommand, StateFlags},
    connection::Connection,
    error::Error,
    exit::Exit,
    placement::{Placement, Service, Side},
    render::providers,
};

pub async fn run(command: &ProvidersCommand, globals: &Globals) -> Result<Exit, Error> {
    let place =
        |source, target| Placement::new(Service::Inventory, &globals.servers, source, target, &StateFlags::default());
    match command {
        ProvidersCommand::List { output, source } => {
            let placement = place(source.into(), Side::default())?;
            let connection = Connection::open(Service::Inventory, &placement)?;
            let all = list(&connection, placement.source()?).await.map_err(|status| connection.explain(status))?;
            show(*output, &all, providers::list)?;
            Ok(Exit::Done)
        }
        ProvidersCommand::Compare { output, source, target } => {
            let placement = place(source.into(), target.into())?;
            let origin = Some(Origin::Source(placement.source()?));
            let request = CompareClustersRequest { origin, target: placement.target()?, kinds: Vec::new() };
            let connection = Connection::open(Service::Inventory, &placement)?;
            let answer = ferry_api::inventory_client(connection.channel()).compare_clusters(request).await;
            let response = answer.map_err(|status| connection.explain(status))?.into_inner();
            show(*output, &response, providers::comparison)?;
            Ok(if response.compatible { Exit::Done } else { Exit::Refused })
        }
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
