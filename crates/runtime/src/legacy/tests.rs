//! Orders, and a Provisioner's memory of them, for the tests of both directions.

#![allow(clippy::unwrap_used)]

mod comparison;
mod inputs;
mod migration;
mod round_trip;

use serde_json::{Value, json};

use super::{Live, View, provision_input};
use crate::{
    Config, Driver, EXAMPLE_CONFIG, Generated, Instance, ProvisionRequest, SERVICE_ID, Update, UpdateRequest, Updated,
    admit, document_to_json, render, update,
};

/// The example configuration with a Provisioner, and with each key of `changes` replaced.
fn config_with(changes: Value) -> Config {
    let mut config: Value = serde_json::from_str(&document_to_json(EXAMPLE_CONFIG.as_bytes()).unwrap()).unwrap();
    config["provisioner"] = json!({ "url": "http://provisioner.invalid/graphql", "shootDomain": "shoots.example.com" });
    for (key, value) in changes.as_object().unwrap() {
        config[key] = value.clone();
    }
    Config::load(config.to_string().as_bytes(), None, None).unwrap()
}

fn config() -> Config {
    config_with(json!({}))
}

fn request(plan: &str, mut parameters: Value) -> ProvisionRequest {
    parameters.as_object_mut().unwrap().entry("name").or_insert("shop".into());
    ProvisionRequest {
        instance_id: "shop-1".to_owned(),
        service_id: SERVICE_ID.to_owned(),
        plan: plan.to_owned(),
        platform_region: "cf-eu10".to_owned(),
        context: context("INTERNAL"),
        parameters: parameters.to_string(),
        secret_binding_name: "pool-1".to_owned(),
        runtime_id: "Runtime-1".to_owned(),
        shoot_name: "c-1a2b3c4".to_owned(),
        ..ProvisionRequest::default()
    }
}

fn context(licence: &str) -> String {
    json!({ "globalaccount_id": "acme", "subaccount_id": "retail", "user_id": "ada@example.com", "license_type": licence }).to_string()
}

/// A runtime that was ordered from the Provisioner.
struct Order {
    config: Config,
    instance: Instance,
    runtime: Value,
    input: Value,
}

impl Order {
    fn place(config: Config, request: &ProvisionRequest) -> Self {
        let instance = admit(&config, request, &Generated::from_random([1; 20])).unwrap();
        let runtime = render(&config, &instance, Driver::Provisioner).unwrap();
        let input = provision_input(&config, &instance, &runtime, [0, 1, 25, 26, 255]).unwrap();
        Self { config, instance, runtime, input }
    }

    fn of(plan: &str, parameters: Value) -> Self {
        Self::place(config(), &request(plan, parameters))
    }

    fn aws() -> Self {
        Self::of("aws", json!({ "region": "eu-central-1" }))
    }

    fn gardener(&self) -> &Value {
        &self.input["clusterConfig"]["gardenerConfig"]
    }

    /// What `runtimeStatus` would answer, after `change`.
    fn view_with(&self, change: impl FnOnce(&mut Value)) -> View {
        let mut view = self.gardener().clone();
        view["providerSpecificConfig"] =
            view["providerSpecificConfig"].as_object().unwrap().values().next().unwrap().clone();
        for key in [
            "licenceType",
            "controlPlaneFailureTolerance",
            "machineImage",
            "machineImageVersion",
            "diskType",
            "volumeSizeGB",
        ] {
            view.as_object_mut().unwrap().entry(key).or_insert(Value::Null);
        }
        change(&mut view);
        serde_json::from_value(view).unwrap()
    }

    fn view(&self) -> View {
        self.view_with(|_| {})
    }

    /// The cluster as it was ordered.
    fn live(&self) -> Live {
        let text = |key: &str| self.gardener()[key].as_str().map(str::to_owned);
        Live {
            pods_cidr: text("podsCidr"),
            services_cidr: text("servicesCidr"),
            egress_filter: Some(!self.instance.context.is_external()),
            kubernetes_version: text("kubernetesVersion"),
            machine_image_version: text("machineImageVersion"),
            administrators: Some(self.instance.administrators().to_vec()),
            ..Live::default()
        }
    }
}

fn change(context: Value, parameters: Value) -> Update {
    let request =
        UpdateRequest { context: context.to_string(), parameters: parameters.to_string(), ..UpdateRequest::default() };
    Update::parse(&request).unwrap()
}

fn under_kim(config: &Config, instance: &Instance, runtime: &Value, parameters: Value) -> Updated {
    update(config, instance, Some(runtime), &change(json!({}), parameters), Driver::Kim).unwrap()
}

fn worker(runtime: &Value) -> &Value {
    &runtime["spec"]["shoot"]["provider"]["workers"][0]
}
