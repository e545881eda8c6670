//! One context of a user's kubeconfig, in the form that a Secret may hold.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use ferry_api::is_loopback;
use kube::config::Kubeconfig;
use serde_json::{Map, Value, json};

use crate::error::unusable;
use crate::kubeconfig::{connect_untrusted, reaches_outside};
use crate::login::Context;
use crate::{Cluster, Error, KubeconfigSource};

/// Three such files, encoded, still fit into a Secret.
const LARGEST_FILE: u64 = 250 << 10;
const NO_PROGRAMS: &str = "the services run no programs for a stored kubeconfig. Make a service account on that \
     cluster and register its token, or mount the kubeconfig with the chart: see \"Registering clusters\" in docs/deployment.md";

/// A kubeconfig with one context, which runs no program and reads no file. It holds credentials, so it has no `Debug`.
pub struct PortableKubeconfig {
    name: String,
    text: String,
    cautions: Vec<&'static str>,
}

impl PortableKubeconfig {
    /// Takes the context that `source` chooses, with its files inlined, for a cluster to be known as `name`.
    pub fn extract(name: &str, source: &KubeconfigSource) -> Result<Self, Error> {
        let extract = || Self::of(name, &source.read()?, source.context.as_deref());
        extract().map_err(|problem| unusable(name, problem))
    }

    /// The name of its cluster.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Why it may serve a Pod worse than it serves its user.
    pub fn cautions(&self) -> &[&'static str] {
        &self.cautions
    }

    /// The connection that a service would make of it. This sends nothing.
    pub async fn connect(&self) -> Result<Cluster, Error> {
        connect_untrusted(&self.name, &self.text).await
    }

    pub(crate) fn text(&self) -> &str {
        &self.text
    }

    fn of(name: &str, kubeconfig: &Kubeconfig, context: Option<&str>) -> Result<Self, String> {
        let chosen = Context::choose(kubeconfig, context)?;
        require_storable(&chosen)?;
        let cautions = cautions(&chosen);
        let material = chosen.material(LARGEST_FILE)?;
        let Context { namespace, mut cluster, mut user, .. } = chosen;
        let encoded = |bytes: Option<Vec<u8>>| bytes.map(|bytes| BASE64_STANDARD.encode(bytes));
        inline(&mut cluster, "certificate-authority", "certificate-authority-data", encoded(material.authority));
        inline(&mut user, "client-certificate", "client-certificate-data", encoded(material.certificate));
        inline(&mut user, "client-key", "client-key-data", encoded(material.key));
        inline(&mut user, "tokenFile", "token", material.token);
        // Tools keep their own secrets there.
        cluster.remove("extensions");
        user.remove("extensions");
        let mut context = json!({"cluster": name, "user": name});
        if let Some(namespace) = namespace {
            context["namespace"] = namespace.into();
        }
        let portable = json!({
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": name,
            "contexts": [{"name": name, "context": context}],
            "users": [{"name": name, "user": user}],
            "clusters": [{"name": name, "cluster": cluster}],
        });
        Ok(Self { name: name.into(), text: format!("{portable:#}\n"), cautions })
    }
}

/// What can be shown of a stored kubeconfig.
pub(crate) struct Summary {
    pub server: String,
    pub problem: Option<String>,
}

impl Summary {
    /// `None` if the text is no kubeconfig.
    pub fn of(text: &str) -> Option<Self> {
        let kubeconfig = Kubeconfig::from_yaml(text).ok().filter(|it| !it.clusters.is_empty())?;
        let chosen = Context::choose(&kubeconfig, None);
        let url = chosen.as_ref().ok().and_then(url_of);
        // The rest of a URL may hold a credential.
        let server = url.and_then(|url| Some(url.authority()?.as_str().rsplit('@').next()?.to_owned()));
        let problem = match reaches_outside(&kubeconfig) {
            Some(field) => Some(format!("it sets {field}")),
            None => chosen.err().or_else(|| server.is_none().then(|| "its server is not a URL".into())),
        };
        Some(Self { server: server.unwrap_or_default(), problem })
    }
}

fn require_storable(context: &Context) -> Result<(), String> {
    if let Some(name) = &context.undefined_user {
        return Err(format!("its context names the user {name:?}, which it does not define"));
    }
    if let Some(exec) = context.user.get("exec") {
        let program = exec["command"].as_str().and_then(|command| command.split_whitespace().next());
        return Err(format!("its user logs in by running {}, and {NO_PROGRAMS}", program.unwrap_or("a program")));
    }
    match context.user.get("auth-provider").and_then(|provider| provider["name"].as_str()) {
        Some(provider) => Err(format!("its user logs in with the auth-provider {provider}, and {NO_PROGRAMS}")),
        None => Ok(()),
    }
}

fn inline(section: &mut Map<String, Value>, path_field: &str, field: &str, content: Option<String>) {
    section.remove(path_field);
    section.extend(content.map(|content| (field.to_owned(), content.into())));
}

fn cautions(context: &Context) -> Vec<&'static str> {
    let url = url_of(context).unwrap_or_default();
    let is_unverified = context.is_on("insecure-skip-tls-verify") || url.scheme_str() == Some("http");
    let has_token_file = context.text("tokenFile").is_some();
    let cautions = [
        (is_loopback(url.host().unwrap_or_default()), "its server is on loopback, where a Pod finds only itself"),
        (is_unverified, "its server's identity is not verified"),
        (has_token_file, "its token is copied from a file, and will not follow when that rotates"),
    ];
    cautions.into_iter().filter_map(|(applies, caution)| applies.then_some(caution)).collect()
}

fn url_of(context: &Context) -> Option<http::Uri> {
    context.text("server")?.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn extract(cluster: &str, user: &str) -> Result<PortableKubeconfig, String> {
        let directory = tempfile::tempdir().unwrap();
        let text = format!(
            "current-context: other
contexts: [{{name: other, context: {{cluster: b, user: b}}}}, {{name: a, context: {{cluster: a, user: a, namespace: fleet}}}}]
clusters: [{{name: a, cluster: {{server: 'https://a.example', {cluster}}}}}, {{name: b, cluster: {{server: 'https://b'}}}}]
users: [{{name: b, user: {{token: hunter2, exec: {{command: b}}}}}}, {user}]"
        );
        let large = "x".repeat(LARGEST_FILE as usize + 1);
        let files =
            [("config", &*text), ("ca", "CA"), ("crt", "CRT"), ("key", "KEY"), ("token", "t\r\n"), ("large", &large)];
        files.iter().for_each(|(name, content)| std::fs::write(directory.path().join(name), content).unwrap());
        let source = KubeconfigSource { path: Some(directory.path().join("config")), context: Some("a".into()) };
        PortableKubeconfig::extract("east", &source).map_err(|error| error.to_string())
    }

    #[test]
    fn only_the_chosen_context_is_kept_and_its_files_are_inlined() {
        let cluster = "certificate-authority: ca, tls-server-name: api, extensions: [{name: x, extension: hunter2}]";
        let user =
            "{name: a, user: {client-certificate: crt, client-key: key, tokenFile: token, as: ada, own: hunter2}}";
        let portable = extract(cluster, user).unwrap();
        let cluster =
            json!({"server": "https://a.example", "certificate-authority-data": "Q0E=", "tls-server-name": "api"});
        let user = json!({"client-certificate-data": "Q1JU", "client-key-data": "S0VZ", "token": "t", "as": "ada"});
        let expected = json!({
            "apiVersion": "v1", "kind": "Config", "current-context": "east",
            "contexts": [{"name": "east", "context": {"cluster": "east", "user": "east", "namespace": "fleet"}}],
            "clusters": [{"name": "east", "cluster": cluster}],
            "users": [{"name": "east", "user": user}],
        });
        assert_eq!(portable.text().parse::<Value>().unwrap(), expected);
        assert!(matches!(portable.cautions(), [only] if only.contains("rotates")));
    }

    #[test]
    fn what_cannot_be_stored_is_refused_without_showing_a_credential() {
        for (user, cause) in [
            ("{name: a, user: {exec: {command: aws, args: [hunter2]}}}", "by running aws, and the services run no"),
            ("{name: a, user: {auth-provider: {name: oidc, config: {id-token: hunter2}}}}", "auth-provider oidc"),
            (
                "{name: a, user: {client-certificate: crt, client-key: hunter2}}",
                "the file that client-key names cannot be read",
            ),
            ("{name: a, user: {tokenFile: large}}", "larger than 250 KiB"),
            ("{name: c}", r#"the user "a", which it does not define"#),
        ] {
            let message = extract("", user).err().unwrap();
            assert!(message.contains(cause) && !message.contains("hunter2"), "{message}");
        }
    }

    #[test]
    fn a_summary_has_only_the_host_and_port_of_a_url() {
        let text = "{current-context: a, contexts: [{name: a, context: {cluster: a}}],
            clusters: [{name: a, cluster: {server: 'https://ada:hunter2@a.example:6443/hunter2'}}]}";
        assert_eq!(Summary::of(text).unwrap().server, "a.example:6443");
        assert!(Summary::of("hunter2").is_none() && Summary::of("password: hunter2").is_none());
    }
}
