//! Health while a service starts and drains, and a move that changes replicas under its watchers.

use std::collections::BTreeSet;
use std::process::Stdio;

use ferry_api::MoverClient;
use ferry_api::mover::watch_operation_response::Event;
use ferry_api::mover::{Outcome, State, WatchOperationRequest, WatchOperationResponse};
use ferry_sandbox::{Fault, Relay, RelayedRequest};
use serde_json::Value;
use tokio::io::{AsyncBufReadExt, BufReader, copy_bidirectional};
use tokio::net::{TcpListener, TcpStream};
use tonic::{Status, Streaming};
use tonic_health::pb::HealthCheckRequest;
use tonic_health::pb::health_check_response::ServingStatus;
use tonic_health::pb::health_client::HealthClient;

use super::pki::Authority;
use super::site::{Site, cli, link, outcome, verdict};
use crate::rig::wire::{Gate, creates_a_machine, deletes_a_machine};
use crate::rig::{Case, Finished, Service, assert_state, eventually, registering};

const PROBES: &str = "--health-listen=127.0.0.1:0";

async fn health(address: &str, service: &str) -> ServingStatus {
    let mut client = HealthClient::new(ferry_api::channel(&format!("http://{address}")).unwrap());
    client.check(HealthCheckRequest { service: service.into() }).await.unwrap().into_inner().status()
}

/// A stand-in for a Kubernetes Service: each connection goes to the first replica that is left. Returns its URL.
async fn in_front_of(replicas: [&Service; 2]) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("https://{}", listener.local_addr().unwrap());
    let addresses = replicas.map(|it| it.url.trim_start_matches("https://").parse::<std::net::SocketAddr>().unwrap());
    tokio::spawn(async move {
        while let Ok((mut near, _)) = listener.accept().await {
            let mut far = TcpStream::connect(&addresses[..]).await.unwrap();
            tokio::spawn(async move { copy_bidirectional(&mut near, &mut far).await });
        }
    });
    url
}

async fn watch(mut client: MoverClient, id: &str, after_sequence: u64) -> Streaming<WatchOperationResponse> {
    client.watch_operation(WatchOperationRequest { id: id.into(), after_sequence }).await.unwrap().into_inner()
}

async fn drain(
    mut stream: Streaming<WatchOperationResponse>,
    into: &mut Vec<WatchOperationResponse>,
) -> Result<(), Status> {
    while let Some(event) = stream.message().await? {
        into.push(event);
    }
    Ok(())
}

async fn assert_no_gap(midway: fn(&RelayedRequest) -> bool) {
    let case = Case::new().await;
    let (before, gate, mut site) = (case.seed(2).await, Gate::new(&case, midway).await, Site::new(&case));
    let (_peers, flags) = site.start_peers().await;
    let second = site.start("mover", &flags).await;
    site.clusters = [gate.wire.source.kubeconfig(), gate.wire.target.kubeconfig()];
    let first = site.start("mover", &[flags, vec![PROBES.into()]].concat()).await;
    let (probes, admin) = (first.address("serving health").await, site.admin());
    assert_eq!(health(&probes, "").await, ServingStatus::Serving);

    let id = uuid::Uuid::new_v4().to_string();
    let json = format!("-o json --hide-api-warnings=none --request-id {id}");
    let line = format!("move --from source --to target -n {} --settle 100ms {json}", case.namespace);
    let mut command = cli(&in_front_of([&first, &second]).await, &admin, &line).spawn().unwrap();
    let mut lines = BufReader::new(command.stdout.take().unwrap()).lines();
    let mut printed = vec![lines.next_line().await.unwrap().unwrap()];
    let [of_first, of_second] = [&first, &second].map(|it| ferry_api::mover_client(link(it, &admin)));
    let (stream, mut events) = (watch(of_first, &id, 0).await, Vec::new());

    gate.until_reached().await;
    let while_draining = async {
        eventually("the drain", async || (health(&probes, "").await == ServingStatus::NotServing).then_some(())).await;
        assert_eq!(health(&probes, "liveness").await, ServingStatus::Serving);
        gate.open();
    };
    let (_, (), broken) = tokio::join!(first.stop(), while_draining, drain(stream, &mut events));
    assert_eq!(verdict(&broken.unwrap_err()), "Unavailable SHUTTING_DOWN");
    let handed_on = events.last().unwrap().sequence;
    drain(watch(of_second, &id, handed_on).await, &mut events).await.unwrap();

    assert!(events.iter().map(|event| event.sequence).eq(1..=events.len() as u64), "{events:#?}");
    let Some(Event::Ended(ended)) = &events.last().unwrap().event else { panic!("{events:#?}") };
    assert_state(ended, State::Succeeded);
    assert_eq!(ended.started_by, "admin");
    let all = BTreeSet::from_iter(
        before.iter().map(|it| (it["kind"].as_str().unwrap(), it["metadata"]["name"].as_str().unwrap())),
    );
    for outcome in [Outcome::Created, Outcome::Deleted] {
        let told = events.iter().filter_map(|event| match &event.event {
            Some(Event::Object(done)) if done.outcome() == outcome => done.object.as_ref(),
            _ => None,
        });
        assert_eq!(BTreeSet::from_iter(told.map(|it| (it.kind.as_str(), it.name.as_str()))), all, "{outcome:?}");
    }
    case.assert_moved(&before).await;

    while let Some(line) = lines.next_line().await.unwrap() {
        printed.push(line);
    }
    Finished::of(command).await.assert(0, "reconnecting");
    let parse = |line: &String| serde_json::from_str::<WatchOperationResponse>(line).unwrap();
    assert_eq!(Vec::from_iter(printed.iter().map(parse)), events);
    second.logged(|line| line["message"] == "a run ended" && line["operation"] == id).await;
}

#[tokio::test]
async fn after_sigterm_during_the_copy_another_replica_finishes_and_watchers_miss_nothing() {
    assert_no_gap(creates_a_machine).await;
}

#[tokio::test]
async fn after_sigterm_past_the_commit_another_replica_finishes_and_watchers_miss_nothing() {
    assert_no_gap(deletes_a_machine).await;
}

#[tokio::test]
async fn the_health_port_serves_nothing_else_and_is_not_serving_before_the_service_is_ready() {
    let (case, files) = (Case::new().await, Authority::new());
    let silent = Relay::start(&case.planes.source, |_| std::future::pending::<Fault>()).await.unwrap();
    let mut command = Service::command("runtime-manager");
    command
        .args([PROBES, &registering("kcp", silent.kubeconfig()), "--config"])
        .arg(files.save(ferry_runtime::EXAMPLE_CONFIG));
    let mut starting = command.stderr(Stdio::piped()).kill_on_drop(true).spawn().unwrap();
    let line = BufReader::new(starting.stderr.as_mut().unwrap()).lines().next_line().await.unwrap().unwrap();
    let address = line.parse::<Value>().unwrap()["address"].as_str().unwrap().to_owned();

    assert_eq!(
        [health(&address, "").await, health(&address, "liveness").await],
        [ServingStatus::NotServing, ServingStatus::Serving]
    );
    let link = ferry_api::channel(&format!("http://{address}")).unwrap();
    for path in
        ["/ferry.runtime.v1.RuntimeService/ListPlans", "/grpc.reflection.v1.ServerReflection/ServerReflectionInfo"]
    {
        assert_eq!(outcome(link.clone(), path, &[]).await, "Unimplemented");
    }
}
