//! Writes to the source while no mover runs, and looks for those writes on the target.

use std::time::Duration;

use ferry_api::mover::Operation;
use ferry_sandbox::Snapshot;
use serde_json::{Value, json};

use crate::rig::{Case, owner_ref};

const DEPENDENT: &str = "late";
const ANNOTATION: &str = "example.com/late";
/// A move leaves the first two on the source. The target has the third already, and an edit would be a conflict.
const NOT_MOVED: [&str; 3] = ["login", "unrelated", "addon"];
/// A write that passed the wire just before the cut may still be on its way to the API server.
const IN_FLIGHT: Duration = Duration::from_millis(500);

/// A new dependent and an edit, both of which the source has acknowledged.
pub struct LateWrites {
    owner: Value,
    edited: Value,
}

impl LateWrites {
    /// `choice` picks the two objects. `None` if the source has no object left to write to.
    pub async fn make(case: &Case, choice: usize) -> Option<Self> {
        tokio::time::sleep(IN_FLIGHT).await;
        let source = case.on_source().await;
        let candidates = lasting_objects(&source);
        if candidates.is_empty() {
            return None;
        }
        let owner = candidates[choice % candidates.len()].clone();
        let edited = candidates[(choice + candidates.len() / 2) % candidates.len()].clone();
        case.add("Secret", DEPENDENT, &[&owner]).await;
        case.source.patch(&edited, &edit(&edited, Some("bGF0ZQ=="))).await.unwrap();
        Some(Self { owner, edited })
    }

    /// Then takes both writes back on the target, so that it can be compared with the fleet as it was seeded.
    pub async fn assert_arrived_and_revert(&self, case: &Case, operation: Option<Operation>) {
        let target = case.on_target().await;
        let copy_of = |object: &Value| target.get(object["kind"].as_str().unwrap(), name(object)).unwrap();

        let dependent = target.get("Secret", DEPENDENT);
        let dependent =
            dependent.unwrap_or_else(|| panic!("the late dependent of {} is lost: {operation:?}", name(&self.owner)));
        assert_eq!(dependent["metadata"]["ownerReferences"], json!([owner_ref(copy_of(&self.owner))]));
        case.target.delete(dependent).await.unwrap();

        let edited = copy_of(&self.edited);
        let written = match edited.get("data") {
            Some(data) => &data["late"],
            None => &edited["metadata"]["annotations"][ANNOTATION],
        };
        assert!(written.is_string(), "the late edit of {} is lost", name(edited));
        case.target.patch(edited, &edit(edited, None)).await.unwrap();
    }
}

fn edit(object: &Value, value: Option<&str>) -> Value {
    match object.get("data") {
        Some(_) => json!({"data": {"late": value}}),
        None => json!({"metadata": {"annotations": {ANNOTATION: value}}}),
    }
}

/// The objects still to be moved that the garbage collector will not take, since all their owners are there.
fn lasting_objects(source: &Snapshot) -> Vec<&Value> {
    let mut objects: Vec<&Value> = source.iter().filter(|it| it["metadata"]["deletionTimestamp"].is_null()).collect();
    loop {
        let uids: Vec<&Value> = objects.iter().map(|it| &it["metadata"]["uid"]).collect();
        objects.retain(|object| {
            let mut owners = object["metadata"]["ownerReferences"].as_array().into_iter().flatten();
            owners.all(|owner| uids.contains(&&owner["uid"]))
        });
        if objects.len() == uids.len() {
            break;
        }
    }
    objects.retain(|object| !NOT_MOVED.contains(&name(object)));
    objects
}

fn name(object: &Value) -> &str {
    object["metadata"]["name"].as_str().unwrap()
}
