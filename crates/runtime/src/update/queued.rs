//! An update as it waits for its turn. Every later release must open this form.

use serde::{Deserialize, Serialize};

use crate::catalog::Catalog;
use crate::context::{self, ACTIVE, GLOBAL_ACCOUNT};
use crate::json::{Json, Members, member};
use crate::limits::MAX_PARAMETERS_BYTES;
use crate::report::Report;
use crate::request::{check_discovered, find_plan};
use crate::{Config, DiscoveredZones, Instance, Parameters, Plan, Purpose, Rejection, UpdateRequest, rules, validate};

/// An update that could be read, but is not validated yet. It holds no credential, and no value that is never used.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Update {
    #[serde(skip_serializing_if = "String::is_empty")]
    pub(super) plan: String,
    /// JSON text, in which a repeated key survives until it is reported.
    #[serde(skip_serializing_if = "String::is_empty")]
    context: String,
    /// As `context`.
    #[serde(skip_serializing_if = "String::is_empty")]
    parameters: String,
    #[serde(skip_serializing_if = "DiscoveredZones::is_empty")]
    pub(super) discovered_zones: DiscoveredZones,
}

impl Update {
    /// Fails only for input that is too large or unreadable. All else waits for [`update`](crate::update()), so
    /// that the violations come at once.
    pub fn parse(request: &UpdateRequest) -> Result<Self, Rejection> {
        const LONGEST_PLAN: usize = 64;
        let mut report = Report::default();
        if request.plan.len() > LONGEST_PLAN {
            report.note(find_plan(&request.plan));
        }
        report.note(check_discovered(&request.discovered_zones));
        let context = report.note(context::parse(&request.context));
        let parameters = report.note(Json::members_of("parameters", &request.parameters, MAX_PARAMETERS_BYTES));
        let (mut context, mut parameters) = report.finish_with(context.zip(parameters))?;
        context::redact(&mut context);
        rules::tidy(&mut parameters);
        rules::redact(&mut parameters);
        let text = |members: Members| if members.is_empty() { String::new() } else { Json::Object(members).to_text() };
        Ok(Self {
            plan: request.plan.clone(),
            context: text(context),
            parameters: text(parameters),
            discovered_zones: request.discovered_zones.clone(),
        })
    }

    /// The context's `active`, if that is a boolean.
    pub fn active(&self) -> Option<bool> {
        match member(&self.context().ok()?, ACTIVE)? {
            Json::Bool(active) => Some(*active),
            _ => None,
        }
    }

    /// Whether the context names a global account, as the platform's own sync does.
    pub fn has_global_account(&self) -> bool {
        self.context()
            .is_ok_and(|context| matches!(member(&context, GLOBAL_ACCOUNT), Some(Json::Text(id)) if !id.is_empty()))
    }

    /// This update without its plan and parameters.
    pub fn context_only(&self) -> Self {
        Self { context: self.context.clone(), ..Self::default() }
    }

    /// The parameters of an accepted update that were honoured. `instance` is the one that resulted.
    pub fn carried(&self, config: &Config, instance: &Instance) -> Parameters {
        let members = self.parameters().unwrap_or_default();
        let given = rules::check(Catalog::of(config, instance), Purpose::Update, &members, &mut Report::default());
        validate::typed(&given).unwrap_or_default()
    }

    /// A warning for each parameter that has no effect on this instance.
    pub fn warnings(&self, config: &Config, instance: &Instance) -> Vec<String> {
        let catalog =
            Catalog { plan: Plan::find(&self.plan).unwrap_or(instance.plan), ..Catalog::of(config, instance) };
        rules::warnings(catalog, Purpose::Update, &self.parameters().unwrap_or_default())
    }

    pub(super) fn context(&self) -> Result<Members, crate::Violation> {
        Json::members_of("context", &self.context, usize::MAX)
    }

    /// The limit held for the request. Redaction may have lengthened the text since.
    pub(super) fn parameters(&self) -> Result<Members, crate::Violation> {
        Json::members_of("parameters", &self.parameters, usize::MAX)
    }
}
