//! A stand-in for the kubelet and the cluster's network. It creates a real Pod from a template, fills its volumes from
//! the API server, and runs its containers as processes. It changes only addresses, ports and mount paths.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use ferry_sandbox::volume_files;
use serde_json::Value;
use tempfile::TempDir;
use tokio::process::Command;
use tonic_health::pb::HealthCheckRequest;
use tonic_health::pb::health_check_response::ServingStatus;
use tonic_health::pb::health_client::HealthClient;

use super::release::{Release, items};
use crate::rig::{Finished, Service, eventually};

/// The flags that name a port, and the log message that says where it was bound.
const LISTENERS: [(&str, &str); 3] =
    [("--listen", "listening"), ("--health-listen", "serving health"), ("--metrics-listen", "serving metrics")];

pub struct Node<'a> {
    release: &'a Release,
    pub disk: TempDir,
    running: Vec<Running>,
    pods: usize,
}

struct Running {
    pod: Value,
    process: Service,
    /// The address of each of its container's ports.
    addresses: BTreeMap<u64, String>,
}

impl<'a> Node<'a> {
    pub fn new(release: &'a Release) -> Self {
        Self { release, disk: tempfile::tempdir().unwrap(), running: Vec::new(), pods: 0 }
    }

    /// Starts one replica of a service, and waits until its probes pass.
    pub async fn start(&mut self, service: &'static str) {
        let deployment = self.release.get("apps/v1", "Deployment", &format!("{}-{service}", self.release.name)).await;
        let pod = self.admit(&deployment["spec"]["template"]).await;
        let container = &pod["spec"]["containers"][0];
        let process = Service::spawn(service, &mut self.command(&pod, container).await).await;
        let mut addresses = BTreeMap::new();
        for (flag, value) in items(&container["args"]).filter_map(|it| it.as_str()?.split_once('=')) {
            if let Some((_, message)) = LISTENERS.iter().find(|(known, _)| *known == flag) {
                let port = value.strip_prefix("0.0.0.0:").unwrap().parse().unwrap();
                addresses.insert(port, process.address(message).await);
            }
        }
        for probe in ["startupProbe", "readinessProbe", "livenessProbe"].map(|name| &container[name]["grpc"]) {
            let link = ferry_api::channel(&format!("http://{}", addresses[&probe["port"].as_u64().unwrap()])).unwrap();
            let request = HealthCheckRequest { service: probe["service"].as_str().unwrap_or_default().into() };
            let check = async || HealthClient::new(link.clone()).check(request.clone()).await.unwrap().into_inner();
            eventually("a probe pass", async || (check().await.status() == ServingStatus::Serving).then_some(())).await;
        }
        self.running.push(Running { pod, process, addresses });
    }

    /// Runs a CronJob's Pod once. As in Kubernetes, an init container that fails ends it.
    pub async fn run_job(&mut self, name: &str) -> Vec<Finished> {
        let job = self.release.get("batch/v1", "CronJob", &format!("{}-{name}", self.release.name)).await;
        let pod = self.admit(&job["spec"]["jobTemplate"]["spec"]["template"]).await;
        let mut ended = Vec::new();
        for container in items(&pod["spec"]["initContainers"]) {
            ended.push(Finished::run(self.command(&pod, container).await).await);
            if ended.last().unwrap().code != Some(0) {
                return ended;
            }
        }
        for container in items(&pod["spec"]["containers"]) {
            ended.push(Finished::run(self.command(&pod, container).await).await);
        }
        ended
    }

    /// Where a named port of the Pod behind a Service is.
    pub async fn address(&self, service: &str, port: Option<&str>) -> String {
        let spec = self.release.get("v1", "Service", service).await["spec"].take();
        let selects = |pod: &Value| {
            spec["selector"].as_object().unwrap().iter().all(|(key, it)| pod["metadata"]["labels"][key] == *it)
        };
        let [running] = Vec::from_iter(self.running.iter().filter(|it| selects(&it.pod)))[..] else {
            panic!("{service}")
        };
        let name = port.or(spec["ports"][0]["targetPort"].as_str()).unwrap();
        let port = items(&running.pod["spec"]["containers"][0]["ports"]).find(|it| it["name"] == name).unwrap();
        running.addresses[&port["containerPort"].as_u64().unwrap()].clone()
    }

    /// Ends every service as the kubelet would. None may have been refused anything by the API server.
    pub async fn drain(self) {
        for running in self.running.into_iter().rev() {
            let log = running.process.stop().await;
            assert_eq!(log.iter().find(|entry| entry.to_string().contains("is forbidden")), None);
        }
    }

    async fn admit(&mut self, template: &Value) -> Value {
        self.pods += 1;
        self.release.create("Pod", &format!("pod-{}", self.pods), template.clone()).await
    }

    async fn command(&self, pod: &Value, container: &Value) -> Command {
        let mut mounts = Vec::new();
        for mount in items(&container["volumeMounts"]) {
            let volume = items(&pod["spec"]["volumes"]).find(|volume| volume["name"] == mount["name"]).unwrap();
            let directory = self.fill(pod, volume).await.join(mount["subPath"].as_str().unwrap_or_default());
            fs::create_dir_all(&directory).unwrap();
            mounts.push((mount["mountPath"].as_str().unwrap(), directory.canonicalize().unwrap()));
        }
        let program = container["command"][0].as_str().unwrap();
        let mut command = Command::new(Path::new(env!("CARGO_BIN_EXE_ferry")).with_file_name(program));
        for argument in items(&container["args"]).map(|it| it.as_str().unwrap()) {
            command.arg(match argument.split_once('=') {
                Some((flag, value)) => format!("{flag}={}", self.localized(flag, value, &mounts).await),
                None => argument.into(),
            });
        }
        let (host, port) = self.release.plane.server().trim_start_matches("https://").split_once(':').unwrap();
        command.env_clear().env("KUBERNETES_SERVICE_HOST", host).env("KUBERNETES_SERVICE_PORT", port);
        command.envs(items(&container["env"]).map(|it| (it["name"].as_str().unwrap(), it["value"].as_str().unwrap())));
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true);
        command
    }

    async fn localized(&self, flag: &str, value: &str, mounts: &[(&str, PathBuf)]) -> String {
        if LISTENERS.iter().any(|(known, _)| *known == flag) {
            return "127.0.0.1:0".into();
        }
        if let Some((name, path)) = value.split_once('=').filter(|_| flag == "--kubeconfig") {
            return format!("{name}={}", Box::pin(self.localized("", path, mounts)).await);
        }
        let domain = format!(".{}.svc:", self.release.name);
        if let Some((name, port)) = value.strip_prefix("https://").and_then(|it| it.split_once(&domain)) {
            assert_eq!(self.release.get("v1", "Service", name).await["spec"]["ports"][0]["port"].to_string(), port);
            return format!("https://{}", self.address(name, None).await);
        }
        // Such a URL is a path in the mover's claim, whoever names it.
        if let Some(rest) = value.strip_prefix("file:///backups") {
            return format!("file://{}{rest}", self.claim().display());
        }
        let moved = mounts.iter().find_map(|(at, directory)| Some((directory, value.strip_prefix(at)?)));
        moved.map_or(value.into(), |(directory, rest)| format!("{}{rest}", directory.display()))
    }

    /// The one persistent volume.
    pub fn claim(&self) -> PathBuf {
        self.disk.path().canonicalize().unwrap().join("claim")
    }

    async fn fill(&self, pod: &Value, volume: &Value) -> PathBuf {
        if volume["persistentVolumeClaim"].is_object() {
            return self.claim();
        }
        let [pod_name, name] = [&pod["metadata"]["name"], &volume["name"]].map(|it| it.as_str().unwrap());
        let directory = self.disk.path().join(pod_name).join(name);
        fs::create_dir_all(&directory).unwrap();
        for (file, content) in volume_files(&self.release.client, pod, volume).await.unwrap() {
            fs::write(directory.join(file), content).unwrap();
        }
        directory
    }
}
