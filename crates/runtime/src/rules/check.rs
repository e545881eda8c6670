//! Applies the rule table to a request.

use std::collections::{BTreeSet, HashMap};
use std::fmt;

use serde_json::{Map, Value, json};

use super::table::PARAMETERS;
use super::{Items, Purpose, Rule, Scope, Shape, UnknownKeys, Unoffered};
use crate::catalog::Catalog;
use crate::format::{Format, QUALIFIED_NAME};
use crate::json::{Json, Members, member};
use crate::limits::MAX_VIOLATIONS;
use crate::report::{Path, Report, listing};

/// The parameters that are honoured. Each value that is at fault is reported and becomes null, so that the checks
/// which compare values can tell it from an absent one, and pass it over.
pub(crate) fn check(catalog: Catalog<'_>, purpose: Purpose, parameters: &Members, report: &mut Report) -> Value {
    let mut checker = Checker { scope: Scope { catalog, purpose }, report, warnings: Vec::new() };
    checker.object(PARAMETERS, UnknownKeys::RejectIfStrict, parameters, &Path::Root)
}

/// A warning for each key that [`check`] passes over.
pub(crate) fn warnings(catalog: Catalog<'_>, purpose: Purpose, parameters: &Members) -> Vec<String> {
    let mut checker =
        Checker { scope: Scope { catalog, purpose }, report: &mut Report::default(), warnings: Vec::new() };
    checker.object(PARAMETERS, UnknownKeys::RejectIfStrict, parameters, &Path::Root);
    checker.warnings
}

struct Checker<'a> {
    scope: Scope<'a>,
    report: &'a mut Report,
    warnings: Vec<String>,
}

impl Checker<'_> {
    fn value(&mut self, shape: &Shape, json: &Json, path: &Path<'_>) -> Value {
        let catalog = &self.scope.catalog;
        let is_within = |range: std::ops::RangeInclusive<i32>| {
            json.as_i64().and_then(|value| i32::try_from(value).ok()).is_some_and(|value| range.contains(&value))
        };
        match (shape, json) {
            (Shape::Boolean, Json::Bool(value)) => (*value).into(),
            (Shape::Integer(range), Json::Number(number, _)) if is_within(range(catalog)) => number.clone().into(),
            (Shape::Text(format), Json::Text(text)) if (format.accepts)(text) => text.as_str().into(),
            (Shape::Choice(choices), Json::Text(text)) if choices(catalog).contains(&text.as_str()) => {
                text.as_str().into()
            }
            (Shape::List(item, items), Json::List(list)) if *items != Items::AtLeastOne || !list.is_empty() => {
                self.list(item, *items, list, path)
            }
            (Shape::Map(values), Json::Object(members)) => self.map(values, members, path),
            (Shape::Object(rules, unknown), Json::Object(members)) => self.object(rules, *unknown, members, path),
            (Shape::Opaque, Json::Object(_)) => Map::new().into(),
            (Shape::OrDash(Shape::Text(_)), Json::Text(text)) if text == "-" => "-".into(),
            (Shape::OrDash(Shape::List(..)), Json::List(list)) if matches!(&list[..], [Json::Text(text)] if text == "-") => {
                vec!["-"].into()
            }
            (Shape::OrDash(shape), _) => self.value(shape, json, path),
            (Shape::Oidc { list, object }, Json::Object(members)) => self.oidc(list, object, members, path),
            _ => {
                self.report.add(path, format_args!("must be {}{}", wording(shape, catalog), mismatch(shape, json)));
                Value::Null
            }
        }
    }

    fn list(&mut self, item: &Shape, items: Items, list: &[Json], path: &Path<'_>) -> Value {
        let mut first_seen = HashMap::new();
        let check = |(index, json)| {
            let before = self.report.count();
            let value = self.value(item, json, &path.index(index));
            if items == Items::Distinct && self.report.count() == before {
                let first = *first_seen.entry(value.clone()).or_insert(index);
                if first != index {
                    self.report.add(path.index(index), format_args!("must differ from entry {first}"));
                }
            }
            value
        };
        list.iter().enumerate().map(check).collect()
    }

    fn map(&mut self, values: &'static Format, members: &Members, path: &Path<'_>) -> Value {
        let mut map = Map::new();
        for (key, json) in members {
            let path = path.key(key);
            if !(QUALIFIED_NAME.accepts)(key) {
                self.report.add(path, format_args!("the key must be {}", QUALIFIED_NAME.wording));
            }
            if map.insert(key.clone(), self.value(&Shape::Text(values), json, &path)).is_some() {
                self.report.add(path, "appears twice");
            }
        }
        map.into()
    }

    fn object(&mut self, rules: &[Rule], unknown: UnknownKeys, members: &Members, path: &Path<'_>) -> Value {
        let mut honoured = Map::new();
        let mut seen = BTreeSet::new();
        for (key, json) in members {
            let path = path.key(key);
            let rule = rules.iter().find(|rule| rule.name == key);
            if !seen.insert(key.as_str()) {
                self.report.add(path, "appears twice");
                honoured.entry(key).and_modify(|value| *value = Value::Null);
            } else if let Some(rule) = rule.filter(|rule| self.scope.offers(rule)) {
                honoured.insert(key.clone(), self.value(&rule.shape, json, &path));
            } else if self.scope.rejects(unknown) || rule.is_some_and(|rule| self.is_refused(rule, json)) {
                self.refuse(rules, &path);
            } else if let Some(rule @ Rule { otherwise: Unoffered::Honour(plans, shape), .. }) = rule
                && self.scope.allows(rule)
                && plans(&self.scope.catalog)
            {
                honoured.insert(key.clone(), self.value(shape, json, &path));
            } else if self.warnings.len() < MAX_VIOLATIONS {
                let problem = if rule.is_some() { self.scope.not_offered() } else { "is unknown".to_owned() };
                self.warnings.push(format!("{path}: {problem}, and is ignored"));
            }
        }
        for rule in rules {
            if !seen.contains(rule.name) && self.scope.requires(rule, matches!(path, Path::Root)) {
                let wording = wording(&rule.shape, &self.scope.catalog);
                self.report.add(path.key(rule.name), format_args!("is required: {wording}"));
            }
        }
        honoured.into()
    }

    fn is_refused(&self, rule: &Rule, json: &Json) -> bool {
        match rule.otherwise {
            Unoffered::Ignore | Unoffered::Honour(..) => false,
            Unoffered::Reject => true,
            Unoffered::RejectOnUnpaid => !self.scope.catalog.plan.is_paid(),
            Unoffered::RejectIfEnabled => matches!(json.get("enabled"), Some(Json::Bool(true))),
            Unoffered::RejectUnlessZero => json.as_i64() != Some(0),
        }
    }

    fn refuse(&mut self, rules: &[Rule], path: &Path<'_>) {
        let scope = self.scope;
        let offered = fmt::from_fn(|f| {
            f.write_str(&listing(rules.iter().filter(|rule| scope.offers(rule)).map(|rule| rule.name)))
        });
        self.report.add(path, format_args!("{}; the keys are {offered}", scope.not_offered()));
    }

    fn oidc(&mut self, list: &[Rule], object: &[Rule], members: &Members, path: &Path<'_>) -> Value {
        if member(members, "list").is_some() {
            if members.iter().any(|(key, _)| object.iter().any(|rule| rule.name == key)) {
                self.report.add(path, "must have either the key list or the keys of one identity provider, not both");
                return Value::Null;
            }
            return self.object(list, UnknownKeys::Reject, members, path);
        }
        // A form that nobody filled in submits every field empty. Its keys are still checked.
        let is_blank =
            |rule: &Rule| member(members, rule.name).map_or(!rule.is_required, |json| is_empty(&rule.shape, json));
        if members.is_empty() {
            return Map::new().into();
        }
        if object.iter().all(is_blank) {
            let unfilled: Vec<Rule> = object.iter().map(unfilled).collect();
            self.object(&unfilled, UnknownKeys::RejectIfStrict, members, path);
            // It changes nothing, but unlike `{}` it is a bare entry, which may not follow a list.
            return json!({ "clientID": "" });
        }
        self.object(object, UnknownKeys::RejectIfStrict, members, path)
    }
}

fn unfilled(rule: &Rule) -> Rule {
    const TEXT: Shape = Shape::Text(&crate::format::ANY);
    Rule {
        shape: if rule.shape.is_list() { Shape::List(&TEXT, Items::Any) } else { TEXT },
        is_required: false,
        ..*rule
    }
}

fn is_empty(shape: &Shape, json: &Json) -> bool {
    match json {
        Json::Text(text) => text.is_empty() && !shape.is_list(),
        Json::List(items) => items.is_empty() && shape.is_list(),
        _ => false,
    }
}

impl Shape {
    pub(super) fn is_list(&self) -> bool {
        matches!(self, Self::List(..) | Self::OrDash(Self::List(..)))
    }
}

/// Completes "must be ...". It is lazy, since a report lists only its first violations.
fn wording<'a>(shape: &'a Shape, catalog: &'a Catalog<'a>) -> impl fmt::Display + 'a {
    fmt::from_fn(move |f| describe(shape, catalog, f))
}

fn describe(shape: &Shape, catalog: &Catalog<'_>, f: &mut fmt::Formatter<'_>) -> fmt::Result {
    match shape {
        Shape::Boolean => f.write_str("true or false"),
        Shape::Integer(range) => write!(f, "an integer from {} to {}", range(catalog).start(), range(catalog).end()),
        Shape::Text(format) => f.write_str(format.wording),
        Shape::Choice(choices) => write!(f, "one of {}", listing(choices(catalog))),
        Shape::List(item, items) => {
            f.write_str(if *items == Items::AtLeastOne {
                "a non-empty array, each item "
            } else {
                "an array, each item "
            })?;
            describe(item, catalog, f)
        }
        Shape::Map(_) => f.write_str("an object with strings as values"),
        Shape::Object(rules, _) => {
            let required = rules.iter().filter(|rule| rule.is_required && (rule.is_offered)(catalog));
            write!(f, "an object with {}", listing(required.map(|rule| rule.name)))
        }
        Shape::Opaque => f.write_str("an object"),
        Shape::OrDash(shape) => describe(shape, catalog, f),
        Shape::Oidc { .. } => f.write_str("an object with either list, or clientID and issuerURL"),
    }
}

/// Names the type that was given, where the type is what is wrong.
fn mismatch(shape: &Shape, json: &Json) -> String {
    match (shape, json) {
        (Shape::Text(_) | Shape::Choice(_), Json::Text(_)) | (Shape::List(..), Json::List(_)) => String::new(),
        (Shape::Integer(_), Json::Number(number, _)) if !number.is_f64() => String::new(),
        (Shape::Text(_) | Shape::Choice(_), Json::Number(..) | Json::Bool(_)) => {
            format!("; it is {}, so put it in quotes", json.kind())
        }
        _ => format!("; it is {}", json.kind()),
    }
}
