//! Typed reading of a document, with errors that name the key.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::ops::RangeInclusive;

use crate::ConfigError;
use crate::json::Json;
use crate::report::{Path, listing};

/// A value and the path that leads to it.
pub(crate) struct Node<'a> {
    path: String,
    pub json: &'a Json,
}

/// The members of a mapping. It remembers which keys were asked for, so that it can refuse the others.
pub(crate) struct Fields<'a> {
    path: String,
    unread: BTreeMap<&'a str, Node<'a>>,
    known: Vec<&'static str>,
}

impl<'a> Node<'a> {
    pub fn new(path: &str, json: &'a Json) -> Self {
        Self { path: path.to_owned(), json }
    }

    pub fn error(&self, problem: impl Display) -> ConfigError {
        let key = if self.path.is_empty() { "the document" } else { &self.path };
        ConfigError { key: key.to_owned(), problem: problem.to_string() }
    }

    fn expected(&self, what: impl Display) -> ConfigError {
        self.error(format_args!("must be {what}, not {}", self.json.kind()))
    }

    pub fn is_null(&self) -> bool {
        matches!(self.json, Json::Null)
    }

    /// A bare number counts as the text that it was written with.
    pub fn text(&self) -> Result<String, ConfigError> {
        match self.json {
            Json::Text(text) => Ok(text.clone()),
            Json::Number(_, Some(spelling)) => Ok(spelling.to_string()),
            Json::Number(number, None) if !number.is_f64() => Ok(number.to_string()),
            Json::Number(..) | Json::Bool(_) => Err(self.expected("a string in quotes")),
            _ => Err(self.expected("a string")),
        }
    }

    /// Text in which spaces at either end can only be a slip.
    pub fn trimmed(&self) -> Result<String, ConfigError> {
        Ok(self.text()?.trim().to_owned())
    }

    /// Text that `parse` makes something of; `what` says which text that is.
    pub fn parsed<T>(&self, what: impl Display, parse: impl FnOnce(&str) -> Option<T>) -> Result<T, ConfigError> {
        parse(&self.trimmed()?).ok_or_else(|| self.error(format_args!("must be {what}")))
    }

    pub fn text_if(&self, what: impl Display, fits: impl FnOnce(&str) -> bool) -> Result<String, ConfigError> {
        self.parsed(what, |text| fits(text).then(|| text.to_owned()))
    }

    pub fn filled(&self) -> Result<String, ConfigError> {
        self.text_if("a non-empty string", |text| !text.is_empty())
    }

    pub fn choice(&self, choices: &[&str]) -> Result<String, ConfigError> {
        self.text_if(format_args!("one of {}", listing(choices)), |text| choices.contains(&text))
    }

    pub fn boolean(&self) -> Result<bool, ConfigError> {
        if let Json::Bool(value) = self.json { Ok(*value) } else { Err(self.expected("true or false")) }
    }

    pub fn integer(&self, range: RangeInclusive<i32>) -> Result<i32, ConfigError> {
        let value =
            self.json.as_i64().and_then(|value| i32::try_from(value).ok()).filter(|value| range.contains(value));
        value.ok_or_else(|| self.error(format_args!("must be an integer from {} to {}", range.start(), range.end())))
    }

    /// Null is an empty list.
    pub fn list<T>(&self, read: impl Fn(&Self) -> Result<T, ConfigError>) -> Result<Vec<T>, ConfigError> {
        let read = |(index, json)| read(&Self { path: format!("{}[{index}]", self.path), json });
        match self.json {
            Json::Null => Ok(Vec::new()),
            Json::List(items) => items.iter().enumerate().map(read).collect(),
            _ => Err(self.expected("a list")),
        }
    }

    pub fn names(&self) -> Result<Vec<String>, ConfigError> {
        self.list(Self::trimmed)
    }

    /// Null is an empty mapping.
    pub fn entries(&self) -> Result<BTreeMap<&'a str, Self>, ConfigError> {
        let members = match self.json {
            Json::Null => &[][..],
            Json::Object(members) => members,
            _ => return Err(self.expected("a mapping of keys to values")),
        };
        let mut entries = BTreeMap::new();
        for (key, json) in members {
            if let Some(first) = entries.insert(key.as_str(), Self { path: join(&self.path, key), json }) {
                return Err(first.error("appears twice"));
            }
        }
        Ok(entries)
    }

    pub fn map<T>(&self, read: impl Fn(&Self) -> Result<T, ConfigError>) -> Result<BTreeMap<String, T>, ConfigError> {
        self.entries()?.into_iter().map(|(key, node)| Ok((key.to_owned(), read(&node)?))).collect()
    }

    pub fn fields(&self) -> Result<Fields<'a>, ConfigError> {
        Ok(Fields { path: self.path.clone(), unread: self.entries()?, known: Vec::new() })
    }
}

impl<'a> Fields<'a> {
    /// The value of `key`, if the key is there at all.
    pub fn take(&mut self, key: &'static str) -> Option<Node<'a>> {
        self.known.push(key);
        self.unread.remove(key)
    }

    /// The value of `key`, which is null when the key is missing.
    pub fn node(&mut self, key: &'static str) -> Node<'a> {
        self.take(key).unwrap_or_else(|| Node { path: join(&self.path, key), json: &Json::Null })
    }

    pub fn optional<T>(
        &mut self,
        key: &'static str,
        read: impl FnOnce(&Node<'a>) -> Result<T, ConfigError>,
    ) -> Result<Option<T>, ConfigError> {
        self.take(key).filter(|node| !node.is_null()).as_ref().map(read).transpose()
    }

    pub fn required<T>(
        &mut self,
        key: &'static str,
        read: impl FnOnce(&Node<'a>) -> Result<T, ConfigError>,
    ) -> Result<T, ConfigError> {
        let node = self.node(key);
        if node.is_null() { Err(node.error("is required")) } else { read(&node) }
    }

    pub fn text(&mut self, key: &'static str, default: &str) -> Result<String, ConfigError> {
        Ok(self.optional(key, Node::text)?.unwrap_or_else(|| default.to_owned()))
    }

    pub fn name(&mut self, key: &'static str, default: &str) -> Result<String, ConfigError> {
        Ok(self.optional(key, Node::trimmed)?.unwrap_or_else(|| default.to_owned()))
    }

    pub fn flag(&mut self, key: &'static str, default: bool) -> Result<bool, ConfigError> {
        Ok(self.optional(key, Node::boolean)?.unwrap_or(default))
    }

    /// Refuses any key that nobody asked for.
    pub fn finish(mut self) -> Result<(), ConfigError> {
        self.known.sort_unstable();
        let unknown = self.unread.values().next();
        unknown
            .map_or(Ok(()), |node| Err(node.error(format_args!("is unknown; the keys are {}", self.known.join(", ")))))
    }
}

fn join(parent: &str, key: &str) -> String {
    let key = Path::Root.key(key);
    if parent.is_empty() { key.to_string() } else { format!("{parent}.{key}") }
}
