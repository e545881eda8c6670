//! JSON as it was written. Unlike `serde_json::Value`, it keeps a repeated key, so that we can refuse it.

use std::fmt;

use serde::de::{MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Number;

use crate::Violation;

/// It has no `Debug`, since it may hold credentials.
#[derive(Clone)]
pub(crate) enum Json {
    Null,
    Bool(bool),
    /// A number from YAML keeps its spelling, since `1.30` may be meant as text.
    Number(Number, Option<Box<str>>),
    Text(String),
    List(Vec<Json>),
    Object(Members),
}

pub(crate) type Members = Vec<(String, Json)>;

impl Json {
    /// The members of the object that a request carries as raw text in `field`. Empty text has none.
    pub fn members_of(field: &str, raw: &str, limit: usize) -> Result<Members, Violation> {
        let problem = match raw.len() {
            0 => return Ok(Members::new()),
            bytes if bytes > limit => format!("has {bytes} bytes; the limit is {limit}"),
            _ => match serde_json::from_str(raw) {
                Ok(Self::Object(members)) => return Ok(members),
                Ok(other) => format!("must be a JSON object, not {}", other.kind()),
                // Every type is welcome to the visitor, so the error is one of syntax, and those quote nothing.
                Err(error) => format!("is not valid JSON: {error}"),
            },
        };
        Err(Violation::new(field, problem))
    }

    pub fn kind(&self) -> &'static str {
        match self {
            Self::Null => "null",
            Self::Bool(_) => "a boolean",
            Self::Number(number, _) if number.is_f64() => "a decimal number",
            Self::Number(..) => "a number",
            Self::Text(_) => "a string",
            Self::List(_) => "an array",
            Self::Object(_) => "an object",
        }
    }

    pub fn as_i64(&self) -> Option<i64> {
        if let Self::Number(number, _) = self { number.as_i64() } else { None }
    }

    pub fn get(&self, key: &str) -> Option<&Self> {
        if let Self::Object(members) = self { member(members, key) } else { None }
    }

    pub fn sort_keys(&mut self) {
        match self {
            Self::List(items) => items.iter_mut().for_each(Self::sort_keys),
            Self::Object(members) => {
                members.sort_by(|(a, _), (b, _)| a.cmp(b));
                members.iter_mut().for_each(|(_, value)| value.sort_keys());
            }
            _ => {}
        }
    }

    pub fn to_text(&self) -> String {
        serde_json::to_string(self).expect("every key is a string")
    }
}

pub(crate) fn member<'a>(members: &'a [(String, Json)], key: &str) -> Option<&'a Json> {
    members.iter().find(|(name, _)| name == key).map(|(_, value)| value)
}

impl Serialize for Json {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Null => serializer.serialize_unit(),
            Self::Bool(value) => value.serialize(serializer),
            Self::Number(number, _) => number.serialize(serializer),
            Self::Text(text) => text.serialize(serializer),
            Self::List(items) => items.serialize(serializer),
            Self::Object(members) => serializer.collect_map(members.iter().map(|(key, value)| (key, value))),
        }
    }
}

impl<'de> Deserialize<'de> for Json {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(AnyValue)
    }
}

struct AnyValue;

impl<'de> Visitor<'de> for AnyValue {
    type Value = Json;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a JSON value")
    }

    fn visit_unit<E>(self) -> Result<Json, E> {
        Ok(Json::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Json, E> {
        Ok(Json::Bool(value))
    }

    fn visit_i64<E>(self, value: i64) -> Result<Json, E> {
        Ok(Json::Number(value.into(), None))
    }

    fn visit_u64<E>(self, value: u64) -> Result<Json, E> {
        Ok(Json::Number(value.into(), None))
    }

    fn visit_f64<E>(self, value: f64) -> Result<Json, E> {
        Ok(Number::from_f64(value).map_or(Json::Null, |number| Json::Number(number, None)))
    }

    fn visit_str<E>(self, value: &str) -> Result<Json, E> {
        Ok(Json::Text(value.to_owned()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Json, A::Error> {
        std::iter::from_fn(|| items.next_element().transpose()).collect::<Result<_, _>>().map(Json::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<Json, A::Error> {
        std::iter::from_fn(|| members.next_entry().transpose()).collect::<Result<_, _>>().map(Json::Object)
    }
}
