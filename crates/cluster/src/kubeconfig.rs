//! From a kubeconfig to a connection, with errors that never quote the file.

use std::path::{Path, PathBuf};

use kube::config::{Kubeconfig, KubeconfigError};
use serde_json::json;

use crate::error::unusable;
use crate::login::{Context, Login, Route};
use crate::{Cluster, Error};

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
        connect(name, &kubeconfig, self.context.as_deref(), environment).await
    }

    pub(crate) fn has_plugin(&self) -> bool {
        let context = self.read().and_then(|kubeconfig| Context::choose(&kubeconfig, self.context.as_deref()));
        context.is_ok_and(|context| context.user.contains_key("exec"))
    }

    pub(crate) fn read(&self) -> Result<Kubeconfig, String> {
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
    connect(name, &kubeconfig, None, environment).await
}

/// Connects as the service account whose `token` and `ca.crt` are in a directory.
pub(crate) async fn connect_in_cluster(name: &str, account: &Path) -> Result<Cluster, Error> {
    let variable = |key| std::env::var(key).map_err(|_| unusable(name, format!("{key} is not set, as it is in a Pod")));
    let host = variable("KUBERNETES_SERVICE_HOST")?;
    let port = variable("KUBERNETES_SERVICE_PORT")?;
    let host = if host.contains(':') { format!("[{host}]") } else { host };
    let authority = account.join("ca.crt");
    let cluster = json!({"server": format!("https://{host}:{port}"), "certificate-authority": authority});
    let kubeconfig = json!({
        "current-context": name,
        "contexts": [{"name": name, "context": {"cluster": name, "user": name}}],
        "clusters": [{"name": name, "cluster": cluster}],
        "users": [{"name": name, "user": {"tokenFile": account.join("token")}}],
    });
    let kubeconfig = serde_json::from_value(kubeconfig).expect("this is a kubeconfig's shape");
    // A proxy in the environment is for other clusters and for object stores.
    connect(name, &kubeconfig, None, |_| None).await.map_err(|error| match error {
        Error::Kubeconfig { problem, .. } => unusable(name, format!("{}: {problem}", account.display())),
        other => other,
    })
}

/// The first field that would run a program or read a file.
pub(crate) fn reaches_outside(kubeconfig: &Kubeconfig) -> Option<&'static str> {
    let names_a_file = |path: &Option<String>| path.as_ref().is_some_and(|path| !path.is_empty());
    let users = kubeconfig.auth_infos.iter().filter_map(|user| user.auth_info.as_ref()).flat_map(|user| {
        [
            ("exec", user.exec.is_some()),
            ("auth-provider", user.auth_provider.is_some()),
            ("tokenFile", names_a_file(&user.token_file)),
            ("client-certificate", names_a_file(&user.client_certificate)),
            ("client-key", names_a_file(&user.client_key)),
        ]
    });
    let clusters = kubeconfig.clusters.iter().filter_map(|cluster| cluster.cluster.as_ref());
    let authorities = clusters.map(|cluster| ("certificate-authority", names_a_file(&cluster.certificate_authority)));
    users.chain(authorities).find_map(|(field, is_set)| is_set.then_some(field))
}

async fn connect(
    name: &str,
    kubeconfig: &Kubeconfig,
    context: Option<&str>,
    variable: fn(&str) -> Option<String>,
) -> Result<Cluster, Error> {
    let log_in = async {
        let context = Context::choose(kubeconfig, context)?;
        let route = Route::of(&context, variable)?;
        Login::open(context, route).await
    };
    Ok(Cluster::new(name, log_in.await.map_err(|problem| unusable(name, problem))?))
}

fn environment(variable: &str) -> Option<String> {
    std::env::var(variable).ok()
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
