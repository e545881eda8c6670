//! Compare: holds each restored Cluster against its workload cluster, before any controller does.

use std::collections::{BTreeSet, HashMap, HashSet};

use ferry_api::mover::Phase;
use ferry_cluster::{Error, concurrently};
use ferry_graph::{Code, Finding, Key, Object};
use ferry_transfer::{Item, Plan, completeness, drift, handled};

use super::workload::Workload;
use crate::context::Context;
use crate::failure::Failure;

/// What is to become of one Cluster.
pub(crate) struct Verdict {
    pub cluster: Object,
    /// Each is about the Cluster. Those that the user has accepted are warnings.
    pub findings: Vec<Finding>,
    /// The Lease in its workload cluster names this operation.
    pub is_claimed: bool,
    /// The other recovery that the Lease named.
    pub rival: Option<String>,
}

impl Verdict {
    pub fn is_held(&self) -> bool {
        self.findings.iter().any(Finding::blocks)
    }

    /// What is remembered of it, with its Cluster's name.
    pub fn in_short(&self) -> (&Key, handled::Verdict) {
        let verdict = if self.is_held() {
            handled::Verdict::Held
        } else if self.findings.is_empty() {
            handled::Verdict::Matches
        } else {
            handled::Verdict::Warnings
        };
        (self.cluster.key(), verdict)
    }
}

/// What to compare, and how.
pub(crate) struct Comparison<'a> {
    pub cx: &'a Context,
    /// All of the fleet's objects, as they are to run.
    pub objects: &'a HashMap<Key, Object>,
    /// The Clusters that are to run whatever is found, as NAME or NAMESPACE/NAME.
    pub accepted: &'a [String],
    /// The Clusters of which the user has been told that another recovery has them, each with that recovery's id.
    pub reported_rivals: &'a BTreeSet<(Key, String)>,
    /// The management cluster in whose name to take the Leases. Without one, nothing is written.
    pub claim_for: Option<&'a str>,
}

/// What a comparison would find once a plan is carried out. It writes nothing.
pub(crate) async fn dry_run(cx: &Context, plan: &mut Plan, accepted: &[String]) -> Result<Vec<Finding>, Failure> {
    let copies = plan.items().filter_map(Item::desired);
    let objects = &HashMap::from_iter(copies.map(|copy| (copy.key().clone(), copy)));
    let clusters = plan.items().filter(|item| item.is_managed_cluster()).filter_map(Item::desired);
    let comparison = Comparison { cx, objects, accepted, reported_rivals: &BTreeSet::new(), claim_for: None };
    let verdicts = comparison.run(clusters.collect()).await?;
    plan.note_verdicts(verdicts.iter().map(Verdict::in_short));
    // Its blockers look like those that would stop the whole restore.
    let held = verdicts.iter().filter(|verdict| verdict.is_held()).count();
    let message = format!("{held} of {} Clusters would stay paused, since they do not match", verdicts.len());
    let total = (held > 0).then(|| Finding::warning(Code::ClustersHeld, message, ""));
    Ok(verdicts.into_iter().flat_map(|verdict| verdict.findings).chain(total).collect())
}

impl Comparison<'_> {
    /// The verdicts, by the names of their Clusters.
    pub async fn run(&self, clusters: Vec<Object>) -> Result<Vec<Verdict>, Failure> {
        self.cx.events.phase(Phase::Compare, 0);
        let machines = &drift::machines_by_cluster(self.objects.values());
        let accepted = &self.accepted_among(&clusters);
        let judge = |cluster: Object| async move {
            let machines = machines.get(cluster.key()).map_or(&[][..], Vec::as_slice);
            let is_accepted = accepted.contains(cluster.key());
            Ok(self.judge(cluster, machines, is_accepted).await)
        };
        let mut verdicts = self.cx.interruptible(concurrently(clusters, judge)).await?;
        verdicts.sort_by(|a, b| a.cluster.key().cmp(b.cluster.key()));
        Ok(verdicts)
    }

    /// A name that fits several Clusters accepts none, since the user has likely looked at only one.
    fn accepted_among(&self, clusters: &[Object]) -> HashSet<Key> {
        let mut accepted = HashSet::new();
        for name in self.accepted {
            let named = Vec::from_iter(clusters.iter().map(Object::key).filter(|key| is_named(key, name)));
            let (problem, remedy) = match named[..] {
                [only] => {
                    accepted.insert(only.clone());
                    continue;
                }
                [] => ("names no Cluster that is waiting", ""),
                _ => ("names Clusters in several namespaces, so none is accepted", "write NAMESPACE/NAME"),
            };
            let message = format!("--accept {name} {problem}");
            self.cx.events.finding(Finding::warning(Code::ClusterNotFound, message, remedy));
        }
        accepted
    }

    async fn judge(&self, cluster: Object, machines: &[Object], is_accepted: bool) -> Verdict {
        let key = cluster.key().clone();
        let unless_accepted = |finding: Finding| if is_accepted { finding.lenient() } else { finding };
        let mut findings = Vec::from_iter(self.of_objects(&cluster, machines).into_iter().map(unless_accepted));
        let mut rival = None;
        let mut is_claimed = false;
        let ask = async {
            let client = Workload::connect(&key, self.objects.get(&Workload::kubeconfig(&key))).await?;
            // The Nodes and the Lease are each judged even if the other cannot be read.
            let (nodes, workload) = tokio::join!(Workload::nodes(&client), Workload::read(client.clone()));
            let differences = nodes.iter().flat_map(|nodes| drift::between(machines, nodes, self.cx.rules()));
            findings.extend(differences.map(unless_accepted));
            let workload = workload?;
            let mut may_claim = true;
            if let Some(manager) = workload.other_manager(&cluster, &self.cx.id) {
                // Whoever accepts a stray Node has not agreed to a second manager that they have never heard of.
                may_claim = is_accepted && self.reported_rivals.contains(&(key.clone(), manager.operation.clone()));
                let finding = other_manager(manager.to_string());
                findings.push(if may_claim { finding.lenient() } else { finding });
                rival = Some(manager.operation);
            }
            nodes?;
            // A held Cluster is claimed too, so that a fence stops its old manager while the user mends it.
            if let Some(server) = self.claim_for.filter(|_| may_claim) {
                is_claimed = workload.claim(&self.cx.id, server).await?;
                findings.extend((!is_claimed).then(|| other_manager("another recovery has just claimed it".into())));
            }
            Ok::<_, Error>(())
        };
        if let Err(error) = ask.await {
            findings.push(unless_accepted(unreachable(&error)));
        }

        let way_out = format!("; to let it run regardless, pass --accept {}/{}", key.namespace, key.name);
        for blocker in findings.iter_mut().filter(|it| it.blocks()) {
            blocker.remedy += &way_out;
        }
        let findings = findings.into_iter().map(|finding| finding.about(&key)).collect();
        Verdict { cluster, findings, is_claimed, rival }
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
