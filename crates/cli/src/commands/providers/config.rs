//! clusterctl.yaml, the environment, and the releases that they lead to.

use std::collections::BTreeMap;

use ferry_api::inventory::{Install, Provider, ProviderReleases};
use ferry_api::mover::{ImageOverride, ProviderConfig};
use ferry_cluster::concurrently;
use ferry_providers::{ProviderId, ProviderType};
use ferry_repository::{Allowed, Repositories};

use crate::outcome::Error;

/// Without a path, the file is looked for where clusterctl looks.
pub async fn read(path: Option<&str>) -> Result<ProviderConfig, Error> {
    ferry_repository::read_config(path).await.map_err(Error::ProviderConfig)
}

/// A clone is exact unless a file is named: the source's images have had the usual overrides already.
pub async fn images(path: Option<&str>) -> Result<BTreeMap<String, ImageOverride>, Error> {
    Ok(if path.is_some() { read(path).await?.images } else { BTreeMap::new() })
}

/// Adds the environment's variables: the `only` ones, or else all.
pub fn add_environment(config: &mut ProviderConfig, only: Option<&[String]>) {
    let wanted = only.map(|names| Vec::from_iter(names.iter().map(|name| name.to_uppercase().replace('-', "_"))));
    for (name, value) in std::env::vars_os() {
        if let (Ok(name), Ok(value)) = (name.into_string(), value.into_string())
            && name == name.to_uppercase()
            && wanted.as_ref().is_none_or(|wanted| wanted.contains(&name))
        {
            config.variables.insert(name, value);
        }
    }
}

/// The releases that these installs can choose from.
pub async fn offers(path: Option<&str>, installs: Vec<Install>) -> Result<Vec<ProviderReleases>, Error> {
    let repositories = &repositories(path).await?;
    let typed = installs.into_iter().filter_map(|it| Some((ProviderType::parse(&it.r#type)?, it)));
    let offer = |(sort, Install { name, version, .. })| async move {
        let version = Some(version.as_str()).filter(|it| !it.is_empty() && *it != "latest");
        repositories.offer(&ProviderId { sort, name }, version).await
    };
    concurrently(typed, offer).await.map_err(Error::Repository)
}

/// The releases of those installed providers that have a repository.
pub async fn releases(path: Option<&str>, installed: &[Provider]) -> Result<Vec<ProviderReleases>, Error> {
    let repositories = &repositories(path).await?;
    let mut known = Vec::from_iter(installed.iter().filter_map(ProviderId::of).filter(|it| repositories.knows(it)));
    known.dedup();
    concurrently(known, |provider| async move { repositories.releases(&provider).await })
        .await
        .map_err(Error::Repository)
}

async fn repositories(path: Option<&str>) -> Result<Repositories, Error> {
    Repositories::new(&read(path).await?, &Allowed::Anything).map_err(Error::ProviderConfig)
}
