//! Reads from a cluster all that selection needs.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use ferry_api::discovery::KindList;
use ferry_cluster::{Catalog, Cluster, Error, Listing};
use ferry_graph::{Definition, Facts, Finding, Key, Kind, Namespaces, OPERATOR_GROUP, Object, Scope};

/// A type in clusterctl's inventory, and a kind of the operator's.
const INFRASTRUCTURE: &str = "InfrastructureProvider";

pub(crate) struct Collected {
    pub catalog: Catalog,
    pub facts: Vec<Facts>,
    pub lists: Vec<KindList>,
    /// What could not be read, and options that matched nothing.
    pub findings: Vec<Finding>,
}

/// One list, and the check that is lost if the caller may not make it. Without one, the list is essential.
struct Read<'a> {
    definition: &'a Definition,
    namespace: String,
    optional_for: Option<&'static str>,
}

impl Read<'_> {
    /// One list has the Clusters of all namespaces. A user who may not make it lists those in the scope.
    fn fallbacks(&self, scope: &Scope) -> Vec<Self> {
        let namespaces =
            if self.definition.kind.key("", "").is_cluster() { scope.namespaces.to_list() } else { vec![] };
        namespaces.into_iter().map(|namespace| Self { namespace, optional_for: None, ..*self }).collect()
    }

    fn is_inside(&self, scope: &Scope) -> bool {
        self.definition.kind.namespaced
            && (scope.namespaces == Namespaces::All || scope.namespaces.contains(&self.namespace))
    }
}

/// With `confined`, nothing outside the namespaces is read but Clusters, which may use the classes inside.
pub(crate) async fn collect(
    cluster: &Cluster,
    scope: &Scope,
    allow_cached: bool,
    confined: bool,
) -> Result<Collected, Error> {
    let (mut catalog, recorded) = tokio::try_join!(cluster.catalog(), provider_namespaces(cluster, Kind::provider()))?;
    let mut findings = widen(&mut catalog, scope, confined);
    let mut inventories = vec![(Kind::provider(), recorded)];
    if let Some(operated) = catalog.of(&Key::new(OPERATOR_GROUP, INFRASTRUCTURE, "", "")) {
        inventories.push((operated.kind.clone(), provider_namespaces(cluster, operated.kind.clone()).await?));
    }
    for (kind, _) in inventories.iter().filter(|(_, namespaces)| namespaces.is_none()) {
        let right = format!("list {kind} in all namespaces");
        findings.push(Finding::unchecked("for credentials in the providers' namespaces", &right));
    }

    let provider_namespaces = inventories.into_iter().filter_map(|(_, namespaces)| namespaces).flatten().collect();
    let mut reads = plan_reads(&catalog, scope, &provider_namespaces);
    reads.retain(|read| !confined || read.is_inside(scope) || read.definition.kind.key("", "").is_cluster());
    let (mut facts, mut lists, mut forbidden) = (Vec::new(), Vec::new(), Vec::new());
    while !reads.is_empty() {
        let results = cluster.for_each(0..reads.len(), |at| list(cluster, &reads[at], allow_cached)).await?;
        for (read, result) in std::mem::take(&mut reads).into_iter().zip(results) {
            match result {
                Some((listed, resource_version)) => {
                    let (kind, object_count) = (&read.definition.kind, listed.len() as u32);
                    let (group, kind) = (kind.group.clone(), kind.name.clone());
                    lists.push(KindList { group, kind, namespace: read.namespace, resource_version, object_count });
                    facts.extend(listed);
                }
                None => {
                    reads.extend(read.fallbacks(scope));
                    forbidden.push(read);
                }
            }
        }
    }
    require_namespaces(cluster, scope, &facts).await?;
    findings.extend(unchecked(&forbidden));
    if confined {
        findings.extend(crate::confine::warnings(&facts, &scope.namespaces));
    } else {
        findings.extend(fetch_outsiders(cluster, &catalog, scope, &mut facts).await?);
    }
    Ok(Collected { catalog, facts, lists, findings })
}

/// Makes selectable what the options include, unless the selection is confined.
fn widen(catalog: &mut Catalog, scope: &Scope, confined: bool) -> Vec<Finding> {
    catalog.definitions.retain(|definition| definition.kind != Kind::provider());
    let included = || scope.include_kinds.iter().chain(&scope.include_objects);
    for definition in &mut catalog.definitions {
        definition.selectable |= !confined && included().any(|pattern| pattern.is_of(&definition.kind));
    }
    let refusals = included().filter_map(|pattern| crate::confine::refusal(pattern, &catalog.definitions));
    let unknown =
        scope.include_kinds.iter().filter(|pattern| !catalog.definitions.iter().any(|it| pattern.is_of(&it.kind)));
    let finding =
        |pattern| Finding::blocker("INCLUDE_NOT_FOUND", format!("no CRD matches {pattern}"), "correct --include-kind");
    unknown.map(finding).chain(refusals).collect()
}

fn plan_reads<'a>(catalog: &'a Catalog, scope: &Scope, provider_namespaces: &BTreeSet<String>) -> Vec<Read<'a>> {
    let mut reads = Vec::new();
    for definition in &catalog.definitions {
        let mut read = |namespace: &str, optional_for| {
            reads.push(Read { definition, namespace: namespace.into(), optional_for });
        };
        let sample = definition.kind.key("", "");
        match (definition.kind.namespaced, definition.selectable) {
            _ if sample.is_cluster() && scope.namespaces != Namespaces::All => {
                read("", Some("whether Clusters in other namespaces use these ClusterClasses"));
            }
            (true, selectable) => {
                let optional_for = (!selectable).then_some("for dependents that would be garbage-collected");
                scope.namespaces.to_list().iter().for_each(|namespace| read(namespace, optional_for));
            }
            (false, true) => read("", Some("for cluster-scoped objects, such as identities")),
            // It cannot depend on a namespaced object, and cluster-scoped owners are never deleted.
            (false, false) => {}
        }
        if sample.is_secret() {
            let outside = provider_namespaces.iter().filter(|namespace| !scope.namespaces.contains(namespace));
            outside.for_each(|namespace| read(namespace, Some("for credentials in the providers' namespaces")));
        }
    }
    reads
}

/// The objects, and the list's version. `None` if the list is optional and forbidden.
async fn list(cluster: &Cluster, read: &Read<'_>, allow_cached: bool) -> Result<Option<(Vec<Facts>, String)>, Error> {
    let Read { definition, namespace, optional_for } = read;
    let listing = Listing {
        metadata_only: !has_spec_to_read(definition),
        not_older_than: if allow_cached { "0" } else { "" },
        ..Listing::whole(namespace)
    };
    match cluster.list_to_watch(&definition.kind, listing, |object| Some(Facts::of(&object, definition))).await {
        Err(error) if error.is_forbidden() && optional_for.is_some() => Ok(None),
        // A CRD that was never established has no objects.
        Err(error) if error.is_not_found() && !definition.selectable => Ok(Some(Default::default())),
        listed => listed.map(Some),
    }
}

/// The data of Secrets and ConfigMaps is never fetched.
fn has_spec_to_read(definition: &Definition) -> bool {
    definition.selectable && !definition.kind.group.is_empty()
}

fn unchecked(forbidden: &[Read<'_>]) -> Vec<Finding> {
    let checks: BTreeSet<&str> = forbidden.iter().filter_map(|read| read.optional_for).collect();
    let finding = |check| {
        let place = |read: &Read<'_>| match read.namespace.as_str() {
            "" => format!("{} across the cluster", read.definition.kind),
            namespace => format!("{} in {namespace}", read.definition.kind),
        };
        let lists: Vec<String> = forbidden.iter().filter(|read| read.optional_for == Some(check)).map(place).collect();
        Finding::unchecked(check, &format!("list {}", lists.join(", ")))
    };
    checks.into_iter().map(finding).collect()
}

/// Fetches what the objects in scope name in other namespaces, and what those name in turn.
async fn fetch_outsiders(
    cluster: &Cluster,
    catalog: &Catalog,
    scope: &Scope,
    facts: &mut Vec<Facts>,
) -> Result<Vec<Finding>, Error> {
    let mut known: HashSet<Key> = facts.iter().map(|object| object.key().clone()).collect();
    let mut findings = Vec::new();
    let mut followed = 0;
    while followed < facts.len() {
        let staying_cluster = |key: &Key| key.is_cluster() && !scope.namespaces.contains(&key.namespace);
        let referrers = facts[followed..].iter().filter(|object| !staying_cluster(object.key()));
        let named = referrers.flat_map(|object| object.needs().chain(object.mentions()));
        let outside = named.filter(|key| !key.namespace.is_empty() && !scope.namespaces.contains(&key.namespace));
        let wanted: Vec<(Key, &Definition)> = outside
            .filter_map(|key| Some((key.clone(), catalog.of(key).filter(|definition| definition.kind.namespaced)?)))
            .filter(|(key, _)| known.insert(key.clone()))
            .collect();
        followed = facts.len();

        let fetched = cluster.for_each(0..wanted.len(), |at| fetch(cluster, wanted[at].1, &wanted[at].0)).await?;
        for ((key, definition), result) in wanted.iter().zip(fetched) {
            match result {
                Fetched::Found(object) => facts.push(Facts::of(&object, definition)),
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
        Err(error) => Err(error),
    }
}

/// Where infrastructure providers keep the Secrets of cluster-scoped identities. `None` if the caller may not know.
async fn provider_namespaces(cluster: &Cluster, kind: Arc<Kind>) -> Result<Option<BTreeSet<String>>, Error> {
    let namespace = |provider: Object| {
        (kind.name == INFRASTRUCTURE || provider.value()["type"] == INFRASTRUCTURE)
            .then(|| provider.key().namespace.clone())
    };
    match cluster.list(&kind, Listing::default(), namespace).await {
        Ok(namespaces) => Ok(Some(namespaces.into_iter().collect())),
        Err(error) if error.is_not_found() => Ok(Some(BTreeSet::new())),
        Err(error) if error.is_forbidden() => Ok(None),
        Err(error) => Err(error),
    }
}

/// Listing in a namespace that does not exist succeeds, so a typing error would look like an empty fleet.
async fn require_namespaces(cluster: &Cluster, scope: &Scope, facts: &[Facts]) -> Result<(), Error> {
    let Namespaces::Only(mut names) = scope.namespaces.clone() else { return Ok(()) };
    facts.iter().for_each(|object| _ = names.remove(&object.key().namespace));
    let require = |name: String| async move {
        match cluster.get_metadata(&Kind::namespace(), &Kind::namespace().key("", &name)).await {
            Ok(None) => Err(Error::unknown_namespace(cluster.name(), &name)),
            Err(error) if !error.is_forbidden() => Err(error),
            _ => Ok(()),
        }
    };
    cluster.for_each(names, require).await.map(drop)
}
