//! Discovery at scale: replicas that come and go, and callers who ask for the same.

use std::net::SocketAddr;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

use ferry_api::discovery::StreamGraphRequest;
use ferry_api::{Credentials, DiscoveryClient, Link};
use ferry_sandbox::{Fault, Relay, RelayedRequest};
use futures::TryStreamExt;
use futures::future::join_all;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{Notify, Semaphore};

use crate::rig::{Case, Finished, Service, Setup, eventually, ferry, registering, succeeded};

/// More than the headers of a reply, and less than the graph of one Cluster.
const BYTES_BEFORE_DEATH: usize = 2500;

fn request(case: &Case) -> StreamGraphRequest {
    StreamGraphRequest { cluster: "source".into(), selection: case.move_request().selection, ..Default::default() }
}

async fn names(mut discovery: DiscoveryClient, request: StreamGraphRequest) -> Vec<String> {
    let chunks: Vec<_> = discovery.stream_graph(request).await.unwrap().into_inner().try_collect().await.unwrap();
    chunks.into_iter().flat_map(|chunk| chunk.nodes).map(|node| node.object.unwrap().name).collect()
}

async fn replica(case: &Case) -> Service {
    Service::start("discovery", [registering("source", case.planes.source.kubeconfig())]).await
}

fn address(service: &Service) -> SocketAddr {
    service.url.trim_start_matches("http://").parse().unwrap()
}

/// A port in front of a replica, which breaks its first connection in the middle of a graph once it is armed.
struct Fuse {
    address: SocketAddr,
    armed: Arc<AtomicBool>,
    /// Ends when it has blown.
    passing: tokio::task::JoinHandle<()>,
}

impl Fuse {
    /// `blow` gets the port, and decides what those find who call again.
    async fn new<F: Future<Output = ()> + Send>(
        behind: SocketAddr,
        blow: impl FnOnce(TcpListener) -> F + Send + 'static,
    ) -> Self {
        let (listener, armed) = (TcpListener::bind("127.0.0.1:0").await.unwrap(), Arc::<AtomicBool>::default());
        let (address, is_armed) = (listener.local_addr().unwrap(), armed.clone());
        let passing = tokio::spawn(async move {
            let (mut near, mut far) = (listener.accept().await.unwrap().0, TcpStream::connect(behind).await.unwrap());
            let ((mut from_near, mut to_near), (mut from_far, mut to_far)) = (near.split(), far.split());
            let replies = async {
                let (mut buffer, mut passed) = ([0; 500], 0);
                while passed < BYTES_BEFORE_DEATH {
                    let length = from_far.read(&mut buffer).await.unwrap();
                    passed += if is_armed.load(SeqCst) { length } else { 0 };
                    to_near.write_all(&buffer[..length]).await.unwrap();
                }
            };
            tokio::select! {
                () = replies => {}
                _ = tokio::io::copy(&mut from_near, &mut to_far) => panic!("the caller hung up first"),
            }
            drop(near);
            blow(listener).await;
        });
        Self { address, armed, passing }
    }
}

#[tokio::test]
async fn replicas_share_a_movers_calls_a_late_one_gets_its_turn_and_a_death_in_mid_stream_fails_no_move() {
    let case = Case::new().await;
    let before = case.seed(1).await;
    let (first, second) = tokio::join!(replica(&case), replica(&case));
    // A stand-in for the DNS of a headless Service.
    let dns = Arc::new(Mutex::new(vec![address(&first), address(&second)]));
    let records = dns.clone();
    let look_up = move |_, _| std::future::ready(Ok(records.lock().unwrap().clone()));
    let link = Link::to_replicas_found_by("http://localhost", &Credentials::default(), look_up).unwrap();
    let mover = case.setup().start_with(link);
    let whole = names(mover.discovery(), request(&case)).await;

    let late = replica(&case).await;
    let (behind, late) = (address(&late), Arc::new(Mutex::new(Some(late))));
    let doomed = late.clone();
    let fuse = Fuse::new(behind, async move |_| drop(doomed.lock().unwrap().take())).await;
    dns.lock().unwrap().push(fuse.address);
    let built = |service: &Service| service.count(|entry| entry["message"] == "built a graph");
    eventually("calls to all three", async || {
        assert_eq!(names(mover.discovery(), request(&case)).await, whole);
        [&first, &second, late.lock().unwrap().as_ref().unwrap()].iter().all(|it| built(it) > 0).then_some(())
    })
    .await;

    // A move asks for three graphs, so the late replica's turn comes. DNS goes on naming it.
    fuse.armed.store(true, SeqCst);
    succeeded(&mover.run_move(case.move_request()).await);
    case.assert_moved(&before).await;
    assert!(late.lock().unwrap().is_none(), "the replica was not killed");
    for _ in 0..3 {
        assert_eq!(names(mover.discovery(), request(&case)).await, [""; 0]);
    }
}

#[tokio::test]
async fn the_cli_asks_again_when_a_graph_breaks_off() {
    let case = Case::new().await;
    case.seed(1).await;
    let service = replica(&case).await;
    let behind = address(&service);
    let pass_the_next = async move |listener: TcpListener| {
        let (mut near, mut far) = (listener.accept().await.unwrap().0, TcpStream::connect(behind).await.unwrap());
        let _ = tokio::io::copy_bidirectional(&mut near, &mut far).await;
    };
    let fuse = Fuse::new(behind, pass_the_next).await;
    fuse.armed.store(true, SeqCst);
    let server = format!("--server=discovery=http://{}", fuse.address);
    Finished::run(ferry(["graph", "--from", "source", "-n", &case.namespace, &server])).await.assert(0, "wc0000-md-0");
    eventually("a second graph", async || (service.count(|it| it["message"] == "built a graph") == 2).then_some(()))
        .await;
    fuse.passing.await.unwrap();
}

#[tokio::test]
async fn equal_calls_share_a_read_but_never_one_that_began_before_them() {
    let case = Case::new().await;
    case.seed(0).await;
    let (reached, open) = (Arc::new(Notify::new()), Arc::new(Semaphore::new(0)));
    let (gate, reads) = ((reached.clone(), open.clone()), Arc::new(Mutex::new(0)));
    let counter = reads.clone();
    // It holds one list of the first read, while that read's others go through.
    let hold = move |request: RelayedRequest| {
        let ((reached, open), is_held) = (gate.clone(), request.path.ends_with("/machinepools"));
        *counter.lock().unwrap() += usize::from(is_held);
        async move {
            if is_held {
                reached.notify_one();
                open.acquire().await.unwrap_err();
            }
            Fault::None
        }
    };
    let relay = Relay::start(&case.planes.source, hold).await.unwrap();
    let mover = Setup { source: relay.kubeconfig().into(), ..case.setup() }.start();
    let first = tokio::spawn(names(mover.discovery(), request(&case)));
    reached.notified().await;

    case.add("Secret", "newer", &[]).await;
    let later = Vec::from_iter((0..20).map(|_| tokio::spawn(names(mover.discovery(), request(&case)))));
    // Another graph, on the same connection, gives those calls the time to arrive.
    names(mover.discovery(), StreamGraphRequest { cluster: "target".into(), ..all_namespaces() }).await;
    open.close();

    first.await.unwrap();
    assert!(join_all(later).await.into_iter().all(|names| names.unwrap().contains(&"newer".to_owned())));
    assert_eq!(*reads.lock().unwrap(), 2);
}

fn all_namespaces() -> StreamGraphRequest {
    let selection = ferry_api::discovery::Selection { all_namespaces: true, ..Default::default() };
    StreamGraphRequest { selection: Some(selection), ..Default::default() }
}
