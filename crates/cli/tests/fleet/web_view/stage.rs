//! What stands around the page: `ferry ui`, a tunnel to it that can be cut, and gates that hold a move.

use std::ffi::OsStr;
use std::path::Path;
use std::sync::Arc;

use ferry_sandbox::{ControlPlane, Fault, Relay};
use serde_json::Value;
use tokio::io::{AsyncBufReadExt, BufReader, Lines, copy_bidirectional};
use tokio::net::{TcpListener, TcpStream};
use tokio::process::{Child, ChildStdout, Command};
use tokio::sync::watch;

use super::browser::http;
use crate::rig::{Case, Finished, ferry};

/// Runs a command whose words hold no spaces.
pub async fn run(line: &str) -> Finished {
    Finished::run(ferry(line.split(' '))).await
}

/// The flags that a move and its view share.
pub fn cluster_flags(case: &Case, source: &Path, target: &Path) -> String {
    let (source, target) = (source.display(), target.display());
    format!("--kubeconfig={source} --to-kubeconfig={target} --state-namespace={}", case.state_namespace)
}

/// A process that serves the web view.
pub struct View {
    pub link: String,
    pub child: Child,
    lines: Lines<BufReader<ChildStdout>>,
}

impl View {
    pub async fn start(flags: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        Self::spawn(ferry(["ui"]).args(flags)).await
    }

    pub async fn spawn(command: &mut Command) -> Self {
        let mut child = command.stderr(std::process::Stdio::inherit()).spawn().unwrap();
        let lines = BufReader::new(child.stdout.take().unwrap()).lines();
        let mut view = Self { link: String::new(), child, lines };
        view.link = view.printed("token=").await;
        view
    }

    /// Waits for a line of its output.
    pub async fn printed(&mut self, text: &str) -> String {
        loop {
            let line = self.lines.next_line().await.unwrap().unwrap_or_else(|| panic!("it ended without {text:?}"));
            if line.contains(text) {
                return line;
            }
        }
    }

    /// The link to another view, such as `/objects?cluster=source`.
    pub fn link_to(&self, view: &str) -> String {
        let joint = if view.contains('?') { '&' } else { '?' };
        format!("http://{}/#{view}{joint}token={}", self.address(), self.token())
    }

    pub fn address(&self) -> &str {
        self.link.split('/').nth(2).unwrap()
    }

    pub fn token(&self) -> &str {
        self.link.split_once("token=").unwrap().1
    }

    /// A call as the page makes it.
    pub async fn call(&self, method: &str, body: Value) -> Value {
        let request = http().post(format!("http://{}/api/{method}", self.address())).bearer_auth(self.token());
        request.json(&body).send().await.unwrap().json().await.unwrap()
    }
}

pub struct Tunnel {
    /// The view's link, through the tunnel.
    pub link: String,
    pub is_cut: watch::Sender<bool>,
}

impl Tunnel {
    pub async fn to(view: &View) -> Self {
        let (listener, is_cut) = (TcpListener::bind("127.0.0.1:0").await.unwrap(), watch::Sender::new(false));
        let link = view.link.replace(view.address(), &listener.local_addr().unwrap().to_string());
        let (address, cuts) = (view.address().to_owned(), is_cut.clone());
        tokio::spawn(async move {
            while let Ok((mut near, _)) = listener.accept().await {
                let (mut far, mut cut) = (TcpStream::connect(&address).await.unwrap(), cuts.subscribe());
                tokio::spawn(async move {
                    tokio::select! {
                        biased;
                        _ = cut.wait_for(|is_cut| *is_cut) => {}
                        _ = copy_bidirectional(&mut near, &mut far) => {}
                    }
                });
            }
        });
        Self { link, is_cut }
    }
}

/// A relay that holds some writes until it is told their fate.
pub struct Gate {
    pub relay: Relay,
    fate: watch::Sender<Option<Fault>>,
    reached: watch::Sender<bool>,
}

impl Gate {
    /// It holds the writes with this method whose path has this text.
    pub async fn before(plane: &ControlPlane, method: &'static str, path: &'static str) -> Self {
        let (fate, reached) = (watch::Sender::new(None::<Fault>), watch::Sender::new(false));
        let shared = Arc::new((fate.clone(), reached.clone()));
        let relay = Relay::start(plane, move |request| {
            let shared = shared.clone();
            async move {
                if !request.is_write() || request.method != method || !request.path.contains(path) {
                    return Fault::None;
                }
                shared.1.send_replace(true);
                shared.0.subscribe().wait_for(Option::is_some).await.unwrap().clone().unwrap()
            }
        });
        Self { relay: relay.await.unwrap(), fate, reached }
    }

    /// `None` holds the writes again.
    pub fn set(&self, fate: Option<Fault>) {
        self.fate.send_replace(fate);
    }

    pub async fn reached(&self) {
        crate::rig::eventually("a write at the gate", async || self.reached.borrow().then_some(())).await;
    }
}
