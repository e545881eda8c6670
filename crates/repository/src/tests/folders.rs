//! Local repositories, overrides, and the forms of addresses.

use std::os::unix::fs::symlink;

use ferry_api::mover::{CertManagerSource, ProviderConfig};
use ferry_providers::ProviderId;
use tempfile::TempDir;

use super::{config_of, open, toy, write};
use crate::address::Address;
use crate::{Allowed, Error, Repositories};

/// Has these versions under `repository`. Each file holds its version and its name.
fn repository(versions: &[&str]) -> TempDir {
    let root = TempDir::new().unwrap();
    for version in versions {
        for file in ["components.yaml", "metadata.yaml"] {
            write(path(&root, &format!("repository/infrastructure-toy/{version}/{file}")), format!("{version}/{file}"));
        }
    }
    root
}

fn path(root: &TempDir, relative: &str) -> String {
    root.path().join(relative).display().to_string()
}

fn config_at(root: &TempDir, version: &str) -> ProviderConfig {
    config_of(&path(root, &format!("repository/infrastructure-toy/{version}/components.yaml")))
}

#[tokio::test]
async fn an_install_is_offered_the_named_the_pinned_or_every_version() {
    let root = repository(&["v1.10.0", "v1.9.0", "v2.0.0-rc.1", "latest"]);
    let every = "v1.9.0 v1.10.0 v2.0.0-rc.1";
    for (pinned, named, versions, metadata) in [
        ("latest", None, every, "v1.10.0"),
        ("v1.9.0", Some("latest"), every, "v1.10.0"),
        ("v1.9.0", None, "v1.9.0", "v1.9.0"),
        ("v1.9.0", Some("v2.0.0-rc.1"), "v2.0.0-rc.1", "v2.0.0-rc.1"),
    ] {
        let offer = open(&config_at(&root, pinned)).offer(&toy(), named).await.unwrap();
        assert_eq!([offer.r#type, offer.name, offer.versions.join(" ")], ["InfrastructureProvider", "toy", versions]);
        assert_eq!(offer.metadata_yaml, format!("{metadata}/metadata.yaml"));
    }
}

#[tokio::test]
async fn an_upgrade_is_offered_no_pre_release_whatever_is_pinned() {
    let root = repository(&["v1.0.0", "v1.1.0", "v2.0.0-rc.1"]);
    let url = format!("file://{}", config_at(&root, "v1.0.0").repositories[0].url);
    let releases = open(&config_of(&url)).releases(&toy()).await.unwrap();
    assert_eq!(releases.versions, ["v1.0.0", "v1.1.0"]);
    assert_eq!(releases.metadata_yaml, "v1.1.0/metadata.yaml");

    let young = repository(&["v0.1.0-alpha.1"]);
    let repositories = open(&config_at(&young, "latest"));
    assert_eq!(repositories.offer(&toy(), None).await.unwrap().versions, ["v0.1.0-alpha.1"]);
    assert_eq!(repositories.releases(&toy()).await.unwrap().versions, [""; 0]);
}

#[tokio::test]
async fn an_override_replaces_one_file_and_adds_no_version() {
    let root = repository(&["v1.0.0"]);
    write(path(&root, "overrides/infrastructure-toy/v1.0.0/components.yaml"), b"\xff\xfew\0i\0d\0e\0");
    write(path(&root, "overrides/infrastructure-toy/v2.0.0/metadata.yaml"), "unlisted");
    let repositories =
        open(&ProviderConfig { overrides_folder: path(&root, "overrides"), ..config_at(&root, "latest") });
    assert_eq!(repositories.release(&toy(), "v1.0.0").await.unwrap().components, "wide");
    assert_eq!(repositories.offer(&toy(), None).await.unwrap().metadata_yaml, "v1.0.0/metadata.yaml");
    assert_eq!(repositories.offer(&toy(), Some("v2.0.0")).await.unwrap().metadata_yaml, "unlisted");
}

#[tokio::test]
async fn cert_manager_comes_in_the_configured_version() {
    let root = repository(&[]);
    write(path(&root, "cert-manager/v1.19.0/cert-manager.yaml"), "manifest");
    let url = path(&root, "cert-manager/latest/cert-manager.yaml");
    let source = CertManagerSource { url, version: "v1.19.0".into(), timeout: None };
    let repositories = open(&ProviderConfig { cert_manager: Some(source), ..ProviderConfig::default() });
    assert_eq!(repositories.cert_manager().await.unwrap(), "manifest");
    assert_eq!(open(&ProviderConfig::default()).cert_manager_version(), "v1.20.3");
}

#[tokio::test]
async fn an_entry_replaces_the_well_known_provider_of_its_name_and_type() {
    let mut config = config_of("no address");
    config.repositories[0].name = "aws".into();
    // Nothing is allowed, so a mistake here could reach no host.
    let repositories = Repositories::new(&config, &Allowed::Under(Vec::new())).unwrap();
    let error = repositories.releases(&ProviderId::of_label("infrastructure-aws")).await.unwrap_err();
    assert!(matches!(error, Error::Address { .. }), "{error}");
    assert!(repositories.knows(&ProviderId::of_label("cluster-api")));
    assert!(!repositories.knows(&ProviderId::of_label("ipam-aws")));
    assert!(matches!(repositories.releases(&toy()).await, Err(Error::UnknownProvider(_))));
}

#[tokio::test]
async fn a_file_that_cannot_be_read_is_named() {
    let root = repository(&["v1.0.0"]);
    write(path(&root, "repository/infrastructure-toy/v1.0.0/metadata.yaml"), [b'#'; 65 << 10]);
    write(path(&root, "repository/infrastructure-toy/v1.1.0/metadata.yaml/file"), "");
    for (version, expected) in [
        ("v1.0.0", "v1.0.0/metadata.yaml is larger than the limit of 64 KiB"),
        ("v1.1.0", "v1.1.0/metadata.yaml: it is no regular file"),
        ("v1.2.0", "v1.2.0/metadata.yaml was not found"),
        ("v1.1.0/../v1.0.0", "is no version such as v1.2.3"),
    ] {
        let error = open(&config_at(&root, "latest")).offer(&toy(), Some(version)).await.unwrap_err();
        assert!(error.to_string().ends_with(expected), "{error}");
    }
}

#[tokio::test]
async fn nothing_outside_the_listed_folders_is_read() {
    let root = repository(&["v1.0.0"]);
    write(path(&root, "repo/file"), "");
    symlink(path(&root, "repository/infrastructure-toy"), path(&root, "repo/infrastructure-toy")).unwrap();
    symlink(path(&root, "repository"), path(&root, "mounted")).unwrap();
    let only = |folder: &str| Allowed::Under(vec![path(&root, folder)]);
    let at = |folder: &str| config_of(&path(&root, &format!("{folder}/infrastructure-toy/latest/components.yaml")));

    for folder in ["repository", "repo/../repository", "repo", "absent"] {
        let repositories = Repositories::new(&at(folder), &only("repo")).unwrap();
        assert!(repositories.releases(&toy()).await.unwrap_err().is_not_allowed(), "{folder}");
        assert!(repositories.release(&toy(), "v1.0.0").await.unwrap_err().is_not_allowed(), "{folder}");
    }
    let overriding = |folder: &str| ProviderConfig { overrides_folder: path(&root, folder), ..at("repo/empty") };
    assert!(Repositories::new(&overriding("repository"), &only("repo")).unwrap_err().is_not_allowed());
    let linked = Repositories::new(&overriding("repo"), &only("repo")).unwrap();
    assert!(linked.release(&toy(), "v1.0.0").await.unwrap_err().is_not_allowed());

    let mounted = Repositories::new(&at("mounted"), &only("mounted")).unwrap();
    assert_eq!(mounted.releases(&toy()).await.unwrap().versions, ["v1.0.0"]);
}

#[test]
fn an_address_of_no_known_form_is_refused_with_the_reason() {
    for (address, expected) in [
        ("repository/ipam-toy/latest/c.yaml", "write /FOLDER/LABEL/VERSION/FILE"),
        ("/repository/ipam-other/latest/c.yaml", "named by the provider's label"),
        ("/repository/ipam-toy/main/c.yaml", "must be `latest` or a version"),
        ("http://git.invalid/a/b/releases/latest/c.yaml", "use https"),
        ("https://git.invalid/a/b/c.yaml", "write /FOLDER"),
        ("https://git.invalid/a/b/releases/latest/c.yaml?token=t", "no query"),
        ("https://git.invalid/a/..%2Fb/releases/latest/c.yaml", "may not hold `..`"),
        ("https://git.invalid/a/b/releases/latest/%2Fc.yaml", "write /FOLDER"),
        ("oci://git.invalid/a/b", "write /FOLDER"),
    ] {
        let problem = Address::parse(address, "ipam-toy").err().unwrap();
        assert!(problem.contains(expected), "{address}: {problem}");
    }
}
