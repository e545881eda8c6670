//! Turns a release into the objects that clusterctl would install.

mod images;
mod namespace;
#[cfg(test)]
pub(crate) mod tests;

use std::collections::BTreeSet;
use std::fmt;

use ferry_api::mover::ProviderConfig;
use ferry_graph::CLUSTERCTL_LABEL;
pub use images::override_images;
use serde_json::Value;

use crate::template::Template;
use crate::{Error, ProviderId, carry, yaml};

const CERT_MANAGER: &str = "cert-manager";

/// One version of a provider, as its repository has it.
#[derive(Clone)]
pub struct Release {
    /// Whose release it is.
    pub provider: ProviderId,
    /// Such as `v2.9.1`.
    pub version: String,
    /// The text of its components file, with the variables still in it.
    pub components: String,
}

/// A release that is ready to be applied.
#[derive(Clone)]
pub struct Rendered {
    /// Where the provider runs.
    pub namespace: String,
    /// In the order in which to create them.
    pub objects: Vec<Value>,
    /// The values of the variables that went in, given or carried over, except empty ones. No message may show them.
    pub secrets: Vec<String>,
}

impl Release {
    /// The sorted names of the variables that it uses, required or not.
    pub fn variables(&self) -> Result<Vec<String>, Error> {
        let template = Template::parse(&self.components)?;
        Ok(BTreeSet::from_iter(template.names()).into_iter().map(String::from).collect())
    }
}

/// Renders a release into `namespace`, or into its own if that is empty.
///
/// `live` is empty for an install. For an upgrade it holds the provider's objects, and a variable that is not given
/// keeps the value that it has there.
pub fn render(release: &Release, config: &ProviderConfig, namespace: &str, live: &[Value]) -> Result<Rendered, Error> {
    let given = |name: &str| config.variables.get(&name.to_uppercase()).cloned();
    let template = Template::parse(&release.components)?;
    let mut secrets: BTreeSet<String> = template.names().into_iter().filter_map(given).collect();
    let mut objects = if live.is_empty() {
        require(&template, |name| given(name).is_some())?;
        yaml::objects(&template.expand(&given))?
    } else {
        let upgraded = carry::substitute(&release.components, &given, live)?;
        secrets.extend(upgraded.carried);
        upgraded.objects
    };
    secrets.remove("");

    let label = release.provider.label();
    override_images(&mut objects, &label, &config.images)?;
    let namespace = namespace::place(&mut objects, namespace)?;
    for object in &mut objects {
        set_metadata(object, "labels", CLUSTERCTL_LABEL, "");
        set_metadata(object, "labels", "cluster.x-k8s.io/provider", &label);
    }
    objects.sort_by_key(rank);
    Ok(Rendered { namespace, objects, secrets: secrets.into_iter().collect() })
}

/// Renders cert-manager's manifest, which has no variables and keeps its namespaces.
pub fn render_cert_manager(manifest: &str, version: &str, config: &ProviderConfig) -> Result<Vec<Value>, Error> {
    let mut objects = yaml::objects(manifest)?;
    override_images(&mut objects, CERT_MANAGER, &config.images)?;
    for object in &mut objects {
        set_metadata(object, "labels", CLUSTERCTL_LABEL, "");
        set_metadata(object, "labels", "clusterctl.cluster.x-k8s.io/core", CERT_MANAGER);
        set_metadata(object, "annotations", "cert-manager.clusterctl.cluster.x-k8s.io/version", version);
    }
    Ok(objects)
}

/// Fails with every required variable that has no value.
pub(crate) fn require(template: &Template, has_value: impl Fn(&str) -> bool) -> Result<(), Error> {
    let missing: Vec<String> = template.required().into_iter().filter(|it| !has_value(it)).map(String::from).collect();
    if missing.is_empty() { Ok(()) } else { Err(Error::MissingVariables(missing)) }
}

fn set_metadata(object: &mut Value, field: &str, key: &str, value: &str) {
    object["metadata"][field][key] = value.into();
}

/// Certificates come early, so that their CA is there when the objects that need it are created.
fn rank(object: &Value) -> u8 {
    match object["apiVersion"].as_str() {
        _ if object["kind"] == "Namespace" => 0,
        Some(version) if version.starts_with("cert-manager.io/") => 1,
        _ => 2,
    }
}

/// The items of the list at a JSON pointer, if there is one.
fn items<'a>(object: &'a mut Value, pointer: &str) -> impl Iterator<Item = &'a mut Value> + use<'a> {
    object.pointer_mut(pointer).and_then(Value::as_array_mut).into_iter().flatten()
}

impl fmt::Debug for Release {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Release")
            .field("provider", &self.provider)
            .field("version", &self.version)
            .finish_non_exhaustive()
    }
}

impl fmt::Debug for Rendered {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Rendered").field("objects", &self.objects.len()).finish_non_exhaustive()
    }
}
