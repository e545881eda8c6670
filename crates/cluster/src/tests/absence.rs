use super::*;
use crate::{Deletion, Guard};

fn not_found(details: Value) -> Reply {
    Reply::new(404, json!({"kind": "Status", "reason": "NotFound", "message": "not found", "details": details}))
}

/// What each request that can meet an absent object makes of a reply.
async fn outcomes(reply: Reply) -> [Result<Option<Object>, Error>; 5] {
    let server = Server::always(reply).await;
    let cluster = server.cluster().await;
    let object = object();
    [
        cluster.get(object.kind(), object.key()).await,
        cluster.get_metadata(object.kind(), object.key()).await,
        cluster.reread(&object).await,
        cluster.delete(&object, Deletion::Regardless).await,
        cluster.edit(&object, Guard::Strict, |_| Some(json!({}))).await,
    ]
}

#[tokio::test]
async fn a_status_that_names_the_object_or_its_namespace_means_absent() {
    for details in [json!({"kind": "configmaps", "name": "a"}), json!({"kind": "namespaces", "name": "fleet"})] {
        for outcome in outcomes(not_found(details)).await {
            assert!(matches!(outcome, Ok(None)), "{outcome:?}");
        }
    }
}

#[tokio::test]
async fn any_other_404_is_an_error() {
    for reply in [
        Reply::new(404, "404 page not found"),
        not_found(Value::Null),
        not_found(json!({})),
        not_found(json!({"kind": "configmaps", "name": "b"})),
        not_found(json!({"kind": "secrets", "name": "a"})),
    ] {
        for outcome in outcomes(reply).await {
            assert!(outcome.unwrap_err().is_not_found());
        }
    }
}
