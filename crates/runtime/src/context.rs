//! The platform's context of a request. Only the keys below are kept; all others may hold credentials.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::format::{FILLED, Format, ID};
use crate::json::{Json, Members, member};
use crate::limits::MAX_CONTEXT_BYTES;
use crate::report::Report;
use crate::{Config, ProvisionRequest, Rejection, Violation};

pub(crate) const GLOBAL_ACCOUNT: &str = "globalaccount_id";
const SUBACCOUNT: &str = "subaccount_id";
const USER: &str = "user_id";
pub(crate) const ACTIVE: &str = "active";
const OPTIONAL: [&str; 6] = ["license_type", "commercial_model", "origin", "platform", "region", "tenant_id"];

/// Who an instance belongs to.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Context {
    /// The global account.
    pub globalaccount_id: String,
    /// The subaccount.
    pub subaccount_id: String,
    /// Who ordered it, in lower case.
    pub user_id: String,
    /// Decides whether the account is external.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub license_type: Option<String>,
    /// Has no effect on the Runtime.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub commercial_model: Option<String>,
    /// Has no effect on the Runtime.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub origin: Option<String>,
    /// Has no effect on the Runtime.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub platform: Option<String>,
    /// Has no effect on the Runtime.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub region: Option<String>,
    /// Has no effect on the Runtime.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tenant_id: Option<String>,
}

impl Context {
    /// The context of a provisioning request.
    pub fn from_request(request: &ProvisionRequest) -> Result<Self, Rejection> {
        let mut report = Report::default();
        let context = Self::read(&request.context, &mut report);
        report.finish_with(Some(context))
    }

    /// Whether the account is a customer's, a partner's or a trial.
    pub fn is_external(&self) -> bool {
        matches!(self.license_type.as_deref(), Some("CUSTOMER" | "PARTNER" | "TRIAL"))
    }

    /// A value that is at fault stays empty.
    pub(crate) fn read(raw: &str, report: &mut Report) -> Self {
        let Some(members) = report.note(parse(raw)) else {
            return Self::default();
        };
        let mut required = |key: &str, format: &Format| match member(&members, key) {
            None | Some(Json::Null) => {
                report.add(format_args!("context.{key}"), format_args!("is required: {}", format.wording));
                String::new()
            }
            Some(_) => text(&members, key, format, report).unwrap_or_default().to_owned(),
        };
        let mut context = Self {
            globalaccount_id: required(GLOBAL_ACCOUNT, &ID),
            subaccount_id: required(SUBACCOUNT, &ID),
            user_id: required(USER, &FILLED).to_lowercase(),
            ..Self::default()
        };
        context.merge_optional(&members, report);
        context
    }

    /// Lays an update's context over this one. A value that is at fault changes nothing.
    pub(crate) fn merge(&mut self, config: &Config, members: &Members, report: &mut Report) {
        let mut replace = |key: &str, stored: &mut String| {
            let is_empty = matches!(member(members, key), Some(Json::Text(id)) if id.is_empty());
            if !is_empty && let Some(id) = text(members, key, &ID, report) {
                id.clone_into(stored);
            }
        };
        if config.subaccount_movement_enabled {
            replace(GLOBAL_ACCOUNT, &mut self.globalaccount_id);
        }
        replace(SUBACCOUNT, &mut self.subaccount_id);
        if let Some(active) = single(members, ACTIVE, report).filter(|active| !matches!(active, Json::Bool(_))) {
            report.add("context.active", format_args!("must be true or false, not {}", active.kind()));
        }
        self.merge_optional(members, report);
    }

    fn merge_optional(&mut self, members: &Members, report: &mut Report) {
        let Self { license_type, commercial_model, origin, platform, region, tenant_id, .. } = self;
        for (key, stored) in
            OPTIONAL.into_iter().zip([license_type, commercial_model, origin, platform, region, tenant_id])
        {
            if let Some(value) = text(members, key, &crate::format::ANY, report) {
                *stored = Some(value.to_owned());
            }
        }
    }

    /// What two provisioning requests must share to be equal, valid or not.
    pub(crate) fn identity(members: &Members) -> Value {
        // Stored fingerprints were made without the optional keys that came in another case.
        let in_any_case = |key: &str| {
            let found = members.iter().find(|(name, _)| name.eq_ignore_ascii_case(key) && !OPTIONAL.contains(&key));
            found.map(|(_, value)| value)
        };
        let value = |key: &str| match member(members, key).or_else(|| in_any_case(key))? {
            Json::Null => None,
            Json::Text(user) if key == USER => Some(user.to_lowercase()),
            other => Some(other.to_text()),
        };
        let keys = [GLOBAL_ACCOUNT, SUBACCOUNT, USER].into_iter().chain(OPTIONAL);
        keys.filter_map(|key| Some((key.to_owned(), value(key)?.into()))).collect::<Map<_, _>>().into()
    }
}

/// The members of a request's context. The broker takes keys in any case, and a licence that was overlooked for its
/// spelling would make a customer's account internal.
pub(crate) fn parse(raw: &str) -> Result<Members, Violation> {
    let mut members = Json::members_of("context", raw, MAX_CONTEXT_BYTES)?;
    for name in [GLOBAL_ACCOUNT, SUBACCOUNT, USER, ACTIVE].into_iter().chain(OPTIONAL) {
        if member(&members, name).is_some() {
            continue;
        }
        // With a value of another type it is some other key of the platform's, and is dropped like the rest.
        let has_its_type = |value: &Json| match value {
            Json::Bool(_) => name == ACTIVE,
            Json::Text(_) => name != ACTIVE,
            _ => false,
        };
        let last = members.iter_mut().rfind(|(key, value)| key.eq_ignore_ascii_case(name) && has_its_type(value));
        if let Some((key, _)) = last {
            name.clone_into(key);
        }
    }
    Ok(members)
}

/// Drops from an update's context what must not wait in a queue. Of a value that cannot be right, the type stays.
pub(crate) fn redact(members: &mut Members) {
    members.retain(|(key, _)| [GLOBAL_ACCOUNT, SUBACCOUNT, ACTIVE].iter().chain(&OPTIONAL).any(|kept| kept == key));
    for (_, value) in members {
        match value {
            Json::List(items) => items.clear(),
            Json::Object(members) => members.clear(),
            _ => {}
        }
    }
}

/// The value of `key`, unless it is absent, null or repeated.
fn single<'a>(members: &'a Members, key: &str, report: &mut Report) -> Option<&'a Json> {
    if members.iter().filter(|(name, _)| name == key).count() > 1 {
        report.add(format_args!("context.{key}"), "appears twice");
        return None;
    }
    member(members, key).filter(|value| !matches!(value, Json::Null))
}

fn text<'a>(members: &'a Members, key: &str, format: &Format, report: &mut Report) -> Option<&'a str> {
    match single(members, key, report)? {
        Json::Text(text) if (format.accepts)(text) => return Some(text),
        Json::Text(_) => report.add(format_args!("context.{key}"), format_args!("must be {}", format.wording)),
        other => report.add(format_args!("context.{key}"), format_args!("must be a string, not {}", other.kind())),
    }
    None
}
