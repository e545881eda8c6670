//! From a kubeconfig to a connection, with errors that never quote the file.

mod portable;

use std::path::{Path, PathBuf};
use std::time::Duration;

use http::HeaderValue;
use http::header::USER_AGENT;
use kube::client::AuthError;
use kube::config::{KubeConfigOptions, Kubeconfig, KubeconfigError};

pub(crate) use self::portable::Outline;
pub use self::portable::PortableKubeconfig;
use crate::retry::innermost;
use crate::{Cluster, Error};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

/// Where the user's own kubeconfig is. Such a kubeconfig may run programs and read files.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct KubeconfigSource {
    /// The file. Without one, the files in `KUBECONFIG` are merged, or `~/.kube/config` is read.
    pub path: Option<PathBuf>,
    /// The context. Without one, the current context is used.
    pub context: Option<String>,
}

impl KubeconfigSource {
    pub(crate) async fn connect(&self, name: &str) -> Result<Cluster, Error> {
        let kubeconfig = self.read().map_err(|problem| unusable(name, problem))?;
        connect(name, kubeconfig, self.context.clone()).await
    }

    fn read(&self) -> Result<Kubeconfig, String> {
        let read = |path: &Path| {
            let read = Kubeconfig::read_from(path).map_err(|error| format!("{}: {}", path.display(), describe(&error)));
            // kubectl writes an empty one into a new file, and that must not win a merge.
            read.map(|it| Kubeconfig {
                current_context: it.current_context.clone().filter(|name| !name.is_empty()),
                ..it
            })
        };
        if let Some(path) = &self.path {
            return read(path);
        }
        let listed = std::env::var_os("KUBECONFIG").filter(|list| !list.is_empty());
        let paths: Vec<PathBuf> = match listed {
            Some(list) => std::env::split_paths(&list).collect(),
            None => std::env::home_dir().map(|home| home.join(".kube/config")).into_iter().collect(),
        };
        // Like kubectl, pass over the files of a list that are not there.
        let mut present = paths.iter().filter(|path| path.exists()).map(|path| read(path));
        let first = present.next().ok_or_else(|| format!("there is none at {paths:?}; name one, or set KUBECONFIG"))?;
        present.try_fold(first?, |merged, next| merged.merge(next?).map_err(|error| describe(&error)))
    }
}

/// Connects with a kubeconfig that someone other than the service's operator may have written.
pub(crate) async fn connect_untrusted(name: &str, text: &str) -> Result<Cluster, Error> {
    let kubeconfig = Kubeconfig::from_yaml(text).map_err(|error| unusable(name, describe(&error)))?;
    if let Some(field) = reaches_outside(&kubeconfig) {
        let problem =
            format!("it sets {field}, but a stored kubeconfig may not run programs or read files; inline them");
        return Err(unusable(name, problem));
    }
    connect(name, kubeconfig, None).await
}

/// Connects as the service account whose `token` and `ca.crt` are in a directory. kube knows only the usual one.
pub(crate) async fn connect_in_cluster(name: &str, account: &Path) -> Result<Cluster, Error> {
    let variable = |key| std::env::var(key).map_err(|_| unusable(name, format!("{key} is not set, as it is in a Pod")));
    let (host, port) = (variable("KUBERNETES_SERVICE_HOST")?, variable("KUBERNETES_SERVICE_PORT")?);
    let host = if host.contains(':') { format!("[{host}]") } else { host };
    let authority = account.join("ca.crt");
    let cluster = serde_json::json!({"server": format!("https://{host}:{port}"), "certificate-authority": authority});
    let kubeconfig = serde_json::json!({
        "current-context": name,
        "contexts": [{"name": name, "context": {"cluster": name, "user": name}}],
        "clusters": [{"name": name, "cluster": cluster}],
        "users": [{"name": name, "user": {"tokenFile": account.join("token")}}],
    });
    let kubeconfig = serde_json::from_value(kubeconfig).expect("this is a kubeconfig's shape");
    let config = kube::Config::from_custom_kubeconfig(kubeconfig, &KubeConfigOptions::default()).await;
    let mut config = config.map_err(|error| unusable(name, format!("{}: {}", account.display(), describe(&error))))?;
    // A proxy in the environment is for other clusters and for object stores.
    (config.proxy_url, config.root_cert_file) = (None, Some(authority));
    build(name, config).await
}

fn reaches_outside(kubeconfig: &Kubeconfig) -> Option<&'static str> {
    let users = kubeconfig.auth_infos.iter().filter_map(|user| user.auth_info.as_ref()).flat_map(|user| {
        [
            ("exec", user.exec.is_some()),
            ("auth-provider", user.auth_provider.is_some()),
            ("tokenFile", user.token_file.is_some()),
            ("client-certificate", user.client_certificate.is_some()),
            ("client-key", user.client_key.is_some()),
        ]
    });
    let clusters = kubeconfig.clusters.iter().filter_map(|cluster| cluster.cluster.as_ref());
    let authorities = clusters.map(|cluster| ("certificate-authority", cluster.certificate_authority.is_some()));
    users.chain(authorities).find_map(|(field, is_set)| is_set.then_some(field))
}

async fn connect(name: &str, kubeconfig: Kubeconfig, context: Option<String>) -> Result<Cluster, Error> {
    let contexts: Vec<String> = kubeconfig.contexts.iter().map(|context| context.name.clone()).collect();
    let options = KubeConfigOptions { context, ..Default::default() };
    let config = kube::Config::from_custom_kubeconfig(kubeconfig, &options).await.map_err(|error| {
        let problem = match error {
            _ if contexts.is_empty() => "it defines no context; check that the file is a kubeconfig".into(),
            KubeconfigError::CurrentContextNotSet => format!("it has no current context; choose one of {contexts:?}"),
            KubeconfigError::LoadContext(wanted) => format!("it has no context {wanted:?}; choose one of {contexts:?}"),
            error => describe(&error),
        };
        unusable(name, problem)
    })?;
    build(name, config).await
}

async fn build(name: &str, mut config: kube::Config) -> Result<Cluster, Error> {
    crate::set_up_tls();
    config.default_retry = false;
    config.connect_timeout = Some(CONNECT_TIMEOUT);
    config.headers.push((USER_AGENT, HeaderValue::from_static(concat!("ferry/", env!("CARGO_PKG_VERSION")))));
    let url = &config.cluster_url;
    let (Some("http" | "https"), Some(host)) = (url.scheme_str(), url.host()) else {
        return Err(unusable(name, "its server is not a URL such as https://host:6443".into()));
    };
    let server = url.port().map_or(host.to_owned(), |port| format!("{host}:{port}"));
    // kubectl trims a token file, and kube does not. One that a kubelet rotates has nothing to trim.
    let token = config.auth_info.token_file.as_ref().and_then(|path| std::fs::read_to_string(path).ok());
    if let Some(token) = token.filter(|token| token.trim() != token) {
        (config.auth_info.token, config.auth_info.token_file) = (Some(token.trim().into()), None);
    }
    let plugin = config.auth_info.exec.as_ref().and_then(|exec| exec.command.clone()).unwrap_or_default();
    // Building a client runs exec plugins, and blocks on them.
    let client =
        tokio::task::spawn_blocking(|| kube::Client::try_from(config)).await.map_err(|_| Error::Interrupted)?;
    match client {
        Ok(client) => Ok(Cluster::new(name, &server, client)),
        Err(kube::Error::Auth(AuthError::AuthExecStart(cause))) => {
            Err(unusable(name, format!("its exec plugin {plugin} cannot be run: {cause}; install it, and check PATH")))
        }
        Err(kube::Error::Auth(error)) => Err(login(name, &error)),
        Err(error) => Err(unusable(name, format!("its certificates or proxy cannot be used: {}", innermost(&error)))),
    }
}

/// A plugin's output may hold a token, so it is left out.
pub(crate) fn login(name: &str, error: &AuthError) -> Error {
    let problem = match error {
        AuthError::AuthExecRun { out, .. } => {
            format!("its exec plugin failed ({}); run it by hand to see why", out.status)
        }
        AuthError::AuthExecParse(_) | AuthError::AuthExec(_) => "its exec plugin gave no usable credential".into(),
        AuthError::InvalidBearerToken(_) => "its token holds a line break or another control character".into(),
        error => error.to_string(),
    };
    unusable(name, problem)
}

fn describe(error: &KubeconfigError) -> String {
    match error {
        KubeconfigError::ReadConfig(cause, _) => format!("{cause}; check the path"),
        KubeconfigError::Parse(cause) => match cause.location() {
            Some(at) => format!("it is not a valid kubeconfig at line {}, column {}", at.line(), at.column()),
            None => "it is not a valid kubeconfig".into(),
        },
        error => error.to_string(),
    }
}

pub(crate) fn unusable(name: &str, problem: String) -> Error {
    Error::Kubeconfig { cluster: name.into(), problem }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn kubeconfig(cluster: &str, user: &str) -> String {
        format!(
            "current-context: a
contexts: [{{name: a, context: {{cluster: a, user: a}}}}]
clusters: [{{name: a, cluster: {{server: 'http://127.0.0.1:1', {cluster}}}}}]
users: [{{name: a, user: {{{user}}}}}]"
        )
    }

    async fn refusal(text: &str) -> String {
        connect_untrusted("a", text).await.err().unwrap().to_string()
    }

    #[tokio::test]
    async fn a_stored_kubeconfig_may_not_run_programs_or_read_files() {
        for (cluster, user, field) in [
            ("", "exec: {command: 'true'}", "exec"),
            ("", "auth-provider: {name: gcp, config: {cmd-path: 'true'}}", "auth-provider"),
            ("", "tokenFile: token", "tokenFile"),
            ("", "client-certificate: tls.crt", "client-certificate"),
            ("", "client-key: tls.key", "client-key"),
            ("certificate-authority: ca.crt", "token: t", "certificate-authority"),
        ] {
            let message = refusal(&kubeconfig(cluster, user)).await;
            assert!(message.contains(&format!("it sets {field},")), "{message}");
        }
    }

    #[tokio::test]
    async fn a_broken_kubeconfig_is_located_but_not_quoted() {
        let message = refusal("users:\n- name: a\n  user:\n    token: hunter2: [\n").await;
        assert!(message.contains("line 4") && !message.contains("hunter2"), "{message}");
    }

    #[tokio::test]
    async fn a_missing_exec_plugin_is_named() {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, kubeconfig("", "exec: {command: no-such-plugin}")).unwrap();
        let source = KubeconfigSource { path: Some(file.path().into()), context: None };
        let message = source.connect("source").await.err().unwrap().to_string();
        assert!(message.contains("its exec plugin no-such-plugin cannot be run"), "{message}");
    }

    #[tokio::test]
    async fn an_unknown_context_is_answered_with_the_known_ones() {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, kubeconfig("", "token: t")).unwrap();
        let source = KubeconfigSource { path: Some(file.path().into()), context: Some("b".into()) };
        let message = source.connect("source").await.err().unwrap().to_string();
        assert!(message.ends_with(r#"it has no context "b"; choose one of ["a"]"#), "{message}");
    }
}
