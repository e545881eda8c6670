//! Proves that JSON can be parsed, without building it.

use std::fmt;

use serde::de::{Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};

/// Fails wherever a `Value` would. Serde's `IgnoredAny` does not: it passes any depth, number and escape.
pub(crate) struct Readable;

impl<'de> Deserialize<'de> for Readable {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_any(Self)
    }
}

macro_rules! accept {
    ($($method:ident($($scalar:ty)?)),*) => {
        $(fn $method<E>(self $(, _: $scalar)?) -> Result<Self, E> { Ok(self) })*
    };
}

impl<'de> Visitor<'de> for Readable {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("JSON")
    }

    accept!(visit_unit(), visit_bool(bool), visit_i64(i64), visit_u64(u64), visit_f64(f64), visit_str(&str));

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Self, A::Error> {
        while items.next_element::<Self>()?.is_some() {}
        Ok(self)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Self, A::Error> {
        while entries.next_entry::<Self, Self>()?.is_some() {}
        Ok(self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_refuses_exactly_what_a_value_does() {
        let nested = |depth| "[".repeat(depth) + &"]".repeat(depth);
        let samples = [r#"{"a":[1,-1,0.5,null,true,"\n"]}"#, "1e999", r#""\ud800""#, &nested(127), &nested(128)];
        let readable = samples.map(|json| serde_json::from_str::<Readable>(json).is_ok());
        assert_eq!(readable, [true, false, false, true, false]);
        assert_eq!(readable, samples.map(|json| serde_json::from_str::<serde_json::Value>(json).is_ok()));
    }
}
