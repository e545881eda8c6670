//! One context of a kubeconfig, as kubectl understands its fields.

use std::fs::File;
use std::io::Read;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use kube::config::{AuthInfo, Cluster as Endpoint, Kubeconfig};
use serde::Serialize;
use serde_json::{Map, Value};

const CREDENTIAL_FILES: [&str; 3] = ["tokenFile", "client-certificate", "client-key"];

/// The cluster and the user of a context, without unknown or empty fields. It holds credentials, so it has no `Debug`.
#[derive(Clone)]
pub(crate) struct Context {
    pub name: String,
    pub namespace: Option<String>,
    pub cluster: Map<String, Value>,
    pub user: Map<String, Value>,
    /// The user that it names but that the kubeconfig lacks. kubectl then goes on without credentials.
    pub undefined_user: Option<String>,
}

/// What a connection is made with. The certificates and the key are in PEM form.
#[derive(Clone, Default, PartialEq, Eq)]
pub(crate) struct Material {
    pub authority: Option<Vec<u8>>,
    pub certificate: Option<Vec<u8>>,
    pub key: Option<Vec<u8>>,
    pub token: Option<String>,
}

impl Context {
    /// The wanted context, or else the current one.
    pub fn choose(kubeconfig: &Kubeconfig, wanted: Option<&str>) -> Result<Self, String> {
        let names = Vec::from_iter(kubeconfig.contexts.iter().map(|context| &context.name));
        if names.is_empty() {
            return Err("it defines no context; check that the file is a kubeconfig".into());
        }
        let wanted = wanted.into_iter().chain(kubeconfig.current_context.as_deref()).find(|name| !name.is_empty());
        let wanted = wanted.ok_or_else(|| format!("it has no current context; choose one of {names:?}"))?;
        let context = kubeconfig.contexts.iter().find(|it| it.name == wanted).and_then(|it| it.context.as_ref());
        let context = context.ok_or_else(|| format!("it has no context {wanted:?}; choose one of {names:?}"))?;

        let endpoint = kubeconfig.clusters.iter().find(|it| it.name == context.cluster);
        let endpoint = endpoint.and_then(|it| it.cluster.clone());
        let endpoint = endpoint
            .ok_or_else(|| format!("its context names the cluster {:?}, which it does not define", context.cluster))?;
        let user_name = context.user.clone().unwrap_or_default();
        let named_user = kubeconfig.auth_infos.iter().find(|it| it.name == user_name);
        let user = named_user.and_then(|it| it.auth_info.clone()).unwrap_or_default();
        Ok(Self {
            name: wanted.into(),
            namespace: context.namespace.clone().filter(|name| !name.is_empty()),
            cluster: set_fields(Endpoint { other: Default::default(), ..endpoint }),
            user: set_fields(AuthInfo { other: Default::default(), ..user }),
            undefined_user: (named_user.is_none() && !user_name.is_empty()).then_some(user_name),
        })
    }

    /// A text of the cluster or of the user. The two have no such field in common.
    pub fn text(&self, field: &str) -> Option<&str> {
        self.cluster.get(field).or(self.user.get(field))?.as_str()
    }

    pub fn is_on(&self, field: &str) -> bool {
        self.cluster.get(field) == Some(&Value::Bool(true))
    }

    pub fn has_credential_files(&self) -> bool {
        CREDENTIAL_FILES.iter().any(|field| self.user.contains_key(*field))
    }

    pub fn has_certificate(&self) -> bool {
        self.text("client-certificate").or(self.text("client-certificate-data")).is_some()
    }

    /// Decodes what is inline, and reads the files, each up to a size.
    pub fn material(&self, largest_file: u64) -> Result<Material, String> {
        let file = |field| self.text(field).map(|path| read(field, path, largest_file)).transpose();
        let data_or_file = |field| match self.text(&format!("{field}-data")) {
            Some(data) => BASE64_STANDARD.decode(data).map(Some).map_err(|_| format!("its {field}-data is not base64")),
            None => file(field),
        };
        // The file comes first, since it is the one that rotates.
        let token = match (file("tokenFile"), self.text("token")) {
            (Ok(Some(bytes)), _) if !bytes.trim_ascii().is_empty() => Some(String::from_utf8_lossy(&bytes).into()),
            (_, Some(token)) => Some(token.to_owned()),
            (Ok(Some(_)), None) => return Err("the file that tokenFile names is empty".into()),
            (other, None) => other.map(|_| None)?,
        };
        Ok(Material {
            authority: data_or_file("certificate-authority")?,
            certificate: data_or_file("client-certificate")?,
            key: if self.has_certificate() { data_or_file("client-key")? } else { None },
            token: token.map(|token: String| token.trim().into()),
        })
    }
}

/// To kubectl an empty field is absent, and base64 may have line breaks.
fn set_fields(section: impl Serialize) -> Map<String, Value> {
    let Ok(Value::Object(mut fields)) = serde_json::to_value(section) else { return Map::new() };
    fields.retain(|field, value| {
        let Value::String(text) = value else { return !value.is_null() };
        if field.ends_with("-data") {
            text.retain(|it| !it.is_ascii_whitespace());
        }
        // kube has joined an empty path to the kubeconfig's folder.
        let is_path = CREDENTIAL_FILES.contains(&field.as_str()) || field == "certificate-authority";
        !(text.is_empty() || (is_path && text.ends_with('/')))
    });
    fields
}

/// The path is not repeated, since the usual mistake is to put the credential itself in its place.
fn read(field: &str, path: &str, largest: u64) -> Result<Vec<u8>, String> {
    let mut bytes = Vec::new();
    match File::open(path).and_then(|file| file.take(largest + 1).read_to_end(&mut bytes)) {
        Ok(length) if length as u64 <= largest => Ok(bytes),
        Ok(_) => Err(format!("the file that {field} names is larger than {} KiB", largest >> 10)),
        Err(cause) => Err(format!("the file that {field} names cannot be read: {cause}")),
    }
}
