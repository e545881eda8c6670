//! Gets a credential that expires: from an exec plugin, or from the entry of `auth-provider: oidc`.

use std::io::{self, IsTerminal, Write};
use std::process::Stdio;
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use jiff::{SignedDuration, Timestamp};
use kube::config::{Cluster as Endpoint, ExecAuthCluster, ExecConfig, ExecInteractiveMode};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::io::AsyncReadExt;
use tokio::process::{ChildStderr, Command};
use tokio::time::timeout;

use super::context::{Context, Material};

/// Enough for a person to log in with a browser.
const LONGEST_RUN: Duration = Duration::from_secs(600);
const LARGEST_OUTPUT: u64 = 1 << 20;
/// Of the end of a plugin's stderr.
const QUOTED_BYTES: usize = 600;
/// A word of its input or its stdout that is this long may be a credential.
const SHORTEST_SECRET: usize = 6;
/// An id-token cannot be renewed here, so it must outlast a move.
const SHORTEST_ID_TOKEN: SignedDuration = SignedDuration::from_mins(30);
const OIDC_EXPIRED: &str = "its auth-provider oidc has no id-token that lasts another 30 minutes, and Ferry does not \
    refresh one, since that can spend kubectl's refresh token; switch to the exec plugin that replaces it, kubelogin \
    (kubectl oidc-login): https://github.com/int128/kubelogin";

pub(super) enum Issuer {
    Plugin(Box<ExecConfig>),
    IdToken(String),
}

/// The status of an ExecCredential.
#[derive(Clone, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Issued {
    token: Option<String>,
    client_certificate_data: Option<String>,
    client_key_data: Option<String>,
    expiration_timestamp: Option<Timestamp>,
}

impl Issuer {
    pub fn of(context: &Context) -> Result<Option<Self>, String> {
        if let Some(provider) = context.user.get("auth-provider").filter(|it| it["name"] == "oidc") {
            return Ok(Some(Self::IdToken(provider["config"]["id-token"].as_str().unwrap_or_default().into())));
        }
        // As in kubectl, any other credential beats a plugin.
        let has_other = ["token", "tokenFile", "username"].iter().any(|it| context.text(it).is_some());
        let Some(exec) = context.user.get("exec").filter(|_| !has_other && !context.has_certificate()) else {
            return Ok(None);
        };
        let mut exec = ExecConfig::deserialize(exec).map_err(|_| "its exec is malformed")?;
        if exec.provide_cluster_info {
            let endpoint = Endpoint::deserialize(&context.cluster).map_err(|_| "its cluster is malformed")?;
            let cluster = ExecAuthCluster::try_from(&endpoint);
            exec.cluster = Some(cluster.map_err(|_| "its certificate-authority cannot be read")?);
        }
        Ok(Some(Self::Plugin(exec.into())))
    }

    pub async fn issue(&self) -> Result<Issued, String> {
        match self {
            Self::IdToken(token) => id_token(token).ok_or_else(|| OIDC_EXPIRED.into()),
            Self::Plugin(exec) => {
                let program = exec.command.as_deref().unwrap_or_default();
                let late = format!("has not finished in {} s", LONGEST_RUN.as_secs());
                let issued = timeout(LONGEST_RUN, run(program, exec)).await.unwrap_or(Err(late));
                issued.map_err(|problem| format!("its exec plugin {program} {problem}"))
            }
        }
    }
}

impl Issued {
    pub fn has_expired(&self) -> bool {
        self.expiration_timestamp.is_some_and(|expiry| expiry <= Timestamp::now())
    }

    /// A kubeconfig's own material, with this in its place.
    pub fn over(&self, own: &Material) -> Material {
        let set = |text: &Option<String>| text.clone().filter(|text| !text.is_empty());
        Material {
            authority: own.authority.clone(),
            certificate: set(&self.client_certificate_data).map(Into::into).or(own.certificate.clone()),
            key: set(&self.client_key_data).map(Into::into).or(own.key.clone()),
            token: set(&self.token).or(own.token.clone()),
        }
    }
}

fn id_token(token: &str) -> Option<Issued> {
    let claims: Value = serde_json::from_slice(&BASE64_URL_SAFE_NO_PAD.decode(token.split('.').nth(1)?).ok()?).ok()?;
    let expiry = Timestamp::from_second(claims["exp"].as_f64()? as i64).ok()?;
    let issued = Issued { token: Some(token.into()), expiration_timestamp: Some(expiry), ..Issued::default() };
    (expiry.duration_since(Timestamp::now()) >= SHORTEST_ID_TOKEN).then_some(issued)
}

/// An error completes "the plugin …". It never quotes the stdout, the arguments or the environment.
async fn run(program: &str, exec: &ExecConfig) -> Result<Issued, String> {
    let mut child = command(program, exec)?.spawn().map_err(|cause| {
        let hint = exec.install_hint.as_deref().filter(|hint| !hint.is_empty());
        format!("cannot be run: {cause}; {}", hint.map_or("install it, and check PATH".into(), one_line))
    })?;
    let (stdout, stderr) = child.stdout.take().zip(child.stderr.take()).expect("both are piped");
    let said = tokio::spawn(listen(stderr));
    let mut output = Vec::new();
    let read = stdout.take(LARGEST_OUTPUT).read_to_end(&mut output).await;
    let status = read.and(child.wait().await).map_err(|cause| format!("cannot be read: {cause}"))?;
    let problem = match parse(&output) {
        Some(issued) if status.success() => return Ok(issued),
        None if status.success() => "printed no ExecCredential with a token or a certificate".into(),
        _ => format!("failed ({status})"),
    };
    // A browser that it has started may keep its stderr open.
    let said = timeout(Duration::from_secs(1), said).await.ok().and_then(Result::ok).unwrap_or_default();
    Err(match one_line(&without_secrets(&said, &output, exec)) {
        said if said.is_empty() => problem,
        said => format!("{problem}: {said}"),
    })
}

fn command(program: &str, exec: &ExecConfig) -> Result<Command, String> {
    let has_terminal = io::stdin().is_terminal();
    let interactive = match exec.interactive_mode {
        Some(ExecInteractiveMode::Never) => false,
        Some(ExecInteractiveMode::Always) if !has_terminal => return Err("needs a terminal as standard input".into()),
        _ => has_terminal,
    };
    let mut info =
        json!({"apiVersion": exec.api_version, "kind": "ExecCredential", "spec": {"interactive": interactive}});
    if let Some(cluster) = &exec.cluster {
        info["spec"]["cluster"] = json!(cluster);
    }
    let variables = exec.env.iter().flatten().filter_map(|it| Some((it.get("name")?, it.get("value")?)));
    let mut command = Command::new(program);
    command.args(exec.args.iter().flatten()).envs(variables).env("KUBERNETES_EXEC_INFO", info.to_string());
    command.stdin(if interactive { Stdio::inherit() } else { Stdio::null() });
    command.stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true);
    Ok(command)
}

fn parse(output: &[u8]) -> Option<Issued> {
    #[derive(Deserialize)]
    struct ExecCredential {
        status: Issued,
    }
    let mut issued = serde_saphyr::from_slice::<ExecCredential>(output).ok()?.status;
    // The clocks differ, or the plugin's cache is stale. Asking again would give the same, so the server decides.
    if issued.has_expired() {
        issued.expiration_timestamp = None;
    }
    let Material { token, certificate, .. } = issued.over(&Material::default());
    (token.is_some() || certificate.is_some()).then_some(issued)
}

/// Keeps the end of a plugin's stderr, and passes its prompts on, unless the process is a service with a log there.
async fn listen(mut stderr: ChildStderr) -> Vec<u8> {
    let is_attended = io::stdin().is_terminal() || !tracing::dispatcher::has_been_set();
    let mut said = Vec::new();
    let mut chunk = [0; 4096];
    while let Ok(length @ 1..) = stderr.read(&mut chunk).await {
        if is_attended {
            let _ = io::stderr().write_all(&chunk[..length]);
        }
        said.extend_from_slice(&chunk[..length]);
        said.drain(..said.len().saturating_sub(LARGEST_OUTPUT as usize));
    }
    said
}

/// A script that traces its commands repeats its arguments, its variables and its stdout on its stderr.
fn without_secrets(said: &[u8], output: &[u8], exec: &ExecConfig) -> String {
    let output = String::from_utf8_lossy(output).replace("\\n", "\n");
    let printed = output.split(|it: char| it.is_whitespace() || "\"'".contains(it)).take(5000);
    let arguments = exec.args.iter().flatten().map(|it| it.split_once('=').map_or(&**it, |(_, value)| value));
    let variables = exec.env.iter().flatten().filter_map(|it| it.get("value").map(String::as_str));
    let mut secrets =
        Vec::from_iter(printed.chain(arguments).chain(variables).filter(|it| it.len() >= SHORTEST_SECRET));
    secrets.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
    let said = secrets.iter().fold(String::from_utf8_lossy(said).into_owned(), |said, it| said.replace(it, "[hidden]"));
    said[said.ceil_char_boundary(said.len().saturating_sub(QUOTED_BYTES))..].into()
}

fn one_line(text: &str) -> String {
    let words = text.split(|it: char| it.is_whitespace() || it.is_control()).filter(|word| !word.is_empty());
    Vec::from_iter(words).join(" ")
}
