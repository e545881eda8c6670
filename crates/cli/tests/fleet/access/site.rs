//! Services behind TLS, whose callers the source cluster's RBAC judges.

use std::future::poll_fn;
use std::path::Path;

use ferry_api::runtime::ProvisionRequest;
use ferry_api::{Credentials, Link};
use ferry_sandbox::{Method, kyma};
use http_body_util::Full;
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::process::Command;
use tonic::Status;
use tonic::body::Body;
use tonic::codegen::Service as _;

use super::pki::Authority;
use crate::rig::{Case, Service, eventually, ferry, registering};

const RBAC: &str = "rbac.authorization.k8s.io";

pub struct Site<'a> {
    pub case: &'a Case,
    pub authority: Authority,
    /// The services' own certificate.
    pub serving: Credentials,
    pub backups: TempDir,
    /// The kubeconfigs of `source` and `target`.
    pub clusters: [&'a Path; 2],
    /// For every service.
    pub flags: Vec<String>,
}

/// A service account, with a token for Ferry.
pub struct Account {
    pub name: String,
    pub credentials: Credentials,
}

impl<'a> Site<'a> {
    pub fn new(case: &'a Case) -> Self {
        let (authority, backups) = (Authority::new(), tempfile::tempdir().unwrap());
        let clusters = [case.planes.source.kubeconfig(), case.planes.target.kubeconfig()];
        Self { case, serving: authority.issue("ferry", "services"), authority, backups, clusters, flags: Vec::new() }
    }

    pub async fn start(&self, name: &'static str, own_flags: &[String]) -> Service {
        let mut command = Service::command(name);
        command.args([registering("source", self.clusters[0]), registering("target", self.clusters[1])]);
        command.args(["--state-cluster=source", "--state-namespace", &self.case.state_namespace]);
        command.args(["--token-audience=ferry", "--client-ca-file"]).arg(self.authority.file());
        command.arg("--tls-cert-file").args(&self.serving.cert_file).arg("--tls-key-file").args(&self.serving.key_file);
        let mut service =
            Service::spawn(name, command.args(&self.flags).args(own_flags).env("RUST_LOG", "trace")).await;
        service.url = service.url.replace("http:", "https:");
        service
    }

    /// Discovery and inventory, and the flags of a mover that calls them as an account of its own.
    pub async fn start_peers(&self) -> ([Service; 2], Vec<String>) {
        let (discovery, inventory, mover) =
            tokio::join!(self.start("discovery", &[]), self.start("inventory", &[]), self.account("mover"));
        self.grant("get graphs,providers - -", &[&mover.name]).await;
        let flags = vec![
            format!("--discovery={}", discovery.url),
            format!("--inventory={}", inventory.url),
            format!("--peer-ca-file={}", self.authority.file().display()),
            format!("--peer-token-file={}", mover.credentials.token_file.unwrap().display()),
            format!("--backup-root={}", self.backups.path().display()),
        ];
        ([discovery, inventory], flags)
    }

    /// A runtime-manager for the case's namespace. No KIM runs, so its operations stay in progress.
    pub async fn start_manager(&self, own_flags: &[String]) -> Service {
        kyma::install_crds(&self.case.source).await.unwrap();
        let config =
            self.authority.save(&format!("{}\nnamespace: {}", ferry_runtime::EXAMPLE_CONFIG, self.case.namespace));
        self.start("runtime-manager", &[own_flags, &[format!("--config={}", config.display())]].concat()).await
    }

    /// A user with every right, by the group in a certificate.
    pub fn admin(&self) -> Credentials {
        self.authority.issue("admin", "system:masters")
    }

    pub async fn account(&self, name: &str) -> Account {
        let metadata = json!({"name": name, "namespace": self.case.namespace});
        let account = json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata});
        self.case.source.create(&account).await.unwrap();
        let credentials = self.bearing(&self.token(name, "ferry").await);
        Account { name: format!("system:serviceaccount:{}:{name}", self.case.namespace), credentials }
    }

    pub async fn token(&self, account: &str, audience: &str) -> String {
        let path = format!("/api/v1/namespaces/{}/serviceaccounts/{account}/token", self.case.namespace);
        let request = json!({"spec": {"audiences": [audience]}});
        let issued = self.case.source.request(Method::POST, &path, Some(&request)).await.unwrap();
        issued["status"]["token"].as_str().unwrap().into()
    }

    pub fn bearing(&self, token: &str) -> Credentials {
        Credentials { token_file: Some(self.authority.save(&format!("{token}\n"))), ..self.authority.anonymous() }
    }

    /// Grants "VERBS RESOURCES NAME NAMESPACE", where a dash stands for all, and returns the binding once it counts.
    pub async fn grant(&self, right: &str, users: &[&str]) -> Value {
        let words = Vec::from_iter(right.split(' ').map(|word| if word == "-" { "" } else { word }));
        let [verbs, resources, name, namespace] = words[..] else { panic!("{right}") };
        let [verbs, resources, names] = [verbs, resources, name].map(|it| Vec::from_iter(it.split_terminator(',')));
        let (version, kind) = (format!("{RBAC}/v1"), if namespace.is_empty() { "ClusterRole" } else { "Role" });
        let metadata = json!({"name": uuid::Uuid::new_v4().to_string(), "namespace": namespace});
        let rules =
            json!([{"apiGroups": ["ferry.dev"], "resources": resources, "verbs": verbs, "resourceNames": names}]);
        let subjects = Vec::from_iter(users.iter().map(|user| json!({"apiGroup": RBAC, "kind": "User", "name": user})));
        let binding = json!({
            "apiVersion": version, "kind": format!("{kind}Binding"), "metadata": metadata,
            "roleRef": {"apiGroup": RBAC, "kind": kind, "name": metadata["name"]}, "subjects": subjects,
        });
        let cluster = &self.case.source;
        cluster
            .create(&json!({"apiVersion": version, "kind": kind, "metadata": metadata, "rules": rules}))
            .await
            .unwrap();
        cluster.create(&binding).await.unwrap();

        let asked = json!({
            "group": "ferry.dev", "verb": verbs[0], "resource": resources[0], "name": name, "namespace": namespace,
        });
        let spec = json!({"user": users[0], "resourceAttributes": asked});
        let review = json!({"apiVersion": "authorization.k8s.io/v1", "kind": "SubjectAccessReview", "spec": spec});
        let counts = async || cluster.create(&review).await.unwrap()["status"]["allowed"] == true;
        eventually("the right granted", async || counts().await.then_some(())).await;
        binding
    }

    /// Makes a folder under `namespaces` in the backup root, and returns its URL.
    pub fn folder(&self, namespace: &str) -> String {
        let path = self.backups.path().join("namespaces").join(namespace);
        std::fs::create_dir_all(&path).unwrap();
        format!("file://{}", path.display())
    }
}

pub fn link(service: &Service, credentials: &Credentials) -> Link {
    Link::open(&service.url, credentials).unwrap()
}

/// The CLI, calling a service with some credentials.
pub fn cli(url: &str, credentials: &Credentials, line: &str) -> Command {
    let mut command = ferry(line.split(' ').chain(["--server", url]));
    let Credentials { ca_file, cert_file, key_file, token_file } = credentials;
    for (flag, file) in [("ca", ca_file), ("cert", cert_file), ("key", key_file), ("token", token_file)] {
        command.args(file.iter().map(|file| format!("--{flag}-file={}", file.display())));
    }
    command
}

pub fn framed(message: &[u8]) -> Vec<u8> {
    [&[0][..], &(message.len() as u32).to_be_bytes(), message].concat()
}

/// Makes any call, and returns its code and reason as "Code REASON". One that begins to answer is "Ok".
pub async fn outcome(mut link: Link, path: &str, message: &[u8]) -> String {
    let request = http::Request::post(path).header("content-type", "application/grpc");
    let request = request.body(Body::new(Full::<hyper::body::Bytes>::from(framed(message)))).unwrap();
    poll_fn(|context| link.poll_ready(context)).await.unwrap();
    match link.call(request).await {
        Ok(response) => Status::from_header_map(response.headers()).as_ref().map_or("Ok".into(), verdict),
        Err(_) => "no connection".into(),
    }
}

pub fn verdict(status: &Status) -> String {
    format!("{:?} {}", status.code(), ferry_api::status::reason(status).unwrap_or_default()).trim().into()
}

pub fn trial(id: &str) -> ProvisionRequest {
    ProvisionRequest {
        instance_id: id.into(),
        runtime_id: id.into(),
        service_id: ferry_runtime::SERVICE_ID.into(),
        plan: "trial".into(),
        platform_region: "cf-us10".into(),
        context_json: json!({"globalaccount_id": "a", "subaccount_id": "b", "user_id": "c@example.com"}).to_string(),
        parameters_json: json!({"name": id}).to_string(),
        secret_binding_name: "pool".into(),
        ..Default::default()
    }
}
