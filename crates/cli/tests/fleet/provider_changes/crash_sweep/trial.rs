//! One point of a sweep: a cluster of its own, a change that is cut off, and a successor that finishes it.

use std::time::Duration;

use ferry_api::inventory::Install;
use ferry_api::mover::{
    CloneProvidersRequest, DeleteProvidersRequest, InstallProvidersRequest, Operation, ProviderRun, State,
    UpgradeProvidersRequest,
};
use ferry_sandbox::{Fault, Method, RelayedRequest};
use uuid::Uuid;

use crate::crash_sweep::sample::Point;
use crate::provider_changes::fixtures::{Cluster, Contents, Release, VARIABLES, WORK_NAMESPACE, address};
use crate::rig::wire::Wire;
use crate::rig::{Setup, TestMover, assert_state, in_time};

/// Nobody waits this one out.
const FIRST_LEASE: Duration = Duration::from_secs(15);
/// The first mover's wire is cut, so the successor waits only for writes in flight.
const SUCCESSORS_LEASE: Duration = Duration::from_secs(2);
/// How long a release that never serves is waited for.
const BROKEN_TIMEOUT: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Change {
    Install,
    /// Of both providers. It sets a new password, adds a role, prunes one, and changes a storage version.
    Upgrade,
    /// The same to a release that never serves, so that some cuts fall into the rollback.
    BrokenUpgrade,
    Clone,
    /// Of all providers, with their CRDs.
    Delete,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Recovery {
    SameCommand,
    /// `ResumeOperation`, which has no repository and no variables.
    Resume,
}

pub struct Trial {
    change: Change,
    /// Only a clone has one.
    source: Option<Cluster>,
    target: Cluster,
    before: Contents,
    /// The id of the first run's operation.
    id: String,
}

impl Trial {
    pub async fn prepare(change: Change) -> Self {
        let (source, target) = match change {
            Change::Install => (None, Cluster::empty().await),
            Change::Upgrade | Change::BrokenUpgrade => (None, upgradable(change).await),
            Change::Delete => (None, Cluster::installed().await),
            Change::Clone => {
                let (source, target) = Cluster::pair().await;
                (Some(source), target)
            }
        };
        Self { change, before: target.contents().await, source, target, id: Uuid::new_v4().to_string() }
    }

    /// Runs the change without a cut. Returns the number of its writes, and what the cluster then holds.
    pub async fn run_whole(self) -> (usize, Contents) {
        let wire = self.run_first(None).await;
        let contents = self.target.contents().await;
        match (self.change, &self.source) {
            (Change::BrokenUpgrade, _) => contents.assert_restored_to(&self.before),
            (_, Some(source)) => contents.assert_same_as(&source.contents().await),
            (_, None) => assert_eq!(contents.inventory(), self.new_inventory()),
        }
        (wire.writes().len(), contents)
    }

    pub async fn run(self, cut: Point, recovery: Recovery, expected: &Contents) {
        let wire = self.run_first(Some(cut)).await;
        self.assert_entries_came_last(expected).await;
        if wire.is_cut() {
            self.recover(recovery, &wire.writes()).await;
        }
        self.target.contents().await.assert_same_as(expected);
        self.target.assert_released().await;
        self.source().assert_released().await;
    }

    /// Runs the change until it ends or is cut off.
    async fn run_first(&self, cut: Option<Point>) -> Wire {
        let hook = move |number, _: &RelayedRequest| {
            let cut_here = cut.as_ref().filter(|point| point.write == number);
            std::future::ready(cut_here.map_or(Fault::None, |point| point.fault.clone()))
        };
        let wire = Wire::between(self.source().plane(), self.target.plane(), hook).await;
        let setup = Setup::new(wire.source.kubeconfig(), wire.target.kubeconfig(), "ferry-system");
        let mover = Setup { lease: FIRST_LEASE, ..setup }.start();
        let run = async {
            tokio::select! {
                () = wire.until_cut() => {}
                // A run can have fewer writes than the one that was counted.
                ended = self.run_on(&mover, &self.id) => if !wire.is_cut() {
                    assert_state(&ended, self.goal());
                },
            }
        };
        in_time("the first run's end", run).await;
        wire
    }

    async fn recover(&self, recovery: Recovery, first_writes: &[RelayedRequest]) {
        let setup = Setup::new(self.source().plane().kubeconfig(), self.target.plane().kubeconfig(), "ferry-system");
        let successor = Setup { lease: SUCCESSORS_LEASE, ..setup }.start();
        if recovery == Recovery::Resume && successor.get(&self.id).await.is_some() {
            let resumed = in_time("the resume's end", successor.resume(&self.id)).await;
            if resumed.state() == self.goal() {
                return;
            }
            // Until the objects are saved, only the command knows them.
            assert!(!first_writes.iter().any(changes_a_provider), "{resumed:#?}");
            assert_state(&resumed, State::Failed);
            self.target.contents().await.assert_untouched_since(&self.before);
            self.target.assert_released().await;
        }
        assert_state(&in_time("the second run's end", self.run_on(&successor, "")).await, self.goal());
        let first = successor.get(&self.id).await.map(|operation| operation.state());
        assert!(!matches!(first, Some(State::Running | State::Stopped)), "the first run is {first:?}");
    }

    async fn run_on(&self, mover: &TestMover, request_id: &str) -> Operation {
        let wait_timeout = (self.change == Change::BrokenUpgrade).then(|| BROKEN_TIMEOUT.into());
        let run = Some(ProviderRun { request_id: request_id.into(), wait_timeout, ..Default::default() });
        let cluster = String::from("target");
        let mut client = mover.client();
        let operation = match self.change {
            Change::Install => {
                let providers = vec![
                    named("-", "BootstrapProvider"),
                    named("-", "ControlPlaneProvider"),
                    named("acme", "InfrastructureProvider"),
                ];
                let config = Some(self.target.repository.config(&VARIABLES));
                let request = InstallProvidersRequest { cluster, providers, config, run, ..Default::default() };
                client.install_providers(request).await.unwrap().into_inner().operation
            }
            Change::Upgrade | Change::BrokenUpgrade => {
                let config = Some(self.target.repository.config(&[("ACME_PASSWORD", "another-password")]));
                let request = UpgradeProvidersRequest { cluster, config, run, ..Default::default() };
                client.upgrade_providers(request).await.unwrap().into_inner().operation
            }
            Change::Clone => {
                let request =
                    CloneProvidersRequest { source: "source".into(), target: cluster, run, ..Default::default() };
                client.clone_providers(request).await.unwrap().into_inner().operation
            }
            Change::Delete => {
                let request =
                    DeleteProvidersRequest { cluster, all: true, include_crds: true, run, ..Default::default() };
                client.delete_providers(request).await.unwrap().into_inner().operation
            }
        };
        mover.ended(&operation.unwrap().id).await
    }

    /// Asserts that the inventory changes only once all other objects have come or gone.
    async fn assert_entries_came_last(&self, expected: &Contents) {
        let now = self.target.contents().await;
        if now.inventory() != self.before.inventory() {
            assert_ne!(self.change, Change::BrokenUpgrade, "the inventory has {:?}", now.inventory());
            let others = |contents: Contents| contents.only(|it| it["kind"] != "Provider" && it["kind"] != "Lease");
            others(now).assert_same_as(&others(expected.clone()));
        }
    }

    fn new_inventory(&self) -> &[&str] {
        match self.change {
            Change::Install | Change::Clone => &["cluster-api v1.13.0", "infrastructure-acme v1.0.0"],
            Change::Upgrade | Change::BrokenUpgrade => &["cluster-api v1.13.1", "infrastructure-acme v1.1.0"],
            Change::Delete => &[],
        }
    }

    fn goal(&self) -> State {
        if self.change == Change::BrokenUpgrade { State::Failed } else { State::Succeeded }
    }

    fn source(&self) -> &Cluster {
        self.source.as_ref().unwrap_or(&self.target)
    }
}

async fn upgradable(change: Change) -> Cluster {
    let cluster = Cluster::empty().await;
    cluster.repository.publish(Release::acme("v1.0.0").with(&address("ClusterRole /acme-old")));
    cluster.install().await;
    cluster.add_workload_cluster().await;
    let acme = Release::acme("v1.1.0").serving(&["v1beta2", "v1beta3"]).with(&address("ClusterRole /acme-new"));
    cluster.repository.publish(if change == Change::BrokenUpgrade { acme.broken() } else { acme });
    cluster.repository.publish(Release::core("v1.13.1"));
    cluster
}

fn named(name: &str, r#type: &str) -> Install {
    Install { name: name.into(), r#type: r#type.into(), ..Default::default() }
}

/// Whether a write is to anything but Ferry's own namespaces, records, Leases and Secrets.
fn changes_a_provider(write: &RelayedRequest) -> bool {
    let created = if write.method == Method::POST { write.body["metadata"]["name"].as_str() } else { None };
    let path = format!("{}/{}", write.path, created.unwrap_or_default());
    !["/leases", "/ferry-system", &format!("/{WORK_NAMESPACE}")].iter().any(|own| path.contains(own))
}
