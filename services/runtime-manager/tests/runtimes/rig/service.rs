//! The service's binary, as a process.

use std::fs::{self, File};
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};

use ferry_api::{RuntimeClient, runtime_client};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use tempfile::TempDir;
use tonic::transport::Endpoint;

use super::eventually;

/// One replica. Dropping it is a SIGKILL.
pub struct Service {
    process: Process,
    client: RuntimeClient,
}

struct Process {
    child: Child,
    directory: TempDir,
}

impl Service {
    /// The error is the log of a replica that refused to start.
    pub async fn start(config: &Value, kubeconfig: &Path, flags: &[&str]) -> Result<Self, String> {
        let directory = tempfile::tempdir().unwrap();
        fs::write(directory.path().join("config.json"), config.to_string()).unwrap();
        let mut command = Command::new(env!("CARGO_BIN_EXE_ferry-runtime-manager"));
        command.env_clear().env("RUST_LOG", "trace").current_dir(&directory).stdin(Stdio::null());
        command.args(["--listen", "127.0.0.1:0", "--config", "config.json"]).args(flags);
        command.arg(format!("--kubeconfig=kcp={}", kubeconfig.display()));
        let child = command.stderr(File::create(directory.path().join("log")).unwrap()).spawn().unwrap();
        let mut process = Process { child, directory };
        let listening = eventually("the service listen or exit", async || {
            if let Some(status) = process.child.try_wait().unwrap() {
                assert_eq!(status.code(), Some(1), "{}", process.log());
                return Some(Err(process.log()));
            }
            let log = process.log();
            let mut events = log.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
            events.find_map(|event| Some(Ok(format!("http://{}", event["address"].as_str()?))))
        });
        let channel = Endpoint::from_shared(listening.await?).unwrap().connect_lazy();
        Ok(Self { process, client: runtime_client(channel) })
    }

    pub fn client(&self) -> RuntimeClient {
        self.client.clone()
    }

    pub fn log(&self) -> String {
        self.process.log()
    }

    pub fn has_led(&self) -> bool {
        self.log().contains(r#""message":"leading""#)
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.process.child), signal).unwrap();
    }

    /// Sends SIGTERM, and waits for the exit.
    pub async fn terminate(mut self) -> ExitStatus {
        self.signal(Signal::TERM);
        eventually("the service exit", async || self.process.child.try_wait().unwrap()).await
    }
}

impl Process {
    fn log(&self) -> String {
        fs::read_to_string(self.directory.path().join("log")).unwrap()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = (self.child.kill(), self.child.wait());
        if std::thread::panicking() {
            let log = self.log();
            let last = Vec::from_iter(log.lines().rev().take(8));
            eprintln!("the end of a replica's log, last line first:\n{}", last.join("\n"));
        }
    }
}
