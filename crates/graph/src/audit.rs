//! Finds what a move would drop or break, so that nothing is lost in silence.

use crate::links::Links;
use crate::object::group_of;
use crate::{CLUSTERCTL_LABEL, Facts, Fate, Finding, Key, Kind, OwnerRef, Reason, Scope};

pub(crate) fn audit(links: &Links<'_>, reasons: &[Reason], fates: &[Fate], scope: &Scope) -> Vec<Finding> {
    let mut needed_by = vec![None; fates.len()];
    for node in (0..fates.len()).filter(|&node| fates[node] != Fate::LeftBehind) {
        links.needs(node).for_each(|needed| needed_by[needed] = Some(node));
    }
    let audit = Audit { links, reasons, fates, scope };
    let mut findings: Vec<Finding> = audit.unmatched_includes().collect();
    for (node, object) in links.facts.iter().enumerate() {
        let found = match fates[node] {
            Fate::LeftBehind => audit.left_behind(node, needed_by[node]).into_iter().collect(),
            fate => audit.selected(object, fate),
        };
        findings.extend(found.into_iter().map(|finding| finding.about(&object.key)));
    }
    findings.dedup();
    findings
}

struct Audit<'a> {
    links: &'a Links<'a>,
    reasons: &'a [Reason],
    fates: &'a [Fate],
    scope: &'a Scope,
}

impl Audit<'_> {
    fn is_selected(&self, node: usize) -> bool {
        self.fates[node] != Fate::LeftBehind
    }

    fn unmatched_includes(&self) -> impl Iterator<Item = Finding> {
        // The Clusters of other namespaces cannot be included, and a match would give away that they exist.
        let is_within_reach = |it: &&Facts| !it.key.is_cluster() || self.scope.namespaces.contains(&it.key.namespace);
        let facts = self.links.facts.iter().filter(is_within_reach);
        let patterns = self.scope.include_objects.iter();
        patterns
            .filter(move |pattern| !facts.clone().any(|object| pattern.covers(&object.key, &object.kind.plural)))
            .map(|pattern| {
                Finding::blocker("INCLUDE_NOT_FOUND", format!("no object matches {pattern}"), "correct --include")
            })
    }

    fn selected(&self, object: &Facts, fate: Fate) -> Vec<Finding> {
        let mut findings: Vec<Finding> =
            object.owners.iter().filter_map(|owner| self.foreign_owner(object, owner)).collect();
        if object.terminating {
            findings.push(Finding::blocker(
                "TERMINATING",
                "it is being deleted, and a copy would bring it back to life",
                "wait until it is gone",
            ));
        }
        if let Some(tool) = object.applied_by.filter(|_| fate == Fate::Moved) {
            let finding = Finding::blocker(
                "GITOPS_MANAGED",
                format!("{tool} manages it, and would create it again on the source"),
                format!("stop {tool} from syncing it on the source, then pass --accept-gitops"),
            );
            findings.push(if self.scope.accept_gitops { finding.lenient() } else { finding });
        }
        findings.extend(object.mentions.iter().filter(|key| self.stays(key)).map(|key| {
            Finding::warning(
                "NAMED_OBJECT_STAYS",
                format!("its spec names {key}, which is not selected"),
                format!("pass --include {}, or create it on the target", pattern_for(key)),
            )
        }));
        let holders = object.uids_in_spec.iter().filter_map(|uid| self.links.with_uid(uid));
        findings.extend(holders.filter(|&holder| self.is_selected(holder)).map(|holder| {
            Finding::warning(
                "UID_IN_SPEC",
                format!(
                    "its spec holds the UID of {}, which gets a new one on the target",
                    self.links.facts[holder].key
                ),
                "check whether its provider relies on that UID; the summary maps old UIDs to new",
            )
        }));
        findings
    }

    fn stays(&self, mentioned: &Key) -> bool {
        match self.links.named(mentioned) {
            Some(node) => !self.is_selected(node),
            // Other namespaces were not read, so the Secret may well be there.
            None => {
                let namespace = &mentioned.namespace;
                mentioned.is_secret() && !namespace.is_empty() && !self.scope.namespaces.contains(namespace)
            }
        }
    }

    fn foreign_owner(&self, object: &Facts, owner: &OwnerRef) -> Option<Finding> {
        let (key, plural) = match self.links.with_uid(&owner.uid) {
            // An object that Clusters share gets each of them as an owner when that one arrives.
            Some(node) if self.is_selected(node) || self.reasons[node] == Reason::NotChosen => return None,
            Some(node) => (self.links.facts[node].key.clone(), self.links.facts[node].kind.plural.clone()),
            None => (
                Key::new(group_of(&owner.api_version), &owner.kind, &object.key.namespace, &owner.name),
                Kind::usual_plural(&owner.kind),
            ),
        };
        if self.scope.drop_owners.iter().any(|pattern| pattern.covers(&key, &plural)) {
            return Some(Finding::warning("OWNER_DROPPED", format!("its copy will not have the owner {key}"), ""));
        }
        let name = format!("{}/{}", key.kind, key.name);
        let (message, remedy) = if self.scope.everything {
            (format!("its owner {key} is not in the backup"), format!("pass --drop-owner {name}"))
        } else {
            (
                format!("its owner {key} is not selected, so the target would garbage-collect it"),
                format!("pass --include {name} to take the owner along, or --drop-owner {name}"),
            )
        };
        Some(Finding::blocker("FOREIGN_OWNER", message, remedy))
    }

    fn left_behind(&self, node: usize, needed_by: Option<usize>) -> Option<Finding> {
        let object = &self.links.facts[node];
        let moved_owner = self.links.owners(node).find(|&owner| self.fates[owner] == Fate::Moved);
        let tie = match (moved_owner, needed_by) {
            (Some(owner), _) => format!("its owner {} moves", self.links.facts[owner].key),
            (None, Some(user)) => format!("{} needs it", self.links.facts[user].key),
            (None, None) => return None,
        };
        // Only a CRD can be labelled, and the group of a CRD has a dot.
        Some(if !object.selectable && object.key.group.contains('.') {
            Finding::blocker(
                "UNLABELLED_KIND",
                format!("{tie}, but its CRD lacks the label {CLUSTERCTL_LABEL}, so it would be lost"),
                format!("pass --include-kind {}, or label the CRD", object.kind),
            )
        } else {
            Finding::warning(
                "DEPENDENT_STAYS",
                format!("{tie}, but it is not selected; it stays on the source, without moved owners"),
                format!("pass --include {} to take it along", pattern_for(&object.key)),
            )
        })
    }
}

fn pattern_for(key: &Key) -> String {
    let parts = [&key.kind, &key.namespace, &key.name];
    parts.into_iter().filter(|part| !part.is_empty()).map(String::as_str).collect::<Vec<_>>().join("/")
}
