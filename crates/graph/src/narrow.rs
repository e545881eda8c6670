//! Narrows the selection of whole namespaces to what the chosen Clusters use.

use std::collections::{BTreeSet, HashMap, HashSet};

use crate::hints::Candidates;
use crate::inseparable::InseparableGroups;
use crate::links::Links;
use crate::{Code, Finding, Key, MoveLabel, Reason, Scope};

/// What a choice leaves of a selection.
#[derive(Default)]
pub(crate) struct Narrowed {
    /// The selected nodes that a staying Cluster uses too.
    pub shared: Vec<usize>,
    /// The nodes that the chosen Clusters own or have claimed.
    pub own: Vec<usize>,
    /// The nodes that stay although they are asked for, since nothing ties them to any Cluster.
    pub loose: Vec<usize>,
    pub findings: Vec<Finding>,
}

/// Marks as [`Reason::NotChosen`] what no chosen Cluster uses.
pub(crate) fn narrow(links: &Links<'_>, reasons: &mut [Reason], groups: &InseparableGroups, scope: &Scope) -> Narrowed {
    if scope.choice.is_everything() {
        return Narrowed::default();
    }
    let facts = links.facts;
    let selection = Selection::new(links, reasons);
    let all = || 0..facts.len();
    let clusters: Vec<usize> = all().filter(|&node| selection.has(node) && facts[node].key.is_cluster()).collect();
    let (chosen, staying): (Vec<usize>, Vec<usize>) =
        clusters.iter().partition(|&&node| scope.choice.covers(&facts[node].key, &facts[node].labels));
    let mut findings =
        scope.choice.misfits(&Vec::from_iter(clusters.iter().map(|&it| (&facts[it].key, &facts[it].labels))));
    findings.extend(groups.parted(links, &chosen, &staying));

    let chosen = selection.cluster_set(&chosen, true);
    let staying = selection.cluster_set(&staying, false);
    findings.extend(selection.claimed_by_both(&chosen, &staying));
    let taken = selection.used(&chosen, &staying, []);
    let kept = selection.used(&staying, &chosen, []);

    // No Cluster shows a tie to these, but a label or an option says that they are needed.
    let is_included = |node: usize| reasons[node] == Reason::Included && !scope.everything;
    let is_asked_for = |node: usize| match reasons[node] {
        Reason::Included if scope.everything => links.edges[node].iter().all(|edge| !edge.is_ownership()),
        reason => reason.is_root() && reason != Reason::Root,
    };
    let is_loose = |node: &usize| is_asked_for(*node) && !taken[*node] && !kept[*node];
    let stays_near = |key: &Key| staying.namespaces.contains(key.namespace.as_str());
    let goes_along = |node: &usize| {
        let key = &facts[*node].key;
        let has_its_turn = chosen.namespaces.contains(key.namespace.as_str()) && (is_inert(key) || !stays_near(key));
        has_its_turn || is_included(*node) || !scope.namespaces.contains(&key.namespace)
    };
    let included_copies = all().filter(|&node| is_included(node) && is_inert(&facts[node].key));
    let may_serve_others = |node: &usize| is_inert(&facts[*node].key) && stays_near(&facts[*node].key);
    let companions = all().filter(is_loose).filter(goes_along).chain(included_copies);
    let loose = Vec::from_iter(all().filter(is_loose));
    let taken = selection.used(&chosen, &staying, companions.filter(|_| !chosen.seeds.is_empty()));
    let kept = selection.used(&staying, &chosen, all().filter(is_loose).filter(may_serve_others));

    for node in all().filter(|&node| !taken[node]) {
        if reasons[node].is_selected() {
            reasons[node] = Reason::NotChosen;
        }
    }
    let own = all().filter(|&node| chosen.own[node]).collect();
    let loose = loose.into_iter().filter(|&node| !taken[node]).collect();
    Narrowed { own, loose, shared: all().filter(|&node| taken[node] && kept[node]).collect(), findings }
}

/// Whether it is mere data, so that having it on both sides gives no machine a second manager.
fn is_inert(key: &Key) -> bool {
    key.group.is_empty() || key.kind.ends_with("Identity") || key.kind.ends_with("Template")
}

/// The chosen Clusters, or the others.
struct ClusterSet<'a> {
    is_leaving: bool,
    /// They and the ClusterResourceSets that select them.
    seeds: Vec<usize>,
    /// What they own, or have claimed.
    own: Vec<bool>,
    namespaces: HashSet<&'a str>,
}

/// The selection of the whole namespaces.
struct Selection<'a> {
    links: &'a Links<'a>,
    selected: Vec<bool>,
    /// What is selected whichever Clusters there are.
    anchored: Vec<bool>,
    /// The objects that no Cluster owns but that say they serve a node, such as a bare-metal host or a Helm release.
    claimed: HashMap<usize, Vec<usize>>,
    /// The pools with a move label that a node seems to name. Others may use them too.
    hinted: HashMap<usize, Vec<usize>>,
}

impl<'a> Selection<'a> {
    fn new(links: &'a Links<'a>, reasons: &[Reason]) -> Self {
        let is_no_cluster = |node: &usize| !links.facts[*node].key.is_cluster();
        let owned =
            links.reachable((0..reasons.len()).filter(|node| !is_no_cluster(node)), |node| links.owned_by(node));
        let mut claimed: HashMap<usize, Vec<usize>> = HashMap::new();
        for node in (0..reasons.len()).filter(|&node| !owned[node] && reasons[node] != Reason::Root) {
            let object = &links.facts[node];
            let cluster = object.cluster_name.as_ref().map(|name| Key::cluster(&object.key.namespace, name));
            let served = links.holders(node).chain(cluster.and_then(|key| links.named(&key)));
            served.for_each(|served| claimed.entry(served).or_default().push(node));
        }
        // A host with a move label may say nothing of its machine, while the machine has the host's name.
        // Data needs no such guess, since each side can have a copy.
        let is_claimed: HashSet<usize> = claimed.values().flatten().copied().collect();
        let is_labelled = |node: usize| reasons[node] != Reason::Root && links.facts[node].label != MoveLabel::None;
        let is_free = |node: usize| is_labelled(node) && !owned[node] && !is_claimed.contains(&node);
        let is_host = |node: usize| is_free(node) && !is_inert(&links.facts[node].key) && !links.facts[node].is_pool();
        let hosts = Candidates::new(links.facts, is_host, |node| owned[node]);
        let pools =
            Candidates::new(links.facts, |node| is_free(node) && links.facts[node].is_pool(), |node| owned[node]);
        let mut hinted: HashMap<usize, Vec<usize>> = HashMap::new();
        for node in (0..reasons.len()).filter(|&node| reasons[node].is_selected()) {
            for host in hosts.named_by(node).into_iter().filter(|_| owned[node]) {
                claimed.entry(node).or_default().push(host);
            }
            for named in pools.named_by(node) {
                hinted.entry(node).or_default().push(named);
            }
        }
        let roots = (0..reasons.len()).filter(|&node| reasons[node].is_root()).filter(is_no_cluster);
        let anchored =
            links.reachable(roots, |node| links.owned_by(node).chain(links.needs(node)).filter(is_no_cluster));
        Self { links, selected: reasons.iter().map(|reason| reason.is_selected()).collect(), anchored, claimed, hinted }
    }

    fn has(&self, node: usize) -> bool {
        self.selected[node]
    }

    /// A walk never leads from one Cluster into another.
    fn may_enter(&self, node: usize) -> bool {
        self.has(node) && !self.links.facts[node].key.is_cluster()
    }

    fn members(&self, node: usize) -> impl Iterator<Item = usize> {
        self.links.owned_by(node).chain(self.claimed.get(&node).into_iter().flatten().copied())
    }

    fn cluster_set(&self, clusters: &[usize], is_leaving: bool) -> ClusterSet<'a> {
        let facts = self.links.facts;
        let mut by_namespace: HashMap<&str, Vec<usize>> = HashMap::new();
        clusters.iter().for_each(|&node| by_namespace.entry(&facts[node].key.namespace).or_default().push(node));
        let selects_one = |set: &usize| {
            let mut near = by_namespace.get(facts[*set].key.namespace.as_str()).into_iter().flatten();
            facts[*set].selector.as_ref().is_some_and(|selector| near.any(|&it| selector.matches(&facts[it].labels)))
        };
        let sets = (0..facts.len()).filter(|&node| self.has(node) && facts[node].key.is_resource_set());
        ClusterSet {
            is_leaving,
            seeds: sets.filter(selects_one).chain(clusters.iter().copied()).collect(),
            own: self
                .links
                .reachable(clusters.iter().copied(), |node| self.members(node).filter(|&it| self.may_enter(it))),
            namespaces: by_namespace.into_keys().collect(),
        }
    }

    /// Such an object may be a shared setting, or a host that only one side may manage. Ferry cannot tell which.
    fn claimed_by_both(&self, ours: &ClusterSet<'_>, theirs: &ClusterSet<'_>) -> Vec<Finding> {
        let key = |node: usize| &self.links.facts[node].key;
        let claimed = BTreeSet::from_iter(self.claimed.values().flatten().copied());
        let contested = claimed.into_iter().filter(|&node| ours.own[node] && theirs.own[node] && !is_inert(key(node)));
        let message = "a chosen Cluster and one that stays both seem to name it, so it will be on both sides";
        let remedy = "if it stands for a machine, move those Clusters together";
        contested.map(|node| Finding::warning(Code::ManagedTwice, message, remedy).about(key(node))).collect()
    }

    /// All that a set's Clusters use, with some more seeds. Of the other set's own objects, only those by name.
    fn used(&self, ours: &ClusterSet<'_>, theirs: &ClusterSet<'_>, more: impl IntoIterator<Item = usize>) -> Vec<bool> {
        let links = self.links;
        links.reachable(ours.seeds.iter().copied().chain(more), |node| {
            // An owner that only a leaving Cluster names would never be selected again, so it is not kept.
            let owners = links.owners(node).filter(|&it| ours.is_leaving || self.anchored[it] || ours.own[it]);
            let kin = self.members(node).chain(owners).filter(|&it| ours.own[it] || !theirs.own[it]);
            let named = links.facts[node].mentions.iter().chain(&links.facts[node].pools);
            kin.chain(links.needs(node))
                .chain(named.filter_map(|key| links.named(key)))
                .chain(self.hinted.get(&node).into_iter().flatten().copied())
                .filter(|&it| self.may_enter(it))
        })
    }
}
