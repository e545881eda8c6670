//! Reads single objects from outside the namespaces.

use std::collections::HashSet;

use ferry_cluster::{Catalog, Cluster, Error};
use ferry_graph::{Definition, Facts, Finding, Key, Object, Rules, Scope};

use crate::lists::has_spec_to_read;

/// Fetches what the options and the objects in scope name in other namespaces, and what those name in turn.
pub(crate) async fn fetch_outsiders(
    cluster: &Cluster,
    catalog: &Catalog,
    rules: &Rules,
    scope: &Scope,
    facts: &mut Vec<Facts>,
) -> Result<Vec<Finding>, Error> {
    let mut known: HashSet<Key> = facts.iter().map(|object| object.key().clone()).collect();
    let mut findings = Vec::new();
    let mut followed = 0;
    let kinds = || catalog.definitions.iter().map(|definition| &definition.kind);
    let mut included =
        Vec::from_iter(scope.include_objects.iter().flat_map(|it| kinds().filter_map(|kind| it.key_of(kind))));
    while followed < facts.len() || !included.is_empty() {
        let included = std::mem::take(&mut included);
        let staying_cluster = |key: &Key| key.is_cluster() && !scope.namespaces.contains(&key.namespace);
        let referrers = facts[followed..].iter().filter(|object| !staying_cluster(object.key()));
        let named = referrers.flat_map(|object| object.needs().chain(object.mentions())).chain(&included);
        let outside = named.filter(|key| !key.namespace.is_empty() && !scope.namespaces.contains(&key.namespace));
        let wanted: Vec<(Key, &Definition)> = outside
            .filter_map(|key| Some((key.clone(), catalog.of(key).filter(|definition| definition.kind.namespaced)?)))
            .filter(|(key, _)| known.insert(key.clone()))
            .collect();
        followed = facts.len();

        let fetched = cluster.for_each(0..wanted.len(), |at| fetch(cluster, wanted[at].1, &wanted[at].0)).await?;
        for ((key, definition), result) in wanted.iter().zip(fetched) {
            match result {
                Fetched::Found(object) => facts.push(Facts::by_rules(rules, &object, definition)),
                Fetched::Missing => {}
                Fetched::Forbidden => {
                    let right = format!("get {} in {}", definition.kind, key.namespace);
                    findings.push(Finding::unchecked("whether it must travel too", &right).about(key));
                }
            }
        }
    }
    Ok(findings)
}

enum Fetched {
    Found(Object),
    Missing,
    Forbidden,
}

async fn fetch(cluster: &Cluster, definition: &Definition, key: &Key) -> Result<Fetched, Error> {
    let kind = &definition.kind;
    let result =
        if has_spec_to_read(definition) { cluster.get(kind, key).await } else { cluster.get_metadata(kind, key).await };
    match result {
        Ok(object) => Ok(object.map_or(Fetched::Missing, Fetched::Found)),
        Err(error) if error.is_forbidden() => Ok(Fetched::Forbidden),
        // A CRD that was never established has no objects.
        Err(error) if error.is_not_found() && !definition.selectable => Ok(Fetched::Missing),
        Err(error) => Err(error),
    }
}
