//! A real S3 server on loopback: SeaweedFS.

mod programs;
mod tap;

use std::net::{Ipv4Addr, TcpListener};
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};
use std::{fs, io};

use http::Method;
use serde_json::{Value, json};

pub use self::programs::S3Programs;
pub use self::tap::Tap;
use crate::client::http_builder;
use crate::watchdog::{Process, Scratch};
use crate::{PlaneError, background};

const SERVER: &str = "weed";
const ACCESS_KEY: &str = "sandbox";
/// Each part of the server has a port for HTTP and one for gRPC.
const PARTS: [&str; 4] = ["s3", "filer", "master", "volume"];
const PORT_RETRIES: usize = 5;
const READY_TIMEOUT: Duration = Duration::from_secs(180);

/// A server with one empty bucket, which checks signatures. It and its files go when it is dropped or when this
/// process ends.
#[derive(Debug)]
pub struct S3Server {
    s3_port: u16,
    filer_port: u16,
    /// SeaweedFS puts these into `/tmp`, whatever it is told.
    grpc_sockets: Vec<String>,
    secret_key: String,
    http: reqwest::Client,
    process: Process,
}

impl S3Server {
    /// The name of the bucket.
    pub const BUCKET: &str = "backups";

    /// Starts a server, and waits until it stores objects.
    pub async fn start(programs: &S3Programs) -> Result<Self, PlaneError> {
        Self::start_for(programs, &[]).await
    }

    /// The same, but it also takes requests that are not signed, for a client that has other credentials than S3's.
    pub async fn start_open(programs: &S3Programs) -> Result<Self, PlaneError> {
        Self::start_for(programs, &[json!({"name": "anonymous", "actions": ["Admin"]})]).await
    }

    /// The URL that it listens on.
    pub fn endpoint(&self) -> String {
        format!("http://127.0.0.1:{}", self.s3_port)
    }

    async fn start_for(programs: &S3Programs, other_users: &[Value]) -> Result<Self, PlaneError> {
        let mut retries = 0;
        loop {
            let mut server = Self::spawn(&programs.weed, other_users)?;
            match server.wait_until_ready().await {
                Err(PlaneError::Exited { log_tail, .. })
                    if log_tail.contains("address already in use") && retries < PORT_RETRIES =>
                {
                    retries += 1;
                }
                ready => return ready.map(|()| server),
            }
        }
    }

    /// The environment of a client: static credentials, and this server as its endpoint.
    pub fn variables(&self) -> Vec<(String, String)> {
        self.variables_at(self.s3_port)
    }

    /// The environment of a client that goes through a tap on this server.
    pub fn variables_via(&self, tap: &Tap) -> Vec<(String, String)> {
        self.variables_at(tap.port)
    }

    /// How many multipart uploads were begun in the bucket, and neither completed nor aborted.
    pub async fn open_uploads(&self) -> Result<usize, PlaneError> {
        let listing = self.filer(Method::GET, ".uploads/", "").await.map_err(PlaneError::Client)?;
        let listing: Value = serde_json::from_slice(&listing).unwrap_or_default();
        Ok(listing["Entries"].as_array().map_or(0, Vec::len))
    }

    /// The bytes of an object in the bucket, read without any S3 client.
    pub async fn object(&self, key: &str) -> Result<Vec<u8>, PlaneError> {
        self.filer(Method::GET, key, "").await.map_err(PlaneError::Client)
    }

    fn variables_at(&self, port: u16) -> Vec<(String, String)> {
        let variables = [
            ("AWS_ENDPOINT_URL", &*format!("http://127.0.0.1:{port}")),
            ("AWS_ALLOW_HTTP", "true"),
            ("AWS_REGION", "us-east-1"),
            ("AWS_ACCESS_KEY_ID", ACCESS_KEY),
            ("AWS_SECRET_ACCESS_KEY", &self.secret_key),
        ];
        variables.map(|(name, value)| (name.to_owned(), value.to_owned())).into()
    }

    fn spawn(program: &Path, other_users: &[Value]) -> Result<Self, PlaneError> {
        let scratch = Scratch::new().map_err(PlaneError::io("create a temporary directory"))?;
        let ports = free_ports(2 * PARTS.len()).map_err(PlaneError::io("find a free port"))?;
        let secret_key = uuid::Uuid::new_v4().simple().to_string();
        let credentials = [json!({"accessKey": ACCESS_KEY, "secretKey": secret_key})];
        let admin = json!({"name": ACCESS_KEY, "credentials": credentials, "actions": ["Admin"]});
        let users = json!({"identities": Vec::from_iter(other_users.iter().chain([&admin]))});
        let directory = scratch.path().display();
        fs::write(scratch.path().join("users.json"), users.to_string()).map_err(PlaneError::io("write the users"))?;

        let mut command = Command::new(program);
        command
            .args(["-logtostderr", "server", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false"])
            .args(["-master.peers=none", "-master.volumeSizeLimitMB=256", "-volume.max=32", "-volume.minFreeSpace=0"])
            .args(["-filer", "-s3", "-s3.port.iceberg=0"])
            .args([format!("-dir={directory}"), format!("-s3.config={directory}/users.json")])
            .args(["filer", "s3"].map(|part| format!("-{part}.localSocket={directory}/{part}.sock")));
        let mut grpc_sockets = Vec::new();
        for (part, ports) in PARTS.iter().zip(ports.chunks(2)) {
            command.args([format!("-{part}.port={}", ports[0]), format!("-{part}.port.grpc={}", ports[1])]);
            grpc_sockets.push(format!("/tmp/seaweedfs-{part}-grpc-{}.sock", ports[1]));
        }
        let process = scratch.spawn(SERVER, &command).map_err(PlaneError::io("start a server"))?;
        let http = http_builder().no_proxy().timeout(Duration::from_secs(30)).build().map_err(PlaneError::Client)?;
        Ok(Self { s3_port: ports[0], filer_port: ports[2], grpc_sockets, secret_key, http, process })
    }

    async fn wait_until_ready(&mut self) -> Result<(), PlaneError> {
        let started = Instant::now();
        while started.elapsed() < READY_TIMEOUT {
            if self.process.exit_status().is_some() {
                return Err(PlaneError::Exited { program: SERVER, log_tail: self.process.log_tail() });
            }
            // The first object makes the bucket, and shows that a volume takes data.
            if self.send(Method::GET, format!("{}/healthz", self.s3_port), "").await.is_ok()
                && self.filer(Method::PUT, "ready", "ready").await.is_ok()
                && self.filer(Method::DELETE, "ready", "").await.is_ok()
            {
                return Ok(());
            }
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
        let cause = io::Error::new(io::ErrorKind::TimedOut, self.process.log_tail());
        Err(PlaneError::io("start the S3 server in time")(cause))
    }

    async fn filer(&self, method: Method, key: &str, body: &'static str) -> reqwest::Result<Vec<u8>> {
        self.send(method, format!("{}/buckets/{}/{key}", self.filer_port, Self::BUCKET), body).await
    }

    async fn send(&self, method: Method, port_and_path: String, body: &'static str) -> reqwest::Result<Vec<u8>> {
        let request = self.http.request(method, format!("http://127.0.0.1:{port_and_path}"));
        let request = request.header(http::header::ACCEPT, "application/json").body(body);
        background::run(async { Ok(request.send().await?.error_for_status()?.bytes().await?.into()) }).await
    }
}

impl Drop for S3Server {
    fn drop(&mut self) {
        self.grpc_sockets.iter().for_each(|socket| drop(fs::remove_file(socket)));
    }
}

fn free_ports(count: usize) -> io::Result<Vec<u16>> {
    let listeners = (0..count).map(|_| TcpListener::bind((Ipv4Addr::LOCALHOST, 0))).collect::<io::Result<Vec<_>>>()?;
    listeners.iter().map(|listener| Ok(listener.local_addr()?.port())).collect()
}
