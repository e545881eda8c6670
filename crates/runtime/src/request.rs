//! Requests as they arrive, and the checks on their envelope.

use std::collections::BTreeMap;
use std::fmt;

use sha2::{Digest, Sha256};

use crate::document::{self, Node};
use crate::format::{DNS_LABEL, DNS_SUBDOMAIN, Format, ID, RUNTIME_ID};
use crate::json::Json;
use crate::limits::{MAX_CONTEXT_BYTES, MAX_DISCOVERED_BYTES, MAX_PARAMETERS_BYTES, MAX_ZONES};
use crate::report::{Path, Report, listing};
use crate::rules::POOLS;
use crate::{Config, Context, DocumentError, Plan, Rejection, SERVICE_ID, Violation};

/// The full names of the zones that offer each machine type.
pub type DiscoveredZones = BTreeMap<String, Vec<String>>;

/// An order for a new instance. An empty string is an absent value.
#[derive(Clone, Default)]
pub struct ProvisionRequest {
    /// The broker's id for the instance.
    pub instance_id: String,
    /// Must be [`SERVICE_ID`].
    pub service_id: String,
    /// The plan's name or id.
    pub plan: String,
    /// The platform region that the order came through.
    pub platform_region: String,
    /// A JSON object, as raw text.
    pub context: String,
    /// A JSON object, as raw text.
    pub parameters: String,
    /// The credentials binding that the caller chose.
    pub secret_binding_name: String,
    /// What the cloud said about the machine types of this request.
    pub discovered_zones: DiscoveredZones,
    /// Generated when absent.
    pub runtime_id: String,
    /// Generated when absent.
    pub shoot_name: String,
}

/// A change to an instance. An empty string is an absent value.
#[derive(Clone, Default)]
pub struct UpdateRequest {
    /// The broker's id for the instance.
    pub instance_id: String,
    /// The name or id of the plan that it shall have.
    pub plan: String,
    /// A JSON object, as raw text.
    pub context: String,
    /// A JSON object, as raw text.
    pub parameters: String,
    /// What the cloud said about the machine types of this request.
    pub discovered_zones: DiscoveredZones,
}

impl ProvisionRequest {
    /// Reads a JSON or YAML file. Without `serviceId`, the service is ours.
    pub fn from_document(bytes: &[u8]) -> Result<Self, DocumentError> {
        read(bytes, &[])
    }

    /// Checks the ids, the service and the plan's name, but nothing that depends on the configuration.
    pub fn check_envelope(&self) -> Result<Plan, Rejection> {
        let mut report = Report::default();
        let plan = self.read_envelope(&mut report);
        report.finish_with(plan)
    }

    /// A digest that is equal exactly for the requests that count as repeats of each other.
    pub fn fingerprint(&self, config: &Config) -> Result<String, Rejection> {
        let mut report = Report::default();
        let plan = report.note(find_plan(&self.plan));
        let context = report.note(Json::members_of("context", &self.context, MAX_CONTEXT_BYTES));
        let parameters = report.note(Json::members_of("parameters", &self.parameters, MAX_PARAMETERS_BYTES));
        let ((plan, context), mut parameters) = report.finish_with(plan.zip(context).zip(parameters))?;
        parameters.retain(|(key, value)| {
            key != "kubeconfig" && !(key == POOLS && matches!(value, Json::List(pools) if pools.is_empty()))
        });
        let mut parameters = Json::Object(parameters);
        parameters.sort_keys();
        let identity =
            serde_json::json!([plan, self.platform_region(config), Context::identity(&context), parameters.to_text()]);
        Ok(hex::encode(Sha256::digest(identity.to_string())))
    }

    pub(crate) fn platform_region<'a>(&'a self, config: &'a Config) -> &'a str {
        if self.platform_region.is_empty() { &config.default_request_region } else { &self.platform_region }
    }

    pub(crate) fn read_envelope(&self, report: &mut Report) -> Option<Plan> {
        report.note(required("instanceId", &self.instance_id, &ID));
        if self.service_id != SERVICE_ID {
            report.add("serviceId", format_args!("must be {SERVICE_ID}"));
        }
        let optional = [
            ("platformRegion", &self.platform_region, &ID),
            ("runtimeId", &self.runtime_id, &RUNTIME_ID),
            ("shootName", &self.shoot_name, &DNS_LABEL),
            ("secretBindingName", &self.secret_binding_name, &DNS_SUBDOMAIN),
        ];
        for (field, value, format) in optional.into_iter().filter(|(_, value, _)| !value.is_empty()) {
            report.note(required(field, value, format));
        }
        report.note(find_plan(&self.plan))
    }
}

impl UpdateRequest {
    /// Reads a JSON or YAML file. The keys that only provisioning uses may stay in it.
    pub fn from_document(bytes: &[u8]) -> Result<Self, DocumentError> {
        let ProvisionRequest { instance_id, plan, context, parameters, discovered_zones, .. } =
            read(bytes, &["provision"])?;
        Ok(Self { instance_id, plan, context, parameters, discovered_zones })
    }
}

fn read(bytes: &[u8], ignored: &[&'static str]) -> Result<ProvisionRequest, DocumentError> {
    let json = document::parse(bytes)?;
    let root = Node::new("", &json);
    if root.is_null() {
        return Err(DocumentError("the file is empty".into()));
    }
    let mut fields = root.fields()?;
    let request = ProvisionRequest {
        instance_id: fields.text("instanceId", "")?,
        service_id: fields.text("serviceId", SERVICE_ID)?,
        plan: fields.text("plan", "")?,
        platform_region: fields.text("platformRegion", "")?,
        context: fields.optional("context", |node| Ok(node.json.to_text()))?.unwrap_or_default(),
        parameters: fields.take("parameters").map(|node| node.json.to_text()).unwrap_or_default(),
        secret_binding_name: fields.text("secretBindingName", "")?,
        discovered_zones: fields.node("discoveredZones").map(|zones| zones.list(Node::text))?,
        runtime_id: fields.text("runtimeId", "")?,
        shoot_name: fields.text("shootName", "")?,
    };
    for key in ignored {
        fields.take(key);
    }
    fields.finish()?;
    Ok(request)
}

/// Rejects an id that could not be the value of a label.
pub fn check_instance_id(id: &str) -> Result<(), Rejection> {
    required("instanceId", id, &ID).map_err(|violation| Rejection::Invalid(vec![violation]))
}

pub(crate) fn required(field: &str, value: &str, format: &Format) -> Result<(), Violation> {
    match value {
        "" => Err(Violation::new(field, format!("is required: {}", format.wording))),
        _ if (format.accepts)(value) => Ok(()),
        _ => Err(Violation::new(field, format!("must be {}", format.wording))),
    }
}

pub(crate) fn find_plan(name_or_id: &str) -> Result<Plan, Violation> {
    let unknown =
        || Violation::new("plan", format!("must be the name or id of one of {}", listing(Plan::all().map(Plan::name))));
    Plan::find(name_or_id).ok_or_else(unknown)
}

pub(crate) fn check_discovered(zones: &DiscoveredZones) -> Result<(), Violation> {
    let root = Path::Root.key("discoveredZones");
    let mut bytes = 0;
    for (machine, names) in zones {
        if names.len() > MAX_ZONES || !names.iter().all(|name| (ID.accepts)(name)) {
            let problem = format!("must be at most {MAX_ZONES} zone names, each {}", ID.wording);
            return Err(Violation::new(root.key(machine).to_string(), problem));
        }
        bytes += machine.len() + names.iter().map(String::len).sum::<usize>();
        if bytes > MAX_DISCOVERED_BYTES {
            return Err(Violation::new(
                root.to_string(),
                format!("has more than the limit of {MAX_DISCOVERED_BYTES} bytes"),
            ));
        }
    }
    Ok(())
}

impl fmt::Debug for ProvisionRequest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ProvisionRequest")
            .field("instance_id", &self.instance_id)
            .field("plan", &self.plan)
            .finish_non_exhaustive()
    }
}

impl fmt::Debug for UpdateRequest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("UpdateRequest")
            .field("instance_id", &self.instance_id)
            .field("plan", &self.plan)
            .finish_non_exhaustive()
    }
}
