//! `ferry providers render`.

use ferry_api::MoverClient;
use ferry_api::mover::render_providers_response::Item;
use ferry_api::mover::{ProviderStep, RenderProvidersRequest};
use tonic::Status;

use super::config;
use crate::{
    args::{
        Format, Globals, Service, StateFlags, given,
        placement::{Placement, Side},
        provider_changes::RenderProvidersArgs,
    },
    connection::Connection,
    outcome::{Error, Exit},
    output::{
        self,
        render::{json, yaml},
    },
};

pub async fn run(args: &RenderProvidersArgs, globals: &Globals) -> Result<Exit, Error> {
    let placement =
        Placement::new(Service::Mover, &globals.servers, Side::default(), Side::default(), &StateFlags::default())?;
    let connection = Connection::open(Service::Mover, &placement)?;
    let client = ferry_api::mover_client(connection.channel());
    let explain = |status| connection.explain(status);
    let mut request = RenderProvidersRequest {
        providers: args.providers.as_typed(),
        target_namespace: args.target_namespace.clone().unwrap_or_default(),
        config: Some(config::read(given(&args.config.config)).await?),
        cert_manager: args.cert_manager,
        describe: args.describe,
    };
    // A deployed mover is sent only the variables that the releases use.
    let mut used = None;
    if !placement.is_embedded() {
        let described = call(client.clone(), RenderProvidersRequest { describe: true, ..request.clone() }).await;
        used = Some(Vec::from_iter(described.map_err(explain)?.into_iter().flat_map(variables)));
    }
    config::add_environment(request.config.get_or_insert_default(), used.as_deref());

    for item in call(client, request).await.map_err(explain)? {
        match (item, args.output) {
            (Item::Release(_), _) if !args.describe => {}
            (Item::Release(step), Format::Json) => output::line(&json::line(&step))?,
            (Item::Release(ProviderStep { label, to_version, variables, .. }), Format::Text) => {
                let names = variables.iter().map(|name| format!("  {name}"));
                output::lines(&Vec::from_iter([format!("{label} {to_version}")].into_iter().chain(names)))?;
            }
            (Item::ObjectJson(text), format) => {
                let object = serde_json::from_str(&text).map_err(|_| Error::Incomplete(Service::Mover))?;
                match format {
                    Format::Json => output::line(&json::line(&object))?,
                    Format::Text => output::write(format!("---\n{}", yaml::document(&object)?).as_bytes())?,
                }
            }
        }
    }
    Ok(Exit::Done)
}

/// Nothing is printed before the last message, so that a broken call leaves no half of a release to be applied.
async fn call(mut client: MoverClient, request: RenderProvidersRequest) -> Result<Vec<Item>, Status> {
    let mut stream = client.render_providers(request).await?.into_inner();
    let mut items = Vec::new();
    while let Some(message) = stream.message().await? {
        items.extend(message.item);
    }
    Ok(items)
}

fn variables(item: Item) -> Vec<String> {
    match item {
        Item::Release(step) => step.variables,
        Item::ObjectJson(_) => Vec::new(),
    }
}
