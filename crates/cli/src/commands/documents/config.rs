//! The configuration of `render` and `plans`. They write to no cluster, so it may be incomplete, or missing.

use ferry_runtime::{Config, DocumentError, EXAMPLE_CONFIG, document_to_json};
use ferry_runtime_manager::SetupError;
use serde_json::{Map, Value};

use super::file::{read, unreadable};
use crate::{
    args::{ConfigFlags, given},
    outcome::Error,
};

/// The keys that have no default, with values as JSON.
const PLACEHOLDERS: [(&str, &str); 2] = [
    ("kubernetesVersion", r#""1.33""#),
    ("oidcDefaults", r#"{"clientID": "default-client", "issuerURL": "https://issuer.example.com"}"#),
];

/// The configuration, and a note for each thing in it that the user did not give.
pub fn preview_config(path: Option<&str>, files: &ConfigFlags) -> Result<(Config, Vec<String>), Error> {
    let (plans_path, providers_path) = (given(&files.plans), given(&files.providers));
    let (plans, providers) = (plans_path.map(read).transpose()?, providers_path.map(read).transpose()?);
    let mut notes = Vec::new();
    let written = match path {
        Some(path) => read(path)?,
        None => {
            let borrowed = [("plans", &plans), ("providers", &providers)].into_iter().filter(|(_, it)| it.is_none());
            let borrowed: Vec<_> = borrowed.map(|(key, _)| key).collect();
            let mut note = "there is no --config, so the defaults are used".to_owned();
            if !borrowed.is_empty() {
                note += &format!(", with the built-in example's {}", borrowed.join(" and "));
            }
            notes.push(note);
            from_example(&borrowed)
        }
    };
    let config = complete(written, &mut notes).map_err(|error| unreadable(path.unwrap_or_default(), error))?;
    let config = Config::load(&config, plans.as_deref(), providers.as_deref()).map_err(|error| {
        let own_file = match error.key.split(['.', '[']).next() {
            Some("plans") => plans_path,
            Some("providers") => providers_path,
            _ => None,
        };
        match own_file.or(path) {
            Some(file) => SetupError::BadFile(file.into(), error),
            None => SetupError::Config(error),
        }
    })?;
    Ok((config, notes))
}

fn from_example(keys: &[&str]) -> Vec<u8> {
    let json = document_to_json(EXAMPLE_CONFIG.as_bytes()).expect("the example is YAML");
    let mut example: Map<String, Value> = serde_json::from_str(&json).expect("the example is a mapping");
    example.retain(|key, _| keys.contains(&key.as_str()));
    Value::Object(example).to_string().into_bytes()
}

/// Adds the placeholders that a file lacks. It joins text, since a parsed map would hide a repeated key.
fn complete(written: Vec<u8>, notes: &mut Vec<String>) -> Result<Vec<u8>, DocumentError> {
    let json = document_to_json(&written)?;
    // What is no mapping is left for `Config::load` to refuse.
    let Ok(keys) = serde_json::from_str::<Option<Map<String, Value>>>(&json) else { return Ok(written) };
    let keys = keys.unwrap_or_default();
    let mut members = Vec::new();
    for (key, value) in PLACEHOLDERS.into_iter().filter(|(key, _)| !keys.contains_key(*key)) {
        notes.push(format!("{key} is not configured, so the placeholder {value} is used"));
        members.push(format!(r#""{key}":{value}"#));
    }
    if members.is_empty() {
        return Ok(written);
    }
    members.extend((!keys.is_empty()).then(|| json[1..json.len() - 1].to_owned()));
    Ok(format!("{{{}}}", members.join(",")).into_bytes())
}
