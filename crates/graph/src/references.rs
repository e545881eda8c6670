//! Reads the names of other objects out of a spec, in the shapes of both contracts.

use serde_json::Value;

use crate::Key;
use crate::object::group_of;

/// Fields that hold a typed reference to an object that the referrer cannot work without.
const REFERENCES: [&str; 5] =
    ["infrastructureRef", "controlPlaneRef", "configRef", "templateRef", "remediationTemplate"];
/// Fields that hold patches and values for other objects, so a name in them is not this object's reference.
const TEMPLATED: [&str; 2] = ["patches", "variables"];
const UID_LENGTH: usize = 36;

/// What one spec says about other objects.
#[derive(Default)]
pub(crate) struct Named {
    pub references: Vec<Key>,
    pub mentions: Vec<Key>,
    pub pools: Vec<Key>,
    pub consumers: Vec<Key>,
    pub uids: Vec<String>,
}

impl Named {
    pub fn in_spec(owner: &Key, spec: &Value) -> Self {
        let mut named = Self::default();
        if owner.is_resource_set() {
            let resources = spec["resources"].as_array().into_iter().flatten();
            named.references.extend(resources.filter_map(|resource| typed(resource, "", &owner.namespace)));
        }
        named.walk(owner, spec, false);
        named
    }

    fn walk(&mut self, owner: &Key, value: &Value, templated: bool) {
        match value {
            Value::String(text) => self.uids.extend(uids_in(text).map(String::from)),
            Value::Array(items) => items.iter().for_each(|item| self.walk(owner, item, templated)),
            Value::Object(fields) => {
                // A pool counts even in a patch or a variable: the machines that those shape will draw on it.
                self.pools.extend(typed(value, "", &owner.namespace).filter(Key::is_ip_pool));
                for (field, value) in fields {
                    if !templated {
                        self.note(owner, field, value);
                    }
                    // Cluster API looks these up by name, and ignores a UID in them.
                    if REFERENCES.contains(&field.as_str()) {
                        continue;
                    }
                    self.walk(owner, value, templated || TEMPLATED.contains(&field.as_str()));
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
        } else if field == "consumerRef" {
            self.consumers.extend(typed(value, &owner.group, &owner.namespace));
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
