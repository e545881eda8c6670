//! An admission webhook on loopback, for one namespace.

use std::error::Error;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use ferry_sandbox::{Client, Method};
use http::{Request, Response, header};
use http_body_util::{BodyExt, Full};
use hyper::body::{Bytes, Incoming};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::task::JoinSet;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::rustls::pki_types::PrivateKeyDer;

use super::eventually;

/// How long the API server waits for an answer.
pub const TIMEOUT: Duration = Duration::from_secs(3);
const PROBE: &str = "webhook-probe";

pub enum Verdict {
    Allow,
    AllowAfter(Duration),
    Warn(String),
    Deny(String),
    /// A JSON patch, which only a mutating webhook may send.
    Patch(Value),
    HangUp,
}

#[derive(Clone)]
pub struct Review {
    /// Such as "DELETE Machine/a", or "dry DELETE Machine/a" for a dry run.
    pub request: String,
    /// The new object, or for a delete the old one.
    pub object: Value,
    /// How often the same request came before.
    pub repeats: usize,
}

struct Judge {
    policy: Box<dyn Fn(&Review) -> Verdict + Send + Sync>,
    reviews: Mutex<Vec<Review>>,
    probed: AtomicBool,
}

pub struct Webhook {
    client: Client,
    configuration: Value,
    judge: Arc<Judge>,
    _server: JoinSet<()>,
}

impl Webhook {
    /// Returns once the API server calls it for writes of ConfigMaps and of `resources`.
    pub async fn install(
        client: &Client,
        namespace: &str,
        resources: &[&str],
        policy: impl Fn(&Review) -> Verdict + Send + Sync + 'static,
    ) -> Self {
        Self::register("ValidatingWebhookConfiguration", client, namespace, resources, policy).await
    }

    /// The same for a webhook that may change what is written.
    pub async fn install_mutating(
        client: &Client,
        namespace: &str,
        resources: &[&str],
        policy: impl Fn(&Review) -> Verdict + Send + Sync + 'static,
    ) -> Self {
        Self::register("MutatingWebhookConfiguration", client, namespace, resources, policy).await
    }

    async fn register(
        kind: &str,
        client: &Client,
        namespace: &str,
        resources: &[&str],
        policy: impl Fn(&Review) -> Verdict + Send + Sync + 'static,
    ) -> Self {
        let (certificate, tls) = self_signed_tls();
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("https://{}/", listener.local_addr().unwrap());
        let judge = Arc::new(Judge { policy: Box::new(policy), reviews: Mutex::default(), probed: false.into() });
        let mut server = JoinSet::new();
        server.spawn(serve(listener, tls, judge.clone()));

        let resources = [resources, &["configmaps"]].concat();
        let operations = ["CREATE", "UPDATE", "DELETE"];
        let configuration = json!({
            "apiVersion": "admissionregistration.k8s.io/v1",
            "kind": kind,
            "metadata": {"name": namespace},
            "webhooks": [{
                "name": "guard.example.com",
                "clientConfig": {"url": url, "caBundle": BASE64_STANDARD.encode(certificate)},
                "rules": [{"apiGroups": ["*"], "apiVersions": ["*"], "resources": resources, "operations": operations}],
                "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": namespace}},
                "failurePolicy": "Fail",
                "timeoutSeconds": TIMEOUT.as_secs(),
                "sideEffects": "None",
                "admissionReviewVersions": ["v1"],
            }],
        });
        client.create_namespace(namespace).await.unwrap();
        client.create(&configuration).await.unwrap();
        let path = format!("/api/v1/namespaces/{namespace}/configmaps?dryRun=All");
        eventually("the webhook called", async || {
            client.request(Method::POST, &path, Some(&json!({"metadata": {"name": PROBE}}))).await.ok()?;
            judge.probed.load(Ordering::SeqCst).then_some(())
        })
        .await;
        Self { client: client.clone(), configuration, judge, _server: server }
    }

    /// Unregisters it, and returns what it was asked.
    pub async fn remove(self) -> Vec<Review> {
        self.client.delete(&self.configuration).await.unwrap();
        self.judge.reviews.lock().unwrap().clone()
    }
}

/// For 127.0.0.1, with the certificate in PEM form.
pub fn self_signed_tls() -> (String, TlsAcceptor) {
    let identity = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    let key = PrivateKeyDer::Pkcs8(identity.signing_key.serialize_der().into());
    let tls = ferry_api::tls::versions(ServerConfig::builder_with_provider(ferry_api::tls::provider()));
    let tls = tls.with_no_client_auth().with_single_cert(vec![identity.cert.der().clone()], key);
    (identity.cert.pem(), Arc::new(tls.unwrap()).into())
}

async fn serve(listener: TcpListener, tls: TlsAcceptor, judge: Arc<Judge>) {
    let mut connections = JoinSet::new();
    while let Ok((socket, _)) = listener.accept().await {
        let (tls, judge) = (tls.clone(), judge.clone());
        connections.spawn(async move {
            let stream = TokioIo::new(tls.accept(socket).await.ok()?);
            let service = service_fn(|request| judge.clone().answer(request));
            http1::Builder::new().serve_connection(stream, service).await.ok()
        });
    }
}

impl Judge {
    async fn answer(
        self: Arc<Self>,
        request: Request<Incoming>,
    ) -> Result<Response<Full<Bytes>>, Box<dyn Error + Send + Sync>> {
        let body: Value = serde_json::from_slice(&request.into_body().collect().await?.to_bytes())?;
        let mut response = json!({"uid": body["request"]["uid"], "allowed": true});
        match self.decide(&body["request"]) {
            Verdict::Allow => {}
            Verdict::AllowAfter(delay) => tokio::time::sleep(delay).await,
            Verdict::Warn(warning) => response["warnings"] = json!([warning]),
            Verdict::Deny(message) => {
                response["allowed"] = false.into();
                response["status"] = json!({"code": 403, "message": message});
            }
            Verdict::Patch(patch) => {
                response["patchType"] = "JSONPatch".into();
                response["patch"] = BASE64_STANDARD.encode(patch.to_string()).into();
            }
            Verdict::HangUp => return Err("down".into()),
        }
        let review = json!({"apiVersion": body["apiVersion"], "kind": "AdmissionReview", "response": response});
        Ok(Response::builder().header(header::CONTENT_TYPE, "application/json").body(review.to_string().into())?)
    }

    fn decide(&self, asked: &Value) -> Verdict {
        if asked["name"] == PROBE {
            self.probed.store(true, Ordering::SeqCst);
            return Verdict::Allow;
        }
        let [operation, kind, name] =
            [&asked["operation"], &asked["kind"]["kind"], &asked["name"]].map(|it| it.as_str().unwrap_or_default());
        let request = format!("{}{operation} {kind}/{name}", if asked["dryRun"] == true { "dry " } else { "" });
        let object = asked[if operation == "DELETE" { "oldObject" } else { "object" }].clone();
        let mut reviews = self.reviews.lock().unwrap();
        let review = Review { repeats: reviews.iter().filter(|it| it.request == request).count(), request, object };
        reviews.push(review.clone());
        (self.policy)(&review)
    }
}
