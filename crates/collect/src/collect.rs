//! Reads from a cluster all that selection needs.

use std::collections::BTreeSet;
use std::sync::Arc;

use ferry_api::discovery::KindList;
use ferry_cluster::{Catalog, Cluster, Error, Listing};
use ferry_graph::{
    Code, Definition, Facts, Finding, Key, Kind, Namespaces, OPERATOR_GROUP, Object, Pattern, Rules, Scope,
};

use crate::lists::{ListOptions, list_facts};
use crate::outsiders::fetch_outsiders;

/// A type in clusterctl's inventory, and a kind of the operator's.
const INFRASTRUCTURE: &str = "InfrastructureProvider";

pub(crate) struct Collected {
    pub catalog: Catalog,
    pub facts: Vec<Facts>,
    pub lists: Vec<KindList>,
    /// With what the options say.
    pub rules: Rules,
    /// What could not be read, and options that matched nothing.
    pub findings: Vec<Finding>,
}

/// A request's selection, parsed.
pub struct Asked {
    /// Where to look, and what to add.
    pub scope: Scope,
    /// The rules for kinds.
    pub rules: Rules,
    /// The kinds that stay.
    pub leave_kinds: Vec<Pattern>,
    /// Nothing outside the namespaces is read but Clusters, which may use the classes inside.
    pub confined: bool,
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

pub(crate) async fn collect(cluster: &Cluster, asked: &Asked, options: ListOptions<'_>) -> Result<Collected, Error> {
    let Asked { ref scope, confined, .. } = *asked;
    let (mut catalog, recorded) = tokio::try_join!(cluster.catalog(), provider_namespaces(cluster, Kind::provider()))?;
    let (rules, mut findings) = widen(&mut catalog, asked);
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
    let mut facts = Vec::new();
    let mut lists = Vec::new();
    let mut forbidden = Vec::new();
    let mut broken = BTreeSet::new();
    while !reads.is_empty() {
        let results = cluster.for_each(0..reads.len(), |at| list(cluster, &rules, &reads[at], options)).await?;
        for (read, result) in std::mem::take(&mut reads).into_iter().zip(results) {
            match result {
                Listed::Facts(listed, resource_version) => {
                    let kind = &read.definition.kind;
                    lists.push(KindList {
                        group: kind.group.clone(),
                        kind: kind.name.clone(),
                        namespace: read.namespace,
                        resource_version,
                        object_count: listed.len() as u32,
                    });
                    facts.extend(listed);
                }
                Listed::Broken => _ = broken.insert(read.definition.kind.clone()),
                Listed::Forbidden => {
                    reads.extend(read.fallbacks(scope));
                    forbidden.push(read);
                }
            }
        }
    }
    require_namespaces(cluster, scope, &facts).await?;
    findings.extend(unchecked(&forbidden));
    findings.extend(broken.iter().map(|kind| {
        let message = format!("could not check for dependents among {kind}, since their conversion webhook fails");
        Finding::warning(Code::CheckSkipped, message, "mend the webhook, or remove the CRD")
    }));
    if confined {
        findings.extend(crate::confine::warnings(&facts, &scope.namespaces));
    } else {
        findings.extend(fetch_outsiders(cluster, &catalog, &rules, scope, &mut facts).await?);
    }
    // A mover would list them too.
    catalog.definitions.retain(|definition| !broken.contains(&definition.kind));
    Ok(Collected { catalog, facts, lists, rules, findings })
}

/// Makes selectable what the rules move, and what the options include unless the selection is confined.
fn widen(catalog: &mut Catalog, Asked { scope, rules, leave_kinds, confined }: &Asked) -> (Rules, Vec<Finding>) {
    catalog.definitions.retain(|definition| definition.kind != Kind::provider());
    let included = || scope.include_kinds.iter().chain(&scope.include_objects);
    let allowed = Vec::from_iter(included().filter(|_| !confined).cloned());
    let kinds = Vec::from_iter(catalog.definitions.iter().map(|definition| &*definition.kind));
    let (rules, conflicts) = rules.with_options(&kinds, &allowed, leave_kinds);
    for definition in &mut catalog.definitions {
        definition.selectable |= allowed.iter().any(|pattern| pattern.is_of(&definition.kind));
        definition.selectable = rules.of_kind(&definition.kind.group, &definition.kind.name).selects(definition);
    }
    let refusals =
        included().filter(|_| *confined).filter_map(|pattern| crate::confine::refusal(pattern, &catalog.definitions));
    let unknown =
        scope.include_kinds.iter().filter(|pattern| !catalog.definitions.iter().any(|it| pattern.is_of(&it.kind)));
    let finding = |pattern| {
        Finding::blocker(Code::IncludeNotFound, format!("no CRD matches {pattern}"), "correct --include-kind")
    };
    (rules, unknown.map(finding).chain(refusals).chain(conflicts).collect())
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
            (false, _) => read("", Some("for cluster-scoped objects, such as identities")),
        }
        if sample.is_secret() {
            let outside = provider_namespaces.iter().filter(|namespace| !scope.namespaces.contains(namespace));
            outside.for_each(|namespace| read(namespace, Some("for credentials in the providers' namespaces")));
        }
    }
    reads
}

enum Listed {
    /// With the list's resourceVersion.
    Facts(Vec<Facts>, String),
    /// The list is optional, and the caller may not make it.
    Forbidden,
    /// The kind cannot be selected, and its conversion webhook fails.
    Broken,
}

async fn list(cluster: &Cluster, rules: &Rules, read: &Read<'_>, options: ListOptions<'_>) -> Result<Listed, Error> {
    let Read { definition, namespace, optional_for } = read;
    let cluster = if definition.selectable { cluster.clone() } else { cluster.skipping_broken_kinds() };
    match list_facts(&cluster, rules, definition, namespace, options).await {
        Ok((facts, version)) => Ok(Listed::Facts(facts, version)),
        Err(error) if error.is_forbidden() && optional_for.is_some() => Ok(Listed::Forbidden),
        Err(error) if error.is_conversion_failure() && !definition.selectable => Ok(Listed::Broken),
        // A CRD that was never established has no objects.
        Err(error) if error.is_not_found() && !definition.selectable => Ok(Listed::Facts(Vec::new(), String::new())),
        Err(error) => Err(error),
    }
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
