//! Reads the object graph of a management cluster. The discovery service serves it to others. A snapshot reads it
//! itself, and keeps the bodies, so that it lists each kind once.

mod collect;
mod confine;
mod lists;
mod outsiders;
mod pools;

use std::collections::HashMap;
use std::sync::Arc;

use ferry_api::discovery::KindList;
use ferry_cluster::{Catalog, Cluster, Error};
use ferry_graph::{Graph, Key};

pub use crate::collect::Asked;
use crate::collect::{Collected, collect};
pub use crate::lists::ListOptions;

/// A cluster's graph, and what it was made from.
pub struct Reading {
    /// The kinds, with those that the rules and the options have made selectable.
    pub catalog: Catalog,
    /// The objects and the findings.
    pub graph: Graph,
    /// The rule that decided each object's fate, where one did.
    pub rules: HashMap<Key, Arc<str>>,
    /// The lists that were made.
    pub lists: Vec<KindList>,
}

/// Lists all that the selection may reach, and selects.
pub async fn read(cluster: &Cluster, asked: &Asked, options: ListOptions<'_>) -> Result<Reading, Error> {
    let collected = collect(cluster, asked, options).await?;
    let shared_pools = pools::shared(cluster, &collected, asked).await?;
    let Collected { catalog, facts, lists, mut findings, .. } = collected;
    let (mut graph, explanation) = Graph::explain(facts, &asked.scope);
    graph.findings.extend(explanation.unready);
    if asked.confined {
        graph = confine::confine(graph, &asked.scope.namespaces);
    }
    findings.extend(shared_pools.into_iter().filter_map(|pool| pool.finding(&graph)));
    graph.findings.extend(findings);
    Ok(Reading { catalog, graph, rules: explanation.rules, lists })
}
