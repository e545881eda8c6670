//! Every test configures its own provider, so none can fall back to a well-known address.

mod config;
mod folders;
mod hosts;
mod stand_in;

use std::path::Path;

use ferry_api::mover::{ProviderConfig, ProviderRepository};
use ferry_providers::ProviderId;

use crate::{Allowed, Repositories};

fn toy() -> ProviderId {
    ProviderId::of_label("infrastructure-toy")
}

fn config_of(url: &str) -> ProviderConfig {
    let repository =
        ProviderRepository { name: "toy".into(), r#type: "InfrastructureProvider".into(), url: url.into() };
    ProviderConfig { repositories: vec![repository], ..ProviderConfig::default() }
}

fn open(config: &ProviderConfig) -> Repositories {
    Repositories::new(config, &Allowed::Anything).unwrap()
}

fn write(path: impl AsRef<Path>, content: impl AsRef<[u8]>) {
    std::fs::create_dir_all(path.as_ref().parent().unwrap()).unwrap();
    std::fs::write(path, content).unwrap();
}
