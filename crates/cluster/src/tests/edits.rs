use super::*;
use crate::Guard;

/// Whether each patch of a yielding edit was guarded, when the first eight guarded ones meet a conflict.
async fn guards(patch: Value) -> Vec<bool> {
    let is_guarded = |request: &Request| request.body["metadata"]["resourceVersion"].is_string();
    let mut conflicts = 0..8;
    let server = Server::start(move |request| {
        let conflicts = is_guarded(request) && conflicts.next().is_some();
        if conflicts { Reply::status(409, "modified") } else { Reply::new(200, object().value()) }
    })
    .await;
    server.cluster().await.edit(&object(), Guard::Yielding, |_| Some(patch.clone())).await.unwrap();
    server.requests().iter().filter(|request| request.line.starts_with("PATCH")).map(is_guarded).collect()
}

#[tokio::test]
async fn a_patch_that_holds_a_list_is_never_forced() {
    assert_eq!(guards(json!({"metadata": {"finalizers": []}})).await, [true; 9]);
    assert_eq!(guards(json!({"spec": {"metadata": {"managedFields": []}}})).await, [true; 9]);
}

#[tokio::test]
async fn other_patches_are_forced_after_a_few_conflicts() {
    let patch = json!({"metadata": {"managedFields": [{}]}, "spec": {"paused": true}});
    assert_eq!(guards(patch).await, [true, true, true, true, true, true, false]);
}
