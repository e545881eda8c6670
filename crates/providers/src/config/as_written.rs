//! Reads YAML with keys in lower case and every scalar as text.
//!
//! A number keeps its spelling: read as numbers, the tag `1.10` and the account `012345678901` would lose a zero.

use std::fmt;

use serde::Deserialize;
use serde::de::{DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};

use crate::{Error, yaml};

pub(super) fn parse(text: &str) -> Result<Value, Error> {
    // Like clusterctl, this reads only the first document that holds anything.
    for document in yaml::documents(text) {
        let invalid = |error| yaml::invalid(&error, document.line);
        let shape: Value = serde_saphyr::from_str_with_options(document.text, options()).map_err(invalid)?;
        if !shape.is_null() {
            return serde_saphyr::with_deserializer_from_str_with_options(document.text, options(), |deserializer| {
                Shaped(&shape).deserialize(deserializer)
            })
            .map_err(invalid);
        }
    }
    Ok(Value::Null)
}

/// clusterctl's configuration is YAML 1.2, unlike manifests: `yes` is text, and a key may not be repeated.
fn options() -> serde_saphyr::Options {
    serde_saphyr::options! { strict_booleans: true, non_finite_float_policy: serde_saphyr::NonFiniteFloatPolicy::AsString, with_snippet: false }
}

/// The parser gives a number's spelling only when asked for a string. A first reading tells where to ask for one.
struct Shaped<'a>(&'a Value);

impl<'de> DeserializeSeed<'de> for Shaped<'_> {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Value, D::Error> {
        match self.0 {
            Value::Object(_) => deserializer.deserialize_map(self),
            Value::Array(_) => deserializer.deserialize_seq(self),
            Value::Number(_) | Value::String(_) => String::deserialize(deserializer).map(Value::from),
            Value::Bool(truth) => IgnoredAny::deserialize(deserializer).map(|_| truth.to_string().into()),
            Value::Null => IgnoredAny::deserialize(deserializer).map(|_| Value::Null),
        }
    }
}

impl<'de> Visitor<'de> for Shaped<'_> {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("what the first reading found")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut access: A) -> Result<Value, A::Error> {
        let mut fields = Map::new();
        while let Some(key) = access.next_key::<String>()? {
            fields.insert(key.to_lowercase(), access.next_value_seed(Shaped(&self.0[&key]))?);
        }
        Ok(fields.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut access: A) -> Result<Value, A::Error> {
        let mut items = Vec::new();
        while let Some(item) = access.next_element_seed(Shaped(&self.0[items.len()]))? {
            items.push(item);
        }
        Ok(items.into())
    }
}
