//! A marker in every sort of Secret that the services read, and a search for it in all that they give out.

use std::io::Read;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

use base64::prelude::{BASE64_STANDARD, Engine};
use ferry_api::runtime::GetKubeconfigRequest;
use ferry_sandbox::{Fault, Method, Relay, RelayedRequest};
use serde_json::{Value, json};

use super::site::{Site, cli, link, trial};
use crate::rig::collector::Collector;
use crate::rig::prometheus::{SERVE_METRICS, scrape};
use crate::rig::{Case, Finished, Service, eventually};

const MARKER: &str = "marker-5f1c0de-never-shown";

/// All that was written to a cluster but Secrets: records, in every version, and Leases and Events.
#[derive(Default)]
struct Writes {
    text: Mutex<String>,
    /// Whether the target refuses the marked Secret, and quotes it.
    echoes: AtomicBool,
}

impl Writes {
    fn judge(&self, RelayedRequest { method, path, body, .. }: RelayedRequest) -> Fault {
        if method == Method::POST && body["metadata"]["name"] == "marked" && self.echoes.load(SeqCst) {
            let message = format!("denied the request: {MARKER} is weak, as is {}", body["data"]["password"]);
            return Fault::Reply { status: 400, message };
        }
        if !path.contains("/secrets") && !path.ends_with("/tokenreviews") {
            let mut text = self.text.lock().unwrap();
            *text += &format!("{path} {body}\n");
            if let Some(journal) = body["binaryData"]["body"].as_str().filter(|it| !it.is_empty()) {
                flate2::read::GzDecoder::new(&BASE64_STANDARD.decode(journal).unwrap()[..])
                    .read_to_string(&mut text)
                    .unwrap();
            }
        }
        Fault::None
    }
}

async fn add_secret(case: &Case, namespace: &str, name: &str, data: Value) {
    let metadata = json!({"name": name, "namespace": namespace});
    case.source
        .create(&json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": data}))
        .await
        .unwrap();
}

/// Registers kubeconfigs that hold the marker and cannot be used. Returns each one's name, and what its refusal says.
async fn register_unusable(site: &Site<'_>) -> Vec<(String, String)> {
    let (case, file) = (site.case, site.authority.save(MARKER));
    let plain: Value = serde_json::from_slice(&std::fs::read(case.planes.source.kubeconfig()).unwrap()).unwrap();
    let with = |section: &str, field: &str, value: Value| {
        let mut kubeconfig = plain.clone();
        kubeconfig["users"][0]["user"]["token"] = MARKER.into();
        kubeconfig[format!("{section}s")][0][section][field] = value;
        kubeconfig.to_string()
    };
    let proof = site.backups.path().join("ran");
    let program = json!({"apiVersion": "client.authentication.k8s.io/v1", "command": "/bin/touch", "args": [proof]});
    let outside = [
        ("user", "exec", program),
        ("user", "auth-provider", json!({"name": "oidc", "config": {"id-token": MARKER}})),
        ("user", "tokenFile", json!(file)),
        ("user", "client-certificate", json!(file)),
        ("user", "client-key", json!(file)),
        ("cluster", "certificate-authority", json!(file)),
    ];
    let mut kubeconfigs =
        Vec::from(outside.map(|(section, field, value)| (with(section, field, value), format!("it sets {field},"))));
    kubeconfigs
        .push((format!("users:\n- name: a\n  user:\n    token: {MARKER}: [\n"), "not a valid kubeconfig".into()));
    kubeconfigs.push((with("user", "token", json!(MARKER)), "renew the credentials".into()));
    let mut registered = Vec::new();
    for (at, (text, refusal)) in kubeconfigs.into_iter().enumerate() {
        add_secret(case, &case.state_namespace, &format!("bad-{at}"), json!({"value": text})).await;
        registered.push((format!("bad-{at}"), refusal));
    }
    registered
}

#[tokio::test]
async fn no_secret_and_no_token_shows_in_a_log_an_error_an_event_a_metric_a_trace_or_a_record() {
    let (case, writes, collector) = (Case::new().await, Arc::<Writes>::default(), Collector::start());
    let relay = async |plane| {
        let writes = writes.clone();
        Relay::start(plane, move |request| std::future::ready(writes.judge(request))).await.unwrap()
    };
    let relays = [relay(&case.planes.source).await, relay(&case.planes.target).await];
    let flags = vec![SERVE_METRICS.into(), format!("--otlp-endpoint={}", collector.url)];
    let site = Site { clusters: relays.each_ref().map(Relay::kubeconfig), flags, ..Site::new(&case) };
    let (([discovery, inventory], flags), manager, seeded) =
        tokio::join!(site.start_peers(), site.start_manager(&[]), case.seed(1));
    let (mover, user, namespace) = (site.start("mover", &flags).await, site.account("user").await, &case.namespace);
    site.grant("* * - -", &[&user.name]).await;

    let told = Mutex::new(String::new());
    let run = async |service: &Service, line: String, code, text: &str| {
        let finished = Finished::run(cli(&service.url, &user.credentials, &format!("{line} -o json"))).await;
        finished.assert(code, text);
        *told.lock().unwrap() += &(finished.stdout + &finished.stderr);
    };
    for (at, (name, refusal)) in register_unusable(&site).await.into_iter().enumerate() {
        let (service, line) =
            [(&discovery, "graph"), (&inventory, "providers list"), (&mover, "move --to target")][at % 3];
        run(service, format!("{line} --from {name}"), 1, &refusal).await;
    }
    assert!(!site.backups.path().join("ran").exists());

    let encoded = BASE64_STANDARD.encode(MARKER);
    let marked = case.add("Secret", "marked", &[seeded.get("Cluster", "wc0000").unwrap()]).await;
    let (from, settle, url) = (format!("--from source -n {namespace}"), "--settle 100ms", site.folder(namespace));
    run(&mover, format!("backup {from} {settle} --url {url}"), 0, "SUCCEEDED").await;
    // `kubectl apply` leaves a copy of the values in an annotation.
    let copy = json!({"stringData": {"password": MARKER}}).to_string();
    let applied = json!({"kubectl.kubernetes.io/last-applied-configuration": copy});
    case.source
        .patch(&marked, &json!({"metadata": {"annotations": applied}, "data": {"password": encoded}}))
        .await
        .unwrap();
    run(&discovery, format!("graph {from}"), 0, "marked").await;
    run(&mover, format!("backup diff {url} --from source"), 0, "marked").await;
    writes.echoes.store(true, SeqCst);
    let moving = format!("move {from} --to target {settle}");
    run(&mover, moving.clone(), 3, "[hidden] is weak").await;
    run(&mover, format!("{moving} --accept TARGET_REFUSES"), 1, "[hidden] is weak").await;
    writes.echoes.store(false, SeqCst);
    run(&mover, format!("move {from} --to target {settle}"), 0, "SUCCEEDED").await;
    assert_eq!(case.target.get(&marked).await.unwrap().unwrap()["data"]["password"], encoded);
    run(&mover, "operations list".into(), 0, "STATE_FAILED").await;

    let (mut client, mut order) = (ferry_api::runtime_client(link(&manager, &user.credentials)), trial("shop"));
    let credentials = format!(r#"{{"sm_operator_credentials": {{"clientsecret": "{MARKER}"}},"#);
    order.context_json = order.context_json.replacen('{', &credentials, 1);
    client.provision(order).await.unwrap();
    add_secret(&case, namespace, "kubeconfig-shop", json!({"config": MARKER})).await;
    let request = GetKubeconfigRequest { instance_id: "shop".into() };
    let kubeconfig = eventually("the kubeconfig", async || client.get_kubeconfig(request.clone()).await.ok()).await;
    assert_eq!(kubeconfig.into_inner().kubeconfig, MARKER);
    run(&manager, "runtime get shop".into(), 0, &user.name).await;

    let (mut metrics, mut logs) = (String::new(), String::new());
    for service in [discovery, inventory, mover, manager] {
        metrics += &scrape(&service).await;
        logs += &Value::from(service.stop().await).to_string();
    }
    let token = std::fs::read_to_string(user.credentials.token_file.as_ref().unwrap()).unwrap();
    for (place, text, proof) in [
        ("errors and events", told.into_inner().unwrap(), "OUTCOME_CREATED"),
        ("logs", logs, "GetKubeconfig"),
        ("metrics", metrics, r#"method="Move""#),
        ("traces", format!("{:?}", collector.spans()), "MoverService/Move"),
        ("records", writes.text.lock().unwrap().clone(), r#""name":"marked""#),
    ] {
        assert!(text.contains(proof), "the {place} lack {proof}");
        for secret in [MARKER, &encoded, token.trim()] {
            assert_eq!(text.lines().find(|line| line.contains(secret)), None, "in the {place}");
        }
    }
}
