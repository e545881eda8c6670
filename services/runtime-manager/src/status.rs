//! What a Runtime's status says, and when it is not to be believed.

use std::time::Duration;

use ferry_api::runtime::{Condition, RuntimeState};
use ferry_runtime::{DRIVER_LABEL, Driver};
use pbjson_types::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::time::elapsed;

const HOLD: &str = "operator.kyma-project.io/suspend-patch-reconciliation";
/// With these limits, a ledger full of failures still fits its ConfigMap.
const CONDITIONS_KEPT: usize = 10;
const CONDITION_BYTES: usize = 400;
const TEXT_BYTES: usize = 2000;

/// A Runtime as it was when its spec was changed. KIM sets no `observedGeneration`, so only a different status shows
/// that it has seen the change.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Stale {
    generation: u64,
    /// A digest.
    status: String,
    since: Timestamp,
    /// KIM was last seen holding changes back.
    held: bool,
}

#[derive(Debug, PartialEq)]
pub(crate) enum Verdict {
    Ready,
    Failed(String),
    Terminating,
    Waiting {
        description: String,
        percent: Option<u32>,
        /// When the verdict will change although the Runtime does not.
        recheck: Option<Duration>,
    },
}

impl Stale {
    /// The write is guarded by resourceVersion, so the status before it is the status that it returns.
    pub fn before_writing(runtime: &Value, now: Timestamp) -> Self {
        Self { generation: generation(runtime), status: digest(runtime), since: now, held: false }
    }

    /// `None` if KIM has nothing to apply: the spec is as it was, and KIM had not failed on it.
    pub fn once_written(self, runtime: &Value, now: Timestamp) -> Option<Self> {
        let has_work = generation(runtime) > self.generation || state(runtime) == RuntimeState::Failed;
        has_work.then_some(Self { since: now, ..self })
    }
}

/// Only the state decides: a false condition under Pending is something that KIM is still retrying.
pub(crate) fn state(runtime: &Value) -> RuntimeState {
    match runtime["status"]["state"].as_str() {
        _ if !runtime["metadata"]["deletionTimestamp"].is_null() => RuntimeState::Terminating,
        Some("Terminating") => RuntimeState::Terminating,
        Some("Ready") => RuntimeState::Ready,
        Some("Failed") => RuntimeState::Failed,
        _ => RuntimeState::Pending,
    }
}

/// Judges a build or an update. `stale` is cleared once the status can be believed.
pub(crate) fn judge(runtime: &Value, stale: &mut Option<Stale>, settle: Duration, now: Timestamp) -> Verdict {
    let state = state(runtime);
    let held = runtime["metadata"]["annotations"][HOLD] == "true";
    // Under a hold KIM still reports on Gardener's own work, which says nothing of the change.
    if let Some(old) = stale.as_mut().filter(|old| held || old.held) {
        old.status = digest(runtime);
    }
    if let Some(old) = stale.as_mut().filter(|old| state != RuntimeState::Terminating && old.status == digest(runtime))
    {
        let waiting = |description: String, recheck| Verdict::Waiting { description, percent: None, recheck };
        // KIM gets its full time from the end of a hold.
        if std::mem::replace(&mut old.held, held) && !held {
            old.since = now;
        }
        if held {
            return waiting(format!("KIM is holding changes back until the annotation {HOLD} is removed"), None);
        }
        let left = settle.saturating_sub(elapsed(Some(old.since), now));
        if !left.is_zero() {
            return waiting("waiting for KIM to take up the change".into(), Some(left));
        }
    }
    *stale = None;
    match state {
        RuntimeState::Ready if is_only_a_dry_run(runtime) => Verdict::Failed(format!(
            "KIM made only a dry run, since it leaves a Runtime without the label {DRIVER_LABEL}=false to the \
             Provisioner; without provisioner.url, KIM must be 1.22.2 or later"
        )),
        RuntimeState::Ready => Verdict::Ready,
        RuntimeState::Failed => Verdict::Failed(troubles(runtime).unwrap_or_else(|| "KIM gave no cause".into())),
        RuntimeState::Terminating => Verdict::Terminating,
        _ => {
            let (description, percent) = progress(runtime, "waiting for KIM");
            Verdict::Waiting { description, percent, recheck: None }
        }
    }
}

/// The dry run's condition stays for good, so it counts only where KIM has done no more, and has not been told to.
fn is_only_a_dry_run(runtime: &Value) -> bool {
    let has = |kind: &str| items(&runtime["status"]["conditions"]).any(|condition| condition["type"] == kind);
    let is_handed_over = runtime["metadata"]["labels"][DRIVER_LABEL] == Driver::Kim.label_value();
    has("ProvisionedDryRun") && !has("Provisioned") && !is_handed_over
}

/// What Gardener is doing, and what is in KIM's way.
pub(crate) fn progress(runtime: &Value, awaited: &str) -> (String, Option<u32>) {
    let last = &runtime["status"]["shootLastOperation"];
    let parts = [Some(awaited.to_owned()), Some(text(&last["description"]).to_owned()), troubles(runtime)];
    let parts: Vec<String> = parts.into_iter().flatten().filter(|part| !part.is_empty()).collect();
    (abridged(&parts.join(": ")), last["progress"].as_u64().map(|percent| percent.min(100) as u32))
}

pub(crate) fn conditions(runtime: &Value) -> Vec<Condition> {
    let condition = |it: &Value| {
        let [r#type, status, reason] = ["type", "status", "reason"].map(|field| cut(text(&it[field]), 64));
        Condition { r#type, status, reason, message: cut(text(&it["message"]), CONDITION_BYTES) }
    };
    let mut all: Vec<Condition> = items(&runtime["status"]["conditions"]).map(condition).collect();
    all.sort_by_key(|condition| condition.status != "False");
    all.truncate(CONDITIONS_KEPT);
    all
}

/// Another system's words, at a length that can be stored.
pub(crate) fn abridged(text: &str) -> String {
    cut(text, TEXT_BYTES)
}

fn troubles(runtime: &Value) -> Option<String> {
    let status = &runtime["status"];
    let conditions = items(&status["conditions"]).filter(|condition| condition["status"] == "False");
    let conditions =
        conditions.map(|it| format!("{} ({}): {}", text(&it["type"]), text(&it["reason"]), text(&it["message"])));
    let errors = items(&status["shootLastErrors"]).map(|error| text(&error["description"]).to_owned());
    let all: Vec<String> = conditions.chain(errors).collect();
    // Each gets its share, so that a long condition cannot crowd out Gardener's error.
    let share = |trouble: &String| cut(trouble, (TEXT_BYTES * 9 / 10) / all.len());
    let whole = all.join("; ");
    let fits = whole.len() <= TEXT_BYTES * 9 / 10;
    (!all.is_empty()).then(|| if fits { whole } else { all.iter().map(share).collect::<Vec<_>>().join("; ") })
}

fn cut(text: &str, bytes: usize) -> String {
    if text.len() <= bytes { text.into() } else { format!("{}…", &text[..text.floor_char_boundary(bytes)]) }
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn generation(runtime: &Value) -> u64 {
    runtime["metadata"]["generation"].as_u64().unwrap_or_default()
}

fn digest(runtime: &Value) -> String {
    hex::encode(Sha256::digest(runtime["status"].to_string()))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const SETTLE: Duration = Duration::from_secs(60);

    fn at(seconds: i64) -> Timestamp {
        Timestamp { seconds, nanos: 0 }
    }

    fn runtime(generation: u64, status: Value) -> Value {
        json!({"metadata": {"generation": generation}, "status": status})
    }

    fn written(status: &Value) -> (Value, Option<Stale>) {
        let after = runtime(2, status.clone());
        let stale = Stale::before_writing(&runtime(1, status.clone()), at(0)).once_written(&after, at(0));
        (after, stale)
    }

    fn is_waiting(verdict: &Verdict) -> bool {
        matches!(verdict, Verdict::Waiting { .. })
    }

    #[test]
    fn a_failure_names_every_false_condition_and_then_gardeners_errors() {
        let conditions = json!([
            {"type": "Configured", "status": "True", "reason": "Done", "message": "fine"},
            {"type": "Novel", "status": "False", "reason": "NovelErr", "message": "no seed"},
        ]);
        let failed =
            json!({"state": "Failed", "conditions": conditions, "shootLastErrors": [{"description": "quota"}]});
        let verdict = judge(&runtime(1, failed), &mut None, SETTLE, at(0));
        assert_eq!(verdict, Verdict::Failed("Novel (NovelErr): no seed; quota".into()));
    }

    #[test]
    fn a_long_condition_leaves_room_for_gardeners_error() {
        let conditions = json!([{"status": "False", "message": "é".repeat(50_000)}]);
        let failed =
            json!({"state": "Failed", "conditions": conditions, "shootLastErrors": [{"description": "quota"}]});
        let cause = troubles(&runtime(1, failed)).unwrap();
        assert!(cause.ends_with("; quota") && cause.len() < TEXT_BYTES);
    }

    #[test]
    fn a_false_condition_under_pending_is_progress_and_a_deletion_is_final() {
        let conditions =
            json!([{"type": "Provisioned", "status": "False", "reason": "GardenerErr", "message": "busy"}]);
        let last = json!({"description": "Creating workers", "progress": 40});
        let mut pending = runtime(1, json!({"state": "Pending", "conditions": conditions, "shootLastOperation": last}));
        let description = "waiting for KIM: Creating workers: Provisioned (GardenerErr): busy".into();
        let expected = Verdict::Waiting { description, percent: Some(40), recheck: None };
        assert_eq!(judge(&pending, &mut None, SETTLE, at(0)), expected);
        pending["metadata"]["deletionTimestamp"] = "2026-01-01T00:00:00Z".into();
        assert_eq!(judge(&pending, &mut None, SETTLE, at(0)), Verdict::Terminating);
    }

    #[test]
    fn the_status_of_the_previous_spec_is_believed_only_after_the_settle_time() {
        for (state, late) in [("Ready", Verdict::Ready), ("Failed", Verdict::Failed("KIM gave no cause".into()))] {
            let (after, mut stale) = written(&json!({"state": state}));
            assert!(is_waiting(&judge(&after, &mut stale, SETTLE, at(59))));
            assert_eq!(judge(&after, &mut stale, SETTLE, at(60)), late);
        }
    }

    #[test]
    fn once_the_status_has_differed_it_is_believed_even_if_it_returns() {
        let (after, mut stale) = written(&json!({"state": "Ready"}));
        assert!(is_waiting(&judge(&runtime(2, json!({"state": "Pending"})), &mut stale, SETTLE, at(1))));
        assert_eq!(judge(&after, &mut stale, SETTLE, at(2)), Verdict::Ready);
    }

    #[test]
    fn a_write_that_leaves_the_spec_alone_leaves_nothing_to_wait_for() {
        let ready = runtime(1, json!({"state": "Ready"}));
        assert_eq!(Stale::before_writing(&ready, at(0)).once_written(&ready, at(0)), None);
    }

    #[test]
    fn a_status_that_was_written_under_a_hold_does_not_end_an_update() {
        let (_, mut stale) = written(&json!({"state": "Pending"}));
        let released = runtime(2, json!({"state": "Ready"}));
        let mut held = released.clone();
        held["metadata"]["annotations"][HOLD] = "true".into();
        assert!(is_waiting(&judge(&held, &mut stale, SETTLE, at(1))));
        assert!(is_waiting(&judge(&released, &mut stale, SETTLE, at(2))));
        assert!(is_waiting(&judge(&runtime(2, json!({"state": "Pending"})), &mut stale, SETTLE, at(3))));
        assert_eq!(judge(&released, &mut stale, SETTLE, at(4)), Verdict::Ready);
    }

    #[test]
    fn a_dry_run_is_a_failure_unless_kim_has_done_more_or_is_about_to() {
        let verdict = |label: Value, conditions: &[&str]| {
            let conditions = Vec::from_iter(conditions.iter().map(|kind| json!({"type": kind})));
            let mut ready = runtime(1, json!({"state": "Ready", "conditions": conditions}));
            ready["metadata"]["labels"][DRIVER_LABEL] = label;
            judge(&ready, &mut None, SETTLE, at(0))
        };
        assert!(matches!(verdict(Value::Null, &["ProvisionedDryRun"]), Verdict::Failed(_)));
        assert_eq!(verdict("false".into(), &["ProvisionedDryRun"]), Verdict::Ready);
        assert_eq!(verdict("true".into(), &["ProvisionedDryRun", "Provisioned"]), Verdict::Ready);
    }

    #[test]
    fn a_hold_outlasts_the_settle_time_which_begins_again_at_its_end() {
        let (after, mut stale) = written(&json!({"state": "Ready"}));
        let mut held = after.clone();
        held["metadata"]["annotations"][HOLD] = "true".into();
        let verdict = judge(&held, &mut stale, SETTLE, at(500));
        assert!(matches!(verdict, Verdict::Waiting { description, .. } if description.contains(HOLD)));
        assert!(is_waiting(&judge(&after, &mut stale, SETTLE, at(600))));
        assert_eq!(judge(&after, &mut stale, SETTLE, at(660)), Verdict::Ready);
    }
}
