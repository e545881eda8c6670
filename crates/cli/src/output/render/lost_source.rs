//! Decides when `--source-is-gone` is worth a mention. The mover decides whether it is allowed.

use ferry_api::mover::{Operation, OperationKind, Phase, State};

/// Whether a failure says that this cluster gave no answer. One that answers with an error is not gone.
///
/// A failure names its cluster only in its message, and a webhook that is down has the same reason.
pub fn is_silent(cluster: &str, message: &str) -> bool {
    let causes = ["no answer from ", "the operation's locks could not be renewed"];
    causes.iter().any(|cause| message.contains(&format!(" on {cluster}: {cause}")))
}

/// Whether the flag would finish this operation, after a failure with this message.
pub fn can_finish(operation: &Operation, message: &str) -> bool {
    let [source, _] = operation.cluster_names();
    // Without --server every source has the same name, so only the server tells one from another.
    let is_another_source = match (message.split_once("no answer from "), &operation.source) {
        (Some((_, server)), Some(endpoint)) => !server.starts_with(&format!("{}: ", endpoint.server)),
        _ => false,
    };
    let is_unfinished = matches!(operation.state(), State::Running | State::Held | State::Stopped);
    let phase = operation.progress.unwrap_or_default().phase();
    let copy_is_verified = operation.committed || phase == Phase::Commit;
    operation.kind() == OperationKind::Move
        && is_unfinished
        && copy_is_verified
        && is_silent(source, message)
        && !is_another_source
}

#[cfg(test)]
mod tests {
    use ferry_cluster::{Error, Refusal};
    use serde_json::{Value, json};

    use super::*;

    fn silence(cluster: &str, server: &str) -> Error {
        Error::Unreachable { cluster: cluster.into(), server: server.into(), action: "get".into(), cause: "x".into() }
    }

    fn is_mentioned(changes: Value, error: Error) -> bool {
        let mut operation = json!({"state": "STATE_STOPPED", "committed": true, "source": {"server": "old:6443"}});
        operation[if changes["backup"].is_null() { "move" } else { "backup" }] = json!({"source": "source"});
        operation.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
        can_finish(&serde_json::from_value(operation).unwrap(), &error.to_string())
    }

    #[test]
    fn only_an_unfinished_move_with_a_verified_copy_can_do_without_its_source() {
        for (changes, expected) in [
            (json!({}), true),
            (json!({"source": null}), true),
            (json!({"committed": false, "progress": {"phase": "PHASE_COMMIT"}}), true),
            (json!({"committed": false, "progress": {"phase": "PHASE_COPY"}}), false),
            (json!({"committed": false, "progress": {"phase": "PHASE_VERIFY"}}), false),
            (json!({"committed": false, "progress": {"phase": "PHASE_VERIFY"}, "state": "STATE_RUNNING"}), false),
            (json!({"state": "STATE_SUCCEEDED"}), false),
            (json!({"backup": {"source": "source"}}), false),
        ] {
            assert_eq!(is_mentioned(changes.clone(), silence("source", "old:6443")), expected, "{changes}");
        }
    }

    #[test]
    fn only_the_silence_of_its_own_source_counts() {
        let message = "failed calling webhook".into();
        let refusal = Refusal { cluster: "source".into(), action: "get".into(), code: 500, message, repeated: false };
        for (error, expected) in [
            (Error::LockExpired { cluster: "source".into(), action: "delete".into() }, true),
            (silence("target", "new:6443"), false),
            (silence("source", "old:64430"), false),
            (refusal.into(), false),
        ] {
            assert_eq!(is_mentioned(json!({}), error.clone()), expected, "{error}");
        }
    }
}
