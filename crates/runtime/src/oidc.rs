//! The `oidc` parameter as entries of a Runtime.

use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::edit::{put, set};
use crate::{Oidc, OidcEntry};

/// Stands for "none" where an empty value would mean "as before".
const NONE: &str = "-";

/// The keys that the Provisioner's single configuration shares with the first entry.
const SHARED_KEYS: [&str; 7] =
    ["clientID", "issuerURL", "groupsClaim", "groupsPrefix", "usernameClaim", "usernamePrefix", "signingAlgs"];

/// The value of `additionalOidcConfig` for a new Runtime.
pub(crate) fn entries(defaults: &OidcEntry, oidc: Option<&Oidc>) -> Value {
    let mut entries = Value::from(vec![default_entry(defaults)]);
    if let Some(oidc) = oidc {
        apply(defaults, oidc, &mut entries);
    }
    entries
}

pub(crate) fn apply(defaults: &OidcEntry, oidc: &Oidc, entries: &mut Value) {
    match oidc {
        Oidc::List { list } => *entries = list.iter().map(|entry| laid_over(entry, Value::Null)).collect(),
        Oidc::Object(entry) => match entries.as_array_mut().and_then(|entries| entries.first_mut()) {
            Some(first) => *first = laid_over(entry, first.take()),
            None => *entries = vec![laid_over(entry, default_entry(defaults))].into(),
        },
    }
}

/// Brings `oidcConfig`, which a Provisioner-driven Runtime has too, in step with the first entry.
pub(crate) fn mirror(api_server: &mut Value) {
    for key in SHARED_KEYS {
        let value = api_server["additionalOidcConfig"][0].get(key).cloned();
        put(api_server, &["oidcConfig", key], value);
    }
}

/// The parameter that gives this entry of a Runtime.
pub(crate) fn entry_of(live: &Value) -> OidcEntry {
    let text = |key: &str| live[key].as_str().unwrap_or_default().to_owned();
    let claims = live["requiredClaims"].as_object().into_iter().flatten();
    OidcEntry {
        client_id: text("clientID"),
        issuer_url: text("issuerURL"),
        groups_claim: text("groupsClaim"),
        groups_prefix: text("groupsPrefix"),
        username_claim: text("usernameClaim"),
        username_prefix: text("usernamePrefix"),
        signing_algs: Vec::deserialize(&live["signingAlgs"]).unwrap_or_default(),
        required_claims: claims.map(|(key, value)| format!("{key}={}", value.as_str().unwrap_or_default())).collect(),
        encoded_jwks_array: text("jwks"),
    }
}

fn default_entry(defaults: &OidcEntry) -> Value {
    let mut entry: Value = texts(defaults).into_iter().collect();
    entry["signingAlgs"] = json!(defaults.signing_algs);
    entry
}

fn texts(entry: &OidcEntry) -> [(&'static str, &str); 6] {
    [
        ("clientID", &entry.client_id),
        ("issuerURL", &entry.issuer_url),
        ("groupsClaim", &entry.groups_claim),
        ("groupsPrefix", &entry.groups_prefix),
        ("usernameClaim", &entry.username_claim),
        ("usernamePrefix", &entry.username_prefix),
    ]
}

fn laid_over(entry: &OidcEntry, mut base: Value) -> Value {
    for (key, text) in texts(entry).into_iter().filter(|(_, text)| !text.is_empty()) {
        set(&mut base, &[key], text);
    }
    if !entry.signing_algs.is_empty() {
        set(&mut base, &["signingAlgs"], entry.signing_algs.as_slice());
    }
    if !entry.required_claims.is_empty() {
        let pairs = entry.required_claims.iter().filter_map(|claim| claim.split_once('='));
        let mut claims = Map::new();
        claims.extend(pairs.map(|(key, value)| (key.to_owned(), value.into())));
        put(&mut base, &["requiredClaims"], Some(claims).filter(|claims| !claims.is_empty()));
    }
    if !entry.encoded_jwks_array.is_empty() {
        put(&mut base, &["jwks"], Some(entry.encoded_jwks_array.as_str()).filter(|keys| *keys != NONE));
    }
    base
}

impl Oidc {
    /// Whether it is the object form with no value, which changes nothing.
    pub fn is_blank(&self) -> bool {
        matches!(self, Self::Object(entry) if *entry == OidcEntry::default())
    }

    /// The stored form after this update, from which a later Runtime gets the same entries.
    pub(crate) fn merged_over(&self, stored: Option<&Self>) -> Self {
        let (Self::Object(new), Some(Self::Object(old))) = (self, stored) else { return self.clone() };
        let text = |new: &String, old: &String| if new.is_empty() { old.clone() } else { new.clone() };
        let list = |new: &Vec<String>, old: &Vec<String>| if new.is_empty() { old.clone() } else { new.clone() };
        Self::Object(OidcEntry {
            client_id: text(&new.client_id, &old.client_id),
            issuer_url: text(&new.issuer_url, &old.issuer_url),
            groups_claim: text(&new.groups_claim, &old.groups_claim),
            groups_prefix: text(&new.groups_prefix, &old.groups_prefix),
            username_claim: text(&new.username_claim, &old.username_claim),
            username_prefix: text(&new.username_prefix, &old.username_prefix),
            signing_algs: list(&new.signing_algs, &old.signing_algs),
            required_claims: list(&new.required_claims, &old.required_claims),
            encoded_jwks_array: text(&new.encoded_jwks_array, &old.encoded_jwks_array),
        })
    }
}
