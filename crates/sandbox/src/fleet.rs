//! Generates the objects that Cluster API's controllers leave for a fleet of workload clusters.

mod blueprint;
mod class;
mod cluster;
mod machine;
mod seed;
mod shape;

use serde_json::Value;

use self::blueprint::Blueprint;
use crate::{ApiError, Client, Contract};

/// Provisioned workload clusters in one namespace, named `wc0000`, `wc0001` and so on.
///
/// They share the ClusterClass `in-memory` and the ClusterResourceSet `cni`, which make 8 objects.
/// Each cluster adds 16, and each of its machines 4. The same settings give the same objects.
#[derive(Clone, Debug)]
pub struct Fleet {
    namespace: String,
    contract: Contract,
    clusters: usize,
    control_plane_machines: usize,
    workers: usize,
}

impl Fleet {
    /// One cluster with three control-plane machines and five workers.
    pub fn new(namespace: &str, contract: Contract) -> Self {
        Self { namespace: namespace.to_owned(), contract, clusters: 1, control_plane_machines: 3, workers: 5 }
    }

    /// Sets the number of clusters.
    #[must_use]
    pub fn clusters(self, clusters: usize) -> Self {
        Self { clusters, ..self }
    }

    /// Sets the number of control-plane machines in each cluster.
    #[must_use]
    pub fn control_plane_machines(self, control_plane_machines: usize) -> Self {
        Self { control_plane_machines, ..self }
    }

    /// Sets the number of workers in each cluster.
    #[must_use]
    pub fn workers(self, workers: usize) -> Self {
        Self { workers, ..self }
    }

    /// The objects, owners first, with stand-in UIDs. Field managers appear only once seeded.
    pub fn objects(&self) -> Vec<Value> {
        self.blueprints().iter().map(Blueprint::object).collect()
    }

    /// Creates the namespace if need be, and the objects with their statuses and field managers.
    pub async fn seed(&self, client: &Client) -> Result<(), ApiError> {
        client.create_namespace(&self.namespace).await?;
        seed::create_all(client, self.blueprints()).await
    }

    fn blueprints(&self) -> Vec<Blueprint> {
        let mut all = class::blueprints(self);
        for index in 0..self.clusters {
            all.extend(cluster::blueprints(self, &format!("wc{index:04}")));
        }
        all
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;
    use crate::Snapshot;

    #[test]
    fn objects_are_distinct_and_follow_their_owners() {
        let objects = Fleet::new("a", Contract::V1Beta2).clusters(3).objects();
        assert_eq!(objects.len(), 8 + 3 * 48);
        let mut seen = HashSet::new();
        for object in &objects {
            let owners = object["metadata"]["ownerReferences"].as_array();
            assert!(owners.into_iter().flatten().all(|owner| seen.contains(&owner["uid"])));
            assert!(seen.insert(&object["metadata"]["uid"]));
        }
    }

    #[test]
    fn no_two_clusters_share_an_endpoint() {
        let objects = ["a", "b"].map(|namespace| Fleet::new(namespace, Contract::V1Beta2).clusters(3).objects());
        let clusters = objects.iter().flatten().filter(|object| object["kind"] == "Cluster");
        let endpoints: HashSet<_> = clusters.map(|cluster| &cluster["spec"]["controlPlaneEndpoint"]).collect();
        assert_eq!(endpoints.len(), 6);
    }

    fn count_references(value: &Value, fleet: &Snapshot) -> usize {
        match value {
            Value::Array(items) => items.iter().map(|item| count_references(item, fleet)).sum(),
            Value::Object(fields) => match (value["kind"].as_str(), value["name"].as_str()) {
                (Some(kind), Some(name)) => {
                    assert!(fleet.get(kind, name).is_some(), "{kind}/{name} does not exist");
                    1
                }
                _ => fields.values().map(|field| count_references(field, fleet)).sum(),
            },
            _ => 0,
        }
    }

    #[test]
    fn references_resolve_and_have_their_contracts_shape() {
        for (contract, class, template, group) in [
            (
                Contract::V1Beta1,
                "/spec/topology/class",
                "/spec/workers/machineDeployments/0/template/bootstrap/ref",
                "apiVersion",
            ),
            (
                Contract::V1Beta2,
                "/spec/topology/classRef/name",
                "/spec/workers/machineDeployments/0/bootstrap/templateRef",
                "apiGroup",
            ),
        ] {
            let fleet: Snapshot = Fleet::new("a", contract).objects().into_iter().collect();
            let references: usize = fleet.iter().map(|object| count_references(&object["spec"], &fleet)).sum();
            assert_eq!(references, 30);
            let cluster = fleet.get("Cluster", "wc0000").unwrap();
            assert_eq!(cluster.pointer(class).unwrap(), "in-memory");
            assert!(cluster["spec"]["infrastructureRef"][group].is_string());
            assert!(fleet.get("ClusterClass", "in-memory").unwrap().pointer(template).is_some());
        }
    }
}
