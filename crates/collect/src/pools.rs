//! Finds the pools that other namespaces draw on too.
//!
//! A cluster-scoped pool is copied, and each of the two would then hand out what the other has given away. A namespaced
//! one moves, and would leave those namespaces' claims without it.

use std::collections::BTreeSet;

use ferry_cluster::{Cluster, Error};
use ferry_graph::{Code, Definition, Facts, Finding, Graph, Key, Namespaces};

use crate::collect::{Asked, Collected};
use crate::lists::{ListOptions, list_facts};

/// What stands against a move of any of some objects.
pub(crate) struct SharedPool {
    affected: Vec<Key>,
    finding: Finding,
}

pub(crate) async fn shared(cluster: &Cluster, collected: &Collected, asked: &Asked) -> Result<Vec<SharedPool>, Error> {
    let namespaces = &asked.scope.namespaces;
    let pools = Vec::from_iter(collected.facts.iter().filter(|it| it.is_pool()));
    if pools.is_empty() || asked.confined || *namespaces == Namespaces::All {
        return Ok(Vec::new());
    }
    // Other namespaces would draw on a pool through the same kinds as these do, or through those of its own group.
    let drawers = Vec::from_iter(collected.facts.iter().filter(|it| pools.iter().any(|pool| it.draws_on(pool))));
    let kinds = BTreeSet::from_iter(drawers.iter().map(|it| (&it.key().group, &it.key().kind)));
    let groups = BTreeSet::from_iter(pools.iter().map(|it| &it.key().group));
    let may_draw = |Definition { kind, .. }: &&Definition| {
        kind.namespaced && (groups.contains(&kind.group) || kinds.contains(&(&kind.group, &kind.name)))
    };
    let definitions = collected.catalog.definitions.iter().filter(may_draw);
    let outsiders = outside(cluster, collected, namespaces, definitions.collect()).await?;

    let shared = |pool: &&Facts| {
        let finding = match &outsiders {
            Some(outsiders) => blocker(pool.key(), outsiders.iter().find(|it| it.draws_on(pool))?.key()),
            None => Finding::unchecked("whether other namespaces draw on it", "list its claims across the cluster"),
        };
        let drawers = drawers.iter().filter(|it| it.draws_on(pool)).map(|it| it.key());
        let leaving = Some(pool.key()).filter(|key| namespaces.contains(&key.namespace));
        Some(SharedPool { affected: drawers.chain(leaving).cloned().collect(), finding: finding.about(pool.key()) })
    };
    Ok(pools.iter().filter_map(shared).collect())
}

/// The objects of some kinds in the other namespaces. `None` if the caller may not know.
async fn outside(
    cluster: &Cluster,
    collected: &Collected,
    namespaces: &Namespaces,
    definitions: Vec<&Definition>,
) -> Result<Option<Vec<Facts>>, Error> {
    let mut outsiders = Vec::new();
    for definition in definitions {
        match list_facts(cluster, &collected.rules, definition, "", ListOptions::default()).await {
            Err(error) if error.is_forbidden() => return Ok(None),
            listed => outsiders.extend(listed?.0.into_iter().filter(|it| !namespaces.contains(&it.key().namespace))),
        }
    }
    Ok(Some(outsiders))
}

fn blocker(pool: &Key, outsider: &Key) -> Finding {
    let harm = if pool.namespace.is_empty() { "both sides would hand out the same" } else { "they would be parted" };
    Finding::blocker(
        Code::PoolShared,
        format!("{outsider} draws on it too and stays, so {harm}"),
        format!("add --namespace {}, or give each side a range of its own", outsider.namespace),
    )
}

impl SharedPool {
    /// Its finding, if the graph takes the pool away, or something that draws on it.
    pub fn finding(self, graph: &Graph) -> Option<Finding> {
        let is_selected = |key: &Key| {
            graph.nodes.binary_search_by(|node| node.key.cmp(key)).is_ok_and(|at| graph.nodes[at].is_selected())
        };
        self.affected.iter().any(is_selected).then_some(self.finding)
    }
}
