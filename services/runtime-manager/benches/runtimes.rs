//! Renders a second on one core, and a thousand runtimes provisioned at once beside the bare writes that they need.
//! Then a thousand Runtimes imported.
//!
//! The API server is real. KIM is a stand-in that makes each Runtime ready with one write.
//! `FERRY_BENCH_RUNTIMES` sets another number of runtimes.

use std::error::Error;
use std::hint::black_box;
use std::process::Stdio;
use std::time::{Duration, Instant};

use ferry_api::runtime::{self as api, OperationState, WatchOperationRequest};
use ferry_api::{RuntimeClient, channel, runtime_client};
use ferry_runtime::{Config, Driver, EXAMPLE_CONFIG, Generated, ProvisionRequest, admit, render};
use ferry_sandbox::kyma::{API_VERSION, Kim, KimOptions, install_crds};
use ferry_sandbox::{ControlPlane, Method, Programs};
use futures::{StreamExt, TryStreamExt};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, Command};

type Outcome<T> = Result<T, Box<dyn Error>>;

const RENDERS_OF_EACH: usize = 100;
const RUNTIMES: usize = 1000;
const BARE_WRITES_AT_ONCE: usize = 64;
const EXAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/runtime");
const NAMESPACE: &str = "kcp-system";

#[tokio::main]
async fn main() -> Outcome<()> {
    let config = Config::load(EXAMPLE_CONFIG.as_bytes(), None, None)?;
    let example = ProvisionRequest::from_document(&std::fs::read(format!("{EXAMPLES}/provision.yaml"))?)?;
    let order = |number| ProvisionRequest {
        instance_id: format!("instance-{number}"),
        runtime_id: String::new(),
        shoot_name: String::new(),
        ..example.clone()
    };
    let count = std::env::var("FERRY_BENCH_RUNTIMES").map_or(Ok(RUNTIMES), |count| count.parse())?;
    let (orders, renders) = (Vec::from_iter((0..count).map(order)), count * RENDERS_OF_EACH);

    let started = Instant::now();
    for order in orders.iter().cycle().take(renders) {
        black_box(rendered(&config, order)?.to_string());
    }
    println!(
        "renders a second on one core, from JSON text to JSON text: {:.0}",
        renders as f64 / started.elapsed().as_secs_f64()
    );

    let (service, peak_mib, record) = through_the_service(&orders).await?;
    let runtimes = orders.iter().map(|order| rendered(&config, order)).collect::<Outcome<Vec<_>>>()?;
    let bare = bare_writes(runtimes.clone(), &record).await?;
    let ratio = service.as_secs_f64() / bare.as_secs_f64();
    println!("{count} runtimes at once, none lost: {service:.1?}, with the service at {peak_mib} MiB at most");
    println!("their bare writes: {bare:.1?}; the service takes {ratio:.2} times as long");

    let (import, peak_mib) = import_all(&runtimes).await?;
    println!("{count} Runtimes imported, none changed: {import:.1?}, with the service at {peak_mib} MiB at most");
    Ok(())
}

fn rendered(config: &Config, order: &ProvisionRequest) -> Outcome<Value> {
    let ids = Generated::from_random(std::array::from_fn(|_| fastrand::u8(..)));
    Ok(render(config, &admit(config, order, &ids)?, Driver::Kim)?)
}

/// Each side gets a new API server, so that neither inherits the other's objects.
async fn plane() -> Outcome<(ControlPlane, Kim)> {
    let plane = ControlPlane::start_bare(&Programs { controller_manager: None, ..Programs::locate().await? }).await?;
    install_crds(plane.client()).await?;
    plane.client().create_namespace(NAMESPACE).await?;
    let options = KimOptions { delay: Duration::ZERO, minimal: true, ..KimOptions::default() };
    let kim = Kim::start(plane.client(), NAMESPACE, options).await?;
    Ok((plane, kim))
}

/// Returns the time until the last operation has ended, the service's peak memory, and one of its records.
async fn through_the_service(orders: &[ProvisionRequest]) -> Outcome<(Duration, u64, Value)> {
    let (plane, kim) = plane().await?;
    let (service, client) = start_service(&plane).await?;
    let started = Instant::now();
    futures::future::try_join_all(orders.iter().map(|order| provision(client.clone(), order.clone()))).await?;
    let elapsed = started.elapsed();

    assert_eq!(ready_runtimes(&plane).await?, orders.len());
    assert_eq!(kim.shoots().values().filter(|shoot| shoot.built == 1).count(), orders.len());
    let mut records = plane.client().list("v1", "ConfigMap", NAMESPACE).await?;
    assert_eq!(records.len(), orders.len());
    Ok((elapsed, peak_mib(&service)?, records.swap_remove(0)))
}

/// Returns the time of the import, and the service's peak memory.
async fn import_all(runtimes: &[Value]) -> Outcome<(Duration, u64)> {
    let (plane, _kim) = plane().await?;
    let creates = futures::stream::iter(runtimes).map(|runtime| plane.client().create(runtime));
    creates.buffer_unordered(BARE_WRITES_AT_ONCE).map_ok(drop).try_collect::<()>().await?;
    while ready_runtimes(&plane).await? < runtimes.len() {
        tokio::time::sleep(Duration::from_secs(1)).await;
    }
    let before = plane.client().list(API_VERSION, "Runtime", NAMESPACE).await?;
    let (service, mut client) = start_service(&plane).await?;

    let started = Instant::now();
    let targets = Some(api::Targets { filter: Some(api::Filter::default()), runtimes: Vec::new() });
    let stream = client.import(api::ImportRequest { targets, validate_only: false }).await?.into_inner();
    let verdicts: Vec<_> = stream.map_ok(|it| it.report.unwrap_or_default().verdict()).try_collect().await?;
    let elapsed = started.elapsed();

    assert_eq!(verdicts, vec![api::Verdict::Done; runtimes.len()]);
    assert_eq!(plane.client().list("v1", "ConfigMap", NAMESPACE).await?.len(), runtimes.len());
    // This compares their resourceVersions too.
    assert!(plane.client().list(API_VERSION, "Runtime", NAMESPACE).await? == before, "a Runtime has changed");
    Ok((elapsed, peak_mib(&service)?))
}

fn peak_mib(service: &Child) -> Outcome<u64> {
    let status = std::fs::read_to_string(format!("/proc/{}/status", service.id().ok_or("the service has ended")?))?;
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.trim().strip_suffix(" kB")?.parse().ok());
    Ok(peak.map(|kib: u64| kib / 1024).ok_or("no VmHWM")?)
}

async fn start_service(plane: &ControlPlane) -> Outcome<(Child, RuntimeClient)> {
    let mut command = Command::new(env!("CARGO_BIN_EXE_ferry-runtime-manager"));
    command.args(["--listen=127.0.0.1:0", "--state-namespace", NAMESPACE, &format!("--config={EXAMPLES}/config.yaml")]);
    command.arg(format!("--kubeconfig=home={}", plane.kubeconfig().display()));
    let mut service = command.env_remove("RUST_LOG").stderr(Stdio::piped()).kill_on_drop(true).spawn()?;
    let mut log = BufReader::new(service.stderr.take().ok_or("no log")?).lines();
    let address = loop {
        let entry: Value = serde_json::from_str(&log.next_line().await?.ok_or("the service did not start")?)?;
        if let Some(address) = entry["address"].as_str() {
            break address.to_owned();
        }
    };
    // A full pipe would stop the service.
    tokio::spawn(async move { tokio::io::copy(&mut log.into_inner(), &mut tokio::io::sink()).await });
    Ok((service, runtime_client(channel(&format!("http://{address}"))?)))
}

async fn provision(mut client: RuntimeClient, order: ProvisionRequest) -> Outcome<()> {
    let request = api::ProvisionRequest {
        instance_id: order.instance_id,
        service_id: order.service_id,
        plan: order.plan,
        platform_region: order.platform_region,
        context_json: order.context,
        parameters_json: order.parameters,
        secret_binding_name: order.secret_binding_name,
        ..Default::default()
    };
    let mut operation = client.provision(request).await?.into_inner().operation.ok_or("no operation")?;
    let watch = WatchOperationRequest { id: operation.id.clone(), after_sequence: operation.sequence };
    let mut versions = client.watch_operation(watch).await?.into_inner();
    while let Some(version) = versions.message().await? {
        operation = version.operation.unwrap_or_default();
    }
    assert_eq!(operation.state(), OperationState::Succeeded, "{operation:?}");
    Ok(())
}

/// A record, the Runtime, and the record again, with no check and no wait between them.
async fn bare_writes(runtimes: Vec<Value>, record: &Value) -> Outcome<Duration> {
    let ((plane, kim), count) = (plane().await?, runtimes.len());
    let client = plane.client();
    let write = async |runtime: Value| {
        let name = runtime["metadata"]["name"].as_str().unwrap_or_default();
        let metadata = json!({"name": name, "namespace": NAMESPACE, "labels": record["metadata"]["labels"]});
        let mut body = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": record["data"]});
        client.create(&body).await?;
        client.create(&runtime).await?;
        body["data"]["format"] = "0".into();
        client.request(Method::PUT, &client.path(&body).await?, Some(&body)).await.map(drop)
    };
    let started = Instant::now();
    futures::stream::iter(runtimes).map(write).buffer_unordered(BARE_WRITES_AT_ONCE).try_collect::<()>().await?;
    while kim.shoots().len() < count {
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
    Ok(started.elapsed())
}

async fn ready_runtimes(plane: &ControlPlane) -> Outcome<usize> {
    let runtimes = plane.client().list(API_VERSION, "Runtime", NAMESPACE).await?;
    Ok(runtimes.iter().filter(|runtime| runtime["status"]["state"] == "Ready").count())
}
