//! How much one caller may ask for, and how long a call may take.

use std::time::Duration;

use ferry_api::discovery::discovery_service_server::{DiscoveryService, DiscoveryServiceServer};
use ferry_api::discovery::{ListRulesRequest, ListRulesResponse, StreamGraphRequest, StreamGraphResponse};
use ferry_api::mover::{
    BackupRequest, DiffBackupRequest, ExtractBackupRequest, VerifyBackupRequest, WatchOperationRequest,
};
use futures::future::join_all;
use futures::stream::BoxStream;
use prost::Message;
use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::sync::{mpsc, oneshot};
use tonic::transport::Server;
use tonic::transport::server::TcpIncoming;
use tonic::{Request, Response, Status};

use super::site::{Site, link, outcome, trial, verdict};
use super::web::{GRAPH, frames, plain_call};
use crate::rig::{Case, Service, eventually, registering};

const BACKUPS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../backup/tests/fixtures");

/// A call's timeout, and a channel that closes when the call ends.
type Call = (Option<Duration>, oneshot::Receiver<()>);

/// A stand-in for discovery that reports each call, and never answers.
struct Silent(mpsc::UnboundedSender<Call>);

#[tonic::async_trait]
impl DiscoveryService for Silent {
    type StreamGraphStream = BoxStream<'static, Result<StreamGraphResponse, Status>>;

    async fn stream_graph(
        &self,
        call: Request<StreamGraphRequest>,
    ) -> Result<Response<Self::StreamGraphStream>, Status> {
        let (_open, ended) = oneshot::channel();
        let _ = self.0.send((ferry_api::deadline::timeout_of(call.metadata().as_ref()), ended));
        std::future::pending().await
    }

    async fn list_rules(&self, _: Request<ListRulesRequest>) -> Result<Response<ListRulesResponse>, Status> {
        std::future::pending().await
    }
}

/// The flags of a mover whose operations never get past their checks, and the calls that it makes for them.
fn stalled() -> (Vec<String>, mpsc::UnboundedReceiver<Call>) {
    let (incoming, (sender, calls)) =
        (TcpIncoming::bind(([127, 0, 0, 1], 0).into()).unwrap(), mpsc::unbounded_channel());
    let flags = ["discovery", "inventory"].map(|peer| format!("--{peer}=http://{}", incoming.local_addr().unwrap()));
    tokio::spawn(Server::builder().serve_with_incoming(DiscoveryServiceServer::new(Silent(sender)), incoming));
    (flags.into(), calls)
}

fn parsed<R: serde::de::DeserializeOwned>(request: &serde_json::Value) -> R {
    serde_json::from_value(request.clone()).unwrap()
}

#[tokio::test]
async fn one_address_gets_only_its_share_of_handshakes_and_one_connection_of_streams() {
    let case = Case::new().await;
    let site = Site::new(&case);
    let discovery = site.start("discovery", &["--health-listen=127.0.0.1:0".into()]).await;
    let address = discovery.address("listening").await;
    let _silent = join_all((0..100).map(|_| TcpStream::connect(&address))).await;
    discovery.logged(|line| line["error"].as_str().is_some_and(|it| it.contains("64 TLS handshakes"))).await;

    // A server begins with its SETTINGS frame. The setting 3 is the most streams.
    let mut probe = TcpStream::connect(discovery.address("serving health").await).await.unwrap();
    probe.write_all(b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n").await.unwrap();
    let mut header = [0; 9];
    probe.read_exact(&mut header).await.unwrap();
    let mut settings = vec![0; header[2].into()];
    probe.read_exact(&mut settings).await.unwrap();
    assert!(settings.chunks(6).any(|setting| setting == [0, 3, 0, 0, 0, 16]), "{settings:?}");
}

#[tokio::test]
async fn each_caller_has_its_own_limits_and_is_refused_at_once_beyond_them() {
    let case = Case::new().await;
    let site = Site::new(&case);
    let limits = ["--max-operations-per-caller=1".to_owned(), "--max-calls-per-caller=2".to_owned()];
    let (mover_flags, rate) = ([&stalled().0[..], &limits].concat(), ["--max-rate-per-caller=1".to_owned()]);
    let (manager, discovery) = tokio::join!(site.start_manager(&limits), site.start("discovery", &rate));
    let mover = site.start("mover", &mover_flags).await;
    let [ada, bob] = ["ada", "bob"].map(|user| site.authority.issue(user, "system:masters"));

    let [mut adas, mut bobs] = [&ada, &bob].map(|user| ferry_api::mover_client(link(&mover, user)));
    let first = ferry_api::mover::MoveRequest { request_id: uuid::Uuid::new_v4().to_string(), ..case.move_request() };
    let other = ferry_api::mover::MoveRequest { validate_only: true, ..case.move_request() };
    let id = adas.r#move(first.clone()).await.unwrap().into_inner().operation.unwrap().id;
    assert_eq!(verdict(&adas.r#move(other.clone()).await.unwrap_err()), "ResourceExhausted TOO_MANY_OPERATIONS");
    assert_eq!(adas.r#move(first).await.unwrap().into_inner().operation.unwrap().id, id);
    let root = format!("file://{}", site.backups.path().display());
    let reading = json!({"location": {"url": root}, "url": root, "directory": "out", "cluster": "source"});
    let refusals = [
        adas.verify_backup(parsed::<VerifyBackupRequest>(&reading)).await.unwrap_err(),
        adas.diff_backup(parsed::<DiffBackupRequest>(&reading)).await.unwrap_err(),
        adas.extract_backup(parsed::<ExtractBackupRequest>(&reading)).await.unwrap_err(),
    ];
    assert_eq!(refusals.each_ref().map(verdict), ["ResourceExhausted TOO_MANY_OPERATIONS"; 3]);
    bobs.r#move(other.clone()).await.unwrap();

    let watch = WatchOperationRequest { id: id.clone(), after_sequence: 0 };
    let open = async |client: &mut ferry_api::MoverClient| client.watch_operation(watch.clone()).await;
    let streams = [open(&mut adas).await.unwrap(), open(&mut adas).await.unwrap()];
    assert_eq!(verdict(&open(&mut adas).await.unwrap_err()), "ResourceExhausted TOO_MANY_CALLS");
    open(&mut bobs).await.unwrap();
    drop(streams);
    let cancel = ferry_api::mover::CancelOperationRequest { id };
    eventually("the streams' slots free", async || adas.cancel_operation(cancel.clone()).await.ok()).await;
    eventually("the operation's slot free", async || adas.r#move(other.clone()).await.ok()).await;

    let huge = BackupRequest { source: "x".repeat(4 << 20), ..Default::default() };
    assert_eq!(verdict(&adas.backup(huge).await.unwrap_err()), "ResourceExhausted REQUEST_TOO_LARGE");
    let selection = ferry_api::discovery::Selection { clusters: vec![String::new(); 70_000], ..Default::default() };
    let many = BackupRequest { selection: Some(selection), ..Default::default() };
    assert_eq!(verdict(&adas.backup(many).await.unwrap_err()), "ResourceExhausted REQUEST_TOO_LARGE");

    let [mut adas, mut bobs] = [&ada, &bob].map(|user| ferry_api::runtime_client(link(&manager, user)));
    adas.provision(trial("one")).await.unwrap();
    assert_eq!(verdict(&adas.provision(trial("two")).await.unwrap_err()), "ResourceExhausted TOO_MANY_OPERATIONS");
    adas.provision(trial("one")).await.unwrap();
    bobs.provision(trial("two")).await.unwrap();

    let hasty = link(&discovery, &ada);
    let answers = join_all((0..100).map(|_| outcome(hasty.clone(), GRAPH, &[]))).await;
    assert!(answers.iter().any(|answer| answer == "ResourceExhausted RATE_EXCEEDED"), "{answers:?}");
    assert_eq!(outcome(link(&discovery, &bob), GRAPH, &[]).await, "InvalidArgument INVALID_FIELD");
}

#[tokio::test]
async fn a_deadline_and_a_cancellation_reach_the_next_service_and_a_deadline_ends_a_stream() {
    let (case, (mut flags, mut calls)) = (Case::new().await, stalled());
    flags.extend([registering("source", case.planes.source.kubeconfig()), format!("--backup-root={BACKUPS}")]);
    flags.push(format!("--state-namespace={}", case.state_namespace));
    let mover = Service::start("mover", flags).await;
    let client = ferry_api::mover_client(ferry_api::channel(&mover.url).unwrap());

    let diff: DiffBackupRequest =
        serde_json::from_value(json!({"location": {"directory": "format-1"}, "cluster": "source"})).unwrap();
    let (mut request, hour) = (Request::new(diff), Duration::from_secs(3600));
    request.set_timeout(hour);
    let mut impatient = client.clone();
    let (timeout, ended) = tokio::select! {
        answer = impatient.diff_backup(request) => panic!("{answer:?}"),
        call = calls.recv() => call.unwrap(),
    };
    assert!((hour / 2..hour).contains(&timeout.unwrap()));
    ended.await.unwrap_err();

    let dry_run = ferry_api::mover::MoveRequest { target: String::new(), validate_only: true, ..case.move_request() };
    let mut request = Request::new(dry_run);
    request.set_timeout(hour);
    let id = client.clone().r#move(request).await.unwrap().into_inner().operation.unwrap().id;
    assert_eq!(calls.recv().await.unwrap().0, None, "an operation outlives its call");
    let watch = WatchOperationRequest { id, after_sequence: 0 }.encode_to_vec();
    let watch = plain_call(&mover, "/ferry.mover.v1.MoverService/WatchOperation", &watch).header("grpc-timeout", "2S");
    let body = watch.send().await.unwrap().bytes().await.unwrap();
    assert!(String::from_utf8_lossy(frames(&body).last().unwrap()).contains("grpc-status:4\r\n"));
}
