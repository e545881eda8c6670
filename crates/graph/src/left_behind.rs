//! Finds what stays on the source although something ties it to the move, so that nothing is lost in silence.

use std::collections::{HashMap, HashSet};

use crate::hints::Candidates;
use crate::links::Links;
use crate::narrow::Narrowed;
use crate::{CLUSTERCTL_LABEL, Code, Facts, Fate, Finding, Key, MoveLabel, Reason, Scope};

/// Why an object that stays is worth a word. The strongest comes first, and each holds the other node.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Tie {
    /// It is a ClusterClass or a ClusterResourceSet of the namespaces.
    Root,
    /// Cluster API itself follows the reference.
    ReferencedBy(usize),
    OwnedBy(usize),
    NeededBy(usize),
    BelongsTo(usize),
    NamedBy(usize),
    LabelledFor(usize),
    MoveLabel,
}

pub(crate) fn left_behind(
    links: &Links<'_>,
    reasons: &[Reason],
    fates: &[Fate],
    narrowed: &Narrowed,
    scope: &Scope,
) -> Vec<Finding> {
    let ties = Ties { links, reasons, fates, scope };
    let mut strongest: HashMap<usize, Tie> = HashMap::new();
    let loose = narrowed.loose.iter().map(|&node| (node, Tie::MoveLabel));
    for (node, tie) in ties.firm().into_iter().chain(ties.seeming()).chain(loose.filter(|_| !scope.everything)) {
        strongest.entry(node).and_modify(|known| *known = tie.min(*known)).or_insert(tie);
    }
    let finding = |node: usize| Some(finding(links, node, *strongest.get(&node)?)?.about(&links.facts[node].key));
    (0..fates.len()).filter_map(finding).collect()
}

struct Ties<'a> {
    links: &'a Links<'a>,
    reasons: &'a [Reason],
    fates: &'a [Fate],
    scope: &'a Scope,
}

impl Ties<'_> {
    fn stays(&self, node: usize) -> bool {
        self.fates[node] == Fate::LeftBehind
    }

    /// Owner references, references and rules. The walk goes on through unlabelled kinds, as selection will once
    /// they are included, so that one refusal names them all.
    fn firm(&self) -> Vec<(usize, Tie)> {
        let Self { links, scope, .. } = *self;
        let all = || 0..self.fates.len();
        let is_unlabelled_root = |node: &usize| {
            let Facts { key, selectable, .. } = &links.facts[*node];
            !selectable && (key.is_class() || key.is_resource_set()) && scope.namespaces.contains(&key.namespace)
        };
        let mut ties = Vec::from_iter(all().filter(is_unlabelled_root).map(|node| (node, Tie::Root)));
        let mut pending = Vec::from_iter(all().filter(|&node| !self.stays(node)).chain(ties.iter().map(|it| it.0)));
        let mut walked = HashSet::new();
        while let Some(node) = pending.pop() {
            let object = &links.facts[node];
            let is_referenced = |to: usize| object.references.iter().any(|key| links.named(key) == Some(to));
            let need = |to| (to, if is_referenced(to) { Tie::ReferencedBy(node) } else { Tie::NeededBy(node) });
            let leaves = self.fates[node] != Fate::Copied;
            let owned = links.owned_by(node).filter(|_| leaves).map(|to| (to, Tie::OwnedBy(node)));
            let held = links.belongings(node).filter(|_| leaves).map(|to| (to, Tie::BelongsTo(node)));
            for (to, tie) in links.needs(node).map(need).chain(owned).chain(held).filter(|(to, _)| self.stays(*to)) {
                let target = &links.facts[to];
                // Below an unlabelled object, what is selectable will follow it without another option.
                let would_follow = self.stays(node) && target.selectable;
                if !would_follow && (!self.stays(node) || is_unlabelled(target)) {
                    ties.push((to, tie));
                }
                if (is_unlabelled(target) || would_follow) && !target.key.is_cluster() && walked.insert(to) {
                    pending.push(to);
                }
            }
        }
        ties
    }

    /// Labels, and names that only look like references.
    fn seeming(&self) -> Vec<(usize, Tie)> {
        let Self { links, scope, .. } = *self;
        let all = || 0..self.fates.len();
        // The audit of the selected objects reports these.
        let mentioned = all().filter(|&node| !self.stays(node)).flat_map(|node| &links.facts[node].mentions);
        let mentioned: HashSet<usize> = mentioned.filter_map(|key| links.named(key)).collect();
        let is_candidate = |node: usize| {
            self.reasons[node] == Reason::NotSelected
                && !links.facts[node].key.is_cluster()
                && !mentioned.contains(&node)
        };
        let candidates = Candidates::new(links.facts, is_candidate, |node| !is_candidate(node));
        let mut ties = Vec::new();
        for (node, object) in links.facts.iter().enumerate() {
            if self.fates[node] == Fate::Moved {
                ties.extend(candidates.named_by(node).into_iter().map(|named| (named, Tie::NamedBy(node))));
            }
            if !is_candidate(node) {
                continue;
            }
            let cluster = object.cluster_name.as_ref().map(|name| Key::cluster(&object.key.namespace, name));
            let moving = cluster.and_then(|key| links.named(&key)).filter(|&cluster| !self.stays(cluster));
            ties.extend(moving.map(|cluster| (node, Tie::LabelledFor(cluster))));
            let is_in_reach = object.key.namespace.is_empty() || scope.namespaces.contains(&object.key.namespace);
            if object.label != MoveLabel::None && is_in_reach {
                ties.push((node, Tie::MoveLabel));
            }
        }
        ties
    }
}

/// Only a CRD can be labelled, and the group of a CRD has a dot.
fn is_unlabelled(object: &Facts) -> bool {
    !object.selectable && !object.stays_by_rule() && object.key.group.contains('.')
}

fn finding(links: &Links<'_>, node: usize, tie: Tie) -> Option<Finding> {
    let object = &links.facts[node];
    let key = |other: usize| &links.facts[other].key;
    let cause = match tie {
        Tie::Root => "it is in the namespaces".into(),
        Tie::OwnedBy(owner) => format!("its owner {} moves", key(owner)),
        Tie::ReferencedBy(user) | Tie::NeededBy(user) => format!("{} needs it", key(user)),
        Tie::BelongsTo(holder) => format!("it belongs to {}", key(holder)),
        Tie::NamedBy(namer) => format!("{} seems to name it", key(namer)),
        Tie::LabelledFor(cluster) => format!("it is labelled for {}", key(cluster)),
        Tie::MoveLabel => "it has a move label, or a rule in place of one".into(),
    };
    let include = format!("pass --include {} to take it along", object.key.pattern());
    let kind = &object.kind;
    // A provider's own kinds rebuild their status. Another's controller may take a copy without one for new work.
    let with_status = object.has_status && !object.key.is_of_cluster_api();
    let status = if with_status { format!(" --copy-status {kind}") } else { String::new() };
    Some(match (tie, &object.moves) {
        (Tie::ReferencedBy(_), Some((_, file))) if object.stays_by_rule() => Finding::blocker(
            Code::NeededKindStays,
            format!("{cause}, but its kind stays, by {file}"),
            "Cluster API cannot work without it, so do not leave its kind behind",
        ),
        // What is merely owned or named is what such a rule is for.
        _ if object.stays_by_rule() && !matches!(tie, Tie::NeededBy(_) | Tie::BelongsTo(_)) => return None,
        (Tie::Root | Tie::ReferencedBy(_), _) if is_unlabelled(object) => Finding::blocker(
            Code::UnlabelledKind,
            format!("{cause}, but its CRD lacks the label {CLUSTERCTL_LABEL}, so it would be lost"),
            format!("pass --include-kind {kind}, or label the CRD"),
        ),
        (Tie::OwnedBy(_) | Tie::NeededBy(_) | Tie::BelongsTo(_), _) if is_unlabelled(object) => Finding::blocker(
            Code::UnlabelledKind,
            format!("{cause}, but its CRD lacks the label {CLUSTERCTL_LABEL}, so it would be lost"),
            format!("pass --include-kind {kind}{status}, or label the CRD; if it is no loss, pass --leave-kind {kind}"),
        ),
        (Tie::NamedBy(_) | Tie::LabelledFor(_) | Tie::BelongsTo(_), _) => {
            Finding::warning(Code::RelatedObjectStays, format!("{cause}, but it stays on the source"), include)
        }
        (Tie::MoveLabel, _) => {
            Finding::warning(Code::LabelledObjectStays, format!("{cause}, but it stays on the source"), include)
        }
        (Tie::Root | Tie::ReferencedBy(_) | Tie::OwnedBy(_) | Tie::NeededBy(_), _) => Finding::warning(
            Code::DependentStays,
            format!("{cause}, but it is not selected; it stays on the source, without moved owners"),
            include,
        ),
    })
}
