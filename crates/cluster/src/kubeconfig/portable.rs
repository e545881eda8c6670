//! One context of a user's kubeconfig, in the form that a Secret may hold.

use std::fs::File;
use std::io::Read;
use std::net::IpAddr;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use kube::config::{AuthInfo, Cluster as Endpoint, Context, Kubeconfig};
use serde_json::json;

use super::{KubeconfigSource, connect_untrusted, reaches_outside, unusable};
use crate::{Cluster, Error};

/// Three such files, encoded, still fit into a Secret.
const LARGEST_FILE: u64 = 250 << 10;
const NO_PROGRAMS: &str = "the services run no programs. Make a service account on that cluster, and register a \
     kubeconfig with its token: see \"Registering clusters\" in docs/deployment.md";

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
        let (context, endpoint) = choose(kubeconfig, context)?;
        let user = user_of(kubeconfig, context)?;
        let cautions = cautions(endpoint, &user);
        let mut context = json!({"cluster": name, "user": name, "namespace": context.namespace});
        context.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, value| !value.is_null()));
        let portable = json!({
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": name,
            "contexts": [{"name": name, "context": context}],
            "users": [{"name": name, "user": inline_user(user)?}],
            "clusters": [{"name": name, "cluster": inline_endpoint(endpoint.clone())?}],
        });
        Ok(Self { name: name.into(), text: format!("{portable:#}\n"), cautions })
    }
}

/// What can be shown of a stored kubeconfig.
pub(crate) struct Outline {
    pub server: String,
    pub problem: Option<String>,
}

impl Outline {
    /// `None` if the text is no kubeconfig.
    pub fn of(text: &str) -> Option<Self> {
        let kubeconfig = Kubeconfig::from_yaml(text).ok().filter(|it| !it.clusters.is_empty())?;
        let chosen = choose(&kubeconfig, None);
        let url = chosen.as_ref().ok().and_then(|(_, endpoint)| url_of(endpoint));
        // The rest of a URL may hold a credential.
        let server = url.and_then(|url| Some(url.authority()?.as_str().rsplit('@').next()?.to_owned()));
        let problem = match reaches_outside(&kubeconfig) {
            Some(field) => Some(format!("it sets {field}")),
            None => chosen.err().or_else(|| server.is_none().then(|| "its server is not a URL".into())),
        };
        Some(Self { server: server.unwrap_or_default(), problem })
    }
}

fn choose<'a>(kubeconfig: &'a Kubeconfig, wanted: Option<&str>) -> Result<(&'a Context, &'a Endpoint), String> {
    let names = Vec::from_iter(kubeconfig.contexts.iter().map(|context| &context.name));
    if names.is_empty() {
        return Err("it defines no context; check that the file is a kubeconfig".into());
    }
    let wanted = wanted.or(kubeconfig.current_context.as_deref());
    let wanted = wanted.ok_or_else(|| format!("it has no current context; choose one of {names:?}"))?;
    let context = kubeconfig.contexts.iter().find(|it| it.name == wanted).and_then(|it| it.context.as_ref());
    let context = context.ok_or_else(|| format!("it has no context {wanted:?}; choose one of {names:?}"))?;
    let endpoint = kubeconfig.clusters.iter().find(|it| it.name == context.cluster).and_then(|it| it.cluster.as_ref());
    Ok((context, endpoint.ok_or_else(|| undefined("cluster", &context.cluster))?))
}

fn user_of(kubeconfig: &Kubeconfig, context: &Context) -> Result<AuthInfo, String> {
    let Some(name) = set(&context.user) else { return Ok(AuthInfo::default()) };
    let user = kubeconfig.auth_infos.iter().find(|it| it.name == name).ok_or_else(|| undefined("user", name))?;
    Ok(user.auth_info.clone().unwrap_or_default())
}

fn undefined(what: &str, name: &str) -> String {
    format!("its context names the {what} {name:?}, which it does not define")
}

/// Extensions and unknown fields are dropped: tools keep their own secrets there.
fn inline_endpoint(endpoint: Endpoint) -> Result<Endpoint, String> {
    let authority = (set(&endpoint.certificate_authority_data), set(&endpoint.certificate_authority));
    Ok(Endpoint {
        certificate_authority_data: data_or_file("certificate-authority", authority)?,
        certificate_authority: None,
        extensions: None,
        other: Default::default(),
        ..endpoint
    })
}

fn inline_user(user: AuthInfo) -> Result<AuthInfo, String> {
    if let Some(exec) = &user.exec {
        let program = exec.command.as_deref().and_then(|command| command.split_whitespace().next());
        return Err(format!("its user logs in by running {}, and {NO_PROGRAMS}", program.unwrap_or("a program")));
    }
    if let Some(provider) = &user.auth_provider {
        return Err(format!("its user logs in with the auth-provider {}, and {NO_PROGRAMS}", provider.name));
    }
    let token = match set(&user.token_file).filter(|_| user.token.is_none()) {
        Some(path) => Some(String::from_utf8_lossy(&read("tokenFile", path)?).trim().into()),
        None => user.token.clone(),
    };
    let certificate = (set(&user.client_certificate_data), set(&user.client_certificate));
    let key_file = set(&user.client_key).filter(|_| user.client_key_data.is_none());
    let key = data_or_file("client-key", (None, key_file))?.map(Into::into);
    Ok(AuthInfo {
        token,
        client_certificate_data: data_or_file("client-certificate", certificate)?,
        client_key_data: key.or(user.client_key_data.clone()),
        token_file: None,
        client_certificate: None,
        client_key: None,
        extensions: None,
        other: Default::default(),
        ..user
    })
}

fn data_or_file(field: &str, (data, path): (Option<&str>, Option<&str>)) -> Result<Option<String>, String> {
    match data {
        Some(data) => Ok(Some(data.into())),
        None => path.map(|path| Ok(BASE64_STANDARD.encode(read(field, path)?))).transpose(),
    }
}

/// The path is not repeated, since the usual mistake is to put the credential itself in its place.
fn read(field: &str, path: &str) -> Result<Vec<u8>, String> {
    let mut bytes = Vec::new();
    match File::open(path).and_then(|file| file.take(LARGEST_FILE + 1).read_to_end(&mut bytes)) {
        Ok(length) if length as u64 <= LARGEST_FILE => Ok(bytes),
        Ok(_) => Err(format!("the file that {field} names is larger than {} KiB", LARGEST_FILE >> 10)),
        Err(cause) => Err(format!("the file that {field} names cannot be read: {cause}")),
    }
}

fn cautions(endpoint: &Endpoint, user: &AuthInfo) -> Vec<&'static str> {
    let url = url_of(endpoint).unwrap_or_default();
    let host = url.host().unwrap_or_default().trim_matches(['[', ']']);
    let is_local = host == "localhost" || host.parse::<IpAddr>().is_ok_and(|address| address.is_loopback());
    let is_unverified = endpoint.insecure_skip_tls_verify == Some(true) || url.scheme_str() == Some("http");
    let cautions = [
        (is_local, "its server is on loopback, where a Pod finds only itself"),
        (is_unverified, "its server's identity is not verified"),
        (set(&user.token_file).is_some(), "its token is copied from a file, and will not follow when that rotates"),
    ];
    cautions.into_iter().filter_map(|(applies, caution)| applies.then_some(caution)).collect()
}

fn url_of(endpoint: &Endpoint) -> Option<http::Uri> {
    endpoint.server.as_ref()?.parse().ok()
}

/// kubectl takes an empty field for one that is absent.
fn set(field: &Option<String>) -> Option<&str> {
    field.as_deref().filter(|text| !text.is_empty())
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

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
            ("{name: a, user: {client-key: hunter2}}", "the file that client-key names cannot be read"),
            ("{name: a, user: {tokenFile: large}}", "larger than 250 KiB"),
            ("{name: c}", r#"the user "a", which it does not define"#),
        ] {
            let message = extract("", user).err().unwrap();
            assert!(message.contains(cause) && !message.contains("hunter2"), "{message}");
        }
    }

    #[test]
    fn an_outline_has_only_the_host_and_port_of_a_url() {
        let text = "{current-context: a, contexts: [{name: a, context: {cluster: a}}],
            clusters: [{name: a, cluster: {server: 'https://ada:hunter2@a.example:6443/hunter2'}}]}";
        assert_eq!(Outline::of(text).unwrap().server, "a.example:6443");
        assert!(Outline::of("hunter2").is_none() && Outline::of("password: hunter2").is_none());
    }
}
