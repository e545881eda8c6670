//! Kubeconfigs and environments, with kubectl as the judge, and credentials that end while they are in use.

mod agreement;
mod proxy;
mod renewal;

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

/// Writes a kubeconfig into a folder, to which its paths are relative.
fn kubeconfig(directory: &Path, name: &str, cluster: &Value, user: &Value) -> PathBuf {
    let config = json!({
        "apiVersion": "v1", "kind": "Config", "current-context": "a",
        "contexts": [{"name": "a", "context": {"cluster": "a", "user": "a", "namespace": ""}}],
        "clusters": [{"name": "a", "cluster": cluster}],
        "users": [{"name": "a", "user": user}],
    });
    let path = directory.join(name);
    std::fs::write(&path, config.to_string()).unwrap();
    path
}

/// A user whose plugin is a shell script.
fn plugin(script: &str) -> Value {
    let version = "client.authentication.k8s.io/v1";
    json!({"exec": {"apiVersion": version, "command": "/bin/sh", "args": ["-c", script], "interactiveMode": "IfAvailable"}})
}

fn exec_credential(status: Value) -> String {
    json!({"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential", "status": status}).to_string()
}

/// A section of a plane's own kubeconfig: `cluster` or `user`.
fn section(kubeconfig: &Path, name: &str) -> Value {
    let mut config: Value = std::fs::read_to_string(kubeconfig).unwrap().parse().unwrap();
    config[format!("{name}s")][0][name].take()
}
