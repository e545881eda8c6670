//! A small Kubernetes client on raw JSON, independent of the code under test.

use std::collections::HashMap;
use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use http::{Method, header};
use serde_json::{Value, json};

use crate::background;

const TIMEOUT: Duration = Duration::from_secs(60);
const WATCH_TIME: Duration = Duration::from_secs(300);
const JSON: &str = "application/json";
const MERGE_PATCH: &str = "application/merge-patch+json";
const APPLY_PATCH: &str = "application/apply-patch+yaml";

/// Why a call to the API server failed.
#[derive(Debug, thiserror::Error)]
pub enum ApiError {
    /// The server refused.
    #[error("{request}: {code} {message}")]
    Status {
        /// The method and path.
        request: String,
        /// The HTTP status code.
        code: u16,
        /// The server's explanation.
        message: String,
    },
    /// No complete answer arrived.
    #[error("{request}: no answer")]
    Transport {
        /// The method and path.
        request: String,
        /// The cause.
        source: reqwest::Error,
    },
    /// The server does not serve the kind.
    #[error("the server has no kind {kind} in {api_version}")]
    UnknownKind {
        /// The group and version.
        api_version: String,
        /// The kind.
        kind: String,
    },
    /// The object given lacks the field at this JSON pointer.
    #[error("the object has no {0}")]
    MissingField(&'static str),
}

impl ApiError {
    /// The HTTP status code, if the server answered.
    pub fn code(&self) -> Option<u16> {
        match self {
            Self::Status { code, .. } => Some(*code),
            _ => None,
        }
    }
}

#[derive(Clone)]
struct Resource {
    plural: String,
    namespaced: bool,
}

/// An administrator's connection to one control plane, usable from any tokio runtime.
///
/// Calls that take an object address it by `apiVersion`, `kind`, name and namespace.
#[derive(Clone)]
pub struct Client {
    pub(crate) http: reqwest::Client,
    /// Each gets a connection of its own. Over HTTP/2 they would use up the streams of the one that all requests share.
    pub(crate) watches: reqwest::Client,
    pub(crate) server: String,
    token: String,
    resources: Arc<Mutex<HashMap<(String, String), Resource>>>,
}

impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Client").field("server", &self.server).finish_non_exhaustive()
    }
}

#[allow(deprecated, reason = "ring is the only provider that the workspace builds")]
pub(crate) fn http_builder() -> reqwest::ClientBuilder {
    // An error only means that the process has chosen its provider already.
    let _ = rustls::crypto::ring::default_provider().install_default();
    reqwest::Client::builder().user_agent("ferry-sandbox")
}

impl Client {
    pub(crate) fn new(server: String, authority_pem: &str, token: String) -> reqwest::Result<Self> {
        let authority = reqwest::Certificate::from_pem(authority_pem.as_bytes())?;
        let builder = || {
            http_builder()
                .tls_certs_only([authority.clone()])
                .no_proxy()
                .redirect(reqwest::redirect::Policy::none())
                .connect_timeout(Duration::from_secs(10))
        };
        let http = builder().timeout(TIMEOUT).build()?;
        let watches = builder().http1_only().build()?;
        Ok(Self { http, watches, server, token, resources: Arc::default() })
    }

    /// Sends any request; `path` may have a query. A `PATCH` is a merge patch. An answer that is
    /// not JSON comes back as a string.
    pub async fn request(&self, method: Method, path: &str, body: Option<&Value>) -> Result<Value, ApiError> {
        let content_type = if method == Method::PATCH { MERGE_PATCH } else { JSON };
        self.send(method, path, content_type, body).await
    }

    /// Creates the object and returns it as stored.
    pub async fn create(&self, object: &Value) -> Result<Value, ApiError> {
        self.request(Method::POST, &self.collection_of(object).await?, Some(object)).await
    }

    /// Applies the object on the server as field manager `manager`, taking over conflicts.
    pub async fn apply(&self, object: &Value, manager: &str) -> Result<Value, ApiError> {
        let path = format!("{}?fieldManager={manager}&force=true", self.path(object).await?);
        self.send(Method::PATCH, &path, APPLY_PATCH, Some(object)).await
    }

    /// Reads the object, if it exists.
    pub async fn get(&self, object: &Value) -> Result<Option<Value>, ApiError> {
        tolerate(404, self.request(Method::GET, &self.path(object).await?, None).await)
    }

    /// Lists a kind in `namespace`, or everywhere if that is empty.
    pub async fn list(&self, api_version: &str, kind: &str, namespace: &str) -> Result<Vec<Value>, ApiError> {
        let path = self.collection(api_version, kind, namespace).await?;
        let mut list = self.request(Method::GET, &path, None).await?;
        let Some(Value::Array(mut items)) = list.get_mut("items").map(Value::take) else {
            return Ok(Vec::new());
        };
        // Lists of built-in kinds leave these out of their items.
        for item in &mut items {
            item["apiVersion"] = api_version.into();
            item["kind"] = kind.into();
        }
        Ok(items)
    }

    /// Changes the object with a JSON merge patch.
    pub async fn patch(&self, object: &Value, patch: &Value) -> Result<Value, ApiError> {
        self.request(Method::PATCH, &self.path(object).await?, Some(patch)).await
    }

    /// Sends a merge patch, of the form `{"status": …}`, to the status subresource.
    pub async fn patch_status(&self, object: &Value, patch: &Value) -> Result<Value, ApiError> {
        let path = format!("{}/status", self.path(object).await?);
        self.request(Method::PATCH, &path, Some(patch)).await
    }

    /// Asks for the object's deletion, which its finalizers may hold up.
    pub async fn delete(&self, object: &Value) -> Result<(), ApiError> {
        self.request(Method::DELETE, &self.path(object).await?, None).await.map(drop)
    }

    /// Creates the namespace unless it exists.
    pub async fn create_namespace(&self, name: &str) -> Result<(), ApiError> {
        let namespace = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}});
        tolerate(409, self.create(&namespace).await).map(drop)
    }

    /// The object's URL path, for use with [`request`](Self::request).
    pub async fn path(&self, object: &Value) -> Result<String, ApiError> {
        let name = field(object, "/metadata/name")?;
        Ok(format!("{}/{name}", self.collection_of(object).await?))
    }

    /// Passes on the events of a collection after `version`, until the server ends the watch.
    pub(crate) async fn watch(
        &self,
        path: &str,
        version: &str,
        mut on_event: impl FnMut(Value),
    ) -> reqwest::Result<()> {
        let query = format!("watch=true&resourceVersion={version}&timeoutSeconds={}", WATCH_TIME.as_secs());
        let call = self.http.get(format!("{}{path}?{query}", self.server)).bearer_auth(&self.token);
        let mut response = call.timeout(WATCH_TIME + TIMEOUT).send().await?.error_for_status()?;
        let mut unread = Vec::new();
        while let Some(chunk) = response.chunk().await? {
            unread.extend_from_slice(&chunk);
            let complete = unread.iter().rposition(|&byte| byte == b'\n').map_or(0, |end| end + 1);
            serde_json::Deserializer::from_slice(&unread[..complete]).into_iter().flatten().for_each(&mut on_event);
            unread.drain(..complete);
        }
        Ok(())
    }

    pub(crate) async fn collection_of(&self, object: &Value) -> Result<String, ApiError> {
        let namespace = field(object, "/metadata/namespace").unwrap_or_default();
        self.collection(field(object, "/apiVersion")?, field(object, "/kind")?, namespace).await
    }

    /// The URL path of a kind's objects in `namespace`, or everywhere if that is empty.
    pub async fn collection(&self, api_version: &str, kind: &str, namespace: &str) -> Result<String, ApiError> {
        let root = if api_version.contains('/') { "apis" } else { "api" };
        let base = format!("/{root}/{api_version}");
        let key = (api_version.to_owned(), kind.to_owned());
        if !self.resources().contains_key(&key) {
            self.discover(api_version, &base).await?;
        }
        let Some(Resource { plural, namespaced }) = self.resources().get(&key).cloned() else {
            return Err(ApiError::UnknownKind { api_version: key.0, kind: key.1 });
        };
        Ok(if namespaced && !namespace.is_empty() {
            format!("{base}/namespaces/{namespace}/{plural}")
        } else {
            format!("{base}/{plural}")
        })
    }

    async fn discover(&self, api_version: &str, base: &str) -> Result<(), ApiError> {
        let list = tolerate(404, self.request(Method::GET, base, None).await)?.unwrap_or_default();
        for entry in list["resources"].as_array().into_iter().flatten() {
            if let (Some(kind), Some(plural)) = (entry["kind"].as_str(), entry["name"].as_str())
                && !plural.contains('/')
            {
                let resource = Resource { plural: plural.to_owned(), namespaced: entry["namespaced"] == true };
                self.resources().insert((api_version.to_owned(), kind.to_owned()), resource);
            }
        }
        Ok(())
    }

    fn resources(&self) -> MutexGuard<'_, HashMap<(String, String), Resource>> {
        self.resources.lock().unwrap_or_else(PoisonError::into_inner)
    }

    async fn send(
        &self,
        method: Method,
        path: &str,
        content_type: &str,
        body: Option<&Value>,
    ) -> Result<Value, ApiError> {
        let request = format!("{method} {path}");
        let mut call = self.http.request(method, format!("{}{path}", self.server)).bearer_auth(&self.token);
        if let Some(body) = body {
            call = call.header(header::CONTENT_TYPE, content_type).body(body.to_string());
        }
        let answer = background::run(async move {
            let response = call.send().await?;
            Ok((response.status(), response.bytes().await?))
        });
        let (status, bytes) = match answer.await {
            Ok(answer) => answer,
            Err(source) => return Err(ApiError::Transport { request, source }),
        };
        let text = || String::from_utf8_lossy(&bytes).into_owned();
        let value = serde_json::from_slice(&bytes).unwrap_or_else(|_| Value::String(text()));
        if status.is_success() {
            return Ok(value);
        }
        let message = value["message"].as_str().map_or_else(text, str::to_owned);
        Err(ApiError::Status { request, code: status.as_u16(), message })
    }
}

pub(crate) fn field<'a>(object: &'a Value, pointer: &'static str) -> Result<&'a str, ApiError> {
    object.pointer(pointer).and_then(Value::as_str).ok_or(ApiError::MissingField(pointer))
}

/// A string that may be absent.
pub(crate) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// The items of a list that may be absent.
pub(crate) fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

pub(crate) fn tolerate(code: u16, result: Result<Value, ApiError>) -> Result<Option<Value>, ApiError> {
    match result {
        Err(error) if error.code() == Some(code) => Ok(None),
        other => other.map(Some),
    }
}
