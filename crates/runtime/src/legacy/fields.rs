//! The table that pairs the Provisioner's fields with a Runtime's.
//!
//! A *record* is a `gardenerConfig` with two more keys, `zones` and `administrators`.

use serde_json::Value;

use self::Absence::{Broken, Forgotten, Meant, Unknown};
use self::Kind::{Count, Gibibytes, Negated, Set, Text, Version};
use self::Part::{Oidc, Security, Shoot, Worker};
use crate::edit::set;

pub(super) const ZONES: &str = "zones";
pub(super) const ADMINISTRATORS: &str = "administrators";
pub(super) const OIDC: &str = "oidcConfig";
pub(super) const FILTER_DISABLED: &str = "shootNetworkingFilterDisabled";
pub(super) const NETWORK_TYPE: &str = "calico";

/// The object of a Runtime that a field's path starts from.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Part {
    Shoot,
    Security,
    /// The main pool.
    Worker,
    /// The first identity provider.
    Oidc,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Text,
    Count,
    /// A text that Gardener may have moved on from.
    Version,
    /// A number for the Provisioner, a quantity in a Runtime.
    Gibibytes,
    /// A flag that says the opposite on each side.
    Negated,
    /// Texts whose order means nothing.
    Set,
}

/// What it means when a record has no value for a field.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Absence {
    /// The cluster has none.
    Meant,
    /// The cluster has one, which the Provisioner cannot tell.
    Unknown,
    /// The cluster has none, or the Provisioner has lost it.
    Forgotten,
    /// No Runtime can be made from the record.
    Broken,
}

pub(super) struct Field {
    /// Its dotted path in a record.
    pub legacy: &'static str,
    pub part: Part,
    /// Its dotted path in that part of a Runtime.
    pub path: &'static str,
    pub kind: Kind,
    pub absence: Absence,
}

const fn row(legacy: &'static str, part: Part, path: &'static str, kind: Kind, absence: Absence) -> Field {
    Field { legacy, part, path, kind, absence }
}

pub(super) const FIELDS: [Field; 29] = [
    row("name", Shoot, "name", Text, Broken),
    row("region", Shoot, "region", Text, Broken),
    row("purpose", Shoot, "purpose", Text, Broken),
    row("provider", Shoot, "provider.type", Text, Broken),
    row("targetSecret", Shoot, "secretBindingName", Text, Broken),
    row("kubernetesVersion", Shoot, "kubernetes.version", Version, Unknown),
    // The Provisioner never reads the first back, and wipes the second from its record in every upgrade.
    row("licenceType", Shoot, "licenceType", Text, Forgotten),
    row("controlPlaneFailureTolerance", Shoot, "controlPlane.highAvailability.failureTolerance.type", Text, Forgotten),
    row("workerCidr", Shoot, "networking.nodes", Text, Broken),
    row("podsCidr", Shoot, "networking.pods", Text, Unknown),
    row("servicesCidr", Shoot, "networking.services", Text, Unknown),
    row("machineType", Worker, "machine.type", Text, Broken),
    row("machineImage", Worker, "machine.image.name", Text, Meant),
    row("machineImageVersion", Worker, "machine.image.version", Version, Unknown),
    row("diskType", Worker, "volume.type", Text, Meant),
    row("volumeSizeGB", Worker, "volume.size", Gibibytes, Meant),
    row("autoScalerMin", Worker, "minimum", Count, Broken),
    row("autoScalerMax", Worker, "maximum", Count, Broken),
    row("maxSurge", Worker, "maxSurge", Count, Broken),
    row("maxUnavailable", Worker, "maxUnavailable", Count, Broken),
    row(ZONES, Worker, "zones", Set, Meant),
    row("oidcConfig.clientID", Oidc, "clientID", Text, Meant),
    row("oidcConfig.issuerURL", Oidc, "issuerURL", Text, Meant),
    row("oidcConfig.groupsClaim", Oidc, "groupsClaim", Text, Meant),
    row("oidcConfig.signingAlgs", Oidc, "signingAlgs", Set, Meant),
    row("oidcConfig.usernameClaim", Oidc, "usernameClaim", Text, Meant),
    row("oidcConfig.usernamePrefix", Oidc, "usernamePrefix", Text, Meant),
    row(FILTER_DISABLED, Security, "networking.filter.egress.enabled", Negated, Unknown),
    row(ADMINISTRATORS, Security, "administrators", Set, Unknown),
];

impl Field {
    /// The record's value as a Runtime would have it. An empty value, or one of another type, is none.
    pub fn for_runtime(&self, record: &Value) -> Option<Value> {
        let value = at(record, self.legacy);
        match self.kind {
            Gibibytes => count(value).filter(|size| *size > 0).map(|size| format!("{size}Gi").into()),
            _ => self.convert(value),
        }
    }

    /// The value in this field's part of a Runtime, as a record would have it.
    fn for_record(&self, part: &Value) -> Option<Value> {
        let value = at(part, self.path);
        match self.kind {
            Gibibytes => value.as_str()?.strip_suffix("Gi")?.parse::<i32>().ok().map(Value::from),
            _ => self.convert(value),
        }
    }

    fn convert(&self, value: &Value) -> Option<Value> {
        match self.kind {
            Text | Version => text(value).map(Value::from),
            Count | Gibibytes => count(value).map(Value::from),
            Negated => value.as_bool().map(|flag| (!flag).into()),
            Set => Some(texts(value)).filter(|texts| !texts.is_empty()).map(Value::from),
        }
    }

    /// Whether the record tells anything about this field, if only that it is empty.
    pub fn is_given(&self, record: &Value) -> bool {
        let key = self.legacy.split_once('.').map_or(self.legacy, |(key, _)| key);
        self.for_runtime(record).is_some() || (self.absence == Meant && record.get(key).is_some())
    }
}

impl Part {
    pub fn of(self, runtime: &Value) -> &Value {
        match self {
            Shoot => at(runtime, "spec.shoot"),
            Security => at(runtime, "spec.security"),
            Worker => &at(runtime, "spec.shoot.provider.workers")[0],
            Oidc => &at(runtime, "spec.shoot.kubernetes.kubeAPIServer.additionalOidcConfig")[0],
        }
    }

    pub fn fields(self) -> impl Iterator<Item = &'static Field> {
        FIELDS.iter().filter(move |field| field.part == self)
    }

    /// This part of a Runtime, with what the record has for it; null if that is nothing.
    pub fn build(self, record: &Value) -> Value {
        let mut part = Value::Null;
        for (field, value) in self.fields().filter_map(|field| Some((field, field.for_runtime(record)?))) {
            set(&mut part, &keys(field.path), value);
        }
        part
    }

    /// Adds to a record what `part` has for it.
    pub fn read(self, part: &Value, record: &mut Value) {
        for (field, value) in self.fields().filter_map(|field| Some((field, field.for_record(part)?))) {
            set(record, &keys(field.legacy), value);
        }
    }
}

/// What the Provisioner can be told of a Runtime. Empty values are left out.
pub(super) fn record_of(runtime: &Value) -> Value {
    let mut record = Value::Null;
    for part in [Shoot, Security, Worker, Oidc] {
        part.read(part.of(runtime), &mut record);
    }
    record
}

/// The value at a dotted path, or null.
pub(super) fn at<'a>(root: &'a Value, path: &str) -> &'a Value {
    path.split('.').fold(root, |value, key| &value[key])
}

pub(super) fn text(value: &Value) -> Option<&str> {
    value.as_str().filter(|text| !text.is_empty())
}

pub(super) fn texts(value: &Value) -> Vec<String> {
    items(value).iter().filter_map(Value::as_str).map(str::to_owned).collect()
}

pub(super) fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

pub(super) fn count(value: &Value) -> Option<i32> {
    value.as_i64()?.try_into().ok()
}

fn keys(path: &str) -> Vec<&str> {
    path.split('.').collect()
}
