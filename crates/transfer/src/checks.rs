//! Which findings stop a move, a backup or a restore.

use std::collections::{BTreeMap, HashMap, HashSet};

use ferry_graph::{Code, EdgeKind, Finding, Key, Object, Scope, readiness};
use serde_json::Value;

use crate::adaptation_checks::hazards;
use crate::item::Item;
use crate::object::content::differences;
use crate::object::{managers, marks};
use crate::plan::Plan;
use crate::planning::running_on_target;
use crate::snapshot::SourceSnapshot;

/// What the source alone shows about a move.
pub fn for_move(snapshot: &SourceSnapshot, operation: &str) -> Vec<Finding> {
    [for_restore(snapshot, operation), unready(snapshot)].concat()
}

/// A backup deletes nothing, and an imperfect one is better than none. So only a wrong request blocks it, or the lack
/// of a Cluster's own parts: such a backup would replace one that can bring the Cluster back.
pub fn for_backup(snapshot: &SourceSnapshot) -> Vec<Finding> {
    let nodes = &snapshot.graph.nodes;
    let edges = nodes.iter().filter(|node| node.is_selected()).flat_map(|node| &node.edges);
    let needed: HashSet<&Key> = edges.filter(|it| it.kind == EdgeKind::Reference).map(|it| &nodes[it.to].key).collect();
    let blocks = |finding: &Finding| {
        let is_a_part = finding.object.as_ref().is_some_and(|key| key.is_of_cluster_api() || needed.contains(key));
        let code = finding.code();
        code.is_bad_selection() || (is_a_part && matches!(code, Code::UnlabelledKind | Code::NeededKindStays))
    };
    let is_of_a_move = |code: Code| {
        matches!(code, Code::GitopsManaged | Code::UidInSpec | Code::PoolCopied | Code::PoolShared | Code::ManagedTwice)
    };
    let mut findings = [snapshot.graph.findings.clone(), unready(snapshot)].concat();
    findings.retain(|finding| !is_of_a_move(finding.code()));
    findings.into_iter().map(|it| if blocks(&it) { it } else { it.lenient() }).collect()
}

/// What a backup alone shows about its restore.
pub fn for_restore(snapshot: &SourceSnapshot, operation: &str) -> Vec<Finding> {
    let of_graph = snapshot.graph.findings.clone();
    [of_graph, staying_paused(snapshot, operation), rule_warnings(snapshot), hazards(snapshot)].concat()
}

/// The Clusters and Machines whose status the target could not rebuild, and the rollouts that a pause would hold up.
pub fn unready(snapshot: &SourceSnapshot) -> Vec<Finding> {
    snapshot.selected().filter_map(|(object, _)| readiness::finding(object, &snapshot.adaptation.rules)).collect()
}

/// What `--wait-for-machines` waits for.
pub fn awaited(snapshot: &SourceSnapshot) -> Vec<Key> {
    let is_going = |it: &Object| it.key().is_machine() && it.meta().deletion_timestamp.is_some();
    let going = snapshot.selected().filter(|(object, _)| is_going(object)).map(|(object, _)| object.key().clone());
    unready(snapshot).into_iter().filter_map(|finding| finding.object).chain(going).collect()
}

/// Warns of each included kind whose objects would arrive without their status.
pub fn lost_status(snapshot: &SourceSnapshot, scope: &Scope) -> Vec<Finding> {
    let loses_it = |object: &Object| {
        let kind = object.kind();
        scope.include_kinds.iter().chain(&scope.include_objects).any(|pattern| pattern.is_of(kind))
            // The contract has a provider rebuild its own.
            && !object.key().is_of_cluster_api()
            && !snapshot.adaptation.copies_status(kind)
            && managers::has_status_subresource(object)
            && object.part(&["status"]).as_object().is_some_and(|status| !status.is_empty())
    };
    let finding = |object: &Object| {
        let kind = object.kind();
        let message =
            format!("the status of {kind} will be lost, so their controller may take the copies for new work");
        let remedy = format!("pass --copy-status {kind} to keep it");
        Finding::warning(Code::StatusLost, message, remedy).about(object.key())
    };
    first_of_each_kind(snapshot, loses_it).map(finding).collect()
}

fn rule_warnings(snapshot: &SourceSnapshot) -> Vec<Finding> {
    let finding = |object: &Object| {
        let warning = snapshot.adaptation.rules.of(object.key()).warning?;
        Some(Finding::warning(Code::RuleWarning, warning, "").about(object.key()))
    };
    first_of_each_kind(snapshot, |_| true).filter_map(finding).collect()
}

fn first_of_each_kind(snapshot: &SourceSnapshot, test: impl Fn(&Object) -> bool) -> impl Iterator<Item = &Object> {
    let mut first = BTreeMap::new();
    for (object, _) in snapshot.selected().filter(|(object, _)| test(object)) {
        first.entry(object.kind()).or_insert(object);
    }
    first.into_values()
}

fn staying_paused(snapshot: &SourceSnapshot, operation: &str) -> Vec<Finding> {
    let finding = |cluster: &Object| {
        let message = match cluster.annotation(marks::PAUSED_BY) {
            Some(other) => format!("the operation {other} paused it, so it may run elsewhere; it stays paused"),
            None => "it was paused before Ferry came, and stays paused".into(),
        };
        Finding::warning(Code::StaysPaused, message, "").about(cluster.key())
    };
    let rules = &snapshot.adaptation.rules;
    snapshot.clusters().filter(|cluster| marks::is_paused_on_purpose(rules, cluster, operation)).map(finding).collect()
}

/// What it means that something which the request names is not on the source.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Absence {
    /// The request is wrong.
    IsAnError,
    /// An earlier operation of the same command may have moved it.
    MayHaveMoved,
    /// Another wave has it, or has moved it.
    InAnotherWave,
}

impl Absence {
    /// Lets pass the findings that this explains.
    pub fn excuse(self, findings: &mut Vec<Finding>) {
        match self {
            Self::IsAnError => return,
            Self::MayHaveMoved => {}
            Self::InAnotherWave => {
                findings.retain(|finding| !matches!(finding.code(), Code::IncludeNotFound | Code::LabelledObjectStays));
            }
        }
        for finding in findings.iter_mut().filter(|finding| finding.code().is_absence()) {
            let message = format!("{} on the source; this command may have moved it already", finding.message);
            *finding = Finding { message, remedy: String::new(), ..finding.clone().lenient() };
        }
    }
}

/// A new namespace must not hide that the target manages a Cluster already. `found` has the Clusters' old names.
pub fn running_under_old_names(
    snapshot: &SourceSnapshot,
    found: &HashMap<Key, Object>,
    keep_paused: bool,
) -> Vec<Finding> {
    let finding = |original: &Object| {
        let twin = found.get(original.key()).filter(|twin| !marks::is_paused(twin))?;
        let is_the_original = original.uid() == twin.uid();
        let finding = if is_the_original && !keep_paused {
            running_on_target()
        } else if is_the_original || differences(original, twin).is_empty() {
            let message = "the target runs an equal Cluster under this name";
            Finding::warning(Code::RunningOnTarget, message, "if they are one, never let both run")
        } else {
            return None;
        };
        Some(finding.about(twin.key()))
    };
    snapshot.clusters().filter_map(finding).collect()
}

/// Blocks the Clusters that would run beside one of `on_target` with the same control plane endpoint.
///
/// `may_name` says whether the user may learn that Cluster's name.
pub fn endpoints_in_use(plan: &Plan, on_target: &[Object], may_name: impl Fn(&Key) -> bool) -> Vec<Finding> {
    // What runs under one of the plan's own names is reported as that.
    let others = on_target.iter().filter(|it| !marks::is_paused(it) && plan.with_target_key(it.key()).is_none());
    let running: HashMap<String, &Key> = others.filter_map(|it| Some((endpoint(it)?, it.key()))).collect();
    let finding = |item: &Item| {
        let endpoint = endpoint(&item.desired().or_else(|| item.target.clone())?)?;
        let twin = running.get(&endpoint)?;
        let twin = if may_name(twin) { twin.to_string() } else { "another Cluster".into() };
        let message = format!("{twin} runs on the target with the same control plane endpoint, {endpoint}");
        let remedy = "two managers would act on its machines; for a drill, pass --keep-paused";
        Some(Finding::blocker(Code::EndpointInUse, message, remedy).about(&item.key))
    };
    plan.items().filter(|item| item.is_managed_cluster() && !item.is_adopted()).filter_map(finding).collect()
}

fn endpoint(cluster: &Object) -> Option<String> {
    let endpoint = cluster.part(&["spec", "controlPlaneEndpoint"]);
    let host = endpoint["host"].as_str().filter(|host| !host.is_empty())?;
    Some(format!("{}:{}", host.to_lowercase(), Value::as_u64(&endpoint["port"]).unwrap_or_default()))
}

/// Someone has made a drill real. Pausing it again, or bringing back what it has deleted since, would do harm.
pub fn running_copies(plan: &Plan) -> Vec<Finding> {
    let running = plan.items().filter(|item| item.runs_on_target() && !item.is_adopted());
    running.map(|item| running_on_target().about(&item.key)).collect()
}

/// Warns of what the target was using, and a drill has paused.
pub fn paused_for_drill(plan: &Plan, operation: &str) -> Vec<Finding> {
    let is_ours = |item: &&Item| item.target.as_ref().is_some_and(|it| marks::is_marked_by(it, operation));
    let message = "the target had it already, and it stays paused for as long as this restore is held";
    let finding = |item: &Item| Finding::warning(Code::StaysPaused, message, "resume or cancel").about(&item.key);
    plan.items().filter(|item| item.is_adopted()).filter(is_ours).map(finding).collect()
}

/// Warns of the Clusters that a restore finds paused on the target.
pub fn paused_on_target(plan: &Plan) -> Vec<Finding> {
    let paused = plan.items().filter(|item| item.key.is_cluster() && item.is_adopted() && !item.runs_on_target());
    let message = "the target has it already, paused, and it stays paused";
    paused.map(|item| Finding::warning(Code::StaysPaused, message, "unpause it by hand").about(&item.key)).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::samples::{self, named, patched};

    fn cluster(name: &str, host: &str, port: u16, paused: bool) -> Object {
        let spec = json!({"controlPlaneEndpoint": {"host": host, "port": port}, "paused": paused});
        patched(&named("Cluster", name, &[]), json!({"spec": spec}))
    }

    #[test]
    fn an_endpoint_is_in_use_only_if_both_clusters_would_run() {
        for (restored, on_target, blocks) in [
            (cluster("a", "api", 1, false), cluster("b", "API", 1, false), true),
            (cluster("a", "api", 1, false), cluster("b", "api", 2, false), false),
            (cluster("a", "api", 1, false), cluster("b", "api", 1, true), false),
            (cluster("a", "api", 1, true), cluster("b", "api", 1, false), false),
            (cluster("a", "", 0, false), cluster("b", "", 0, false), false),
        ] {
            let findings = endpoints_in_use(&samples::plan(&[restored]), &[on_target], |_| true);
            assert_eq!(findings.iter().any(Finding::blocks), blocks, "{findings:?}");
        }
    }

    #[test]
    fn a_twin_is_not_named_to_a_user_who_may_not_see_it() {
        let plan = samples::plan(&[cluster("a", "api", 1, false)]);
        let findings = endpoints_in_use(&plan, &[cluster("theirs", "api", 1, false)], |_| false);
        assert!(findings[0].message.starts_with("another Cluster runs"));
    }

    #[test]
    fn a_backup_is_blocked_by_a_wrong_request_alone() {
        let mut snapshot = SourceSnapshot::default();
        let codes = [Code::ForeignOwner, Code::GitopsManaged, Code::ClusterNotFound];
        snapshot.graph.findings = codes.map(|code| Finding::blocker(code, "", "")).into();
        let judged = Vec::from_iter(for_backup(&snapshot).iter().map(|it| (it.code(), it.blocks())));
        assert_eq!(judged, [(Code::ForeignOwner, false), (Code::ClusterNotFound, true)]);
    }

    #[test]
    fn an_absence_blocks_unless_the_command_may_have_moved_it() {
        let judged = |absence: Absence| {
            let codes = [Code::ClusterNotFound, Code::IncludeNotFound, Code::ForeignOwner];
            let mut findings = codes.map(|code| Finding::blocker(code, "", "")).to_vec();
            absence.excuse(&mut findings);
            Vec::from_iter(findings.iter().map(Finding::blocks))
        };
        assert_eq!(judged(Absence::IsAnError), [true, true, true]);
        assert_eq!(judged(Absence::MayHaveMoved), [false, false, true]);
        assert_eq!(judged(Absence::InAnotherWave), [false, true]);
    }
}
