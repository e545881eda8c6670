//! Strips an update of the values that no plan honours, before it waits in a queue.

use super::table::PARAMETERS;
use super::{Rule, Shape};
use crate::json::{Json, Members};

/// The keys stay, with null for a value, since a strict configuration still has to reject them.
pub(crate) fn redact(parameters: &mut Members) {
    object(&[PARAMETERS], parameters);
}

fn object(forms: &[&[Rule]], members: &mut Members) {
    for (key, json) in members {
        match forms.iter().copied().flatten().find(|rule| rule.name == key && rule.is_updatable) {
            Some(rule) => value(rule.honoured_shape(), json),
            None => *json = Json::Null,
        }
    }
}

fn value(shape: &Shape, json: &mut Json) {
    match (shape, json) {
        (Shape::OrDash(shape), json) => value(shape, json),
        (Shape::List(item, _), Json::List(items)) => items.iter_mut().for_each(|json| value(item, json)),
        (Shape::Map(values), Json::Object(members)) => {
            members.iter_mut().for_each(|(_, json)| value(&Shape::Text(values), json));
        }
        (Shape::Object(rules, _), Json::Object(members)) => object(&[rules], members),
        (Shape::Oidc { list, object: entry }, Json::Object(members)) => object(&[list, entry], members),
        // These have the wrong type, which is all that will be said of them.
        (_, Json::List(items)) => items.clear(),
        (_, Json::Object(members)) => members.clear(),
        _ => {}
    }
}
