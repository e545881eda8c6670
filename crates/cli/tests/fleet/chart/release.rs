//! The chart, through the real helm.

use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_STANDARD, Engine};
use ferry_sandbox::{Client, ControlPlane, Method, Programs};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::process::Command;
use tokio::sync::OnceCell;

use crate::rig::Finished;

const CHART: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../deploy/chart");

static HOME: OnceCell<ControlPlane> = OnceCell::const_new();

pub struct Helm {
    program: PathBuf,
    scratch: TempDir,
}

impl Helm {
    pub fn find() -> Self {
        Self { program: ferry_sandbox::required_tool("helm"), scratch: tempfile::tempdir().unwrap() }
    }

    /// Runs a command on the chart. Without a kubeconfig, helm knows no cluster.
    pub async fn run(&self, line: &str, values: &Value, kubeconfig: Option<&Path>) -> Finished {
        let mut command = Command::new(&self.program);
        command.args(line.split(' ')).arg(CHART).env_clear().env("HOME", self.scratch.path()).kill_on_drop(true);
        command.env("KUBECONFIG", kubeconfig.unwrap_or(&self.scratch.path().join("none")));
        let file = tempfile::NamedTempFile::new_in(&self.scratch).unwrap();
        if !values.is_null() {
            std::fs::write(&file, values.to_string()).unwrap();
            command.arg("--values").arg(file.path());
        }
        command.stdout(std::process::Stdio::piped()).stderr(std::process::Stdio::piped());
        Finished::run(command).await
    }

    /// The objects of a release whose namespace has the same name.
    pub async fn template(&self, name: &str, values: &Value) -> Vec<Value> {
        let rendered = self.run(&format!("template {name} --namespace {name}"), values, None).await;
        rendered.assert(0, "");
        serde_saphyr::from_multiple(&rendered.stdout).unwrap()
    }
}

/// A release on a cluster that has no CRDs, in a namespace of the same name that enforces the restricted profile.
pub struct Release {
    pub name: &'static str,
    pub plane: &'static ControlPlane,
    pub client: Client,
}

impl Release {
    pub async fn prepare(name: &'static str) -> Self {
        let start = async || ControlPlane::start_bare(&Programs::locate().await.unwrap()).await.unwrap();
        let plane = HOME.get_or_init(start).await;
        let release = Self { name, plane, client: plane.client().clone() };
        let metadata = json!({"name": name, "labels": {"pod-security.kubernetes.io/enforce": "restricted"}});
        release.client.create(&json!({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata})).await.unwrap();
        // A controller that does not run here would publish this.
        release.create("ConfigMap", "kube-root-ca.crt", json!({"data": {"ca.crt": authority_of(plane)}})).await;
        release
    }

    /// Installs or upgrades it.
    pub async fn install(&self, helm: &Helm, values: &Value) -> Finished {
        let line = format!("upgrade --install {0} --namespace {0}", self.name);
        let installed = helm.run(&line, values, Some(self.plane.kubeconfig())).await;
        assert!(installed.code == Some(0) && installed.stderr.is_empty(), "{installed:#?}");
        installed
    }

    pub async fn get(&self, api_version: &str, kind: &str, name: &str) -> Value {
        let object =
            json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name, "namespace": self.name}});
        self.client.get(&object).await.unwrap().unwrap_or_else(|| panic!("there is no {kind} {name}"))
    }

    /// Creates an object of the core group.
    pub async fn create(&self, kind: &str, name: &str, mut object: Value) -> Value {
        (object["apiVersion"], object["kind"]) = ("v1".into(), kind.into());
        (object["metadata"]["name"], object["metadata"]["namespace"]) = (name.into(), self.name.into());
        self.client.create(&object).await.unwrap()
    }

    /// A service account's token. Without an audience, it is for the API server.
    pub async fn token(&self, account: &str, audience: Option<&str>) -> String {
        let path = format!("/api/v1/namespaces/{}/serviceaccounts/{account}/token", self.name);
        let request = json!({"spec": {"audiences": Vec::from_iter(audience)}});
        self.client.request(Method::POST, &path, Some(&request)).await.unwrap()["status"]["token"]
            .as_str()
            .unwrap()
            .into()
    }

    /// Whether one of the release's accounts has a right, written `VERB RESOURCE.GROUP NAMESPACE NAME`.
    pub async fn may(&self, component: &str, right: &str) -> bool {
        let mut words = right.split(' ');
        let [verb, resource, namespace, name] = std::array::from_fn(|_| words.next().unwrap_or_default());
        let (resource, group) = resource.split_once('.').unwrap_or((resource, ""));
        let attributes =
            json!({"verb": verb, "resource": resource, "group": group, "namespace": namespace, "name": name});
        let user = format!("system:serviceaccount:{0}:{0}-{component}", self.name);
        let review = json!({"spec": {"user": user, "resourceAttributes": attributes}});
        let path = "/apis/authorization.k8s.io/v1/subjectaccessreviews";
        self.client.request(Method::POST, path, Some(&review)).await.unwrap()["status"]["allowed"] == true
    }
}

fn authority_of(plane: &ControlPlane) -> String {
    let kubeconfig: Value = std::fs::read_to_string(plane.kubeconfig()).unwrap().parse().unwrap();
    decoded(&kubeconfig["clusters"][0]["cluster"]["certificate-authority-data"])
}

pub fn decoded(text: &Value) -> String {
    String::from_utf8(BASE64_STANDARD.decode(text.as_str().unwrap()).unwrap()).unwrap()
}

/// The items of a list that may be absent.
pub fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}
