//! A plan in the making: which objects each stage is to end with.

use std::sync::Arc;
use std::time::Duration;

use ferry_api::inventory::{Provider, ProviderOrigin};
use ferry_api::mover::ProviderStep;
use ferry_graph::{Code, Finding, Kind};
use ferry_providers::ProviderId;
use ferry_providers::live::{Component, Secrets, crd, inventory};
use serde_json::Value;

use super::site::{Site, label};
use super::sources::Fetched;

#[derive(Default)]
pub(crate) struct Draft {
    pub cert_manager: Goal,
    pub providers: Goal,
    pub steps: Vec<ProviderStep>,
    pub secrets: Secrets,
    pub findings: Vec<Finding>,
}

/// What one stage is to bring about.
#[derive(Default)]
pub(crate) struct Goal {
    pub objects: Vec<Value>,
    /// The objects of the releases that these succeed.
    pub replaced: Vec<Component>,
    /// Objects to delete, whatever they are.
    pub deletes: Vec<Component>,
    pub abandoned: Vec<Arc<Kind>>,
    pub timeout: Option<Duration>,
}

impl Draft {
    pub fn is_blocked(&self) -> bool {
        self.findings.iter().any(Finding::blocks)
    }

    pub fn block(&mut self, code: Code, message: String, remedy: &str) {
        self.findings.push(Finding::blocker(code, message, remedy));
    }

    pub fn warn(&mut self, code: Code, message: String, remedy: &str) {
        self.findings.push(Finding::warning(code, message, remedy));
    }

    /// Adds a release, and its entry in the inventory.
    pub fn add_release(&mut self, provider: &ProviderId, from_version: &str, to_version: &str, fetched: Fetched) {
        let mut step = ProviderStep {
            label: provider.label(),
            from_version: from_version.into(),
            to_version: to_version.into(),
            variables: fetched.variables,
            ..ProviderStep::default()
        };
        match fetched.rendered {
            Ok(mut rendered) => {
                self.secrets.extend(&rendered.secrets);
                rendered.objects.push(inventory::entry(provider, &rendered.namespace, to_version).body);
                step.namespace = rendered.namespace;
                self.add_provider(step, rendered.objects);
            }
            Err(finding) => {
                self.findings.push(finding);
                self.steps.push(step);
            }
        }
    }

    pub fn add_provider(&mut self, step: ProviderStep, objects: Vec<Value>) {
        if !objects.iter().any(|it| it["kind"] == "Deployment") {
            let message = format!("{} {} has no Deployment", step.label, step.to_version);
            self.warn(Code::ProviderNotDeployed, message, "check that it runs some other way");
        }
        self.providers.objects.extend(objects);
        self.steps.push(step);
    }

    /// Whether the providers have objects that cert-manager acts on.
    pub fn needs_cert_manager(&self) -> bool {
        let group = |it: &Value| it["apiVersion"].as_str().is_some_and(|it| it.starts_with("cert-manager.io/"));
        self.providers.objects.iter().any(group)
    }

    /// The kinds that its CRDs define.
    pub fn defined_kinds(&self) -> Vec<Arc<Kind>> {
        let objects = self.cert_manager.objects.iter().chain(&self.providers.objects);
        objects.filter(|it| it["kind"] == crd::kind().name).flat_map(crd::served).collect()
    }
}

/// A blocker if the operator or a chart manages this provider. Either would undo Ferry's writes, or trip over them.
pub(crate) fn managed_elsewhere(site: &Site, provider: &Provider) -> Option<Finding> {
    let Provider { name, r#type: kind, namespace, .. } = provider;
    let label = label(provider);
    if provider.origin() == ProviderOrigin::Operator {
        let remedy = format!("change the {kind} {namespace}/{name}; `ferry providers plan` prints the commands");
        return Some(Finding::blocker(Code::ManagedElsewhere, format!("cluster-api-operator manages {label}"), remedy));
    }
    let mut parts = site.labelled.iter().filter(|it| it.is_part_of(&label, namespace));
    let release = parts.find_map(Component::helm_release)?;
    Some(managed_by_helm(&label, release))
}

pub(crate) fn managed_by_helm(what: &str, release: &str) -> Finding {
    let message = format!("the Helm release {release} manages {what}");
    Finding::blocker(
        Code::ManagedElsewhere,
        message,
        "change it with `helm upgrade`, `helm install` or `helm uninstall`",
    )
}
