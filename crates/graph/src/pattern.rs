//! Kinds and objects as users write them in options.

use std::fmt;
use std::str::FromStr;

use crate::{Key, Kind};

/// `KIND`, `KIND/NAME` or `KIND/NAMESPACE/NAME`, where `KIND` is a kind or its plural, with or without `.group`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pattern {
    text: String,
    kind: String,
    group: Option<String>,
    namespace: Option<String>,
    name: Option<String>,
}

/// A text that is no [`Pattern`].
#[derive(Debug, thiserror::Error)]
#[error("{0:?} is not of the form KIND, KIND/NAME or KIND/NAMESPACE/NAME")]
pub struct InvalidPattern(String);

impl FromStr for Pattern {
    type Err = InvalidPattern;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parts: Vec<&str> = text.trim().split('/').collect();
        let (kind, namespace, name) = match parts[..] {
            _ if parts.contains(&"") => return Err(InvalidPattern(text.into())),
            [kind] => (kind, None, None),
            [kind, name] => (kind, None, Some(name.into())),
            [kind, namespace, name] => (kind, Some(namespace.into()), Some(name.into())),
            _ => return Err(InvalidPattern(text.into())),
        };
        let (kind, group) = kind.split_once('.').map_or((kind, None), |(kind, group)| (kind, Some(group)));
        Ok(Self { text: text.into(), kind: kind.into(), group: group.map(str::to_lowercase), namespace, name })
    }
}

impl Pattern {
    /// Whether it names one object rather than a whole kind.
    pub fn names_an_object(&self) -> bool {
        self.name.is_some()
    }

    /// Whether its kind is this one.
    pub fn is_of(&self, kind: &Kind) -> bool {
        self.has_kind(&kind.group, &kind.name, &kind.plural)
    }

    /// The object of this kind that it names with a namespace, if it does.
    pub fn key_of(&self, kind: &Kind) -> Option<Key> {
        self.is_of(kind).then_some(kind.key(self.namespace.as_ref()?, self.name.as_ref()?))
    }

    /// Whether it covers an object, given the plural of the object's kind.
    pub(crate) fn covers(&self, key: &Key, plural: &str) -> bool {
        self.has_kind(&key.group, &key.kind, plural)
            && self.namespace.as_ref().is_none_or(|namespace| *namespace == key.namespace || key.namespace.is_empty())
            && self.name.as_ref().is_none_or(|name| *name == key.name)
    }

    fn has_kind(&self, group: &str, kind: &str, plural: &str) -> bool {
        (self.kind.eq_ignore_ascii_case(kind) || self.kind.eq_ignore_ascii_case(plural))
            && self.group.as_ref().is_none_or(|own| own == group)
    }
}

impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}
