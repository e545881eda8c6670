//! The labels that a request gives its operation.

use std::collections::BTreeMap;

use ferry_api::is_dns_label;
use ferry_api::mover::operation::Request;
use ferry_api::status::invalid;
use tonic::Status;

/// Every list of operations carries them, and so does every heartbeat.
const MAX_LABELS: usize = 32;
const NAME_RULE: &str = "at most 63 letters, digits, '-', '_' and '.', with a letter or a digit at each end";

/// The labels of a request. They follow Kubernetes' rules, so that a selector can name each.
pub(crate) fn of(request: &Request) -> Result<BTreeMap<String, String>, Status> {
    let labels = match request {
        Request::Move(request) => &request.labels,
        Request::Backup(request) => &request.labels,
        Request::Restore(request) => &request.labels,
        Request::Providers(change) => change.run.as_ref().map_or(const { &BTreeMap::new() }, |run| &run.labels),
    };
    if labels.len() > MAX_LABELS {
        return Err(invalid("labels", format!("give at most {MAX_LABELS}")));
    }
    for (key, value) in labels {
        if !is_key(key) {
            let problem = format!("\"{key:.80}\" is no key; after an optional DNS name and '/', give {NAME_RULE}");
            return Err(invalid("labels", problem));
        }
        if !value.is_empty() && !is_name(value) {
            return Err(invalid("labels", format!("the value of {key} must be empty, or {NAME_RULE}")));
        }
    }
    Ok(labels.clone())
}

fn is_key(key: &str) -> bool {
    match key.split_once('/') {
        Some((prefix, name)) => prefix.len() <= 253 && prefix.split('.').all(is_dns_label) && is_name(name),
        None => is_name(key),
    }
}

fn is_name(text: &str) -> bool {
    let is_alphanumeric = |it: char| it.is_ascii_alphanumeric();
    text.len() <= 63
        && text.starts_with(is_alphanumeric)
        && text.ends_with(is_alphanumeric)
        && text.chars().all(|it| is_alphanumeric(it) || "-_.".contains(it))
}

#[cfg(test)]
mod tests {
    use ferry_api::mover::MoveRequest;

    use super::*;

    fn accepts(labels: impl IntoIterator<Item = (String, String)>) -> bool {
        of(&Request::Move(MoveRequest { labels: labels.into_iter().collect(), ..Default::default() })).is_ok()
    }

    #[test]
    fn labels_are_written_as_in_kubernetes() {
        let long = "a".repeat(64);
        for (key, value) in [("team", "a"), ("example.com/Ticket_1", "OPS-1.2"), ("bare", ""), (&long[1..], &long[1..])]
        {
            assert!(accepts([(key.into(), value.into())]), "{key}={value}");
        }
        for key in ["", "a b", "-a", "a.", "/a", "a/", "a/b/c", "Example.com/a", "ä", &long] {
            assert!(!accepts([(key.into(), "a".into())]), "{key}");
        }
        for value in ["a,b", " a", "a\n", "_a", "<b>", &long] {
            assert!(!accepts([("a".into(), value.into())]), "{value}");
        }
    }

    #[test]
    fn their_number_is_limited() {
        let labels = |count: usize| (0..count).map(|at| (at.to_string(), String::new()));
        assert!(accepts(labels(MAX_LABELS)));
        assert!(!accepts(labels(MAX_LABELS + 1)));
    }
}
