//! Publishes the rule table as JSON Schema.

use serde_json::{Map, Value, json};

use super::table::PARAMETERS;
use super::{Items, Purpose, Rule, Scope, Shape, UnknownKeys, Unoffered};
use crate::catalog::Catalog;
use crate::format::{Format, QUALIFIED_NAME};
use crate::{Config, Plan};

/// The JSON Schema for a plan's parameters. It leaves out the hidden parameters, and the rules that compare a value
/// with another, with the account or with the runtime. Where the plan cannot be had, nothing fits it.
pub fn schema(config: &Config, plan: Plan, platform_region: &str, purpose: Purpose) -> Value {
    let platform_region = if platform_region.is_empty() { &config.default_request_region } else { platform_region };
    let catalog = Catalog::new(config, plan, platform_region);
    let mut schema = match catalog.filter(|catalog| purpose == Purpose::Update || catalog.shortfall().is_none()) {
        Some(catalog) => object(&Scope { catalog, purpose }, PARAMETERS, UnknownKeys::RejectIfStrict, true),
        None => {
            json!({ "type": "object", "not": {}, "description": "The plan is not offered in this platform region." })
        }
    };
    schema["$schema"] = "https://json-schema.org/draft/2020-12/schema".into();
    schema
}

fn value(scope: &Scope<'_>, shape: &Shape) -> Value {
    match shape {
        Shape::Boolean => json!({ "type": "boolean" }),
        Shape::Integer(range) => {
            let range = range(&scope.catalog);
            json!({ "type": "integer", "minimum": range.start(), "maximum": range.end() })
        }
        Shape::Text(format) => text(format),
        Shape::Choice(choices) => json!({ "type": "string", "enum": choices(&scope.catalog) }),
        Shape::List(item, Items::Any) => json!({ "type": "array", "items": value(scope, item) }),
        Shape::List(item, Items::AtLeastOne) => json!({ "type": "array", "items": value(scope, item), "minItems": 1 }),
        Shape::List(item, Items::Distinct) => {
            json!({ "type": "array", "items": value(scope, item), "uniqueItems": true })
        }
        Shape::Map(values) => {
            json!({ "type": "object", "propertyNames": text(&QUALIFIED_NAME), "additionalProperties": text(values) })
        }
        Shape::Object(rules, unknown) => object(scope, rules, *unknown, false),
        Shape::Opaque => json!({ "type": "object" }),
        Shape::OrDash(shape) => {
            let dash = if shape.is_list() { json!(["-"]) } else { json!("-") };
            json!({ "anyOf": [value(scope, shape), { "const": dash }] })
        }
        Shape::Oidc { list, object: entry } => oidc(scope, list, entry),
    }
}

fn text(format: &Format) -> Value {
    format
        .pattern
        .map_or_else(|| json!({ "type": "string" }), |pattern| json!({ "type": "string", "pattern": pattern }))
}

fn object(scope: &Scope<'_>, rules: &[Rule], unknown: UnknownKeys, is_top_level: bool) -> Value {
    let (offered, unoffered): (Vec<&Rule>, Vec<&Rule>) = rules.iter().partition(|rule| scope.offers(rule));
    let properties: Map<_, _> = offered.iter().map(|rule| (rule.name.to_owned(), property(scope, rule))).collect();
    let required: Vec<_> =
        offered.iter().filter(|rule| scope.requires(rule, is_top_level)).map(|rule| rule.name).collect();
    let mut schema = json!({ "type": "object", "properties": properties, "required": required });
    let refused: Vec<Value> = unoffered.iter().filter_map(|rule| refusal(scope, rule)).collect();
    if scope.rejects(unknown) {
        schema["additionalProperties"] = false.into();
    } else if !refused.is_empty() {
        schema["not"] = json!({ "anyOf": refused });
    }
    schema
}

fn property(scope: &Scope<'_>, rule: &Rule) -> Value {
    let mut schema = value(scope, &rule.shape);
    schema["description"] = rule.description.into();
    if let Some(default) = rule.default.filter(|_| scope.purpose == Purpose::Provision) {
        schema["default"] = default(&scope.catalog);
    }
    schema
}

/// Matches the objects in which a key that is not offered gets rejected.
fn refusal(scope: &Scope<'_>, rule: &Rule) -> Option<Value> {
    let refused = match rule.otherwise {
        Unoffered::Ignore | Unoffered::Honour(..) => return None,
        Unoffered::RejectOnUnpaid if scope.catalog.plan.is_paid() => return None,
        Unoffered::Reject | Unoffered::RejectOnUnpaid => return Some(json!({ "required": [rule.name] })),
        Unoffered::RejectIfEnabled => {
            json!({ "type": "object", "required": ["enabled"], "properties": { "enabled": { "const": true } } })
        }
        Unoffered::RejectUnlessZero => json!({ "not": { "const": 0 } }),
    };
    Some(json!({ "required": [rule.name], "properties": { rule.name: refused } }))
}

fn oidc(scope: &Scope<'_>, list: &[Rule], entry: &[Rule]) -> Value {
    let mut filled = object(scope, entry, UnknownKeys::RejectIfStrict, false);
    filled["not"] = json!({ "required": ["list"] });
    let mut blank = filled.clone();
    for rule in entry {
        blank["properties"][rule.name] = json!({ "const": if rule.shape.is_list() { json!([]) } else { json!("") } });
    }
    let list = object(scope, list, UnknownKeys::Reject, false);
    json!({ "type": "object", "oneOf": [list, filled, blank, { "maxProperties": 0 }] })
}
