//! The metrics, traces and logs of the services' processes.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicU16, Ordering::SeqCst};

use ferry_api::mover::{GetOperationRequest, Handover, MoveRequest, State};
use ferry_api::operation::now;
use ferry_sandbox::{Fault, Method, Relay, RelayedRequest, kyma, required_tool};
use opentelemetry_proto::tonic::trace::v1::Span;
use serde_json::Value;

use crate::rig::collector::{Collector, attribute};
use crate::rig::prometheus::{ALERTS, Prometheus, SERVE_METRICS, scrape, scraped};
use crate::rig::{Case, Finished, Service, Setup, assert_state, eventually, ferry, registering};

const ORDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/runtime/provision.yaml");
/// A caller's trace, which the move is to continue.
const TRACE: u128 = 0xfe221;
const PAUSE_START: &str = r#"ferry_pause_start_timestamp_seconds{kind="move",management_cluster="source"}"#;

async fn command(service: &Service, line: &str) -> Finished {
    Finished::run(ferry(line.split(' ').chain(["--server", &service.url]))).await
}

#[tokio::test]
#[cfg_attr(not(feature = "test-tools"), ignore = "needs Prometheus")]
async fn a_move_that_changes_movers_keeps_its_trace_its_gauges_and_its_id_in_every_log() {
    let program = required_tool("prometheus");
    let (case, scratch, collector) = (Case::new().await, tempfile::tempdir().unwrap(), Collector::start());
    let (before, namespace) = (case.seed(2).await, &case.namespace);
    let start = async |name, own: &[String]| {
        let mut command = Service::command(name);
        command.args([SERVE_METRICS, "--otlp-endpoint", &collector.url, "--state-cluster=source"]).args(own);
        command.args(["--state-namespace", &case.state_namespace]).env("RUST_LOG", "trace");
        command.arg(registering("source", case.planes.source.kubeconfig()));
        Service::spawn(name, command.arg(registering("target", case.planes.target.kubeconfig()))).await
    };
    kyma::install_crds(&case.source).await.unwrap();
    let config = scratch.path().join("config.yaml");
    std::fs::write(&config, format!("{}\nnamespace: {namespace}", ferry_runtime::EXAMPLE_CONFIG)).unwrap();
    let config = [format!("--config={}", config.display())];
    let (discovery, inventory, manager) =
        tokio::join!(start("discovery", &[]), start("inventory", &[]), start("runtime-manager", &config));
    let peers = [&discovery, &inventory].map(|peer| format!("--{}={}", peer.name, peer.url));
    let mover_flags = [&peers[..], &[format!("--backup-root={}", scratch.path().display())]].concat();
    let first = start("mover", &mover_flags).await;

    // No KIM runs, so this operation stays in progress.
    command(&manager, &format!("runtime provision --no-wait -f {ORDER}")).await.assert(0, "");
    std::fs::create_dir(scratch.path().join("nightly")).unwrap();
    let began = now().seconds as f64;
    let backup = format!("backup --from source -n {namespace} --settle 100ms --directory nightly");
    command(&first, &backup).await.assert(0, "Backed up");

    case.block_move(&before, true).await;
    let handover = Some(Handover { keep_paused: true, ..Default::default() });
    let mut request = tonic::Request::new(MoveRequest { handover, ..case.move_request() });
    request.metadata_mut().insert("traceparent", format!("00-{TRACE:032x}-{:016x}-01", 1).parse().unwrap());
    let client = |mover: &Service| ferry_api::mover_client(ferry_api::channel(&mover.url).unwrap());
    let id = client(&first).r#move(request).await.unwrap().into_inner().operation.unwrap().id;
    let settling = r#"ferry_operation_advance_timestamp_seconds{kind="move",state="running",phase="settle"}"#;
    let (advanced, pause_start) = (scraped(&first, settling).await, scraped(&first, PAUSE_START).await);
    // From here on, a clock that started afresh would show.
    eventually("the next second", async || (now().seconds as f64 > advanced).then_some(())).await;
    let mut logs = vec![first.stop().await];

    let second = start("mover", &mover_flags).await;
    let prometheus = Prometheus::start(&program, &[&discovery, &inventory, &second, &manager]).await;
    second.logged(|line| line["operation"] == id && line["phase"] == "PHASE_SETTLE").await;
    assert_eq!(prometheus.value(settling).await, advanced);
    case.block_move(&before, false).await;
    assert_eq!(prometheus.value(r#"ferry_operations{kind="move",state="held",phase="resume"}"#).await, 1.0);
    assert_eq!(prometheus.value(PAUSE_START).await, pause_start);
    assert_eq!(prometheus.value("ferry_paused_clusters").await, 2.0);
    let backed_up = prometheus.value(r#"ferry_last_backup_timestamp_seconds{management_cluster="source"}"#).await;
    assert!((began..=pause_start).contains(&backed_up), "{backed_up}");
    let url = format!("file://{}/nightly", scratch.path().display());
    let mut follow =
        ferry(["backup", "--follow", "--from=target", "-n", namespace, "--url", &url, "--server", &second.url]);
    let follower = follow.kill_on_drop(true).spawn().unwrap();
    assert_alerts_name_real_series(&prometheus).await;
    drop(follower);

    command(&second, &format!("operations resume {id}")).await.assert(0, "Moved");
    client(&second).get_operation(GetOperationRequest { id: "none".into() }).await.unwrap_err();
    for fact in [
        "sum(up) == 4",
        r#"count(count by (job) (ferry_rpcs_total{code="ok"})) == 4"#,
        r#"count(count by (job) (ferry_kubernetes_requests_total{method="GET",code="200"})) == 4"#,
        r#"ferry_rpcs_total{method="GetOperation",code="invalid_argument"} == 1"#,
        r#"ferry_operations{kind="provision",state="running",phase="await_runtime"} == 1"#,
        r#"ferry_operations_ended_total{kind="move",state="succeeded"} == 1"#,
        r#"ferry_phase_duration_seconds_count{phase="commit"} == 1"#,
        r#"ferry_pause_duration_seconds_count{kind="move"} == 2"#,
        r#"absent(ferry_paused_clusters) and on() ferry_records_readable == 1"#,
    ] {
        prometheus.value(fact).await;
    }

    for service in [second, discovery, inventory] {
        logs.push(service.stop().await);
    }
    for log in logs {
        assert!(log.iter().any(|line| line["operation"] == id && line["trace_id"] == format!("{TRACE:032x}")));
        assert!(log.iter().all(|line| line["target"].as_str().unwrap().starts_with("ferry")));
    }
    manager.stop().await;
    assert_one_trace(&collector.spans(), &id);
}

/// Every metric in a rule has a series, with every label that a rule uses but `namespace`, which Prometheus adds.
async fn assert_alerts_name_real_series(prometheus: &Prometheus) {
    let rules: Value = serde_saphyr::from_str(&std::fs::read_to_string(ALERTS).unwrap()).unwrap();
    let rules = rules["groups"][0]["rules"].as_array().unwrap();
    assert_eq!(rules.len(), 4);
    for expression in rules.iter().map(|rule| rule["expr"].as_str().unwrap()) {
        let words = expression.split(|letter: char| !letter.is_ascii_lowercase() && letter != '_');
        let metrics: BTreeSet<&str> = words.filter(|word| word.starts_with("ferry_")).collect();
        let (labels, _) = expression.split_once("by (namespace, ").unwrap().1.split_once(')').unwrap();
        let matchers: Vec<String> = labels.split(", ").map(|label| format!(r#"{label}!="""#)).collect();
        assert!(!metrics.is_empty(), "{expression}");
        for metric in metrics {
            prometheus.value(&format!("{metric}{{{}}}", matchers.join(","))).await;
        }
    }
}

fn assert_one_trace(spans: &[(String, Span)], id: &str) {
    assert!(spans.iter().all(|(_, span)| attribute(&span.attributes, "target").starts_with("ferry")));
    assert!(spans.iter().any(|(service, span)| service == "ferry-runtime-manager" && span.name == "provision"));
    let trace: Vec<_> = spans.iter().filter(|(_, span)| span.trace_id == TRACE.to_be_bytes()).collect();
    let parent = |span: &Span| trace.iter().find(|it| it.1.span_id == span.parent_span_id).map(|it| &it.1.name[..]);
    let family: BTreeSet<String> = trace
        .iter()
        .map(|(service, it)| format!("{service}: {} < {}", it.name, parent(it).unwrap_or("caller")))
        .collect();
    let phases = "check lock pause settle copy verify commit delete resume".split(' ');
    let calls = [
        "ferry-mover: ferry.mover.v1.MoverService/Move < caller",
        "ferry-mover: move < ferry.mover.v1.MoverService/Move",
        "ferry-discovery: ferry.discovery.v1.DiscoveryService/StreamGraph < move",
        "ferry-inventory: ferry.inventory.v1.InventoryService/CompareClusters < move",
    ];
    assert_eq!(
        family,
        phases.map(|phase| format!("ferry-mover: {phase} < move")).chain(calls.map(Into::into)).collect()
    );

    // The first run, the takeover, and the resume, which is linked to its own call.
    let runs: Vec<&Span> = trace.iter().map(|(_, span)| span).filter(|span| span.name == "move").collect();
    let runs: Vec<_> = runs.iter().map(|run| (attribute(&run.attributes, "operation"), run.links.len())).collect();
    assert_eq!(runs, [(id, 0), (id, 0), (id, 1)]);
}

#[tokio::test]
async fn a_mover_reports_the_stopped_moves_of_another_and_goes_on_while_it_cannot_read_them() {
    let case = Case::new().await;
    let other = case.another().await;
    tokio::join!(case.seed(2), other.seed(1));
    let refusal = |status| Fault::Reply { status, message: "refused".into() };
    // One move stops in Delete. The other fails in Copy, and its undo stops once the source runs again.
    let refuse = move |namespace: String, also: &'static str| {
        move |it: RelayedRequest| {
            let is_refused = (it.method == Method::DELETE && !it.path.contains("leases")) || it.path.ends_with(also);
            let fits = it.is_write() && it.path.contains(&format!("/{namespace}/"));
            std::future::ready(if fits && is_refused { refusal(422) } else { Fault::None })
        }
    };
    let source = Relay::start(&case.planes.source, refuse(case.namespace.clone(), "nothing")).await.unwrap();
    let target = Relay::start(&case.planes.target, refuse(other.namespace.clone(), "/machines")).await.unwrap();
    let runner = Setup::new(source.kubeconfig(), target.kubeconfig(), &case.state_namespace).start();
    let ended = tokio::join!(runner.run_move(case.move_request()), runner.run_move(other.move_request()));
    <[_; 2]>::from(ended).iter().for_each(|operation| assert_state(operation, State::Stopped));

    let status = Arc::new(AtomicU16::new(0));
    let failing = status.clone();
    let home = Relay::start(&case.planes.target, move |_| {
        std::future::ready(Some(failing.load(SeqCst)).filter(|status| *status > 0).map_or(Fault::None, refusal))
    });
    let home = home.await.unwrap();
    let flags = [&registering("home", home.kubeconfig()), "--state-namespace", &case.state_namespace, SERVE_METRICS];
    let mover = Service::start("mover", flags).await;
    let assert_gauges = async || {
        for phase in ["delete", "undo"] {
            let series = format!(r#"ferry_operations{{kind="move",state="stopped",phase="{phase}"}}"#);
            assert_eq!(scraped(&mover, &series).await, 1.0);
        }
        assert_eq!(scraped(&mover, r#"ferry_paused_clusters{kind="move",management_cluster="source"}"#).await, 2.0);
    };
    assert_gauges().await;

    status.store(500, SeqCst);
    scraped(&mover, r#"ferry_kubernetes_retries_total{management_cluster="home"}"#).await;
    scraped(&mover, r#"ferry_kubernetes_requests_total{management_cluster="home",method="GET",code="500"}"#).await;
    status.store(422, SeqCst);
    let unreadable = r#"ferry_records_readable{management_cluster="home"} 0"#;
    eventually(unreadable, async || scrape(&mover).await.contains(unreadable).then_some(())).await;
    assert_gauges().await;

    command(&mover, "move --from invented --to invented -n invented").await.assert(1, "invented");
    scraped(&mover, r#"ferry_rpc_duration_seconds_count{method="Move"}"#).await;
    assert!(!scrape(&mover).await.contains("invented"));
}

#[tokio::test]
async fn traces_reach_a_collector_over_tls() {
    let authority = tempfile::NamedTempFile::new().unwrap();
    let collector = Collector::start_with_tls(authority.path()).await;
    let flags = ["--otlp-endpoint", &collector.url, "--otlp-ca-file", authority.path().to_str().unwrap()];
    let service = Service::start("discovery", flags).await;
    Finished::run(ferry(["rules", "--server", &service.url])).await.assert(0, "metal3");
    service.stop().await;
    assert!(collector.spans().iter().any(|(_, span)| span.name.ends_with("/ListRules")));
}
