//! `StreamOperationObjects`: finds an operation's objects, and cuts them into messages.

use std::sync::Arc;

use ferry_api::discovery::Fate;
use ferry_api::mover::{OperationObject, StreamOperationObjectsResponse, Verdict};
use ferry_api::operation::not_found;
use ferry_graph::Key;
use ferry_transfer::handled::{self, Handled, HandledObjects};
use tonic::Status;

use super::runs::Runs;
use super::stores;
use crate::config::Config;
use crate::record::objects;

/// Keeps a message far below the 4 MiB that gRPC clients accept by default.
const OBJECTS_IN_A_MESSAGE: usize = 500;

pub(crate) async fn answer(
    config: &Config,
    runs: &Runs,
    id: &str,
) -> Result<Vec<StreamOperationObjectsResponse>, Status> {
    Ok(messages(find(config, runs, id).await?.as_deref()))
}

/// `None` if they were not recorded.
async fn find(config: &Config, runs: &Runs, id: &str) -> Result<Option<Arc<HandledObjects>>, Status> {
    let is_running = runs.running(id).is_some();
    if let Some(unrecorded) = runs.get(id).and_then(|run| run.events.unrecorded_objects()) {
        return Ok(Some(unrecorded));
    }
    match stores::find(config, id).await? {
        Some(stored) => Ok(objects::of_record(&stored.record)),
        // It has not come to its first record.
        None if is_running => Ok(Some(Arc::default())),
        None => Err(not_found(id)),
    }
}

fn messages(objects: Option<&HandledObjects>) -> Vec<StreamOperationObjectsResponse> {
    let not_recorded = objects.is_none();
    let mut rest = objects.into_iter().flat_map(HandledObjects::iter).map(to_object).peekable();
    let mut messages = Vec::new();
    while messages.is_empty() || rest.peek().is_some() {
        let objects = rest.by_ref().take(OBJECTS_IN_A_MESSAGE).collect();
        messages.push(StreamOperationObjectsResponse { objects, not_recorded });
    }
    messages
}

fn to_object((key, target_namespace, object): (Key, String, &Handled)) -> OperationObject {
    let fate = match object.fate {
        ferry_graph::Fate::Moved => Fate::Moved,
        ferry_graph::Fate::Copied => Fate::Copied,
        ferry_graph::Fate::LeftBehind => Fate::LeftBehind,
    };
    let verdict = match object.verdict {
        None => Verdict::Unspecified,
        Some(handled::Verdict::Matches) => Verdict::Matches,
        Some(handled::Verdict::Warnings) => Verdict::Warnings,
        Some(handled::Verdict::Held) => Verdict::Held,
    };
    OperationObject {
        object: Some((&key).into()),
        target_namespace,
        fate: fate.into(),
        copied: object.copied,
        deleted: object.deleted,
        owners: object.owners.clone(),
        named_by: object.named_by.clone(),
        verdict: verdict.into(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn fifty_thousand_objects_with_the_longest_names_come_in_messages_that_a_default_client_takes() {
        let namespace = "n".repeat(63);
        let collection = json!({"group": "g".repeat(253), "kind": "K".repeat(63), "namespace": namespace, "targetNamespace": namespace});
        let object = |at: u32| json!({"in": 0, "name": format!("{at:0253}"), "fate": "moved", "owners": [at / 2]});
        let stored = json!({"collections": [collection], "objects": Vec::from_iter((0..50_000).map(object))});
        let messages = messages(Some(&serde_json::from_value(stored).unwrap()));

        // JSON is longer than the wire format.
        assert!(serde_json::to_vec(&messages[0]).unwrap().len() < 1 << 20);
        assert!(messages.iter().all(|message| message.objects.len() == messages[0].objects.len()));
        let owners = messages.iter().flat_map(|message| &message.objects).map(|object| object.owners[0]);
        assert!(owners.eq((0..50_000).map(|at| at / 2)));
    }

    #[test]
    fn no_objects_are_told_from_objects_that_were_not_recorded() {
        let answer = |not_recorded| [StreamOperationObjectsResponse { objects: Vec::new(), not_recorded }];
        assert_eq!(messages(Some(&HandledObjects::default())), answer(false));
        assert_eq!(messages(None), answer(true));
    }
}
