//! Reads single flag values.

use std::time::Duration;

/// Longer waits are typing mistakes, and could overflow a deadline.
const LONGEST_WAIT: Duration = Duration::from_secs(365 * 24 * 60 * 60);

#[derive(Debug, thiserror::Error)]
pub enum InvalidValue {
    #[error("write true or false")]
    Boolean,
    #[error("{0}; write a duration such as 500ms, 30s or 1h30m")]
    Duration(#[from] humantime::DurationError),
    #[error("write a time with its zone, such as 2027-03-04T05:06:07Z")]
    Time,
    #[error("the longest wait is a year")]
    TooLong,
}

/// A flag's value, unless it is empty: scripts written for clusterctl pass unset variables to mean "not given".
pub fn given(flag: &Option<String>) -> Option<&str> {
    flag.as_deref().filter(|value| !value.is_empty())
}

/// The spellings of Go's `strconv.ParseBool`.
pub fn go_bool(text: &str) -> Result<bool, InvalidValue> {
    match text {
        "1" | "t" | "T" | "true" | "True" | "TRUE" => Ok(true),
        "0" | "f" | "F" | "false" | "False" | "FALSE" => Ok(false),
        _ => Err(InvalidValue::Boolean),
    }
}

pub fn duration(text: &str) -> Result<Duration, InvalidValue> {
    let duration = humantime::parse_duration(text)?;
    if duration > LONGEST_WAIT { Err(InvalidValue::TooLong) } else { Ok(duration) }
}

/// A time without a zone is refused: a tired operator and the archives' names may not be in the same one.
pub fn time(text: &str) -> Result<jiff::Timestamp, InvalidValue> {
    text.parse().map_err(|_| InvalidValue::Time)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_are_written_as_in_go() {
        for (text, millis) in [("0", 0), ("0s", 0), ("250ms", 250), ("1.5s", 1500), ("1m30s", 90_000)] {
            assert_eq!(duration(text).unwrap(), Duration::from_millis(millis), "{text}");
        }
        for text in ["", "5", "-1s", "soon", "100years"] {
            assert!(duration(text).is_err(), "{text}");
        }
    }
}
