//! Which of a backup's objects may be put back beside running controllers.
//!
//! An object that a cluster lacks may have been deleted on purpose. Bringing back a Secret or a template then does no
//! harm, but a Machine would stand for a machine that is gone.

use std::collections::HashSet;

use ferry_graph::Key;

use crate::object::managers;
use crate::{Item, Plan};

/// What becomes of the objects that the target lacks.
#[derive(Debug, Default)]
pub struct Choice {
    /// To be created, in this order.
    pub wanted: Vec<Key>,
    /// Each with the reason. What depends on one of these is left out in silence.
    pub passed_over: Vec<(Key, &'static str)>,
}

/// Chooses among the items of a fresh plan.
pub fn choose(plan: &Plan) -> Choice {
    let mut choice = Choice::default();
    let mut present = HashSet::new();
    for item in plan.items() {
        let has_owners = item.after.iter().all(|owner| present.contains(owner));
        match &item.target {
            Some(found) if found.meta().deletion_timestamp.is_some() => {}
            Some(_) => _ = present.insert(&item.source_uid),
            None if !has_owners => {}
            None if is_reconciled(item) => {
                choice
                    .passed_over
                    .push((item.key.clone(), "it is missing, but a controller would act on it, so it is not put back"));
            }
            None => {
                present.insert(&item.source_uid);
                choice.wanted.push(item.key.clone());
            }
        }
    }
    choice
}

fn is_reconciled(item: &Item) -> bool {
    let has_controller = |it: &ferry_graph::Object| {
        // A template's status only tells the autoscaler the size of its machines.
        let has_status = managers::has_status_subresource(it) || !it.part(&["status"]).is_null();
        (has_status && !item.key.kind.ends_with("Template")) || !it.meta().finalizers.is_empty()
    };
    let is_clusters_own = item.key.group == "cluster.x-k8s.io";
    !item.key.group.is_empty()
        && (is_clusters_own || item.is_pausable() || item.source.as_ref().is_none_or(has_controller))
}

#[cfg(test)]
mod tests {
    use ferry_graph::{Kind, Object};
    use serde_json::json;

    use super::*;
    use crate::planning;
    use crate::samples::{self, OPERATION, by_key};

    #[test]
    fn a_secret_is_put_back_under_a_living_owner_and_a_machine_never() {
        let fleet @ [cluster, machine, secret] = &samples::fleet();
        let chosen = |on_target: &[_]| {
            choose(&planning::plan(&samples::snapshot(fleet), Plan::default(), &by_key(on_target), OPERATION).0)
        };

        let choice = chosen(&[cluster.clone(), machine.clone()]);
        assert_eq!((choice.wanted, choice.passed_over.len()), (vec![secret.key().clone()], 0));
        let choice = chosen(std::slice::from_ref(cluster));
        assert_eq!((choice.wanted.len(), &choice.passed_over[0].0), (0, machine.key()));
        let terminating = samples::patched(machine, json!({"metadata": {"deletionTimestamp": "2027-01-01T00:00:00Z"}}));
        assert_eq!(chosen(&[cluster.clone(), terminating]).wanted, []);
    }

    #[test]
    fn of_a_providers_objects_with_a_status_only_a_template_is_put_back() {
        let is_wanted = |kind: &str| {
            let kind = Kind::namespaced("infrastructure.cluster.x-k8s.io", "v1beta2", kind, "any");
            let body = json!({"metadata": {"name": "a", "namespace": "n", "uid": "a"}, "status": {"cpu": 2}});
            !choose(&samples::plan(&[Object::from_value(kind, &body).unwrap()])).wanted.is_empty()
        };
        assert_eq!(["AWSMachineTemplate", "AWSMachine", "Metal3DataTemplate"].map(is_wanted), [true, false, false]);
    }
}
