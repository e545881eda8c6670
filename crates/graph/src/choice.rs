//! Which Clusters a user has chosen.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use crate::{Code, Finding, Key, Selector};

/// Clusters by name and by label. One that fits either way is chosen. With neither, all are.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Choice {
    /// A name without a namespace must fit one Cluster alone.
    pub names: BTreeSet<Key>,
    /// On the Clusters' labels.
    pub selector: Option<Selector>,
}

impl Choice {
    /// Whether it leaves the whole of each namespace selected.
    pub fn is_everything(&self) -> bool {
        self.names.is_empty() && self.selector.is_none()
    }

    /// Whether a Cluster is chosen.
    pub fn covers(&self, cluster: &Key, labels: &BTreeMap<String, String>) -> bool {
        self.is_everything()
            || self.names.contains(cluster)
            || self.names.contains(&cluster.in_namespace(""))
            || self.selector.as_ref().is_some_and(|selector| selector.matches(labels))
    }

    /// The blockers for whatever in the choice does not fit these Clusters.
    pub(crate) fn misfits(&self, clusters: &[(&Key, &BTreeMap<String, String>)]) -> Vec<Finding> {
        let mut namespaces: HashMap<&str, Vec<&str>> = HashMap::new();
        clusters.iter().for_each(|(key, _)| namespaces.entry(&key.name).or_default().push(&key.namespace));
        let misfit = |name: &Key| {
            let mut found = namespaces.get(name.name.as_str()).cloned().unwrap_or_default();
            found.retain(|namespace| name.namespace.is_empty() || name.namespace == *namespace);
            let finding = match found.len() {
                1 => return None,
                0 => Finding::blocker(
                    Code::ClusterNotFound,
                    "there is no such Cluster",
                    "correct --cluster or --namespace",
                ),
                _ => {
                    let message = format!("the namespaces {} each have one of this name", found.join(", "));
                    Finding::blocker(Code::ClusterAmbiguous, message, "write --cluster NAMESPACE/NAME")
                }
            };
            Some(finding.about(name))
        };
        let idle = self.selector.iter().filter(|selector| !clusters.iter().any(|(_, labels)| selector.matches(labels)));
        let idle = idle.map(|selector| {
            let message = format!("no Cluster matches the selector {selector}");
            Finding::blocker(Code::ClusterNotFound, message, "correct --selector or --namespace")
        });
        self.names.iter().filter_map(misfit).chain(idle).collect()
    }
}
