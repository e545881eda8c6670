//! What an unquoted YAML scalar means to Kubernetes, whose reader mixes YAML 1.1 with Go's number syntax.

use serde_json::Value;

use super::{Cause, whole_or_float};

/// Dates stay strings, as they do in Kubernetes.
pub(super) fn resolve(text: &str) -> Result<Value, Cause> {
    Ok(match text {
        "" | "~" | "null" | "Null" | "NULL" => Value::Null,
        "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" | "true" | "True" | "TRUE" => true.into(),
        "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" | "false" | "False" | "FALSE" => false.into(),
        ".nan" | ".NaN" | ".NAN" => return Err(Cause::NotFinite),
        _ if matches!(split_sign(text).1, ".inf" | ".Inf" | ".INF") => return Err(Cause::NotFinite),
        _ => number(text).unwrap_or_else(|| text.into()),
    })
}

/// The value of a scalar with a tag of the core schema, such as `!!str`.
pub(super) fn resolve_tagged(tag: &str, text: &str) -> Result<Value, Cause> {
    if matches!(tag, "str" | "timestamp") {
        return Ok(text.into());
    }
    match (tag, resolve(text)?) {
        ("null", value @ Value::Null) | ("bool", value @ Value::Bool(_)) | ("float", value @ Value::Number(_)) => {
            Ok(value)
        }
        ("int", Value::Number(number)) if !number.is_f64() => Ok(number.into()),
        _ => Err(Cause::Tag),
    }
}

fn split_sign(text: &str) -> (bool, &str) {
    (text.starts_with('-'), text.strip_prefix(['-', '+']).unwrap_or(text))
}

fn number(text: &str) -> Option<Value> {
    if !text.starts_with(|c: char| c.is_ascii_digit() || matches!(c, '+' | '-' | '.')) {
        return None;
    }
    let digits = text.replace('_', "");
    integer(&digits).or_else(|| float(&digits))
}

fn integer(text: &str) -> Option<Value> {
    let (negative, unsigned) = split_sign(text);
    let (radix, digits) = match unsigned.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &unsigned[2..]),
        [b'0', b'o' | b'O', ..] => (8, &unsigned[2..]),
        [b'0', b'b' | b'B', ..] => (2, &unsigned[2..]),
        [b'0', ..] => (8, unsigned),
        _ => (10, unsigned),
    };
    let magnitude = u64::from_str_radix(digits, radix).ok().filter(|_| !digits.starts_with('+'))?;
    if negative { 0_i64.checked_sub_unsigned(magnitude).map(Value::from) } else { Some(magnitude.into()) }
}

fn float(text: &str) -> Option<Value> {
    text.parse::<f64>().ok().filter(|float| float.is_finite()).map(whole_or_float)
}
