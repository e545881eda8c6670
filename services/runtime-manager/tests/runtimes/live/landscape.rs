//! A case of the rig whose KIM and Provisioner are the real ones.

use std::fs;
use std::time::Instant;

use ferry_sandbox::ControlPlane;
use ferry_sandbox::kyma::Gardener;
use serde_json::{Value, json};

use super::{folder, kim, provisioner};
use crate::rig::*;

const APPLIED_GENERATION: &str = "infrastructuremanager.kyma-project.io/runtime-generation";

pub struct Landscape<'a> {
    /// Its stand-ins stay idle: the service is given neither their namespace nor their URL.
    pub case: Case<'a>,
    pub gardener: Gardener,
    kim: kim::Kim,
}

impl<'a> Landscape<'a> {
    pub async fn on(plane: &'a ControlPlane, release: &'static str) -> Self {
        folder::assert_no_network();
        let gardener = Gardener::start(plane).await.unwrap();
        let kim = kim::start(release, plane, &gardener).await;
        let mut case = Case::on(plane, Row::Phase3).await;
        case.namespace = kim::NAMESPACE.into();
        case.config["namespace"] = kim::NAMESPACE.into();
        case.lease = "15s";
        Self { case, gardener, kim }
    }

    /// Starts the service with the switches of `row` for every plan.
    pub async fn serve(&mut self, row: Row) -> Service {
        assert!(self.kim.program.is_running());
        self.case.switch_to(row);
        let config = &mut self.case.config;
        config["kim"]["plans"] = config["enablePlans"].clone();
        if let Some(settings) = config.get_mut("provisioner") {
            let dns =
                json!({"type": kim::DNS_TYPE, "secretName": kim::DNS_SECRET, "primary": true, "domainsInclude": []});
            *settings = json!({
                "url": provisioner::URL,
                "pollInterval": "1s",
                "shootDomain": kim::SHOOT_DOMAIN,
                "dnsProviders": [dns],
            });
        }
        self.case.start().await
    }

    pub async fn restart(&mut self, service: Service, row: Row) -> Service {
        assert!(service.terminate().await.success());
        self.serve(row).await
    }

    pub async fn with_current_kim(self) -> Self {
        drop(self.kim);
        let kim = kim::start(kim::CURRENT, self.case.plane, &self.gardener).await;
        Self { case: self.case, gardener: self.gardener, kim }
    }

    pub async fn shoot(&self, id: &str) -> Value {
        self.gardener.shoot(id).await.unwrap().unwrap_or_else(|| panic!("there is no Shoot {id}"))
    }

    /// The maximum of the Shoot's main pool.
    pub async fn maximum(&self, id: &str) -> Value {
        self.shoot(id).await["spec"]["provider"]["workers"][0]["maximum"].take()
    }

    /// Hands a runtime over, and waits until KIM has made the Shoot its own.
    pub async fn hand_over(&self, service: &Service, id: &str) {
        service.done(Task::HandOver, target(id)).await;
        until(&format!("KIM take {id} over"), async || {
            let applied = self.shoot(id).await["metadata"]["annotations"][APPLIED_GENERATION].take();
            let runtime = self.case.runtime(id).await;
            let conditions = runtime["status"]["conditions"].as_array().cloned().unwrap_or_default();
            applied.as_str().and_then(|it| it.parse().ok()) == runtime["metadata"]["generation"].as_u64()
                && runtime["status"]["state"] == "Ready"
                && conditions.iter().any(|it| it["type"] == "Configured")
        })
        .await;
    }

    /// Asserts that the service hands out what Gardener gave for the Shoot.
    pub async fn assert_kubeconfig(&self, service: &Service, id: &str, cluster: &ControlPlane) {
        let is_that_of_the_cluster =
            service.kubeconfig(id).await.unwrap() == fs::read_to_string(cluster.kubeconfig()).unwrap();
        assert!(is_that_of_the_cluster, "{id} has another kubeconfig");
    }

    pub async fn assert_removed(&self, id: &str) {
        assert_eq!(self.gardener.shoot(id).await.unwrap(), None);
        assert_eq!(self.case.find("Runtime", id).await, None);
        self.case.await_no("GardenerCluster", id).await;
    }
}

/// The users who are bound to `cluster-admin` in a cluster, in order of name.
pub async fn administrators(cluster: &ControlPlane) -> Vec<String> {
    let bindings = cluster.client().list("rbac.authorization.k8s.io/v1", "ClusterRoleBinding", "").await.unwrap();
    let subjects = bindings.iter().filter(|it| it["roleRef"]["name"] == "cluster-admin").map(|it| &it["subjects"][0]);
    let users = subjects.filter(|it| it["kind"] == "User");
    let mut names = Vec::from_iter(users.map(|it| it["name"].as_str().unwrap().to_owned()));
    names.sort();
    names
}

/// The issuers of a cluster's OpenIDConnect resources.
pub async fn issuers(cluster: &ControlPlane) -> Vec<Value> {
    let all = cluster.client().list("authentication.gardener.cloud/v1alpha1", "OpenIDConnect", "").await.unwrap();
    all.iter().map(|it| it["spec"]["issuerURL"].clone()).collect()
}

/// Prints how long a step took.
pub async fn step<T>(name: &str, work: impl Future<Output = T>) -> T {
    let started = Instant::now();
    let outcome = work.await;
    println!("{:>5.0} s  {name}", started.elapsed().as_secs_f64());
    outcome
}
