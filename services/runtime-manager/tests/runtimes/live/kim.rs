//! The real KIM, as a process.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use ferry_runtime::document_to_json;
use ferry_sandbox::kyma::{API_VERSION, Gardener, Program};
use ferry_sandbox::{Client, ControlPlane};
use serde_json::{Value, json};
use tokio::task::JoinSet;

use super::folder;
use crate::rig::until;

/// The directories of the two releases. 1.22.1 is the last that leaves the Provisioner's Shoots alone.
pub const CURRENT: &str = "kim";
pub const MIGRATING: &str = "kim-1.22.1";

/// KIM has no setting for it.
pub const NAMESPACE: &str = "kcp-system";
pub const SHOOT_DOMAIN: &str = "kyma.example.com";
pub const DNS_TYPE: &str = "aws-route53";
pub const DNS_SECRET: &str = "dns-account";

pub struct Kim {
    pub program: Program,
    _operator: JoinSet<()>,
}

/// Installs or replaces the CRDs, and starts the program.
pub async fn start(release: &'static str, plane: &ControlPlane, gardener: &Gardener) -> Kim {
    let client = plane.client();
    for file in fs::read_dir(folder::path(release).join("crds")).unwrap() {
        let crd = document_to_json(&fs::read(file.unwrap().path()).unwrap()).unwrap();
        client.apply(&crd.parse().unwrap(), "live-suite").await.unwrap();
    }
    for kind in ["Runtime", "GardenerCluster"] {
        until("KIM's CRDs", async || client.list(API_VERSION, kind, "").await.is_ok()).await;
    }
    client.create_namespace(NAMESPACE).await.unwrap();

    let prepare = |directory: &Path| {
        let (tenants, config) = (directory.join("tenants.json"), directory.join("config.json"));
        fs::write(&tenants, "{}").unwrap();
        fs::write(&config, converter_config(&tenants).to_string()).unwrap();
        let mut command = Command::new(folder::path(release).join("manager"));
        command.env("KUBECONFIG", plane.kubeconfig());
        command.arg("--converter-config-filepath").arg(config);
        command.arg("--gardener-kubeconfig-path").arg(gardener.kubeconfig());
        command.args(["--gardener-project-name", Gardener::PROJECT, "--audit-log-mandatory=false"]);
        // Under the default of 3 s, a busy machine makes KIM give up on a Runtime.
        command.args(["--gardener-request-timeout=60s", "--gardener-ratelimiter-qps=50"]);
        command.args(["--metrics-bind-address=0", "--health-probe-bind-address=0", "--zap-stacktrace-level=panic"]);
        command
    };
    let mut operator = JoinSet::new();
    if release == MIGRATING {
        operator.spawn(wake_stuck_runtimes(client.clone()));
    }
    Kim { program: Program::start(release, prepare).unwrap(), _operator: operator }
}

/// Does what the runbook asks of an operator. KIM 1.22.1 sometimes misses its own write of `Pending`, and then leaves the
/// Runtime so, with every condition true, until the Runtime changes.
async fn wake_stuck_runtimes(client: Client) {
    for round in 0_u32.. {
        tokio::time::sleep(Duration::from_secs(5)).await;
        for runtime in client.list(API_VERSION, "Runtime", NAMESPACE).await.unwrap() {
            let mut conditions = runtime["status"]["conditions"].as_array().into_iter().flatten();
            if runtime["status"]["state"] == "Pending" && conditions.all(|it| it["status"] == "True") {
                println!("waking the Runtime of {}", runtime["spec"]["shoot"]["name"]);
                let annotation = json!({"metadata": {"annotations": {"example.com/woken": round.to_string()}}});
                client.patch(&runtime, &annotation).await.unwrap();
            }
        }
    }
}

/// Its defaults differ from Ferry's, so that a Shoot shows where KIM has fallen back on one.
fn converter_config(tenants: &Path) -> Value {
    let oidc = |issuer: &str| {
        json!({
            "clientID": "kim",
            "issuerURL": issuer,
            "groupsClaim": "groups",
            "signingAlgs": ["RS256"],
            "usernameClaim": "sub",
            "usernamePrefix": "-",
        })
    };
    json!({
        "cluster": {"defaultSharedIASTenant": oidc("https://shared.example.com")},
        "converter": {
            "kubernetes": {"defaultVersion": "1.30", "defaultOperatorOidc": oidc("https://operators.example.com")},
            "dns": {"domainPrefix": SHOOT_DOMAIN, "providerType": DNS_TYPE, "secretName": DNS_SECRET},
            "machineImage": {"defaultName": "kims-image", "defaultVersion": "1.0.0"},
            "gardener": {"projectName": Gardener::PROJECT},
            "auditLogging": {"policyConfigMapName": "audit-policy", "tenantConfigPath": tenants},
        },
    })
}
