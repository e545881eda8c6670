//! What the Provisioner tells of a runtime.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::fields::{ADMINISTRATORS, Absence, FIELDS, FILTER_DISABLED, Part, ZONES, items, text};
use super::{Live, version};
use crate::Rejection;

/// The GraphQL selection set that fills a [`View`], for `clusterConfig`.
// Azure's old list of zones needs an alias, since GraphQL refuses one key with two types.
pub const VIEW_SELECTION: &str = "{ \
    name region purpose provider targetSecret kubernetesVersion licenceType controlPlaneFailureTolerance \
    machineType machineImage machineImageVersion diskType volumeSizeGB \
    autoScalerMin autoScalerMax maxSurge maxUnavailable \
    workerCidr podsCidr servicesCidr shootNetworkingFilterDisabled \
    oidcConfig { clientID issuerURL groupsClaim signingAlgs usernameClaim usernamePrefix } \
    providerSpecificConfig { \
        ... on AWSProviderConfig { awsZones { name } } \
        ... on AzureProviderConfig { azureZones { name } zoneNames: zones } \
        ... on GCPProviderConfig { zones } \
        ... on OpenStackProviderConfig { zones } \
    } \
}";

/// The `clusterConfig` of the Provisioner's `runtimeStatus`, with `administrators` beside the rest if they are known.
///
/// A missing key was not asked for, while a null was asked for and is empty.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct View(Map<String, Value>);

impl View {
    /// The record of the cluster as it is: live values lie over the view, and of two versions the newer counts.
    pub(super) fn record(&self, live: &Live) -> Value {
        let mut record = Value::from(self.0.clone());
        if record["providerSpecificConfig"].is_object() {
            record[ZONES] = zones(&record["providerSpecificConfig"]);
        }
        for (key, found) in [
            ("podsCidr", &live.pods_cidr),
            ("servicesCidr", &live.services_cidr),
            ("controlPlaneFailureTolerance", &live.failure_tolerance),
        ] {
            if let Some(found) = found.as_deref().filter(|found| !found.is_empty()) {
                record[key] = found.into();
            }
        }
        for (key, found) in
            [("kubernetesVersion", &live.kubernetes_version), ("machineImageVersion", &live.machine_image_version)]
        {
            if let Some(found) = found.as_deref().filter(|found| !found.is_empty())
                && !text(&record[key]).is_some_and(|recorded| version::is_newer(recorded, found))
            {
                record[key] = found.into();
            }
        }
        if let Some(is_on) = live.egress_filter {
            record[FILTER_DISABLED] = (!is_on).into();
        }
        if let Some(administrators) = live.administrators.as_deref().filter(|given| !given.is_empty()) {
            record[ADMINISTRATORS] = administrators.into();
        }
        record
    }

    /// As [`record`](Self::record), for a view that has all that only the Provisioner can tell.
    pub(super) fn complete_record(&self, live: &Live) -> Result<Value, Rejection> {
        let record = self.record(live);
        let lacking = FIELDS.iter().filter(|field| field.absence == Absence::Broken && !field.is_given(&record));
        let mut lacking: Vec<_> = lacking.map(|field| field.legacy).collect();
        if record.get(ZONES).is_none() {
            lacking.push("providerSpecificConfig");
        }
        let volume = &Part::Worker.build(&record)["volume"];
        if volume.is_object() && volume["size"].is_null() {
            lacking.push("volumeSizeGB");
        }
        if lacking.is_empty() {
            return Ok(record);
        }
        Err(Rejection::Gap(format!("the Provisioner's record of the runtime has no {}", lacking.join(", "))))
    }
}

fn zones(provider_config: &Value) -> Value {
    let lists = ["awsZones", "azureZones", "zones", "zoneNames"].map(|key| items(&provider_config[key]));
    let zones = lists.into_iter().find(|list| !list.is_empty()).unwrap_or_default();
    let name = |zone: &Value| match zone.get("name").unwrap_or(zone) {
        Value::String(name) => Some(name.clone()),
        Value::Number(number) => Some(number.to_string()),
        _ => None,
    };
    zones.iter().filter_map(name).collect()
}
