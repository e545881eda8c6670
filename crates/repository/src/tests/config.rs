//! Where the configuration is found.

use std::collections::BTreeMap;

use axum::response::IntoResponse;
use tempfile::TempDir;

use super::stand_in::StandIn;
use super::write;
use crate::config::read_config_with;

#[tokio::test]
async fn the_xdg_folder_comes_before_the_one_in_the_home_folder() {
    let home = TempDir::new().unwrap();
    let at = |relative: &str| home.path().join(relative).display().to_string();
    let environment = [("HOME", at("")), ("XDG_CONFIG_HOME", at("xdg")), ("GITHUB_TOKEN", "t".into())];
    let environment = environment.map(|(name, value)| (name.to_owned(), value)).into();

    let none = read_config_with(None, &environment).await.unwrap();
    assert_eq!(none.variables, [("GITHUB_TOKEN".into(), "t".into())].into());
    assert_eq!(none.overrides_folder, "");
    for folder in [".cluster-api", "xdg/cluster-api"] {
        write(at(&format!("{folder}/clusterctl.yaml")), format!("\u{feff}FROM: {folder}\r\n"));
        write(at(&format!("{folder}/overrides/file")), "");
        let config = read_config_with(None, &environment).await.unwrap();
        assert_eq!(config.variables["FROM"], folder);
        assert_eq!(config.overrides_folder, at(&format!("{folder}/overrides")));
    }
}

#[tokio::test]
async fn a_named_file_must_exist_and_its_mistakes_name_it() {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("config.yaml").display().to_string();
    let read = async || read_config_with(Some(&path), &BTreeMap::new()).await;
    assert_eq!(read().await.unwrap_err().to_string(), format!("{path} was not found"));
    write(&path, "providers: 1");
    assert!(read().await.unwrap_err().to_string().starts_with(&format!("{path}: providers: write a list")));
    write(&path, "overridesFolder: relative");
    assert_eq!(read().await.unwrap().overrides_folder, std::env::current_dir().unwrap().join("relative"));
}

#[tokio::test]
async fn the_file_may_be_at_a_url() {
    let host = StandIn::start(|_| "A: b".into_response()).await;
    let config = read_config_with(Some(&format!("{}/clusterctl.yaml", host.url)), &BTreeMap::new()).await.unwrap();
    assert_eq!(config.variables["A"], "b");
}
