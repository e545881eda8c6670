//! Plays blueprints against an API server.

use std::collections::HashMap;

use futures::{StreamExt, TryStreamExt, stream};
use http::Method;
use serde_json::{Value, json};

use super::blueprint::{Blueprint, Operation, merged};
use crate::{ApiError, Client};

const CONCURRENCY: usize = 16;

/// Creates the objects level by level, so that each owner's UID is known when it is needed.
pub(super) async fn create_all(client: &Client, mut blueprints: Vec<Blueprint>) -> Result<(), ApiError> {
    let mut uids = HashMap::<String, Value>::new();
    for depth in 0.. {
        let mut level = Vec::new();
        for mut blueprint in blueprints.extract_if(.., |blueprint| blueprint.depth == depth) {
            if let Some(owner) = &mut blueprint.owner {
                let uid = owner["uid"].as_str().and_then(|stand_in| uids.get(stand_in));
                owner["uid"] = uid.expect("an owner is one level up").clone();
            }
            level.push(create(client, blueprint));
        }
        if level.is_empty() {
            break;
        }
        let created: Vec<_> = stream::iter(level).buffer_unordered(CONCURRENCY).try_collect().await?;
        uids.extend(created);
    }
    Ok(())
}

/// Returns the stand-in UID and the real one.
async fn create(client: &Client, blueprint: Blueprint) -> Result<(String, Value), ApiError> {
    let path = client.path(&blueprint.address).await?;
    let mut uid = Value::Null;
    for write in &blueprint.writes {
        let mut body = merged(blueprint.address.clone(), &write.fields);
        let is_first = uid.is_null();
        if is_first && let Some(owner) = &blueprint.owner {
            body["metadata"]["ownerReferences"] = json!([owner]);
        }
        let query = format!("?fieldManager={}", write.manager);
        let stored = match write.operation {
            Operation::Apply => client.apply(&body, write.manager).await?,
            Operation::Update if is_first => {
                let collection = client.collection_of(&body).await?;
                client.request(Method::POST, &format!("{collection}{query}"), Some(&body)).await?
            }
            Operation::Update => client.request(Method::PATCH, &format!("{path}{query}"), Some(&body)).await?,
            Operation::Status => client.request(Method::PATCH, &format!("{path}/status{query}"), Some(&body)).await?,
        };
        uid = stored["metadata"]["uid"].clone();
    }
    Ok((blueprint.uid, uid))
}
