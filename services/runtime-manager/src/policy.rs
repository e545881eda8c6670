//! The rights that the runtime-manager's RPCs need. All are in the namespace of the Runtimes.

use ferry_api::operation::{not_found, parse_id};
use ferry_api::runtime::*;
use ferry_server::Audit::{Always, Never};
use ferry_server::{Needs, Policy, Right};
use tonic::Status;

use crate::{LARGEST_REQUEST, Manager, SERVICE_NAME};

const OPERATIONS_PER_CALLER: u32 = 1000;

impl Manager {
    /// Who may call the service. A right's resource name is an instance's id.
    pub fn policy(&self) -> Policy {
        let [getting, watching] = [self.clone(), self.clone()];
        let [get, list, create, update, delete, migrate] =
            ["get", "list", "create", "update", "delete", "migrate"].map(|verb| self.right(verb, "runtimes"));
        let (plans, kubeconfigs) = (self.right("get", "plans"), self.right("get", "kubeconfigs"));
        let operations = {
            let (get, list) = (get.clone(), list.clone());
            move |ListOperationsRequest { instance_id, .. }| {
                Ok(vec![if instance_id.is_empty() { list.clone() } else { get.clone().named(&instance_id) }])
            }
        };
        Policy::new(SERVICE_NAME)
            .with_limits(LARGEST_REQUEST, OPERATIONS_PER_CALLER)
            .rule("Render", Never, for_all::<RenderRequest>(&plans))
            .rule("ListPlans", Never, for_all::<ListPlansRequest>(&plans))
            .rule("Provision", Always, for_one(&create, |it: ProvisionRequest| it.instance_id))
            .rule("Update", Always, for_one(&update, |it: UpdateRequest| it.instance_id))
            .rule("Deprovision", Always, for_one(&delete, |it: DeprovisionRequest| it.instance_id))
            .rule("Expire", Always, for_one(&delete, |it: ExpireRequest| it.instance_id))
            .rule("GetRuntime", Never, for_one(&get, |it: GetRuntimeRequest| it.instance_id))
            .rule("GetKubeconfig", Always, for_one(&kubeconfigs, |it: GetKubeconfigRequest| it.instance_id))
            .rule("ListRuntimes", Never, for_all::<ListRuntimesRequest>(&list))
            .rule("ListOperations", Never, operations)
            .lookup("GetOperation", Never, move |it: GetOperationRequest| getting.clone().rights_to_see(it.id))
            .lookup("WatchOperation", Never, move |it: WatchOperationRequest| watching.clone().rights_to_see(it.id))
            .rule("Compare", Never, for_all::<CompareRequest>(&list))
            .rule("Import", Always, for_all::<ImportRequest>(&migrate))
            .rule("Migrate", Always, for_all::<MigrateRequest>(&migrate))
            .rule("HandOver", Always, for_all::<HandOverRequest>(&migrate))
            .rule("Revert", Always, for_all::<RevertRequest>(&migrate))
    }

    fn right(&self, verb: &'static str, resource: &'static str) -> Right {
        Right::to(verb, resource).within(&self.config.namespace)
    }

    async fn rights_to_see(self, operation: String) -> Result<Needs, Status> {
        let id = parse_id("id", &operation)?;
        let stored = self.backend()?.store.find(&id).await?.ok_or_else(|| not_found(&id))?;
        Ok(Needs::OverOperation(id, vec![self.right("get", "runtimes").named(&stored.ledger.instance_id)]))
    }
}

/// The rule of an RPC that is about the instance which its request names.
fn for_one<R>(right: &Right, instance: fn(R) -> String) -> impl Fn(R) -> Result<Vec<Right>, Status> + use<R> {
    let right = right.clone();
    move |request| Ok(vec![right.clone().named(&instance(request))])
}

/// The rule of an RPC that is about any instance, or none.
fn for_all<R>(right: &Right) -> impl Fn(R) -> Result<Vec<Right>, Status> + use<R> {
    for_one(right, |_| String::new())
}
