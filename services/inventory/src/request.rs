//! Checks the names and versions that a request holds. Errors travel in headers, so they quote only short text.

use ferry_api::inventory::Provider;
use ferry_api::status::invalid;
use semver::Version;
use tonic::Status;

use crate::limits::{MAX_VERSION_BYTES, at_most};
use crate::provider::{ProviderType, is_plain_name, parse_version};

/// A provider with nothing but its name and type. `prefix` is the path of the message that has the two fields.
pub(crate) fn named(prefix: &str, name: &str, sort: &str) -> Result<Provider, Status> {
    let Some(sort) = ProviderType::parse(sort) else {
        let types = ProviderType::ALL.map(|it| it.name).join(", ");
        return Err(invalid(&format!("{prefix}type"), format!("use one of {types}")));
    };
    if !is_plain_name(name) {
        let problem = format!("\"{name:.70}\" is no provider's name; use 1 to 63 of a-z, 0-9, '-' and '.'");
        return Err(invalid(&format!("{prefix}name"), problem));
    }
    Ok(Provider { name: name.into(), r#type: sort.name.into(), ..Provider::default() })
}

pub(crate) fn version(field: &str, text: &str) -> Result<Version, Status> {
    at_most(field, text.len(), MAX_VERSION_BYTES, "bytes")?;
    parse_version(text).ok_or_else(|| invalid(field, format!("{text:?} is not a semantic version such as v1.13.0")))
}
