//! Who may have a deployed mover change providers, and from which repositories.

use ferry_api::Credentials;

use super::fixtures::{Cluster, INSTALL, PASSWORD, Release, Repository, VARIABLES};
use crate::access::site::{Site, cli};
use crate::rig::{Case, Finished};

#[tokio::test]
async fn a_deployed_mover_installs_only_for_a_caller_with_the_right_and_from_a_listed_repository() {
    let case = Case::new().await;
    let cluster = Cluster::empty().await;
    let site = Site { clusters: [case.planes.source.kubeconfig(), cluster.plane().kubeconfig()], ..Site::new(&case) };
    let (_peers, mut flags) = site.start_peers().await;
    flags.push(format!("--provider-repository={}", cluster.repository.path().display()));
    let mover = site.start("mover", &flags).await;
    let (migrator, installer) = tokio::join!(site.account("migrator"), site.account("installer"));
    site.grant("move-from,move-to,backup,restore clusters - -", &[&migrator.name]).await;
    site.grant("manage-providers clusters source -", &[&migrator.name]).await;
    site.grant("manage-providers clusters target -", &[&installer.name]).await;
    site.grant("get operations - -", &[&installer.name, &migrator.name]).await;
    let install = async |credentials: &Credentials, repository: &Repository, timeout: &str| {
        let mut command = cli(&mover.url, credentials, &format!("{INSTALL} --from target --wait-timeout {timeout}"));
        command.arg("--config").arg(repository.config_file()).envs(VARIABLES);
        Finished::run(command).await
    };

    install(&migrator.credentials, &cluster.repository, "5m")
        .await
        .assert(1, "manage-providers on clusters.ferry.dev named target");
    install(&installer.credentials, &Repository::new(), "5m").await.assert(1, "is not among the repositories");
    let clone = cli(&mover.url, &installer.credentials, "providers clone --from source --to target");
    Finished::run(clone).await.assert(1, "manage-providers on clusters.ferry.dev named source");
    assert_eq!(cluster.contents().await.names(), [""; 0]);

    // The CLI asks by a dry run which variables to send. The Lease of an install that has stopped must not hide them.
    cluster.repository.publish(Release::acme("v1.0.0").broken());
    install(&installer.credentials, &cluster.repository, "1s").await.assert(4, "acme-controller");
    cluster.repository.publish(Release::acme("v1.0.0"));
    install(&installer.credentials, &cluster.repository, "5m").await.assert(0, "");
    assert_eq!(cluster.acme_container().await["args"][1], "--feature-gates=FastBoot=true");
    assert_eq!(cluster.acme_password().await, PASSWORD);
    let log = serde_json::to_string(&mover.stop().await).unwrap();
    assert!(log.contains("InstallProviders"));
    assert!(!log.contains(PASSWORD));
}
