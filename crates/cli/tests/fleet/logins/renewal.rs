//! Credentials that end in the middle of a move, or under a running service.

use std::fs;
use std::time::Duration;

use ferry_sandbox::{ControlPlane, Method};
use rcgen::{CertificateParams, DnType, Issuer, KeyPair};
use serde_json::{Value, json};
use tempfile::tempdir;

use super::{exec_credential, kubeconfig, plugin, section};
use crate::rig::{Case, Finished, Service, eventually, ferry, registering};

const LIFETIME: Duration = Duration::from_secs(15);

/// What a plugin prints for an administrator's certificate that ends after [`LIFETIME`].
fn short_lived(plane: &ControlPlane) -> String {
    let key = KeyPair::from_pem(&fs::read_to_string(plane.directory().join("ca.key")).unwrap()).unwrap();
    let mut authority = CertificateParams::default();
    authority.distinguished_name.push(DnType::CommonName, "ferry-sandbox-ca");
    let expiry = jiff::Timestamp::now().as_second() + LIFETIME.as_secs() as i64;
    let mut admin = CertificateParams::default();
    admin.distinguished_name.push(DnType::OrganizationName, "system:masters");
    admin.not_after = rcgen::date_time_ymd(1970, 1, 1) + Duration::from_secs(expiry as u64);
    let own_key = KeyPair::generate().unwrap();
    exec_credential(json!({
        "clientCertificateData": admin.signed_by(&own_key, &Issuer::new(authority, key)).unwrap().pem(),
        "clientKeyData": own_key.serialize_pem(),
        "expirationTimestamp": jiff::Timestamp::from_second(expiry).unwrap(),
    }))
}

#[tokio::test]
async fn a_move_outlasts_its_client_certificate_and_runs_the_plugin_once_for_each() {
    let case = Case::new().await;
    let before = case.seed(1).await;
    let directory = tempdir().unwrap();
    let file = |name| directory.path().join(name);
    let user =
        plugin(&format!("cd '{}' && /bin/cat credential && /bin/cat credential >>given", directory.path().display()));
    let source = kubeconfig(directory.path(), "config", &section(case.planes.source.kubeconfig(), "cluster"), &user);
    let issue = || {
        fs::write(file("next"), short_lived(&case.planes.source) + "\n").unwrap();
        fs::rename(file("next"), file("credential")).unwrap();
    };
    issue();
    let issuing = async {
        loop {
            tokio::time::sleep(Duration::from_secs(1)).await;
            issue();
        }
    };
    let mut command =
        ferry(["move", "-n", &case.namespace, "--state-namespace", &case.state_namespace, "--settle=16s"]);
    command.arg("--kubeconfig").arg(source).arg("--to-kubeconfig").arg(case.planes.target.kubeconfig());
    let moved = tokio::select! { moved = Finished::run(command) => moved, () = issuing => unreachable!() };

    moved.assert(0, "Moved");
    case.assert_moved(&before).await;
    let given = fs::read_to_string(file("given")).unwrap();
    let expiry = |line: &str| line.parse::<Value>().unwrap()["status"]["expirationTimestamp"].to_string();
    let expiries = Vec::from_iter(given.lines().map(expiry));
    assert!(expiries.len() >= 2 && expiries.is_sorted_by(|a, b| a < b), "{expiries:?}");
}

#[tokio::test]
async fn a_service_outlasts_the_rotation_of_its_token_file() {
    let case = Case::new().await;
    let directory = tempdir().unwrap();
    let token_file = directory.path().join("token");
    let metadata = json!({"name": "first", "namespace": case.namespace});
    let account = json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata});
    case.source.create(&account).await.unwrap();
    let path = format!("{}/token", case.source.path(&account).await.unwrap());
    let issued = case.source.request(Method::POST, &path, Some(&json!({"spec": {}}))).await.unwrap();
    fs::write(&token_file, format!("{}\n", issued["status"]["token"].as_str().unwrap())).unwrap();
    let cluster = section(case.planes.source.kubeconfig(), "cluster");
    let config = kubeconfig(directory.path(), "config", &cluster, &json!({"tokenFile": "token"}));
    let service = Service::start("inventory", [registering("east", &config)]).await;
    let list = async || Finished::run(ferry(["providers", "list", "--from", "east", "--server", &service.url])).await;
    list().await.assert(1, "serviceaccount");

    case.source.delete(&account).await.unwrap();
    eventually("the token rejected", async || list().await.stderr.contains("Unauthorized").then_some(())).await;
    let admin = section(case.planes.source.kubeconfig(), "user");
    fs::write(&token_file, format!("{}\n", admin["token"].as_str().unwrap())).unwrap();
    list().await.assert(0, "docker");
    service.stop().await;
}
