//! Releases on a real API server, run with the chart's own arguments, files and service accounts.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use ferry_api::tls::{self, CredentialFile};
use ferry_sandbox::kyma::{self, Kim, KimOptions};
use serde_json::{Value, json};
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;
use tokio_rustls::rustls::ClientConfig;

use super::node::Node;
use super::release::{Helm, Release, decoded, items};
use crate::rig::{Case, Finished, eventually, ferry};

const SERVICES: [&str; 4] = ["discovery", "inventory", "mover", "runtime-manager"];
const TRIAL: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/runtime/trial.yaml");

/// A service account that uses the CLI.
struct Caller(Vec<String>);

impl Caller {
    async fn new(release: &Release, node: &Node<'_>, account: &str, authority: &Path, services: &[&str]) -> Self {
        release.create("ServiceAccount", account, json!({})).await;
        let token = node.disk.path().join(account);
        fs::write(&token, release.token(account, Some("ferry")).await).unwrap();
        let mut flags = vec![format!("--token-file={}", token.display()), format!("--ca-file={}", authority.display())];
        for service in services {
            let address = node.address(&format!("{}-{service}", release.name), None).await;
            flags.push(format!("--server={service}=https://{address}"));
        }
        Self(flags)
    }

    async fn run(&self, line: &str) -> Finished {
        let mut command = ferry(line.split(' '));
        command.args(&self.0);
        Finished::run(command).await
    }
}

async fn register(release: &Release, namespace: &str, name: &str, kubeconfig: &Path) {
    let mut command = ferry(["clusters", "add", name, "--state-namespace", namespace]);
    command.arg("--cluster-kubeconfig").arg(kubeconfig).arg("--kubeconfig").arg(release.plane.kubeconfig());
    Finished::run(command).await.assert(0, "registered");
}

async fn bind(release: &Release, account: &str, role: &str) {
    let binding = json!({
        "apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRoleBinding", "metadata": {"name": account},
        "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": role},
        "subjects": [{"kind": "ServiceAccount", "name": account, "namespace": release.name}],
    });
    release.client.create(&binding).await.unwrap();
}

/// The tests call 127.0.0.1, and Pods call a Service by its name.
async fn assert_certified(address: &str, name: String, authority: &Path) {
    let roots = CredentialFile::read(authority).unwrap().authorities().unwrap();
    let builder = tls::versions(ClientConfig::builder_with_provider(tls::provider()));
    let connector = TlsConnector::from(Arc::new(builder.with_root_certificates(roots).with_no_client_auth()));
    connector.connect(name.try_into().unwrap(), TcpStream::connect(address).await.unwrap()).await.unwrap();
}

#[tokio::test]
#[cfg_attr(not(feature = "test-tools"), ignore = "needs Helm")]
async fn with_no_values_an_operator_moves_a_fleet_and_provisions_a_runtime() {
    let helm = Helm::find();
    let release = Release::prepare("ferry").await;
    release.install(&helm, &Value::Null).await.assert(0, "stand-in configuration");
    let mut node = Node::new(&release);
    for service in SERVICES {
        node.start(service).await;
    }
    let mut privileged = release.get("v1", "Pod", "pod-1").await;
    privileged["metadata"] = json!({"name": "control", "namespace": "ferry"});
    privileged["spec"]["containers"][0]["securityContext"].take();
    assert!(release.client.create(&privileged).await.unwrap_err().to_string().contains("PodSecurity \"restricted"));

    let (secret, authority) = (release.get("v1", "Secret", "ferry-mover-tls").await, node.disk.path().join("ca.crt"));
    fs::write(&authority, decoded(&secret["data"]["ca.crt"])).unwrap();
    for service in SERVICES.into_iter().chain(["discovery-headless"]) {
        let address = node.address(&format!("ferry-{service}"), None).await;
        assert_certified(&address, format!("ferry-{service}.ferry.svc"), &authority).await;
    }

    bind(&release, "operator", "ferry-operator").await;
    bind(&release, "viewer", "ferry-viewer").await;
    let caller = |account| Caller::new(&release, &node, account, &authority, &SERVICES);
    let (operator, viewer, stranger) = tokio::join!(caller("operator"), caller("viewer"), caller("stranger"));
    let case = Case::new().await;
    let (before, namespace) = (case.seed(1).await, &case.namespace);
    register(&release, "ferry", "old", case.planes.source.kubeconfig()).await;
    register(&release, "ferry", "new", case.planes.target.kubeconfig()).await;

    let graph = format!("graph --from old -n {namespace}");
    let moving = format!("move --from old --to new -n {namespace} --settle 100ms");
    stranger.run(&graph).await.assert(1, "lacks the right");
    viewer.run(&graph).await.assert(0, "wc0000");
    viewer.run("providers list --from new").await.assert(0, "docker");
    viewer.run(&moving).await.assert(1, "lacks the right");
    operator.run(&moving).await.assert(0, "Moved");
    case.assert_moved(&before).await;
    viewer.run("operations list").await.assert(0, namespace);
    drop(case);

    let provision = format!("runtime provision -f {TRIAL}");
    viewer.run("runtime plans").await.assert(0, "trial");
    operator.run(&provision).await.assert(1, "install KIM");
    kyma::install_crds(&release.client).await.unwrap();
    let _kim = Kim::start(&release.client, "ferry", KimOptions::default()).await.unwrap();
    eventually("the service find KIM", async || (viewer.run("runtime list").await.code == Some(0)).then_some(())).await;
    viewer.run(&provision).await.assert(1, "lacks the right");
    operator.run(&provision).await.assert(0, "Provisioned playground.");
    assert_eq!(release.client.list(kyma::API_VERSION, "Runtime", "ferry").await.unwrap().len(), 1);
    operator.run("runtime kubeconfig playground").await.assert(1, "lacks the right");

    for (service, right) in [
        ("discovery", "list secrets ferry"),
        ("discovery", "get secrets default"),
        ("inventory", "get configmaps ferry"),
        ("mover", "create secrets ferry"),
        ("mover", "move-from clusters.ferry.dev"),
        ("runtime-manager", "get secrets ferry"),
    ] {
        assert!(!release.may(service, right).await, "{service} may {right}");
    }
    assert!(release.may("discovery", "get secrets ferry old").await);
    node.drain().await;

    release.install(&helm, &json!({"inventory": {"enabled": false}})).await.assert(0, "inventory is turned off");
    assert_eq!(release.get("v1", "Secret", "ferry-mover-tls").await["data"], secret["data"]);
}

#[tokio::test]
#[cfg_attr(not(feature = "test-tools"), ignore = "needs Helm and age")]
async fn a_schedule_backs_up_and_prunes_but_prunes_nothing_after_a_failure() {
    let helm = Helm::find();
    let keygen = ferry_sandbox::required_tool("age-keygen");
    let release = Release::prepare("ferry-b").await;
    let mut node = Node::new(&release);
    let key = String::from_utf8(std::process::Command::new(keygen).output().unwrap().stdout).unwrap();
    let recipient = key.split_whitespace().find(|word| word.starts_with("age1")).unwrap();
    release.create("Secret", "age", json!({"stringData": {"identity": key}})).await;

    let (own, authority) =
        (rcgen::generate_simple_self_signed(["127.0.0.1".into()]).unwrap(), node.disk.path().join("ca.crt"));
    let files =
        json!({"ca.crt": own.cert.pem(), "tls.crt": own.cert.pem(), "tls.key": own.signing_key.serialize_pem()});
    release.create("Secret", "own", json!({"stringData": files})).await;
    fs::write(&authority, own.cert.pem()).unwrap();
    for namespace in ["state", "kcp-system"] {
        release.client.create_namespace(namespace).await.unwrap();
    }

    let case = Case::new().await;
    case.seed(1).await;
    let schedule = json!({
        "schedule": "17 2 * * *", "cluster": "old", "namespaces": [case.namespace], "recipients": [recipient],
        "keep": 2, "extraArgs": ["--settle=100ms"],
    });
    let own = json!({"tlsSecret": "own"});
    let config: Value = serde_saphyr::from_str(ferry_runtime::EXAMPLE_CONFIG).unwrap();
    let operators = [json!({"kind": "ServiceAccount", "name": "admin", "namespace": release.name})];
    let values = json!({
        "stateNamespace": "state", "clusters": ["old"], "tls": {"source": "secrets"}, "metrics": {"enabled": true},
        "access": {"operators": operators, "clientCaSecret": "own", "allowedOrigins": ["https://ui.example"]},
        "discovery": own, "inventory": own, "mover": own, "runtimeManager": {"tlsSecret": "own", "config": config},
        "backups": {"claim": "archive", "identitySecret": "age", "schedules": {"nightly": schedule}},
    });
    release.install(&helm, &values).await;
    for service in SERVICES {
        node.start(service).await;
    }
    register(&release, "state", "old", case.planes.source.kubeconfig()).await;

    let prefix = node.claim().join("nightly");
    let archives = || BTreeSet::from_iter(fs::read_dir(&prefix).unwrap().map(|it| it.unwrap().path()));
    node.run_job("backup-nightly").await.iter().for_each(|step| step.assert(0, ""));
    let first = archives().pop_first().unwrap();
    for year in [2020, 2021] {
        fs::copy(&first, prefix.join(format!("ferry-{year}0304T050607.080Z-1f0c9a7e.tar.zst.age"))).unwrap();
    }
    let all = archives();

    let registration = json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "old", "namespace": "state"}});
    release.client.delete(&registration).await.unwrap();
    node.run_job("backup-nightly").await[0].assert(1, "no cluster is registered");
    assert_eq!(archives(), all);

    register(&release, "state", "old", case.planes.source.kubeconfig()).await;
    node.run_job("backup-nightly").await.iter().for_each(|step| step.assert(0, ""));
    assert!(archives().len() == 2 && archives().first() == Some(&first), "{:?}", archives());
    let admin = Caller::new(&release, &node, "admin", &authority, &["mover"]).await;
    admin.run(&format!("backup verify --url file://{}", prefix.display())).await.assert(0, "valid");

    let metrics = format!("http://{}/metrics", node.address("ferry-b-mover", Some("metrics")).await);
    ferry_cluster::set_up_tls();
    let client = reqwest::Client::builder().no_proxy().build().unwrap();
    assert!(client.get(metrics).send().await.unwrap().text().await.unwrap().contains("PruneBackups"));
    for (component, right, granted) in [
        ("mover", "get secrets state other", false),
        ("discovery", "get secrets ferry-b age", false),
        ("runtime-manager", "get secrets kcp-system", true),
        ("backup-nightly", "backup clusters.ferry.dev fleet other", false),
        ("backup-nightly", "restore clusters.ferry.dev fleet old", false),
        ("backup-nightly", "delete backups.ferry.dev fleet", false),
        ("backup-nightly", "delete backups.ferry.dev fleet weekly", false),
    ] {
        assert_eq!(release.may(component, right).await, granted, "{component}: {right}");
    }
    node.drain().await;
}

#[tokio::test]
#[cfg_attr(not(feature = "test-tools"), ignore = "needs Helm")]
async fn snapshots_follow_the_fleet_and_only_a_recoverer_who_may_change_providers_can_recover() {
    let helm = Helm::find();
    let release = Release::prepare("ferry-d").await;
    let case = Case::new().await;
    case.seed(1).await;
    let accounts = |names: &[&str]| -> Value {
        names.iter().map(|name| json!({"kind": "ServiceAccount", "name": name, "namespace": release.name})).collect()
    };
    let entry = json!({
        "cluster": "old", "namespaces": [case.namespace], "unencrypted": true, "withProviders": true,
        "intervalSeconds": 1, "keep": 5, "keepHourly": 0, "keepDaily": 0,
    });
    let mut values = json!({
        "backups": {"claim": "archive", "snapshots": {"old": entry}}, "metrics": {"enabled": true},
        "access": {
            "viewers": accounts(&["others"]), "operators": accounts(&["others"]),
            "kubeconfigReaders": accounts(&["others"]), "providerAdmins": accounts(&["others", "both"]),
            "recoverers": accounts(&["recoverer", "both"]),
        },
    });
    release.install(&helm, &values).await;
    let mut node = Node::new(&release);
    for service in ["discovery", "inventory", "mover"] {
        node.start(service).await;
    }
    register(&release, release.name, "old", case.planes.source.kubeconfig()).await;
    register(&release, release.name, "new", case.planes.target.kubeconfig()).await;

    // The node waits for a service to listen, and this Pod does not. So the same template runs as a job's.
    let mut pod = release.get("apps/v1", "Deployment", "ferry-d-snapshots-old").await["spec"]["template"].take();
    pod["spec"]["restartPolicy"] = "Never".into();
    let job = json!({
        "apiVersion": "batch/v1", "kind": "CronJob", "metadata": {"name": "ferry-d-follow", "namespace": release.name},
        "spec": {"schedule": "@daily", "suspend": true, "jobTemplate": {"spec": {"template": pod}}},
    });
    release.client.create(&job).await.unwrap();

    values["metrics"]["alerts"] = true.into();
    let rule =
        helm.template(release.name, &values).await.into_iter().find(|it| it["kind"] == "PrometheusRule").unwrap();
    let expected = &items(&rule["spec"]["groups"]).last().unwrap()["rules"][0]["labels"];
    let url = expected["prefix"].as_str().unwrap().replace("/backups", node.claim().to_str().unwrap());
    let series = format!(
        "ferry_last_snapshot_timestamp_seconds{{management_cluster={},prefix={url:?}}} ",
        expected["management_cluster"]
    );
    let metrics = format!("http://{}/metrics", node.address("ferry-d-mover", Some("metrics")).await);
    let prefix = node.claim().join("old");
    let observe = async {
        let is_archive = |entry: &fs::DirEntry| entry.path().extension().is_some_and(|it| it == "zst");
        let archives = || fs::read_dir(&prefix).unwrap().flatten().filter(is_archive).count();
        eventually("a snapshot", async || (archives() > 0).then_some(())).await;
        let before = archives();
        let metadata = json!({"name": "wc0000", "namespace": case.namespace});
        let cluster = json!({"apiVersion": "cluster.x-k8s.io/v1beta2", "kind": "Cluster", "metadata": metadata});
        case.planes.source.client().patch(&cluster, &json!({"metadata": {"labels": {"a": "b"}}})).await.unwrap();
        eventually("a snapshot of the change", async || (archives() > before).then_some(())).await;

        ferry_cluster::set_up_tls();
        let client = reqwest::Client::builder().no_proxy().build().unwrap();
        eventually("the series that the alert expects", async || {
            let text = client.get(&metrics).send().await.unwrap().text().await.unwrap();
            text.lines().find_map(|line| line.strip_prefix(&series)).filter(|time| *time != "0").map(drop)
        })
        .await;
    };
    tokio::select! {
        ended = node.run_job("follow") => panic!("{ended:#?}"),
        () = observe => {}
    }
    for right in ["backup clusters.ferry.dev fleet new", "get backups.ferry.dev fleet old", "delete backups.ferry.dev"]
    {
        assert!(!release.may("snapshots-old", right).await, "{right}");
    }

    let authority = node.disk.path().join("ca.crt");
    fs::write(&authority, decoded(&release.get("v1", "Secret", "ferry-d-mover-tls").await["data"]["ca.crt"])).unwrap();
    for (account, code, answer) in [
        ("others", 1, "recover on clusters"),
        ("recoverer", 1, "manage-providers on clusters"),
        // The generated kubeconfig is a placeholder, so the drill would hold its Cluster.
        ("both", 3, "--accept"),
    ] {
        let caller = Caller::new(&release, &node, account, &authority, &["mover"]).await;
        caller.run(&format!("recover --to new --url {url} --dry-run")).await.assert(code, answer);
    }
    node.drain().await;
}

#[tokio::test]
#[cfg_attr(not(feature = "test-tools"), ignore = "needs Helm")]
async fn the_own_cluster_and_mounted_ones_are_reached_without_a_stored_credential() {
    let helm = Helm::find();
    let release = Release::prepare("ferry-c").await;
    let authority = fs::read(release.plane.directory().join("ca.crt")).unwrap();
    let cluster =
        json!({"server": release.plane.server(), "certificate-authority-data": BASE64_STANDARD.encode(authority)});
    let print = r#"echo '{"status": {"token": "'"$TOKEN"'"}}'"#;
    let exec = json!({"apiVersion": "client.authentication.k8s.io/v1", "command": "/bin/sh", "args": ["-c", print]});
    release.create("ServiceAccount", "plugin", json!({})).await;
    let values = json!({
        "ownCluster": {"name": "home", "clusterRole": "cluster-admin"},
        "mountedClusters": {
            "projected": {"cluster": cluster, "audience": "https://localhost"},
            "foreign": {"cluster": cluster, "audience": "elsewhere"},
            "plugged": {"cluster": cluster, "exec": exec},
        },
        "plugins": {"volume": {"emptyDir": {}}},
        "inventory": {"env": [{"name": "TOKEN", "value": release.token("plugin", None).await}]},
        "access": {"viewers": [{"kind": "ServiceAccount", "name": "reader", "namespace": release.name}]},
    });
    release.install(&helm, &values).await.assert(0, "");
    let mut node = Node::new(&release);
    node.start("inventory").await;
    let authority = node.disk.path().join("ca.crt");
    fs::write(&authority, decoded(&release.get("v1", "Secret", "ferry-c-inventory-tls").await["data"]["ca.crt"]))
        .unwrap();
    let reader = Caller::new(&release, &node, "reader", &authority, &["inventory"]).await;

    // Only a user who may read CRDs is told that the plane has no Cluster API.
    for (name, answer) in [
        ("home", "Cluster API is not installed"),
        ("projected", "Cluster API is not installed"),
        ("foreign", "Unauthorized"),
        ("plugged", "system:serviceaccount:ferry-c:plugin"),
    ] {
        reader.run(&format!("providers list --from {name}")).await.assert(1, answer);
    }
    assert!(!release.may("runtime-manager", "list secrets default").await);
}
