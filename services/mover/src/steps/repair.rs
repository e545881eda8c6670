//! Reads the target back, and makes up for copies that have gone or are going.

use std::collections::{HashMap, HashSet};

use ferry_cluster::Cluster;
use ferry_graph::{Key, Object};
use ferry_transfer::{Item, ObjectName, Plan, health};

use super::sync::CopyWriter;
use super::{discard, in_order};
use crate::clusters::read::read_again;
use crate::context::Context;
use crate::events::tracker::Count;
use crate::failure::Failure;

/// What the target has under these names.
pub(crate) async fn read_target(
    target: &Cluster,
    plan: &Plan,
    names: Vec<ObjectName>,
) -> Result<HashMap<Key, Object>, Failure> {
    let known = plan.items().filter_map(|item| Some((item.target_key(), item.target.clone()?))).collect();
    Ok(read_again(target, names, &known).await?)
}

/// Notes in the plan what the target holds now.
pub(crate) async fn reread_target(cx: &Context, target: &Cluster, plan: &mut Plan) -> Result<(), Failure> {
    let names = plan.items().map(Item::on_target).collect();
    let found = read_target(target, plan, names).await?;
    plan.recognize_copies(&found, &cx.id);
    Ok(())
}

/// Brings the copies that are `included` up to date, given a fresh read of the target.
pub(crate) async fn run(
    writer: &CopyWriter<'_>,
    plan: &mut Plan,
    included: &(dyn Fn(&Item) -> bool + Sync),
) -> Result<(), Failure> {
    remove_terminating(writer, plan, included).await?;
    writer.cx.report(health::account_for_missing(plan, included))?;
    in_order::sync_all(writer, plan, Count::Aside, included).await
}

/// Removes the copies that someone has begun to delete, so that they are made anew. Once unpaused, their controllers
/// would destroy the machines.
pub(crate) async fn remove_terminating(
    writer: &CopyWriter<'_>,
    plan: &mut Plan,
    included: &(dyn Fn(&Item) -> bool + Sync),
) -> Result<(), Failure> {
    let terminating = match health::terminating(plan, included) {
        Ok(terminating) if terminating.is_empty() => return Ok(()),
        Ok(terminating) => terminating,
        Err(blockers) => return writer.cx.report(blockers),
    };
    let going: HashSet<&Key> = terminating.iter().map(|item| &item.key).collect();
    let others = plan.filter(|item| !going.contains(&item.key));
    discard::remove_copies(writer.cx, &writer.client, terminating, others).await?;
    reread_target(writer.cx, &writer.client, plan).await
}
