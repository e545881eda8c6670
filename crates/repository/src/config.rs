//! Finds clusterctl.yaml and the overrides folder where clusterctl does.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use ferry_api::mover::ProviderConfig;
use ferry_providers::parse_config;
use reqwest::Url;

use crate::http::{self, Http, Session};
use crate::{Error, GITHUB_TOKEN, GITLAB_TOKEN, decode, folder};

const MAX_CONFIG_BYTES: usize = 1 << 20;
/// In the order in which clusterctl tries them.
const FILE_NAMES: [&str; 3] = ["clusterctl.json", "clusterctl.yaml", "clusterctl.yml"];

type Environment = BTreeMap<String, String>;

/// Reads the configuration from a path or an https URL, or else from clusterctl's folders, which need not hold one.
///
/// Of the environment it takes the tokens for GitHub and GitLab, and the variables that the file sets too.
pub async fn read_config(path: Option<&str>) -> Result<ProviderConfig, Error> {
    let variables = std::env::vars_os();
    let environment = variables.filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
    read_config_with(path, &environment.collect()).await
}

pub(crate) async fn read_config_with(path: Option<&str>, environment: &Environment) -> Result<ProviderConfig, Error> {
    let folders = default_folders(environment);
    let default = folders.iter().flat_map(|folder| FILE_NAMES.map(|name| folder.join(name))).find(|it| it.exists());
    let (place, bytes) = match path.or(default.as_deref().and_then(Path::to_str)) {
        Some(path) => read(path).await?,
        None => ("clusterctl.yaml".into(), Vec::new()),
    };
    let mut config = parse_config(&decode(&bytes), environment).map_err(|problem| Error::Config { place, problem })?;

    let overrides = match config.overrides_folder.as_str() {
        "" => folders.iter().map(|folder| folder.join("overrides")).find(|it| it.is_dir()),
        folder => Some(std::path::absolute(folder).map_err(|error| Error::unreadable(folder, error))?),
    };
    config.overrides_folder = overrides.unwrap_or_default().display().to_string();
    for name in [GITHUB_TOKEN, GITLAB_TOKEN] {
        config.variables.extend(environment.get(name).map(|token| (name.to_owned(), token.clone())));
    }
    Ok(config)
}

/// The place as an error may show it, and the content.
async fn read(path: &str) -> Result<(String, Vec<u8>), Error> {
    if !path.starts_with("https://") && !path.starts_with("http://") {
        return Ok((path.into(), folder::read(Path::new(path), MAX_CONFIG_BYTES).await?));
    }
    let Some(url) = Url::parse(path).ok().filter(http::is_protected) else {
        return Err(Error::Address { of: "the configuration".into(), problem: "write a path or an https URL" });
    };
    let session = Session { http: &Http::default(), token: None, credential: "the credentials in the URL" };
    Ok((http::shown(&url), session.file(&url, MAX_CONFIG_BYTES).await?))
}

fn default_folders(environment: &Environment) -> Vec<PathBuf> {
    let folder = |name: &str| environment.get(name).map(PathBuf::from).filter(|it| it.is_absolute());
    let home = folder("HOME");
    let usual = if cfg!(target_os = "macos") { "Library/Application Support" } else { ".config" };
    let xdg = folder("XDG_CONFIG_HOME").or_else(|| Some(home.as_ref()?.join(usual)));
    [xdg.map(|it| it.join("cluster-api")), home.map(|it| it.join(".cluster-api"))].into_iter().flatten().collect()
}
