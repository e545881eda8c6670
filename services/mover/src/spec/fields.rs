//! Checks the fields that several kinds of request have.

use std::time::Duration;

use ferry_api::status::invalid;
use tonic::Status;

const LONGEST_WAIT: Duration = Duration::from_secs(24 * 3600);

pub(crate) fn required(field: &str, name: &str) -> Result<String, Status> {
    if name.is_empty() { Err(invalid(field, "name a registered cluster")) } else { Ok(name.into()) }
}

pub(crate) fn duration(field: &str, value: Option<pbjson_types::Duration>) -> Result<Option<Duration>, Status> {
    let parse = |value: pbjson_types::Duration| {
        let seconds = Duration::from_secs(value.seconds.try_into().ok()?);
        Some(seconds + Duration::from_nanos(value.nanos.try_into().ok()?)).filter(|total| *total <= LONGEST_WAIT)
    };
    value.map(|value| parse(value).ok_or_else(|| invalid(field, "give between 0 seconds and 24 hours"))).transpose()
}
