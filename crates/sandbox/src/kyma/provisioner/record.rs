//! What the Provisioner keeps of a runtime, and what it shows of that.

use serde_json::{Value, json};

/// Each provider, with its member of `providerSpecificConfig` and the type under which that is read back.
const PROVIDERS: [(&str, &str, &str); 4] = [
    ("aws", "awsConfig", "AWSProviderConfig"),
    ("azure", "azureConfig", "AzureProviderConfig"),
    ("gcp", "gcpConfig", "GCPProviderConfig"),
    ("openstack", "openStackConfig", "OpenStackProviderConfig"),
];

/// A runtime of the Provisioner.
#[derive(Clone, Debug, PartialEq)]
pub struct LegacyRuntime {
    /// The runtime id.
    pub id: String,
    /// The global account that owns it.
    pub tenant: String,
    /// Its subaccount; empty if it was seeded.
    pub sub_account: String,
    /// The `runtimeInput` that it was ordered with.
    pub runtime_input: Value,
    /// Its `gardenerConfig` in the form of the input, with every upgrade laid over it.
    pub gardener_config: Value,
    /// Its administrators, which no call gives back.
    pub administrators: Vec<String>,
}

impl LegacyRuntime {
    /// Applies an `UpgradeShootInput`.
    pub(super) fn upgrade(&mut self, input: &Value) {
        let given = input["gardenerConfig"].as_object().into_iter().flatten();
        for (key, value) in given.filter(|(_, value)| !value.is_null()) {
            self.gardener_config[key] = value.clone();
        }
        // The Shoot keeps its own, but the record loses this in every upgrade.
        self.gardener_config["controlPlaneFailureTolerance"] = Value::Null;
        // Unlike the rest, this list is replaced even when it is left out.
        self.administrators = administrators(input);
    }

    /// The `clusterConfig` of `runtimeStatus`.
    pub(super) fn view(&self) -> Value {
        let mut view = self.gardener_config.clone();
        view["licenceType"] = Value::Null;
        let members = view["providerSpecificConfig"].take();
        if let Some((_, member, type_name)) = PROVIDERS.iter().find(|(_, member, _)| members[member].is_object()) {
            view["providerSpecificConfig"] = members[member].clone();
            view["providerSpecificConfig"]["__typename"] = (*type_name).into();
        }
        view
    }
}

pub(super) fn administrators(input: &Value) -> Vec<String> {
    input["administrators"].as_array().into_iter().flatten().filter_map(Value::as_str).map(str::to_owned).collect()
}

/// What is wrong with the well-typed `gardenerConfig` of a new runtime, if anything.
pub(super) fn provision_objection(config: &Value) -> Option<&'static str> {
    let members = &config["providerSpecificConfig"];
    if !PROVIDERS.iter().any(|(provider, member, _)| config["provider"] == *provider && members[member].is_object()) {
        Some("providerSpecificConfig has nothing for this provider")
    } else if config["provider"] == "openstack" && !(config["diskType"].is_null() && config["volumeSizeGB"].is_null()) {
        Some("OpenStack takes neither diskType nor volumeSizeGB")
    } else if is_filled(&config["machineImageVersion"]) && !is_filled(&config["machineImage"]) {
        Some("machineImageVersion needs machineImage")
    } else {
        None
    }
}

/// What is wrong with the well-typed `gardenerConfig` of an upgrade, if anything.
pub(super) fn upgrade_objection(config: &Value) -> Option<&'static str> {
    let empty = ["machineType", "kubernetesVersion", "diskType", "purpose"].iter().any(|key| config[key] == "");
    empty.then_some("machineType, kubernetesVersion, diskType and purpose may not be empty")
}

fn is_filled(value: &Value) -> bool {
    value.as_str().is_some_and(|text| !text.is_empty())
}

/// The `gardenerConfig` of a three-zone AWS cluster, to [seed](super::Provisioner::seed) the stand-in with.
///
/// Like any old record, it has no ranges for pods and services.
pub fn sample_gardener_config(shoot: &str) -> Value {
    let zones = [("a", 0), ("b", 64), ("c", 128)].map(|(suffix, start)| {
        json!({
            "name": format!("eu-central-1{suffix}"),
            "workerCidr": format!("10.250.{start}.0/19"),
            "publicCidr": format!("10.250.{}.0/20", start + 32),
            "internalCidr": format!("10.250.{}.0/20", start + 48),
        })
    });
    json!({
        "name": shoot,
        "provider": "aws",
        "region": "eu-central-1",
        "purpose": "production",
        "targetSecret": "aws-account-7",
        "kubernetesVersion": "1.33",
        "machineType": "m6i.large",
        "machineImage": "gardenlinux",
        "machineImageVersion": "1592.4.0",
        "diskType": "gp3",
        "volumeSizeGB": 80,
        "autoScalerMin": 3,
        "autoScalerMax": 20,
        "maxSurge": 3,
        "maxUnavailable": 0,
        "workerCidr": "10.250.0.0/16",
        "shootNetworkingFilterDisabled": false,
        "oidcConfig": {
            "clientID": "legacy-client",
            "issuerURL": "https://login.example.com",
            "groupsClaim": "groups",
            "signingAlgs": ["RS256"],
            "usernameClaim": "sub",
            "usernamePrefix": "-",
        },
        "providerSpecificConfig": {"awsConfig": {"vpcCidr": "10.250.0.0/16", "awsZones": zones}},
    })
}
