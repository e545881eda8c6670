//! Finds what a move would break in the objects that it takes.

use crate::links::Links;
use crate::object::group_of;
use crate::rules::Relation;
use crate::{Code, Facts, Fate, Finding, Key, Kind, OwnerRef, Reason, Scope};

pub(crate) fn audit(links: &Links<'_>, reasons: &[Reason], fates: &[Fate], scope: &Scope) -> Vec<Finding> {
    let audit = Audit { links, reasons, fates, scope };
    let mut findings: Vec<Finding> = audit.unmatched_includes().collect();
    for node in (0..fates.len()).filter(|&node| audit.is_selected(node)) {
        findings.extend(audit.selected(node).into_iter().map(|finding| finding.about(&links.facts[node].key)));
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
                let remedy = "correct --include; for an object in another namespace, write KIND/NAMESPACE/NAME";
                Finding::blocker(Code::IncludeNotFound, format!("no object matches {pattern}"), remedy)
            })
    }

    fn selected(&self, node: usize) -> Vec<Finding> {
        let object = &self.links.facts[node];
        let fate = self.fates[node];
        let mut findings: Vec<Finding> =
            object.owners.iter().filter_map(|owner| self.foreign_owner(object, owner)).collect();
        if object.terminating {
            findings.push(Finding::blocker(
                Code::Terminating,
                "it is being deleted, and a copy would bring it back to life",
                "wait until it is gone",
            ));
        }
        if let Some(tool) = object.applied_by.filter(|_| fate == Fate::Moved) {
            let finding = Finding::blocker(
                Code::GitopsManaged,
                format!("{tool} manages it, and would create it again on the source"),
                format!("stop {tool} from syncing it on the source, then pass --accept-gitops"),
            );
            findings.push(if self.scope.accept_gitops { finding.lenient() } else { finding });
        }
        if fate == Fate::Copied && !self.scope.everything {
            findings.extend(self.on_both_sides(node));
        }
        if fate == Fate::Moved && !self.scope.everything {
            findings.extend(self.taken_from_its_holder(object));
        }
        findings.extend(object.mentions.iter().filter_map(|key| self.staying(key)).map(|key| {
            Finding::warning(
                Code::NamedObjectStays,
                format!("its spec names {key}, which is not selected"),
                format!("pass --include {}, or create it on the target", key.pattern()),
            )
        }));
        let holders = object.uids_in_spec.iter().filter_map(|uid| self.links.with_uid(uid));
        findings.extend(holders.filter(|&holder| self.is_selected(holder)).map(|holder| {
            Finding::warning(
                Code::UidInSpec,
                format!(
                    "its spec holds the UID of {}, which gets a new one on the target",
                    self.links.facts[holder].key
                ),
                "check whether its provider relies on that UID; with `-o json`, summary.uids has the new one",
            )
        }));
        findings
    }

    /// What speaks against having an object run on the source and on the target.
    fn on_both_sides(&self, node: usize) -> Option<Finding> {
        let object = &self.links.facts[node];
        if let Some(things) = &object.hands_out {
            let message = format!("it is copied and stays on the source too, so both could hand out the same {things}");
            return Some(Finding::warning(Code::PoolCopied, message, "afterwards, pause or delete one of the two"));
        }
        let holder = self.links.holders(node).find(|&holder| self.fates[holder] == Fate::Moved)?;
        let namespace = &object.key.namespace;
        let message = format!("it belongs to {}, but would stay on the source too", self.links.facts[holder].key);
        if namespace.is_empty() {
            return Some(Finding::warning(Code::ManagedTwice, message, "afterwards, stop the source from managing it"));
        }
        let remedy = format!("two controllers would manage it; add --namespace {namespace}");
        self.is_outside(&object.key).then(|| Finding::blocker(Code::ManagedTwice, message, remedy))
    }

    /// A namespace of hosts must not leave without the machines that run on them.
    fn taken_from_its_holder(&self, object: &Facts) -> Option<Finding> {
        let holder = object.named_as(Relation::BelongsTo).find(|key| self.is_outside(key))?;
        let message = format!("it belongs to {holder}, which stays on the source");
        Some(Finding::blocker(Code::ClustersParted, message, format!("add --namespace {}", holder.namespace)))
    }

    fn is_outside(&self, key: &Key) -> bool {
        !key.namespace.is_empty() && !self.scope.namespaces.contains(&key.namespace)
    }

    /// The real name of a mentioned object, if it stays. The mention does not say whether it is cluster-scoped.
    fn staying<'a>(&'a self, mentioned: &'a Key) -> Option<&'a Key> {
        match self.links.named(mentioned) {
            Some(node) => (!self.is_selected(node)).then(|| &self.links.facts[node].key),
            // Other namespaces may not have been read, so the Secret may well be there.
            None => (mentioned.is_secret() && self.is_outside(mentioned)).then_some(mentioned),
        }
    }

    fn foreign_owner(&self, object: &Facts, owner: &OwnerRef) -> Option<Finding> {
        let known = self.links.with_uid(&owner.uid);
        let (key, plural) = match known {
            // An object that Clusters share gets each of them as an owner when that one arrives.
            Some(node) if self.is_selected(node) || self.reasons[node] == Reason::NotChosen => return None,
            Some(node) => (self.links.facts[node].key.clone(), self.links.facts[node].kind.plural.clone()),
            None => (
                Key::new(group_of(&owner.api_version), &owner.kind, &object.key.namespace, &owner.name),
                Kind::usual_plural(&owner.kind),
            ),
        };
        if self.scope.drop_owners.iter().any(|pattern| pattern.covers(&key, &plural)) {
            return Some(Finding::warning(Code::OwnerDropped, format!("its copy will not have the owner {key}"), ""));
        }
        let name = format!("{}/{}", key.kind, key.name);
        let (message, remedy) = if self.scope.everything {
            (format!("its owner {key} is not in the backup"), format!("pass --drop-owner {name}"))
        } else {
            let message = format!("its owner {key} is not selected, so the target would garbage-collect it");
            match known {
                Some(_) => (
                    message,
                    format!("pass --include {} to take the owner along, or --drop-owner {name}", key.pattern()),
                ),
                // It is gone, or of a kind that Ferry cannot move.
                None => (message, format!("pass --drop-owner {name}")),
            }
        };
        Some(Finding::blocker(Code::ForeignOwner, message, remedy))
    }
}
