//! What the commands do alike with the runtime-manager's answers.

use serde_json::Value;

use crate::{
    args::{ResourceFormat, Service},
    outcome::Error,
    output::{
        self,
        render::{json, yaml},
    },
};

pub const INCOMPLETE: Error = Error::Incomplete(Service::RuntimeManager);

/// Prints a document that the service sent as JSON text.
pub fn show_document(format: ResourceFormat, text: &str) -> Result<(), Error> {
    let value: Value = serde_json::from_str(text).or(Err(INCOMPLETE))?;
    match format {
        ResourceFormat::Yaml => output::write(yaml::document(&value)?.as_bytes()),
        ResourceFormat::Json => output::line(&json::document(&value)),
    }
}
