//! The example clients in Python and Go, against a mover with TLS and tokens.

use std::ffi::OsStr;
use std::process::Stdio;

use ferry_sandbox::{Method, Snapshot, required_tool};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, BufReader, copy_bidirectional};
use tokio::net::{TcpListener, TcpStream};
use tokio::process::Command;
use tokio::sync::watch;

use crate::rig::{Case, Finished, Service, ferry, registering};

const REPOSITORY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");

/// An address that leads to another, and a sender that cuts the connections that are open.
async fn cuttable(upstream: String) -> (String, watch::Sender<()>) {
    let (listener, cut) = (TcpListener::bind("127.0.0.1:0").await.unwrap(), watch::Sender::new(()));
    let way = (listener.local_addr().unwrap().to_string(), cut.clone());
    tokio::spawn(async move {
        while let Ok((mut near, _)) = listener.accept().await {
            let (mut far, mut cuts) = (TcpStream::connect(&upstream).await.unwrap(), cut.subscribe());
            tokio::spawn(async move {
                tokio::select! { _ = copy_bidirectional(&mut near, &mut far) => {}, _ = cuts.changed() => {} }
            });
        }
    });
    way
}

/// A token for Ferry's audience, of an account that may do anything in the case's namespace.
async fn token(case: &Case) -> String {
    let (namespace, rbac) = (&case.namespace, "rbac.authorization.k8s.io");
    let metadata = json!({"name": "client", "namespace": namespace});
    let binding = json!({
        "apiVersion": format!("{rbac}/v1"), "kind": "RoleBinding", "metadata": metadata,
        "roleRef": {"apiGroup": rbac, "kind": "ClusterRole", "name": "cluster-admin"},
        "subjects": [{"kind": "ServiceAccount", "name": "client", "namespace": namespace}],
    });
    for object in [json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata}), binding] {
        case.source.create(&object).await.unwrap();
    }
    let path = format!("/api/v1/namespaces/{namespace}/serviceaccounts/client/token");
    let reply = case.source.request(Method::POST, &path, Some(&json!({"spec": {"audiences": ["ferry"]}}))).await;
    reply.unwrap()["status"]["token"].as_str().unwrap().into()
}

/// A fleet, and the services that can move it from `old` to `new`.
struct Site {
    case: Case,
    before: Snapshot,
    /// Where clients run. It holds the files `crt` and `token`.
    scratch: TempDir,
    address: String,
    cut: watch::Sender<()>,
    _services: [Service; 3],
}

impl Site {
    async fn start() -> Self {
        let case = Case::new().await;
        let scratch = tempfile::tempdir().unwrap();
        let (before, token) = tokio::join!(case.seed(1), token(&case));
        let identity = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
        let files = [("crt", identity.cert.pem()), ("key", identity.signing_key.serialize_pem()), ("token", token)];
        for (name, text) in files {
            std::fs::write(scratch.path().join(name), text + "\n").unwrap();
        }

        let clusters =
            [registering("old", case.planes.source.kubeconfig()), registering("new", case.planes.target.kubeconfig())];
        let (discovery, inventory) =
            tokio::join!(Service::start("discovery", &clusters), Service::start("inventory", &clusters));
        let mut command = Service::command("mover");
        command.args(&clusters).args(["--discovery", &discovery.url, "--inventory", &inventory.url]);
        command.args(["--state-cluster=old", "--state-namespace", &case.state_namespace, "--token-audience=ferry"]);
        command.args(["--tls-cert-file=crt", "--tls-key-file=key"]).current_dir(&scratch);
        let mover = Service::spawn("mover", &mut command).await;
        let (address, cut) = cuttable(mover.address("listening").await).await;
        Self { case, before, scratch, address, cut, _services: [discovery, inventory, mover] }
    }

    fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.scratch).env_clear();
        command.stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true);
        command
    }

    /// Adds the arguments for a move of the fleet, which both examples take in the same form.
    fn moving(&self, mut client: Command, flags: &[&str]) -> Command {
        client.args(["--server", &self.address, "--ca-file=crt"]).args(flags).args([
            "old",
            "new",
            &self.case.namespace,
        ]);
        client
    }

    /// Runs a client, and cuts its connection while the move waits. It must print each event once, and move the fleet.
    async fn move_across_a_break(&self, mut client: Command) -> Finished {
        self.case.block_move(&self.before, true).await;
        let mut child = client.spawn().unwrap();
        let mut output = BufReader::new(child.stdout.take().unwrap()).lines();
        let mut lines = Vec::new();
        while let Some(line) = output.next_line().await.unwrap() {
            if line.contains("block-move") {
                self.cut.send_replace(());
                self.case.block_move(&self.before, false).await;
            }
            lines.push(line);
        }
        let finished = Finished::of(child).await;
        finished.assert(0, "");
        let numbers: Vec<usize> = lines.iter().map(|line| line.split(' ').next().unwrap().parse().unwrap()).collect();
        assert_eq!(numbers, Vec::from_iter(1..=lines.len()), "{lines:#?}");
        assert!(lines.last().unwrap().ends_with("ended: STATE_SUCCEEDED"), "{lines:#?}");
        self.case.assert_moved(&self.before).await;
        finished
    }
}

#[tokio::test]
#[cfg_attr(not(feature = "test-tools"), ignore = "needs Python")]
async fn the_python_client_follows_a_move_across_a_broken_connection_and_prints_each_event_once() {
    // The plugin stands for all the packages that the example needs.
    let python = required_tool("protoc-gen-mypy").with_file_name("python");
    let site = Site::start().await;
    let script = |name: &str| {
        let mut command = site.command(&python);
        command.arg(format!("{REPOSITORY}/examples/python/{name}")).env("PYTHONPATH", site.scratch.path());
        command
    };
    let mut generate = script("generate.py");
    generate.arg(site.scratch.path());
    Finished::run(generate).await.assert(0, "");
    let client = |flags: &[&str]| site.moving(script("move.py"), flags);

    Finished::run(client(&[])).await.assert(1, "UNAUTHENTICATED");
    site.move_across_a_break(client(&["--token-file=token"])).await.assert(0, "resuming after");
}

#[tokio::test]
#[cfg_attr(not(feature = "test-tools"), ignore = "needs Go")]
async fn the_go_client_follows_a_labelled_move_across_a_broken_connection_and_prints_each_event_once() {
    const REQUEST_ID: &str = "7b0d3f0e-5a52-4c0b-9d0a-3c1f6f1b2a90";
    let site = Site::start().await;
    let example = site.scratch.path().join("move");
    let mut build = Command::new(required_tool("go"));
    build.current_dir(format!("{REPOSITORY}/go")).envs([("CGO_ENABLED", "0"), ("GOWORK", "off")]);
    build.args(["build", "-o"]).arg(&example).arg("./examples/move").stderr(Stdio::piped());
    Finished::run(build).await.assert(0, "");
    let client = |flags: &[&str]| site.moving(site.command(&example), flags);
    let flags = ["--token-file=token", "--request-id", REQUEST_ID, "--label=team=edge"];

    Finished::run(client(&[])).await.assert(1, "reason: NO_IDENTITY");
    // A dry run has an id of its own, and leaves the request's id to the move.
    let dry_run = Finished::run(client(&["--token-file=token", "--request-id", REQUEST_ID, "--dry-run"])).await;
    dry_run.assert(0, "OUTCOME_WOULD_MOVE Cluster wc0000");
    site.move_across_a_break(client(&flags)).await.assert(0, "trying again after");
    // The source is empty by now, so only the first operation can have this summary.
    Finished::run(client(&flags)).await.assert(0, "Clusters: 1");

    let mut get = ferry(["--server", &format!("https://{}", site.address), "--ca-file=crt", "--token-file=token"]);
    get.args(["operations", "get", REQUEST_ID, "--output=json"]).current_dir(&site.scratch);
    let shown = Finished::run(get).await;
    shown.assert(0, "");
    let operation: Value = serde_json::from_str(&shown.stdout).unwrap();
    assert_eq!(operation["labels"], json!({"team": "edge"}), "{operation:#}");
}
