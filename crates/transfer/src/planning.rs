//! Turns a snapshot of the source, and what the target holds, into a plan.

use std::collections::{HashMap, HashSet};

use ferry_graph::{Code, EdgeKind, Fate, Finding, Graph, Key, Object, Reason, Stage, Step};

use crate::adaptation_checks::collisions;
use crate::item::Item;
use crate::object::content::{completed, differences, digest, has_only_defaults_more};
use crate::object::marks;
use crate::plan::Plan;
use crate::snapshot::SourceSnapshot;

const FIELDS_NAMED: usize = 3;

/// The plan, and what on the target stands in its way. `earlier` says what the operation has put there so far.
///
/// A copy whose original has left the selection stays in the plan as `LeftBehind`, to be removed.
pub fn plan(
    snapshot: &SourceSnapshot,
    mut earlier: Plan,
    on_target: &HashMap<Key, Object>,
    operation: &str,
) -> (Plan, Vec<Finding>) {
    earlier.fill_in_originals(&snapshot.objects);
    earlier.recognize_copies(on_target, operation);
    let SourceSnapshot { graph, objects, adaptation, .. } = snapshot;
    let mut plan = Plan::default();
    let mut findings = collisions(snapshot);
    let mut shared = HashSet::new();
    let steps = graph.order();
    let owners: HashSet<usize> = steps.iter().flat_map(|step| step.after.iter().copied()).collect();
    let mut named_by = named_by(graph);
    for step in steps {
        let node = &graph.nodes[step.node];
        let source = &objects[&node.key];
        let has_shared_owner = step.after.iter().any(|owner| shared.contains(owner));
        if node.fate == Fate::Copied && (node.key.namespace.is_empty() || has_shared_owner) {
            shared.insert(step.node);
        }
        // A pool that nothing pauses must never see a claim without what the claim was given. So it comes last.
        let rules = adaptation.rules.of(&node.key);
        let comes_last = rules.hands_out.is_some() && rules.pause.is_none() && !owners.contains(&step.node);
        let mut item = item_of(snapshot, &step, &mut named_by, operation);
        if comes_last {
            item.stage = Stage::Bindings;
        }
        item.target = on_target.get(&item.target_key()).cloned();
        if let Some(known) = earlier.get(&node.key).filter(|known| known.is_created()) {
            item.target_state = known.target_state.clone();
            item.digest = known.digest.clone();
            item.base = known.base.clone();
            item.untried = false;
        } else {
            let desired = adaptation.desired(source);
            item.digest = digest(&desired);
            if let Some(found) = item.target.clone() {
                findings.extend(objection(&desired, &found, shared.contains(&step.node)));
                item.adopt(&found, Some(desired));
            }
        }
        plan.put(item);
    }
    for obsolete in earlier.filter(|item| item.is_created() && !objects.contains_key(&item.key)) {
        plan.put(Item { fate: Fate::LeftBehind, source: None, ..obsolete });
    }
    (plan, findings)
}

/// The items of a snapshot that is only saved. Nothing is compared with them, so they lack their costly digests.
pub fn outline(snapshot: &SourceSnapshot, operation: &str) -> Plan {
    let mut named_by = named_by(&snapshot.graph);
    let mut plan = Plan::default();
    for step in snapshot.graph.order() {
        plan.put(item_of(snapshot, &step, &mut named_by, operation));
    }
    plan
}

fn item_of(snapshot: &SourceSnapshot, step: &Step, named_by: &mut NamedBy, operation: &str) -> Item {
    let SourceSnapshot { graph, objects, adaptation, .. } = snapshot;
    let node = &graph.nodes[step.node];
    let mut item = Item::new(&objects[&node.key], node.fate, step.stage, operation, adaptation);
    item.after = step.after.iter().map(|&owner| graph.nodes[owner].uid.clone()).collect();
    item.named_by = named_by.remove(&step.node).unwrap_or_default();
    item
}

/// For each node that is selected only because others name it: the UIDs of those.
type NamedBy = HashMap<usize, Vec<String>>;

fn named_by(graph: &Graph) -> NamedBy {
    let mut named_by = NamedBy::new();
    for node in graph.nodes.iter().filter(|node| node.is_selected()) {
        for edge in &node.edges {
            if edge.kind == EdgeKind::Reference && graph.nodes[edge.to].reason == Reason::Referenced {
                named_by.entry(edge.to).or_default().push(node.uid.clone());
            }
        }
    }
    named_by
}

/// What speaks against adopting the target's object. `shared`: it is cluster-scoped, or under such an owner.
pub(crate) fn objection(desired: &Object, found: &Object, shared: bool) -> Option<Finding> {
    let found = &completed(desired, found);
    let mut fields = differences(desired, found);
    if fields.len() > FIELDS_NAMED {
        fields.splice(FIELDS_NAMED.., ["and more".into()]);
    }
    let differs = format!("the target has a different object of this name (see {})", fields.join(", "));
    let finding = if found.meta().deletion_timestamp.is_some() {
        Finding::blocker(
            Code::TargetTerminating,
            "the target is deleting an object of this name",
            "wait until it is gone",
        )
    } else if !fields.is_empty() && shared {
        Finding::warning(
            Code::TargetDiffers,
            format!("{differs}, which is kept"),
            "check that it serves these Clusters",
        )
    } else if !fields.is_empty() && !found.key().is_cluster() && has_only_defaults_more(desired, found) {
        Finding::warning(Code::TargetDiffers, format!("{differs}, but only by its defaults, so it is adopted"), "")
    } else if !fields.is_empty() {
        Finding::blocker(Code::TargetDiffers, differs, "make the two equal, or remove the target's")
    } else if found.key().is_cluster() && !marks::is_paused(found) {
        running_on_target()
    } else {
        return None;
    };
    Some(finding.about(desired.key()))
}

pub(crate) fn running_on_target() -> Finding {
    Finding::blocker(Code::RunningOnTarget, "the target is already running it", "decide which side manages it")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::samples::{self, OPERATION, by_key, patched};

    #[test]
    fn an_equal_object_is_adopted_and_a_different_or_running_one_blocks() {
        let [cluster, machine, secret] = samples::fleet();
        let running = patched(&cluster, json!({"spec": {"paused": null}}));
        let different = patched(&machine, json!({"spec": {"other": true}}));
        let on_target = by_key(&[running, different, secret.clone()]);
        let (plan, findings) = plan(&samples::snapshot(&samples::fleet()), Plan::default(), &on_target, OPERATION);
        assert_eq!(Vec::from_iter(findings.iter().map(Finding::code)), [Code::RunningOnTarget, Code::TargetDiffers]);
        assert!(plan.get(secret.key()).unwrap().is_adopted());
    }

    #[test]
    fn a_copy_whose_original_has_gone_is_kept_in_the_plan_to_be_removed() {
        let fleet = samples::fleet();
        let (plan, findings) =
            plan(&samples::snapshot(&fleet[..2]), samples::copied(&fleet), &by_key(&fleet), OPERATION);
        assert_eq!(findings, []);
        assert!(plan.items().all(Item::is_created));
        assert_eq!(Vec::from_iter(plan.items().map(Item::is_wanted)), [true, true, false]);
    }
}
