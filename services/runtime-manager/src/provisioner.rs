//! The GraphQL client of the Provisioner. The query texts are constants: every value travels as a variable.

use std::time::Duration;

use ferry_runtime::legacy::{VIEW_SELECTION, View};
use ferry_runtime::{ConfigError, Context, Instance, ProvisionerConfig};
use reqwest::{Client, Response, StatusCode, Url};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::sync::{Semaphore, SemaphorePermit};

use crate::status::abridged;

const OPERATION: &str = "{ id operation state message runtimeID lastError { errMessage reason component } }";
/// An API server's words after the name of an object that it refuses. Of a refused upgrade, only they are passed on.
const INVALID_SHOOT: &str = "\" is invalid: ";
const CALLS_AT_ONCE: usize = 32;
const CONNECT_LIMIT: Duration = Duration::from_secs(5);
const REPLY_LIMIT: Duration = Duration::from_secs(60);
const LARGEST_REPLY: usize = 1 << 20;

pub(crate) struct Provisioner {
    http: Client,
    url: Url,
    slots: Semaphore,
    pub poll_interval: Duration,
}

/// The right to make one call about one instance, without further waiting.
pub(crate) struct Line<'a> {
    provisioner: &'a Provisioner,
    context: &'a Context,
    runtime_id: Option<&'a str>,
    _slot: SemaphorePermit<'a>,
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub(crate) enum Error {
    #[error("the Provisioner does not know the runtime or the operation: {0}")]
    NotFound(String),
    #[error("the Provisioner refused: {0}")]
    Refused(String),
    /// It answered that the call did not work, though a part of it may have.
    #[error("the Provisioner is in trouble: {0}")]
    Troubled(String),
    #[error("the Provisioner cannot be reached: {0}")]
    Unsent(String),
    /// The call may have had its effect.
    #[error("the Provisioner's reply was lost: {0}")]
    Lost(String),
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct OperationStatus {
    pub id: Option<String>,
    operation: Option<String>,
    state: Option<String>,
    pub message: Option<String>,
    #[serde(rename = "runtimeID")]
    pub runtime_id: Option<String>,
    last_error: Value,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct RuntimeStatus {
    pub last_operation_status: Option<OperationStatus>,
    runtime_configuration: Value,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Progress {
    Running,
    Succeeded,
    Failed,
}

impl Provisioner {
    pub fn new(config: &ProvisionerConfig) -> Result<Self, ConfigError> {
        let bad_url = |problem: String| ConfigError { key: "provisioner.url".into(), problem };
        ferry_cluster::set_up_tls();
        // A kept connection that the server has just closed would look like a lost reply.
        let builder = Client::builder().pool_max_idle_per_host(0).redirect(reqwest::redirect::Policy::none());
        let http = builder.connect_timeout(CONNECT_LIMIT).timeout(REPLY_LIMIT).build();
        Ok(Self {
            http: http.map_err(|error| bad_url(format!("no client can be made for it: {}", cause(error))))?,
            url: Url::parse(&config.url).map_err(|error| bad_url(error.to_string()))?,
            slots: Semaphore::new(CALLS_AT_ONCE),
            poll_interval: config.poll_interval,
        })
    }

    pub async fn line<'a>(&'a self, instance: &'a Instance) -> Line<'a> {
        self.line_for(&instance.context, instance.runtime_id.as_deref()).await
    }

    pub async fn line_for<'a>(&'a self, context: &'a Context, runtime_id: Option<&'a str>) -> Line<'a> {
        let _slot = self.slots.acquire().await.expect("the semaphore is never closed");
        Line { provisioner: self, context, runtime_id, _slot }
    }
}

impl Line<'_> {
    /// Returns the ids of the runtime and of the operation. A repeat is not recognised, and cannot tell them.
    pub async fn provision(self, input: &Value) -> Result<(String, String), Error> {
        let query = format!(
            "mutation($config: ProvisionRuntimeInput!) {{ result: provisionRuntime(config: $config) {OPERATION} }}"
        );
        let status: OperationStatus = self.call(&query, json!({"config": input}), true).await?;
        let runtime_id = status.runtime_id.filter(|id| ferry_api::is_dns_label(&id.to_ascii_lowercase()));
        runtime_id.zip(status.id).ok_or_else(|| Error::Lost("it has no usable ids".into()))
    }

    /// Returns the id of the operation.
    pub async fn upgrade(self, input: &Value) -> Result<String, Error> {
        let query = format!(
            "mutation($id: String!, $config: UpgradeShootInput!) \
             {{ result: upgradeShoot(id: $id, config: $config) {OPERATION} }}"
        );
        let variables = json!({"id": self.runtime_id, "config": input});
        let status: OperationStatus = self.call(&query, variables, false).await?;
        status.id.ok_or_else(|| Error::Lost("it names no operation".into()))
    }

    /// Returns the id of the operation.
    pub async fn deprovision(self) -> Result<String, Error> {
        let query = "mutation($id: String!) { result: deprovisionRuntime(id: $id) }";
        self.call(query, json!({"id": self.runtime_id}), false).await
    }

    pub async fn operation(self, id: &str) -> Result<OperationStatus, Error> {
        let query = format!("query($id: String!) {{ result: runtimeOperationStatus(id: $id) {OPERATION} }}");
        self.call(&query, json!({"id": id}), false).await
    }

    /// The kubeconfig is not asked for.
    pub async fn runtime(self) -> Result<RuntimeStatus, Error> {
        let query = format!(
            "query($id: String!) {{ result: runtimeStatus(id: $id) \
             {{ lastOperationStatus {OPERATION} runtimeConfiguration {{ clusterConfig {VIEW_SELECTION} }} }} }}"
        );
        self.call(&query, json!({"id": self.runtime_id}), false).await
    }

    async fn call<T: DeserializeOwned>(&self, query: &str, variables: Value, orders: bool) -> Result<T, Error> {
        let (Provisioner { http, url, .. }, context) = (self.provisioner, self.context);
        let mut request = http.post(url.clone()).header("tenant", &context.globalaccount_id);
        if orders {
            request = request.header("sub-account", &context.subaccount_id);
        }
        let reply = match request.json(&json!({"query": query, "variables": variables})).send().await {
            Ok(reply) => reply,
            Err(error) if error.is_connect() || error.is_builder() => return Err(Error::Unsent(cause(error))),
            Err(error) => return Err(Error::Lost(cause(error))),
        };
        let result = interpret(reply.status(), &read(reply).await?)?;
        serde_json::from_value(result).map_err(|_| Error::Lost("it has an unknown shape".into()))
    }
}

async fn read(mut reply: Response) -> Result<Value, Error> {
    let mut body = Vec::new();
    while let Some(chunk) = reply.chunk().await.map_err(|error| Error::Lost(cause(error)))? {
        body.extend(chunk);
        if body.len() > LARGEST_REPLY {
            return Err(Error::Lost(format!("it is longer than {LARGEST_REPLY} bytes")));
        }
    }
    Ok(serde_json::from_slice(&body).unwrap_or_default())
}

fn interpret(status: StatusCode, body: &Value) -> Result<Value, Error> {
    let (result, error) = (&body["data"]["result"], &body["errors"][0]);
    let message = error["message"].as_str().map_or_else(|| format!("HTTP status {}", status.as_u16()), abridged);
    let is_busy = matches!(status, StatusCode::REQUEST_TIMEOUT | StatusCode::TOO_MANY_REQUESTS);
    let code = error["extensions"]["error_code"].as_u64();
    let reason = error["extensions"]["error_reason"].as_str().unwrap_or_default();
    // The Provisioner passes these on with the code 500.
    let is_gardeners_refusal = matches!(reason, "Invalid" | "AlreadyExists") || message.contains(INVALID_SHOOT);
    // A query that breaks the schema has that code too, under the HTTP status 422.
    let is_refusal = status.is_client_error() || code.is_some_and(|code| (400..500).contains(&code));
    if !result.is_null() {
        Ok(result.clone())
    } else if reason == "err_db_not_found" {
        Err(Error::NotFound(message))
    } else if is_busy {
        Err(Error::Unsent(message))
    } else if is_gardeners_refusal || is_refusal {
        Err(Error::Refused(message))
    } else if !error.is_null() {
        Err(Error::Troubled(message))
    } else {
        // A gateway's error says nothing of what became of the call.
        Err(Error::Lost(message))
    }
}

/// The URL is left out, since it may hold a password.
fn cause(error: reqwest::Error) -> String {
    let error = error.without_url();
    let chain = std::iter::successors(Some(&error as &dyn std::error::Error), |error| error.source());
    chain.last().map(ToString::to_string).unwrap_or_default()
}

impl Error {
    pub fn may_pass(&self) -> bool {
        !matches!(self, Self::NotFound(_) | Self::Refused(_))
    }

    pub fn reason(&self) -> &'static str {
        match self {
            Self::NotFound(_) => "UNKNOWN_TO_PROVISIONER",
            Self::Refused(_) => "PROVISIONER_REFUSED",
            _ => "PROVISIONER_UNAVAILABLE",
        }
    }
}

impl OperationStatus {
    pub fn progress(&self) -> Progress {
        match self.state.as_deref() {
            Some("Pending" | "InProgress") => Progress::Running,
            Some("Succeeded") => Progress::Succeeded,
            _ => Progress::Failed,
        }
    }

    /// This includes `DeprovisionNoInstall`.
    pub fn deprovisions(&self) -> bool {
        self.operation.as_deref().is_some_and(|operation| operation.starts_with("Deprovision"))
    }

    pub fn upgrades(&self) -> bool {
        self.operation.as_deref() == Some("UpgradeShoot")
    }

    /// Why it failed, in the Provisioner's words.
    pub fn cause(&self) -> String {
        let of_error = ["errMessage", "reason", "component"].map(|field| self.last_error[field].as_str());
        let mut parts: Vec<&str> = [self.message.as_deref()].into_iter().chain(of_error).flatten().collect();
        parts.retain(|part| !part.is_empty());
        parts.dedup();
        parts.join(": ")
    }
}

impl RuntimeStatus {
    pub fn cluster_config(&self) -> &Value {
        &self.runtime_configuration["clusterConfig"]
    }

    pub fn view(&self) -> Result<View, Error> {
        View::deserialize(self.cluster_config()).map_err(|_| Error::Troubled("it gave no usable clusterConfig".into()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_answer_from_the_provisioner_itself_shows_that_a_call_did_nothing() {
        let error = |extensions| json!({"data": null, "errors": [{"message": "no", "extensions": extensions}]});
        let no = || "no".to_owned();
        for (status, body, expected) in [
            (200, error(json!({"error_code": 500, "error_reason": "err_db_not_found"})), Error::NotFound(no())),
            (200, error(json!({"error_code": 400})), Error::Refused(no())),
            (200, error(json!({"error_code": 499})), Error::Refused(no())),
            (200, error(json!({"error_code": 500, "error_reason": "Invalid"})), Error::Refused(no())),
            (200, error(json!({"error_code": 500, "error_reason": "AlreadyExists"})), Error::Refused(no())),
            (422, error(json!({"error_code": 500})), Error::Refused(no())),
            (200, error(json!({"error_code": 500})), Error::Troubled(no())),
            (200, error(Value::Null), Error::Troubled(no())),
            (429, Value::Null, Error::Unsent("HTTP status 429".into())),
            (502, Value::Null, Error::Lost("HTTP status 502".into())),
            (200, Value::Null, Error::Lost("HTTP status 200".into())),
        ] {
            assert_eq!(interpret(StatusCode::from_u16(status).unwrap(), &body), Err(expected));
        }
    }

    #[test]
    fn a_state_from_a_later_release_is_a_failure() {
        let progress = |state: &str| OperationStatus { state: Some(state.into()), ..Default::default() }.progress();
        let expected = [Progress::Running, Progress::Running, Progress::Succeeded, Progress::Failed];
        assert_eq!(["Pending", "InProgress", "Succeeded", "Parked"].map(progress), expected);
    }
}
