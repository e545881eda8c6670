//! Lists one kind, and reduces its objects to facts.

use ferry_cluster::{Cluster, Error, Listing};
use ferry_graph::{Definition, Facts, Object, Rules};

/// How a request wants the objects listed.
#[derive(Clone, Copy, Default)]
pub struct ListOptions<'a> {
    /// The API server may answer from its cache, however stale.
    pub allow_cached: bool,
    /// Leaves out what is labelled for Clusters of other names. No names is no limit.
    pub focus: &'a [String],
    /// It is shown each custom resource that is listed whole.
    pub on_body: Option<&'a (dyn Fn(&Object) + Sync)>,
}

/// With a focus there are two lists, and the version is that of the first.
pub(crate) async fn list_facts(
    cluster: &Cluster,
    rules: &Rules,
    definition: &Definition,
    namespace: &str,
    options: ListOptions<'_>,
) -> Result<(Vec<Facts>, String), Error> {
    let kind = &definition.kind;
    let not_older_than = if options.allow_cached { "0" } else { "" };
    let mut facts = Vec::new();
    let mut first_version = None;
    for labels in &Listing::selectors_for(kind, options.focus) {
        let listing = Listing { labels, not_older_than, ..Listing::whole(namespace) };
        let (listed, version) = if has_spec_to_read(definition) {
            let reduce = |object: Object| {
                options.on_body.inspect(|show| show(&object));
                Some(Facts::by_rules(rules, &object, definition))
            };
            cluster.list_versioned(kind, listing, reduce).await?
        } else {
            cluster.list_metadata(kind, listing, |object| Some(Facts::of_metadata(rules, &object, definition))).await?
        };
        facts.extend(listed);
        first_version.get_or_insert(version);
    }
    Ok((facts, first_version.unwrap_or_default()))
}

/// The data of Secrets and ConfigMaps is never fetched.
pub(crate) fn has_spec_to_read(definition: &Definition) -> bool {
    definition.selectable && !definition.kind.group.is_empty()
}
