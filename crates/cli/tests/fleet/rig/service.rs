//! A service's binary, run as a process.

use std::ffi::OsStr;
use std::path::Path;
use std::process::Stdio;
use std::sync::{Arc, Mutex};

use rustix::process::Signal;
use serde_json::Value;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, Command};
use tokio::task::JoinHandle;

use super::{eventually, signal};

/// It is killed when it is dropped.
pub struct Service {
    pub name: &'static str,
    pub url: String,
    child: Child,
    log: Arc<Mutex<Vec<Value>>>,
    reader: JoinHandle<()>,
}

impl Service {
    /// The command of `ferry-<name>` on a free port, with an empty environment.
    pub fn command(name: &str) -> Command {
        let program = Path::new(env!("CARGO_BIN_EXE_ferry")).with_file_name(format!("ferry-{name}"));
        let mut command = Command::new(program);
        command.args(["--listen", "127.0.0.1:0"]).env_clear();
        command
    }

    pub async fn start(name: &'static str, flags: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        Self::spawn(name, Self::command(name).args(flags)).await
    }

    /// Returns once the service listens.
    pub async fn spawn(name: &'static str, command: &mut Command) -> Self {
        let spawned = command.stderr(Stdio::piped()).kill_on_drop(true).spawn();
        let mut child = spawned.expect("the services are built by `cargo test --workspace`");
        let (mut lines, log) = (BufReader::new(child.stderr.take().unwrap()).lines(), Arc::<Mutex<Vec<_>>>::default());
        let entries = log.clone();
        let reader = tokio::spawn(async move {
            while let Ok(Some(line)) = lines.next_line().await {
                eprintln!("{name}: {line}");
                entries.lock().unwrap().push(line.parse().expect("every line of the log is JSON"));
            }
        });
        let mut service = Self { name, url: String::new(), child, log, reader };
        service.url = format!("http://{}", service.address("listening").await);
        service
    }

    /// Waits for a line of the log.
    pub async fn logged(&self, fits: impl Fn(&Value) -> bool) -> Value {
        eventually(&format!("a line in the log of {}", self.name), async || {
            let has_ended = self.reader.is_finished();
            let found = self.log.lock().unwrap().iter().find(|entry| fits(entry)).cloned();
            assert!(found.is_some() || !has_ended, "{} ended without logging it", self.name);
            found
        })
        .await
    }

    /// How many lines of the log fit so far.
    pub fn count(&self, fits: impl Fn(&Value) -> bool) -> usize {
        self.log.lock().unwrap().iter().filter(|entry| fits(entry)).count()
    }

    /// The address in the line that has this message.
    pub async fn address(&self, message: &str) -> String {
        self.logged(|entry| entry["message"] == message).await["address"].as_str().unwrap().into()
    }

    /// Sends SIGTERM, asserts a clean exit, and returns the whole log.
    pub async fn stop(mut self) -> Vec<Value> {
        signal(&self.child, Signal::TERM);
        assert_eq!(self.child.wait().await.unwrap().code(), Some(0), "{}", self.name);
        self.reader.await.unwrap();
        std::mem::take(&mut self.log.lock().unwrap())
    }
}

/// The flag that gives a service a cluster.
pub fn registering(name: &str, kubeconfig: &Path) -> String {
    format!("--kubeconfig={name}={}", kubeconfig.display())
}
