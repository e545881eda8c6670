//! Google's `external_account` credentials (workload identity federation), which `object_store` does not read.
//!
//! A token of the workload's own identity provider is exchanged for one of Google's, and that perhaps for a service
//! account's. <https://google.aip.dev/auth/4117> has the steps.

use std::{collections::BTreeMap, fmt, sync::Arc, time::Duration};

use backon::{ExponentialBuilder, Retryable};
use bytes::Bytes;
use http::{
    Request, StatusCode,
    header::{AUTHORIZATION, CONTENT_TYPE},
};
use jiff::{SignedDuration, Timestamp};
use object_store::{
    ClientOptions, CredentialProvider,
    client::{HttpClient, HttpConnector, ReqwestConnector},
    gcp::GcpCredential,
};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::Mutex;

const SCOPE: &str = "https://www.googleapis.com/auth/cloud-platform";
/// A token must outlast the request that carries it.
const RENEWAL_MARGIN: SignedDuration = SignedDuration::from_mins(5);
const FIRST_RETRY: Duration = Duration::from_millis(100);

/// Why there is no token. No variant has a `source`, since a store's error shows only the last cause.
#[derive(Debug, thiserror::Error)]
pub(crate) enum LoginError {
    #[error("the external_account in {path} is not usable: {cause}")]
    Invalid { path: String, cause: String },
    #[error("cannot get {what}: {cause}")]
    Failed { what: &'static str, cause: String, is_transient: bool },
}

impl LoginError {
    fn lasting(what: &'static str, cause: impl ToString) -> Self {
        Self::Failed { what, cause: cause.to_string(), is_transient: false }
    }

    fn transient(what: &'static str, error: &(dyn std::error::Error + 'static)) -> Self {
        let root = std::iter::successors(Some(error), |error| error.source()).last().unwrap_or(error);
        Self::Failed { what, cause: root.to_string(), is_transient: true }
    }
}

#[derive(Deserialize)]
pub(crate) struct ExternalAccount {
    audience: String,
    subject_token_type: String,
    token_url: String,
    service_account_impersonation_url: Option<String>,
    credential_source: Source,
}

#[derive(Deserialize)]
#[serde(
    untagged,
    deny_unknown_fields,
    expecting = "a credential_source must be a file or a url, not AWS, a program or a certificate"
)]
enum Source {
    File {
        file: String,
        #[serde(default)]
        format: Format,
    },
    Url {
        url: String,
        #[serde(default)]
        headers: BTreeMap<String, String>,
        #[serde(default)]
        format: Format,
    },
}

#[derive(Default, Deserialize)]
#[serde(tag = "type", rename_all = "lowercase")]
enum Format {
    #[default]
    Text,
    Json {
        subject_token_field_name: String,
    },
}

/// The last token. Each operation makes clients of its own, and they share this.
pub(crate) type TokenCache = Arc<Mutex<Option<Token>>>;

pub(crate) struct Token {
    bearer: String,
    expiry: Timestamp,
}

impl ExternalAccount {
    /// `None` for any other file, which is left to `object_store` to read or to refuse.
    pub fn read(path: &str) -> Result<Option<Self>, LoginError> {
        let file: Value = serde_json::from_slice(&std::fs::read(path).unwrap_or_default()).unwrap_or_default();
        if file["type"] != "external_account" {
            return Ok(None);
        }
        serde_json::from_value(file)
            .map_err(|cause| LoginError::Invalid { path: path.into(), cause: cause.to_string() })
    }

    pub fn login(self, options: ClientOptions, cache: TokenCache) -> object_store::Result<Login> {
        let connector = ReqwestConnector::default();
        // A machine's own identity service speaks no TLS.
        let source = connector.connect(&options.clone().with_allow_http(true))?;
        Ok(Login { account: self, source, google: connector.connect(&options)?, cache })
    }
}

pub(crate) struct Login {
    account: ExternalAccount,
    source: HttpClient,
    google: HttpClient,
    cache: TokenCache,
}

impl fmt::Debug for Login {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Login").field("audience", &self.account.audience).finish_non_exhaustive()
    }
}

#[async_trait::async_trait]
impl CredentialProvider for Login {
    type Credential = GcpCredential;

    async fn get_credential(&self) -> object_store::Result<Arc<GcpCredential>> {
        let mut cached = self.cache.lock().await;
        let token = match cached.take().filter(|token| Timestamp::now() + RENEWAL_MARGIN < token.expiry) {
            Some(token) => token,
            None => (|| self.new_token())
                .retry(ExponentialBuilder::new().with_min_delay(FIRST_RETRY))
                .when(|error| matches!(error, LoginError::Failed { is_transient: true, .. }))
                .await
                .map_err(|error| object_store::Error::Generic { store: "GCS", source: error.into() })?,
        };
        Ok(Arc::new(GcpCredential { bearer: cached.insert(token).bearer.clone() }))
    }
}

impl Login {
    async fn new_token(&self) -> Result<Token, LoginError> {
        let federated = self.exchange(&self.subject_token().await?).await?;
        match &self.account.service_account_impersonation_url {
            Some(url) => self.impersonate(url, &federated).await,
            None => Ok(federated),
        }
    }

    /// It is read anew each time, since the kubelet replaces the file.
    async fn subject_token(&self) -> Result<String, LoginError> {
        const WHAT: &str = "the token of the credential_source";
        let (bytes, format) = match &self.account.credential_source {
            Source::File { file, format } => {
                let read = tokio::fs::read(file).await;
                (read.map_err(|cause| LoginError::lasting(WHAT, format!("{file}: {cause}")))?.into(), format)
            }
            Source::Url { url, headers, format } => {
                let request = headers.iter().fold(Request::get(url), |it, (name, value)| it.header(name, value));
                (send(&self.source, WHAT, request.body(String::new())).await?, format)
            }
        };
        let token = match format {
            Format::Text => String::from_utf8_lossy(&bytes).trim().to_owned(),
            Format::Json { subject_token_field_name: field } => {
                json_of(&bytes)[field].as_str().unwrap_or_default().into()
            }
        };
        if token.is_empty() { Err(LoginError::lasting(WHAT, "it holds none")) } else { Ok(token) }
    }

    async fn exchange(&self, subject_token: &str) -> Result<Token, LoginError> {
        const WHAT: &str = "a token from the token_url";
        let form = [
            ("grant_type", "urn:ietf:params:oauth:grant-type:token-exchange"),
            ("requested_token_type", "urn:ietf:params:oauth:token-type:access_token"),
            ("audience", &self.account.audience),
            ("scope", SCOPE),
            ("subject_token_type", &self.account.subject_token_type),
            ("subject_token", subject_token),
        ];
        let form = form.map(|(name, value)| format!("{name}={}", utf8_percent_encode(value, NON_ALPHANUMERIC)));
        let request = Request::post(&self.account.token_url).header(CONTENT_TYPE, "application/x-www-form-urlencoded");
        let answer = json_of(&send(&self.google, WHAT, request.body(form.join("&"))).await?);
        // A token that does not say how long it lasts is used once.
        let lifetime = SignedDuration::from_secs(answer["expires_in"].as_i64().unwrap_or_default());
        token(WHAT, &answer["access_token"], Timestamp::now().checked_add(lifetime).ok())
    }

    async fn impersonate(&self, url: &str, federated: &Token) -> Result<Token, LoginError> {
        const WHAT: &str = "a token from the service_account_impersonation_url";
        let request = Request::post(url)
            .header(AUTHORIZATION, format!("Bearer {}", federated.bearer))
            .header(CONTENT_TYPE, "application/json");
        let answer = json_of(&send(&self.google, WHAT, request.body(json!({"scope": [SCOPE]}).to_string())).await?);
        token(WHAT, &answer["accessToken"], answer["expireTime"].as_str().and_then(|time| time.parse().ok()))
    }
}

fn token(what: &'static str, bearer: &Value, expiry: Option<Timestamp>) -> Result<Token, LoginError> {
    let bearer = bearer.as_str().ok_or_else(|| LoginError::lasting(what, "the answer holds none"))?;
    Ok(Token { bearer: bearer.into(), expiry: expiry.unwrap_or_default() })
}

async fn send(
    client: &HttpClient,
    what: &'static str,
    request: http::Result<Request<String>>,
) -> Result<Bytes, LoginError> {
    let request = request.map_err(|cause| LoginError::lasting(what, cause))?;
    let response = client.execute(request.map(Into::into)).await.map_err(|it| LoginError::transient(what, &it))?;
    let status = response.status();
    let body = response.into_body().bytes().await.map_err(|it| LoginError::transient(what, &it))?;
    if status.is_success() {
        return Ok(body);
    }
    // Only the fields that explain are shown: the whole of an answer could repeat the request's token.
    let answer = json_of(&body);
    let reason = answer["error_description"].as_str().or(answer["error"]["message"].as_str()).unwrap_or_default();
    let is_transient = status.is_server_error() || status == StatusCode::TOO_MANY_REQUESTS;
    Err(LoginError::Failed { what, cause: format!("{status}: {reason}"), is_transient })
}

fn json_of(bytes: &[u8]) -> Value {
    serde_json::from_slice(bytes).unwrap_or_default()
}
