//! Kubernetes resources as YAML.

use serde_json::Value;

use crate::outcome::Error;

/// A document that ends with a line end. A string stays a string for readers of both YAML 1.1 and 1.2, and without
/// block scalars every control character in it is escaped.
pub fn document(value: &Value) -> Result<String, Error> {
    let options = serde_saphyr::ser_options! { prefer_block_scalars: false };
    serde_saphyr::to_string_with_options(value, options).map_err(|error| Error::Yaml(error.to_string()))
}
