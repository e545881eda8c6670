//! A Shoot's status: each new spec is `Processing` for a moment, and then `Succeeded` or `Failed`.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};

use super::{API_VERSION, NAMESPACE, Shared, ShootTrouble};
use crate::client::text;

const POLL: Duration = Duration::from_millis(500);

/// A call that fails is made again in the next round.
pub(super) async fn reconcile(gardener: Arc<Shared>) {
    loop {
        for shoot in gardener.client.list(API_VERSION, "Shoot", NAMESPACE).await.unwrap_or_default() {
            if let Some(status) = next_status(&shoot, gardener.trouble(text(&shoot["metadata"]["name"]))) {
                let _ = gardener.client.patch_status(&shoot, &json!({"status": status})).await;
            }
        }
        tokio::time::sleep(POLL).await;
    }
}

fn next_status(shoot: &Value, trouble: Option<ShootTrouble>) -> Option<Value> {
    let (generation, last) = (&shoot["metadata"]["generation"], &shoot["status"]["lastOperation"]);
    let now = humantime::format_rfc3339_seconds(SystemTime::now()).to_string();
    if shoot["status"]["observedGeneration"] != *generation {
        let kind = if last.is_null() { "Create" } else { "Reconcile" };
        let operation = json!({"type": kind, "state": "Processing", "progress": 40, "description": "At work", "lastUpdateTime": now});
        return Some(json!({"observedGeneration": generation, "lastOperation": operation, "lastErrors": null}));
    }
    match trouble {
        _ if last["state"] != "Processing" => None,
        Some(ShootTrouble::Slow) => None,
        // Under most other codes KIM keeps waiting, even for a Shoot that has failed.
        Some(ShootTrouble::Fatal(message)) => Some(json!({
            "lastOperation": {"state": "Failed", "description": message, "lastUpdateTime": now},
            "lastErrors": [{"description": message, "codes": ["ERR_INFRA_UNAUTHORIZED"]}],
        })),
        _ => Some(json!({
            "lastOperation": {"state": "Succeeded", "progress": 100, "description": "Done", "lastUpdateTime": now},
        })),
    }
}
