//! Whether a Runtime describes the cluster that the Provisioner knows.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::fields::{Absence, Kind, NETWORK_TYPE, Part, at, items};
use super::{Live, View, version};
use crate::{DRIVER_LABEL, Driver, MAIN_POOL};

const WORKERS: &str = "spec.shoot.provider.workers";
const API_SERVER: &str = "spec.shoot.kubernetes.kubeAPIServer";
const NETWORK: &str = "spec.shoot.networking.type";
const INGRESS: &str = "spec.security.networking.filter.ingress.enabled";

/// A field on which the two sides disagree.
#[derive(Clone, Debug, PartialEq)]
pub struct Difference {
    /// Its path in the Runtime, such as `spec.shoot.provider.workers[0].maximum`.
    pub path: String,
    /// The legacy value, as a Runtime would have it; null if there is none.
    pub legacy: Value,
    /// The Runtime's value; null if there is none.
    pub runtime: Value,
}

/// What [`compare`] found.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Comparison {
    /// What KIM would change if it took over.
    pub differences: Vec<Difference>,
    /// Versions that are newer on the cluster. KIM never downgrades, so they do no harm.
    pub notes: Vec<Difference>,
    /// The paths for which the legacy side has no value to give.
    pub not_compared: Vec<String>,
}

/// Compares the fields that both sides have. Live values lie over the view, and of two versions the newer counts.
pub fn compare(view: &View, live: &Live, runtime: &Value) -> Comparison {
    let record = view.record(live);
    let mut comparison = Comparison::default();
    comparison.part(&record, Part::Shoot, "spec.shoot", Part::Shoot.of(runtime));
    comparison.value(NETWORK.to_owned(), Kind::Text, NETWORK_TYPE.into(), at(runtime, NETWORK));

    let workers = items(at(runtime, WORKERS));
    let names: Value = workers.iter().map(|worker| worker["name"].clone()).collect();
    comparison.value(WORKERS.to_owned(), Kind::Text, json!([MAIN_POOL]), &names);
    if let Some(index) = workers.iter().position(|worker| worker["name"] == MAIN_POOL) {
        comparison.part(&record, Part::Worker, &format!("{WORKERS}[{index}]"), &workers[index]);
    }

    comparison.part(&record, Part::Oidc, &format!("{API_SERVER}.additionalOidcConfig[0]"), Part::Oidc.of(runtime));
    // Only a Provisioner-driven Runtime keeps this copy in step.
    if runtime["metadata"]["labels"][DRIVER_LABEL] != Driver::Kim.label_value() {
        let copy = format!("{API_SERVER}.oidcConfig");
        comparison.part(&record, Part::Oidc, &copy, at(runtime, &copy));
    }

    comparison.part(&record, Part::Security, "spec.security", Part::Security.of(runtime));
    comparison.value(INGRESS.to_owned(), Kind::Text, false.into(), &(*at(runtime, INGRESS) == true).into());
    comparison
}

impl Comparison {
    fn part(&mut self, record: &Value, part: Part, root: &str, found: &Value) {
        for field in part.fields() {
            let path = format!("{root}.{}", field.path);
            if field.is_given(record) {
                self.value(path, field.kind, field.for_runtime(record).unwrap_or_default(), at(found, field.path));
            } else if field.absence != Absence::Forgotten || !is_empty(at(found, field.path)) {
                self.not_compared.push(path);
            }
        }
    }

    fn value(&mut self, path: String, kind: Kind, legacy: Value, runtime: &Value) {
        let is_same_set = kind == Kind::Set && members(&legacy) == members(runtime);
        if legacy == *runtime || is_same_set || (is_empty(&legacy) && is_empty(runtime)) {
            return;
        }
        let versions = legacy.as_str().zip(runtime.as_str()).filter(|_| kind == Kind::Version);
        let is_harmless = versions.is_some_and(|(legacy, runtime)| version::is_newer(legacy, runtime));
        let findings = if is_harmless { &mut self.notes } else { &mut self.differences };
        findings.push(Difference { path, legacy, runtime: runtime.clone() });
    }
}

fn members(list: &Value) -> BTreeSet<Option<&str>> {
    items(list).iter().map(Value::as_str).collect()
}

fn is_empty(value: &Value) -> bool {
    value.is_null() || value == "" || value.as_array().is_some_and(Vec::is_empty)
}
