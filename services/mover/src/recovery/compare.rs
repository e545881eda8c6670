//! Compare: holds each restored Cluster against its workload cluster, before any controller does.

use std::collections::{HashMap, HashSet};

use ferry_api::mover::Phase;
use ferry_cluster::{Error, concurrently};
use ferry_graph::{Code, Finding, Key, Object};
use ferry_transfer::{completeness, drift};

use super::workload::Workload;
use crate::context::Context;
use crate::failure::Failure;

/// The verdicts on some Clusters.
#[derive(Default)]
pub(crate) struct Verdicts {
    pub held: HashSet<Key>,
    /// Each is about a Cluster. Those of one that is accepted are warnings.
    pub findings: Vec<Finding>,
}

/// What to compare, and how.
pub(crate) struct Comparison<'a> {
    pub cx: &'a Context,
    /// All of the fleet's objects, as they are to run.
    pub objects: &'a HashMap<Key, Object>,
    /// The Clusters that are to run whatever is found, as NAME or NAMESPACE/NAME.
    pub accepted: &'a [String],
    /// The management cluster in whose name to take the Leases. Without one, nothing is written.
    pub claim_for: Option<&'a str>,
}

impl Comparison<'_> {
    pub async fn run(&self, clusters: Vec<Object>) -> Result<Verdicts, Failure> {
        self.cx.events.phase(Phase::Compare, 0);
        let machines = &drift::machines_by_cluster(self.objects.values());
        let mut verdicts = Verdicts::default();
        for name in self.accepted.iter().filter(|name| !clusters.iter().any(|it| is_named(it.key(), name))) {
            let message = format!("--accept {name} names no Cluster that is waiting");
            verdicts.findings.push(Finding::warning(Code::ClusterNotFound, message, ""));
        }
        let judge = |cluster: Object| async move {
            let findings = self.judge(&cluster, machines.get(cluster.key()).map_or(&[], Vec::as_slice)).await;
            Ok((cluster.key().clone(), findings))
        };
        for (key, findings) in self.cx.interruptible(concurrently(clusters, judge)).await? {
            verdicts.held.extend(findings.iter().any(Finding::blocks).then(|| key.clone()));
            verdicts.findings.extend(findings.into_iter().map(|finding| finding.about(&key)));
        }
        Ok(verdicts)
    }

    async fn judge(&self, cluster: &Object, machines: &[Object]) -> Vec<Finding> {
        let key = cluster.key();
        let is_accepted = self.accepted.iter().any(|name| is_named(key, name));
        let mut findings = self.of_objects(cluster, machines);
        let workload = self.ask(cluster, machines, &mut findings).await;
        findings.extend(workload.as_ref().err().map(unreachable));
        if is_accepted {
            findings = findings.into_iter().map(Finding::lenient).collect();
        }

        let may_run = !findings.iter().any(Finding::blocks);
        if let (Ok(workload), Some(server), true) = (&workload, self.claim_for, may_run) {
            match workload.claim(&self.cx.id, server).await {
                Ok(true) => {}
                Ok(false) => findings.push(other_manager("another recovery has just claimed it".into())),
                Err(error) if is_accepted => findings.push(unreachable(&error).lenient()),
                Err(error) => findings.push(unreachable(&error)),
            }
        }
        let way_out = format!("; to let it run regardless, pass --accept {}/{}", key.namespace, key.name);
        findings.iter_mut().filter(|it| it.blocks()).for_each(|it| it.remedy += &way_out);
        findings
    }

    /// What the objects alone show.
    fn of_objects(&self, cluster: &Object, machines: &[Object]) -> Vec<Finding> {
        let is_terminating = |it: &Object| it.meta().deletion_timestamp.is_some();
        let exists = |key: &Key| self.objects.get(key).is_some_and(|it| !is_terminating(it));
        let mut findings = completeness::missing_parts(cluster, self.cx.rules(), exists);
        for machine in machines.iter().filter(|it| !is_terminating(it)) {
            let named = |it: Finding| Finding { message: format!("{}: {}", machine.key(), it.message), ..it };
            findings.extend(completeness::missing_parts(machine, self.cx.rules(), exists).into_iter().map(named));
        }
        if is_terminating(cluster) {
            let message = "it is being deleted, and its controllers would destroy its machines";
            findings.push(Finding::blocker(Code::Terminating, message, "make sure that this is meant"));
        }
        findings
    }

    /// Adds what the workload cluster shows.
    async fn ask(&self, cluster: &Object, machines: &[Object], findings: &mut Vec<Finding>) -> Result<Workload, Error> {
        let key = cluster.key();
        let workload = Workload::reach(key, self.objects.get(&Workload::kubeconfig(key))).await?;
        findings.extend(workload.other_manager(cluster, &self.cx.id).map(other_manager));
        findings.extend(drift::between(machines, &workload.nodes().await?, self.cx.rules()));
        Ok(workload)
    }
}

fn is_named(cluster: &Key, name: &str) -> bool {
    name.split_once('/').unwrap_or((&cluster.namespace, name)) == (&cluster.namespace, &cluster.name)
}

fn unreachable(error: &Error) -> Finding {
    let remedy = "mend the network or its kubeconfig; if the cluster was deleted, it would be built again";
    Finding::blocker(Code::WorkloadUnreachable, error.to_string(), remedy)
}

fn other_manager(message: String) -> Finding {
    Finding::blocker(Code::OtherManager, message, "leave it paused here, unless that cluster is fenced too")
}
