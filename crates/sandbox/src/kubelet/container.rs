//! A container: a program in a root directory that holds only it and its volumes.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::{fs, io};

use serde_json::Value;

use super::network::Network;
use super::{Node, PodError, first_container};
use crate::Client;
use crate::client::{items, text};
use crate::volume::{data_of, pod_field, volume_files};
use crate::watchdog::{Process, Scratch};

/// Where a Pod finds the API server.
pub(super) const API_SERVER_PORT: u16 = 443;
/// Each Pod has a loopback interface of its own.
const POD_IP: &str = "127.0.0.1";
const PROGRAM: &str = "/program";

/// The end of an image's reference.
#[derive(Debug, PartialEq)]
pub(super) struct Image<'a> {
    pub(super) name: &'a str,
    tag: &'a str,
}

impl<'a> Image<'a> {
    pub(super) fn of(pod: &'a Value) -> Self {
        let reference = text(&first_container(pod)["image"]);
        let last = reference.rsplit_once('/').map_or(reference, |(_, last)| last);
        let (name, tag) = last.split_once(':').unwrap_or((last, "latest"));
        Self { name, tag }
    }
}

pub(super) struct Container {
    scratch: Arc<Scratch>,
    environment: Vec<(String, String)>,
    arguments: Vec<String>,
}

impl Container {
    /// Fails while the program, or a Secret or ConfigMap that the Pod needs, is missing.
    pub(super) async fn prepare(node: &Node, pod: &Value) -> Result<Self, PodError> {
        let image = Image::of(pod);
        let program = node.options.images.join(image.name).join(image.tag);
        if !program.is_file() {
            return Err(PodError::NoImage(program));
        }
        let environment = environment(&node.client, pod).await?;
        let spec = first_container(pod);
        // The command's first word names the program, and an image has only one.
        let words = items(&spec["command"]).skip(1).chain(items(&spec["args"]));
        let arguments = words.map(|word| expand(text(word), &environment)).collect();

        let container = Self { scratch: Scratch::new()?, environment, arguments };
        fs::create_dir_all(container.path("/tmp"))?;
        container.mount_volumes(&node.client, pod).await?;
        // A link is free, but cannot cross file systems.
        if fs::hard_link(program.canonicalize()?, container.path(PROGRAM)).is_err() {
            fs::copy(&program, container.path(PROGRAM))?;
        }
        Ok(container)
    }

    /// Writes the volumes' files, or brings them up to date.
    pub(super) async fn mount_volumes(&self, client: &Client, pod: &Value) -> Result<(), PodError> {
        for mount in items(&first_container(pod)["volumeMounts"]) {
            let directory = self.path(text(&mount["mountPath"]));
            fs::create_dir_all(&directory)?;
            let volume = items(&pod["spec"]["volumes"]).find(|volume| volume["name"] == mount["name"]);
            let volume = volume.expect("the API server admits only mounts of the Pod's volumes");
            for (name, content) in volume_files(client, pod, volume).await? {
                replace_if_changed(&directory.join(name), &content)?;
            }
        }
        Ok(())
    }

    pub(super) fn start(&self, network: &Network) -> io::Result<Process> {
        let mut command = Command::new("env");
        command.arg("--ignore-environment");
        command.args(self.environment.iter().map(|(name, value)| format!("{name}={value}")));
        command.args(["unshare", "--root"]).arg(self.path("/"));
        command.arg(PROGRAM).args(&self.arguments);
        network.enter(|| self.scratch.spawn("container", &command))
    }

    /// Where the host has a path of the container.
    fn path(&self, inside: &str) -> PathBuf {
        self.scratch.path().join("root").join(inside.trim_start_matches('/'))
    }
}

/// Programs watch their certificates, and must never see half a file.
fn replace_if_changed(file: &Path, content: &[u8]) -> io::Result<()> {
    if fs::read(file).is_ok_and(|old| old == content) {
        return Ok(());
    }
    let draft = file.with_file_name("..draft");
    fs::write(&draft, content)?;
    fs::rename(draft, file)
}

async fn environment(client: &Client, pod: &Value) -> Result<Vec<(String, String)>, PodError> {
    let mut environment = vec![
        ("KUBERNETES_SERVICE_HOST".to_owned(), POD_IP.to_owned()),
        ("KUBERNETES_SERVICE_PORT".to_owned(), API_SERVER_PORT.to_string()),
    ];
    for variable in items(&first_container(pod)["env"]) {
        let name = text(&variable["name"]).to_owned();
        let value = match &variable["valueFrom"] {
            Value::Null => Some(expand(text(&variable["value"]), &environment)),
            source => value_from(client, pod, source).await?,
        };
        let value = value.ok_or_else(|| PodError::NoValue(name.clone()))?;
        environment.push((name, value));
    }
    Ok(environment)
}

async fn value_from(client: &Client, pod: &Value, source: &Value) -> Result<Option<String>, PodError> {
    for (field, kind) in [("secretKeyRef", "Secret"), ("configMapKeyRef", "ConfigMap")] {
        if let Some(reference) = source.get(field) {
            let data = data_of(client, pod, kind, text(&reference["name"])).await?;
            return Ok(data.get(text(&reference["key"])).map(|value| String::from_utf8_lossy(value).into_owned()));
        }
    }
    Ok(match source["fieldRef"]["fieldPath"].as_str() {
        Some("status.podIP") => Some(POD_IP.to_owned()),
        Some(path) => pod_field(pod, path).map(str::to_owned),
        None => None,
    })
}

/// Replaces each `$(NAME)` that the environment defines.
fn expand(word: &str, environment: &[(String, String)]) -> String {
    environment.iter().fold(word.to_owned(), |word, (name, value)| word.replace(&format!("$({name})"), value))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_port_of_a_registry_is_not_a_tag() {
        let pod = |image: &str| json!({"spec": {"containers": [{"image": image}]}});
        assert_eq!(Image::of(&pod("localhost:5000/team/manager:v1")), Image { name: "manager", tag: "v1" });
        assert_eq!(Image::of(&pod("localhost:5000/manager")), Image { name: "manager", tag: "latest" });
    }

    #[test]
    fn only_defined_variables_are_expanded() {
        let environment = [("NAMESPACE".to_owned(), "system".to_owned())];
        assert_eq!(expand("hook.$(NAMESPACE).$(DOMAIN)", &environment), "hook.system.$(DOMAIN)");
    }
}
