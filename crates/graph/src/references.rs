//! Reads the names of other objects out of a spec, in the shapes of both contracts.

use serde_json::Value;

use crate::object::group_of;
use crate::{Key, Meta, Rules};

/// Fields that hold a typed reference to an object that the referrer cannot work without.
const REFERENCES: [&str; 5] =
    ["infrastructureRef", "controlPlaneRef", "configRef", "templateRef", "remediationTemplate"];
/// Fields that hold patches and values for other objects, so a name in them is not this object's reference.
const TEMPLATED: [&str; 2] = ["patches", "variables"];
/// Fields whose text is never the name of another object, or is understood elsewhere.
const NO_NAMES: [&str; 5] = ["apiGroup", "apiVersion", "kind", "namespace", "clusterName"];
const UID_LENGTH: usize = 36;
const LONGEST_NAME: usize = 253;

/// A text that could be the name of an object, though nothing says that it is.
#[derive(Clone, Debug)]
pub(crate) struct Hint {
    /// `name`, or `namespace/name`.
    pub text: Box<str>,
    /// The kind beside it, or else its field or annotation, in lower case.
    pub context: Box<str>,
}

impl Hint {
    fn new(text: &str, context: &str) -> Option<Self> {
        let is_of_name = |it: u8| it.is_ascii_lowercase() || it.is_ascii_digit() || b"-.".contains(&it);
        let is_name = |part: &str| (1..=LONGEST_NAME).contains(&part.len()) && part.bytes().all(is_of_name);
        text.splitn(2, '/').all(is_name).then(|| Self { text: text.into(), context: context.to_lowercase().into() })
    }

    pub fn in_annotations(meta: &Meta) -> impl Iterator<Item = Self> {
        meta.annotations.iter().filter_map(|(key, value)| Self::new(value, key.rsplit('/').next()?))
    }

    /// The hint of a whole reference, which has a name and perhaps a namespace and a kind.
    fn of_reference(reference: &Value, field: &str) -> Option<Self> {
        let name = text(&reference["name"])?;
        let context = text(&reference["kind"]).unwrap_or(field);
        match text(&reference["namespace"]) {
            Some(namespace) => Self::new(&format!("{namespace}/{name}"), context),
            None => Self::new(name, context),
        }
    }
}

/// What one spec says about other objects.
#[derive(Default)]
pub(crate) struct Named {
    pub references: Vec<Key>,
    pub mentions: Vec<Key>,
    pub pools: Vec<Key>,
    pub hints: Vec<Hint>,
    pub uids: Vec<String>,
}

impl Named {
    pub fn in_spec(owner: &Key, spec: &Value, rules: &Rules) -> Self {
        let mut named = Self::default();
        if owner.is_resource_set() {
            let resources = spec["resources"].as_array().into_iter().flatten();
            named.references.extend(resources.filter_map(|resource| typed(resource, "", &owner.namespace)));
        }
        named.walk(owner, rules, "", spec, false);
        named
    }

    /// `within` is the field that holds the value.
    fn walk(&mut self, owner: &Key, rules: &Rules, within: &str, value: &Value, templated: bool) {
        match value {
            Value::String(text) => {
                self.uids.extend(uids_in(text).map(String::from));
                if within != "name" && !NO_NAMES.contains(&within) {
                    self.hints.extend(Hint::new(text, within));
                }
            }
            Value::Array(items) => items.iter().for_each(|item| self.walk(owner, rules, within, item, templated)),
            Value::Object(fields) => {
                // A pool counts even in a patch or a variable: the machines that those shape will draw on it.
                self.pools.extend(typed(value, "", &owner.namespace).filter(|it| rules.of(it).hands_out.is_some()));
                self.hints.extend(Hint::of_reference(value, within));
                for (field, value) in fields {
                    if !templated {
                        self.note(owner, field, value);
                    }
                    // Cluster API looks these up by name, and ignores a UID in them.
                    if REFERENCES.contains(&field.as_str()) {
                        continue;
                    }
                    self.walk(owner, rules, field, value, templated || TEMPLATED.contains(&field.as_str()));
                }
            }
            _ => {}
        }
    }

    fn note(&mut self, owner: &Key, field: &str, value: &Value) {
        let secret = || {
            let name = text(value).or_else(|| text(&value["name"]))?;
            Some(Key::new("", "Secret", text(&value["namespace"]).unwrap_or(&owner.namespace), name))
        };
        if REFERENCES.contains(&field) || (field == "ref" && owner.is_class()) {
            self.references.extend(typed(value, "", &owner.namespace));
        } else if field == "dataSecretName" {
            self.references.extend(secret());
        } else if field == "identityRef" {
            let identity = match text(&value["kind"]) {
                None | Some("Secret") => secret(),
                Some(_) => typed(value, &owner.group, &owner.namespace),
            };
            self.mentions.extend(identity);
        } else if names_a_secret(field, value) {
            self.mentions.extend(secret());
        }
    }
}

/// The class of a Cluster.
pub(crate) fn class_of(cluster: &Key, spec: &Value) -> Option<Key> {
    let topology = &spec["topology"];
    let name = text(&topology["classRef"]["name"]).or_else(|| text(&topology["class"]))?;
    let namespace = text(&topology["classRef"]["namespace"]).or_else(|| text(&topology["classNamespace"]));
    Some(Key::class(namespace.unwrap_or(&cluster.namespace), name))
}

pub(crate) fn text(value: &Value) -> Option<&str> {
    value.as_str().filter(|text| !text.is_empty())
}

/// A plain string under a field such as `clientSecret` may be the credential itself, so it counts only as a `…Name`.
fn names_a_secret(field: &str, value: &Value) -> bool {
    let field = field.to_ascii_lowercase();
    let suffixes: &[&str] =
        if value.is_object() { &["secret", "secretref", "secretkeyref", "credentialsref"] } else { &["secretname"] };
    suffixes.iter().any(|suffix| field.ends_with(suffix))
}

fn typed(reference: &Value, default_group: &str, default_namespace: &str) -> Option<Key> {
    let group = text(&reference["apiGroup"]).or_else(|| text(&reference["apiVersion"]).map(group_of));
    let namespace = text(&reference["namespace"]).unwrap_or(default_namespace);
    Some(Key::new(group.unwrap_or(default_group), text(&reference["kind"])?, namespace, text(&reference["name"])?))
}

fn uids_in(text: &str) -> impl Iterator<Item = &str> {
    let is_uid = |window: &[u8]| {
        let fits = |(at, byte): (usize, &u8)| match at {
            8 | 13 | 18 | 23 => *byte == b'-',
            _ => byte.is_ascii_hexdigit(),
        };
        window[8] == b'-' && window.iter().enumerate().all(fits)
    };
    let windows = text.as_bytes().windows(UID_LENGTH).enumerate();
    windows.filter(move |(_, window)| is_uid(window)).map(|(start, _)| &text[start..start + UID_LENGTH])
}
