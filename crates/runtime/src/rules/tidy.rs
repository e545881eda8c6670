//! Brings parameters into the one spelling that the rules know, wherever the broker takes several.

use super::table::{JWKS, PARAMETERS};
use super::{Rule, Shape};
use crate::json::{Json, Members, member};

/// Keys may come in any case, integers as `4.0`, and a key set with line breaks.
pub(crate) fn tidy(parameters: &mut Members) {
    object(&[PARAMETERS], parameters);
}

fn object(forms: &[&[Rule]], members: &mut Members) {
    for rule in forms.iter().copied().flatten() {
        // Beside the exact spelling, another one stays an unknown key.
        let has_exact = member(members, rule.name).is_some();
        let is_meant = |key: &str| if has_exact { key == rule.name } else { key.eq_ignore_ascii_case(rule.name) };
        for (key, json) in members.iter_mut().filter(|(key, _)| is_meant(key)) {
            rule.name.clone_into(key);
            match json {
                Json::Text(keys) if rule.name == JWKS.name => keys.retain(|c| c != '\r' && c != '\n'),
                _ => value(rule.honoured_shape(), json),
            }
        }
    }
}

fn value(shape: &Shape, json: &mut Json) {
    match (shape, json) {
        (Shape::Integer(_), Json::Number(number, _)) => {
            // A cast saturates, and what is out of range stays so.
            if let Some(whole) = number.as_f64().filter(|decimal| number.is_f64() && decimal.fract() == 0.0) {
                *number = (whole as i64).into();
            }
        }
        (Shape::List(item, _), Json::List(items)) => items.iter_mut().for_each(|json| value(item, json)),
        (Shape::Object(rules, _), Json::Object(members)) => object(&[rules], members),
        (Shape::Oidc { list, object: entry }, Json::Object(members)) => object(&[list, entry], members),
        _ => {}
    }
}
