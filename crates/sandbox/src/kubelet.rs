//! A stand-in for the kubelet and kube-proxy, which runs the real programs of a control plane's Pods.
//!
//! Kubernetes' own controllers turn Deployments into Pods, roll them out and write the Deployments' status. The
//! stand-in only runs each Pod and reports whether it is ready.

mod container;
mod network;
mod pod;
mod probe;
mod proxy;

use std::collections::HashMap;
use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use tokio::net::TcpListener;
use tokio::task::JoinSet;

use self::container::Image;
use self::network::Network;
use self::proxy::{Endpoints, ServiceProxy};
use crate::client::text;
use crate::{ApiError, Client, ControlPlane, PlaneError, VolumeError, background};

const SYNC_PERIOD: Duration = Duration::from_millis(250);

/// What the stand-in for the kubelet runs, and what its Pods can reach.
#[derive(Clone, Debug)]
pub struct KubeletOptions {
    /// Holds a statically linked program for each image: `NAME/TAG` stands for `REGISTRY/PATH/NAME:TAG`.
    pub images: PathBuf,
    /// What Pods reach besides their API server.
    pub shared_ports: Option<SharedPorts>,
}

/// Ports on 127.0.0.1 that one image serves to the Pods of all control planes, such as those of workload clusters.
#[derive(Clone, Debug)]
pub struct SharedPorts {
    /// The name of the image that listens on them. Its Pods keep these ports to themselves.
    pub image: String,
    /// In every other Pod, these ports lead to the same ports of the host.
    pub ports: Range<u16>,
    /// Whether the host's ports lead to this control plane's Pod of the image. Only one control plane can have them.
    pub publish: bool,
}

/// A stand-in for the kubelet of one control plane. Its Pods are killed when it is dropped.
///
/// A Pod's first container runs as a process with a root directory and a network namespace of its own. So its
/// arguments, ports and mount paths stay as they are, and it logs in with its ServiceAccount's token. Host paths are
/// empty, and there are no resource limits or liveness probes.
///
/// It needs `unshare`, `ip`, and root's capabilities, such as `unshare --map-root-user --net` gives.
#[derive(Debug)]
pub struct StandInKubelet {
    _tasks: Vec<JoinSet<()>>,
}

impl StandInKubelet {
    /// Starts the workload controllers of `plane`, and runs its Pods from now on.
    pub async fn start(plane: &ControlPlane, options: KubeletOptions) -> Result<Self, PlaneError> {
        // Otherwise missing capabilities would only show as Pods that never start.
        Network::create().await.map_err(PlaneError::io("create a network namespace"))?;
        plane.start_workload_controllers()?;
        let client = plane.client().clone();
        let node = Arc::new(Node { client, api_server: plane.address(), options, endpoints: Arc::default() });
        let mut tasks = node.publish_shared_ports().await.map_err(PlaneError::io("listen on a shared port"))?;
        tasks.push(background::spawn(sync(node)));
        Ok(Self { _tasks: tasks })
    }
}

/// Why a Pod does not run. It is reported in the Pod's status.
#[derive(Debug, thiserror::Error)]
enum PodError {
    #[error("there is no program at {}", .0.display())]
    NoImage(PathBuf),
    #[error("the variable {0} has no value")]
    NoValue(String),
    #[error("the program exited; its log ends:\n{0}")]
    Exited(String),
    #[error(transparent)]
    Volume(#[from] VolumeError),
    #[error(transparent)]
    Api(#[from] ApiError),
    #[error(transparent)]
    Io(#[from] io::Error),
}

/// What the Pods of one control plane share.
struct Node {
    client: Client,
    api_server: SocketAddr,
    options: KubeletOptions,
    endpoints: Arc<Endpoints>,
}

impl Node {
    async fn publish_shared_ports(&self) -> io::Result<Vec<JoinSet<()>>> {
        let Some(shared) = self.options.shared_ports.as_ref().filter(|shared| shared.publish) else {
            return Ok(Vec::new());
        };
        let mut tasks = Vec::new();
        for port in shared.ports.clone() {
            let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await?;
            let image = shared.image.clone();
            let serves = move |pod: &Value| (Image::of(pod).name == image).then_some(port);
            tasks.push(self.endpoints.serve(listener, serves));
        }
        Ok(tasks)
    }
}

async fn sync(node: Arc<Node>) {
    let mut workers = HashMap::new();
    let mut proxy = ServiceProxy::new(Arc::clone(&node.endpoints));
    loop {
        // While the API server does not answer, everything keeps running.
        if let Ok(pods) = node.client.list("v1", "Pod", "").await {
            workers.retain(|known: &String, _| pods.iter().any(|pod| uid(pod) == known));
            for pod in pods {
                let worker = workers.entry(uid(&pod).to_owned());
                worker.or_insert_with(|| background::spawn(pod::keep_running(Arc::clone(&node), pod)));
            }
        }
        if let Ok(services) = node.client.list("v1", "Service", "").await {
            proxy.sync(&services).await;
        }
        tokio::time::sleep(SYNC_PERIOD).await;
    }
}

fn uid(object: &Value) -> &str {
    text(&object["metadata"]["uid"])
}

fn first_container(pod: &Value) -> &Value {
    &pod["spec"]["containers"][0]
}

/// The number of a port that a Service or a probe gives by number or by name.
fn port_number(pod: &Value, port: &Value) -> Option<u16> {
    let number = match port {
        Value::String(_) => {
            let ports = first_container(pod)["ports"].as_array()?;
            &ports.iter().find(|declared| declared["name"] == *port)?["containerPort"]
        }
        number => number,
    };
    number.as_u64()?.try_into().ok()
}
