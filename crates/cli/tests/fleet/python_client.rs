//! The client in `examples/python`, against a mover with TLS and tokens.

use std::process::Stdio;

use ferry_sandbox::{Method, required_tool};
use serde_json::json;
use tokio::io::{AsyncBufReadExt, BufReader, copy_bidirectional};
use tokio::net::{TcpListener, TcpStream};
use tokio::process::Command;
use tokio::sync::watch;

use crate::rig::{Case, Finished, Service, registering};

const EXAMPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/python");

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
    let metadata = json!({"name": "python", "namespace": namespace});
    let binding = json!({
        "apiVersion": format!("{rbac}/v1"), "kind": "RoleBinding", "metadata": metadata,
        "roleRef": {"apiGroup": rbac, "kind": "ClusterRole", "name": "cluster-admin"},
        "subjects": [{"kind": "ServiceAccount", "name": "python", "namespace": namespace}],
    });
    for object in [json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata}), binding] {
        case.source.create(&object).await.unwrap();
    }
    let path = format!("/api/v1/namespaces/{namespace}/serviceaccounts/python/token");
    let reply = case.source.request(Method::POST, &path, Some(&json!({"spec": {"audiences": ["ferry"]}}))).await;
    reply.unwrap()["status"]["token"].as_str().unwrap().into()
}

#[tokio::test]
#[cfg_attr(not(feature = "test-tools"), ignore = "needs Python")]
async fn the_python_client_follows_a_move_across_a_broken_connection_and_prints_each_event_once() {
    // The plugin stands for all the packages that the example needs.
    let python = required_tool("protoc-gen-mypy").with_file_name("python");
    let (case, scratch) = (Case::new().await, tempfile::tempdir().unwrap());
    let script = |name: &str| {
        let mut command = Command::new(&python);
        command.arg(format!("{EXAMPLE}/{name}")).current_dir(&scratch).env_clear().env("PYTHONPATH", scratch.path());
        command.stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true);
        command
    };
    let mut generate = script("generate.py");
    generate.arg(scratch.path());
    let (generated, before, token) = tokio::join!(Finished::run(generate), case.seed(1), token(&case));
    generated.assert(0, "");

    let identity = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    for (name, text) in [("crt", identity.cert.pem()), ("key", identity.signing_key.serialize_pem()), ("token", token)]
    {
        std::fs::write(scratch.path().join(name), text + "\n").unwrap();
    }
    let clusters =
        [registering("old", case.planes.source.kubeconfig()), registering("new", case.planes.target.kubeconfig())];
    let peers = tokio::join!(Service::start("discovery", &clusters), Service::start("inventory", &clusters));
    let mut command = Service::command("mover");
    command.args(&clusters).args(["--discovery", &peers.0.url, "--inventory", &peers.1.url]).current_dir(&scratch);
    command.args(["--state-cluster=old", "--state-namespace", &case.state_namespace, "--token-audience=ferry"]);
    let mover = Service::spawn("mover", command.args(["--tls-cert-file=crt", "--tls-key-file=key"])).await;
    let (address, cut) = cuttable(mover.address("listening").await).await;
    let client = |flags: &[&str]| {
        let mut command = script("move.py");
        command.args(["old", "new", &case.namespace, "--server", &address, "--ca-file=crt"]).args(flags);
        command
    };
    Finished::run(client(&[])).await.assert(1, "UNAUTHENTICATED");

    case.block_move(&before, true).await;
    let mut child = client(&["--token-file=token"]).spawn().unwrap();
    let (mut output, mut lines) = (BufReader::new(child.stdout.take().unwrap()).lines(), Vec::new());
    while let Some(line) = output.next_line().await.unwrap() {
        if line.contains("block-move") {
            cut.send_replace(());
            case.block_move(&before, false).await;
        }
        lines.push(line);
    }
    Finished::of(child).await.assert(0, "resuming after");
    let numbers: Vec<usize> = lines.iter().map(|line| line.split(' ').next().unwrap().parse().unwrap()).collect();
    assert_eq!(numbers, Vec::from_iter(1..=lines.len()), "{lines:#?}");
    assert!(lines.last().unwrap().ends_with("ended: STATE_SUCCEEDED"), "{lines:#?}");
    case.assert_moved(&before).await;
}
