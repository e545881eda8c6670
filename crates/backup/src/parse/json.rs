//! JSON documents. Unlike `Value`'s own reader, this one keeps to the limits and refuses duplicate keys.

use std::fmt;

use serde::de::{self, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};

use super::{Cause, Document, Position, Sink, SyntaxError, whole_or_float};

pub(super) fn parse(text: &str, sink: Sink<'_>) -> Result<(), SyntaxError> {
    let mut reader = serde_json::Deserializer::from_str(text);
    // `end` only peeks, and fails for as long as another document follows.
    while let Err(start) = reader.end() {
        let at = |error: &serde_json::Error, cause| SyntaxError { line: error.line(), column: error.column(), cause };
        let (mut document, mut refusal) = (Document::default(), None);
        let node = Node { document: &mut document, refusal: &mut refusal, position: Position::ROOT };
        document.root = node.deserialize(&mut reader).map_err(|error| {
            at(&error, refusal.unwrap_or(if error.is_eof() { Cause::Truncated } else { Cause::Syntax }))
        })?;
        sink(document).map_err(|cause| at(&start, cause))?;
    }
    Ok(())
}

/// Reads back an item that was set aside.
pub(super) fn reparse(item: &str) -> Value {
    let node = Node { document: &mut Document::default(), refusal: &mut None, position: Position::ROOT.element() };
    node.deserialize(&mut serde_json::Deserializer::from_str(item)).expect("the item was within the limits before")
}

struct Node<'a> {
    document: &'a mut Document,
    /// Serde's errors carry only text, so the cause travels beside them.
    refusal: &'a mut Option<Cause>,
    position: Position,
}

impl Node<'_> {
    fn child(&mut self, position: Position) -> Node<'_> {
        Node { document: self.document, refusal: self.refusal, position }
    }

    fn refuse<E: de::Error>(&mut self, cause: Cause) -> E {
        *self.refusal = Some(cause);
        E::custom(cause)
    }

    fn open<E: de::Error>(&mut self) -> Result<(), E> {
        self.document.grow(self.position.depth + 1, 1).map_err(|cause| self.refuse(cause))
    }

    fn scalar<E: de::Error>(mut self, value: impl Into<Value>) -> Result<Value, E> {
        self.document.grow(self.position.depth, 1).map_err(|cause| self.refuse::<E>(cause))?;
        Ok(value.into())
    }
}

impl<'de> DeserializeSeed<'de> for Node<'_> {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Value, D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Node<'_> {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a JSON value")
    }

    fn visit_unit<E: de::Error>(self) -> Result<Value, E> {
        self.scalar(())
    }

    fn visit_bool<E: de::Error>(self, value: bool) -> Result<Value, E> {
        self.scalar(value)
    }

    fn visit_i64<E: de::Error>(self, value: i64) -> Result<Value, E> {
        self.scalar(value)
    }

    fn visit_u64<E: de::Error>(self, value: u64) -> Result<Value, E> {
        self.scalar(value)
    }

    fn visit_f64<E: de::Error>(self, value: f64) -> Result<Value, E> {
        self.scalar(whole_or_float(value))
    }

    fn visit_str<E: de::Error>(self, value: &str) -> Result<Value, E> {
        self.scalar(value)
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut elements: A) -> Result<Value, A::Error> {
        self.open()?;
        let (position, values_before) = (self.position, self.document.values);
        let mut array = Vec::new();
        while let Some(element) = elements.next_element_seed(self.child(position.element()))? {
            if position.holds_items {
                self.document.set_aside(&element, values_before).map_err(|cause| self.refuse::<A::Error>(cause))?;
            } else {
                array.push(element);
            }
        }
        Ok(Value::Array(array))
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut fields: A) -> Result<Value, A::Error> {
        self.open()?;
        let mut map = Map::new();
        while let Some(key) = fields.next_key::<String>()? {
            if map.contains_key(&key) {
                return Err(self.refuse(Cause::DuplicateKey));
            }
            let value = fields.next_value_seed(self.child(self.position.field(&key)))?;
            map.insert(key, value);
        }
        Ok(Value::Object(map))
    }
}
