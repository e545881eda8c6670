//! The request for a kubeconfig, which KIM makes itself only for the runtimes that it drives.

use serde_json::{Value, json};

use crate::edit::put;
use crate::{API_VERSION, Config, DRIVER_LABEL, Driver, Instance, render};

/// The GardenerCluster of a Provisioner-driven runtime. It has the name and the labels of its Runtime, but no driver.
pub fn gardener_cluster(config: &Config, instance: &Instance) -> Value {
    let mut metadata = render::metadata(config, instance, Driver::Provisioner);
    put(&mut metadata, &["labels", DRIVER_LABEL], None::<Value>);
    let name = format!("kubeconfig-{}", instance.runtime_name().unwrap_or_default());
    json!({
        "apiVersion": API_VERSION,
        "kind": "GardenerCluster",
        "metadata": metadata,
        "spec": {
            "shoot": { "name": instance.shoot_name },
            "kubeconfig": { "secret": { "name": name, "namespace": config.namespace, "key": "config" } },
        },
    })
}
