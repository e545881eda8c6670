//! The floor of a move: it knows every object beforehand, checks nothing, and sends only the writes.

use std::collections::{HashMap, HashSet};
use std::time::Instant;

use ferry_sandbox::{ApiError, Client, Snapshot};
use futures::{StreamExt, TryStreamExt, stream};
use serde_json::{Value, json};

use crate::Outcome;
use crate::stage::{NAMESPACE, Site, Stage};

pub const AT_ONCE: usize = 64;

/// Returns how many seconds the writes of a move took.
pub async fn bare_writes(stage: &Stage) -> Outcome<f64> {
    let source = &warm_client(&stage.source, &stage.fleet).await?;
    let levels = by_depth(stage.fleet.iter().collect());
    let creating = bare_creates(&stage.target, &stage.fleet).await?;
    let started = Instant::now();
    for level in levels.iter().rev() {
        stream::iter(level).map(Ok).try_for_each_concurrent(AT_ONCE, |object| delete(source, object)).await?;
    }
    Ok(creating + started.elapsed().as_secs_f64())
}

/// The same for the writes to the target alone.
pub async fn bare_creates(target: &Site, fleet: &Snapshot) -> Outcome<f64> {
    let target = &warm_client(target, fleet).await?;
    let levels = by_depth(fleet.iter().collect());
    let (started, mut uids) = (Instant::now(), HashMap::new());
    target.create_namespace(NAMESPACE).await?;
    for level in &levels {
        let creates = stream::iter(level).map(|object| create(target, object, &uids));
        let created: Vec<_> = creates.buffer_unordered(AT_ONCE).try_collect().await?;
        uids.extend(created);
    }
    Ok(started.elapsed().as_secs_f64())
}

/// A client looks each kind up once, which is no part of the writes.
async fn warm_client(site: &Site, fleet: &Snapshot) -> Outcome<Client> {
    let client = site.link.client(&site.plane)?;
    for object in fleet.iter() {
        client.path(object).await?;
    }
    Ok(client)
}

fn by_depth(mut waiting: Vec<&Value>) -> Vec<Vec<&Value>> {
    let (mut levels, mut placed) = (Vec::new(), HashSet::new());
    while !waiting.is_empty() {
        let is_ready = |object: &mut &Value| {
            let mut owners = object["metadata"]["ownerReferences"].as_array().into_iter().flatten();
            owners.all(|owner| placed.contains(&owner["uid"]))
        };
        let level = Vec::from_iter(waiting.extract_if(.., is_ready));
        placed.extend(level.iter().map(|object| &object["metadata"]["uid"]));
        levels.push(level);
    }
    levels
}

/// Returns the old UID and the new.
async fn create(target: &Client, object: &Value, uids: &HashMap<Value, Value>) -> Result<(Value, Value), ApiError> {
    let mut copy = object.clone();
    let [uid, _, managers] = ["uid", "resourceVersion", "managedFields"].map(|field| copy["metadata"][field].take());
    for owner in copy["metadata"]["ownerReferences"].as_array_mut().into_iter().flatten() {
        owner["uid"] = uids[&owner["uid"]].clone();
    }
    let mut created = target.create(&copy).await?;
    target.patch(object, &json!({"metadata": {"managedFields": managers}})).await?;
    Ok((uid, created["metadata"]["uid"].take()))
}

async fn delete(source: &Client, object: &Value) -> Result<(), ApiError> {
    if object["metadata"]["finalizers"].is_array() {
        source.patch(object, &json!({"metadata": {"finalizers": null}})).await?;
    }
    source.delete(object).await
}
