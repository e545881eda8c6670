//! What a service asks of the callers of each of its RPCs.

use std::collections::HashMap;

use bytes::Bytes;
use ferry_api::status::{error, invalid};
use futures::future::BoxFuture;
use futures::{FutureExt, future};
use prost::Message;
use tonic::{Code, Status};

use crate::{Caller, Right};

/// What gRPC servers take by default.
const LARGEST_REQUEST: usize = 4 << 20;
const OPERATIONS_PER_CALLER: u32 = 16;

type Check = Box<dyn Fn(Caller, Bytes) -> BoxFuture<'static, Result<(), Status>> + Send + Sync>;

/// Whether the calls of an RPC leave an audit line.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Audit {
    /// It changes something, or hands out a credential.
    Always,
    /// It only reads.
    Never,
}

/// The rights that a call needs. They are never none.
pub enum Needs {
    /// Those that follow from the request.
    Rights(Vec<Right>),
    /// Those that follow from the record of the operation with this id.
    OverOperation(String, Vec<Right>),
}

/// What a service asks of the callers of each of its RPCs. An RPC that it does not name is refused.
///
/// The rules are applied before a handler runs, to the very bytes that the handler gets.
pub struct Policy {
    pub(crate) service: &'static str,
    /// In bytes.
    pub(crate) largest_request: usize,
    pub(crate) operations_per_caller: u32,
    rules: HashMap<&'static str, (Audit, Check)>,
}

impl Policy {
    /// A policy that refuses every RPC of the service with this full name.
    pub fn new(service: &'static str) -> Self {
        let (largest_request, operations_per_caller) = (LARGEST_REQUEST, OPERATIONS_PER_CALLER);
        Self { service, largest_request, operations_per_caller, rules: HashMap::new() }
    }

    /// Sets the largest request in bytes, and the default for the operations that one caller may have running.
    #[must_use]
    pub fn with_limits(self, largest_request: usize, operations_per_caller: u32) -> Self {
        Self { largest_request, operations_per_caller, ..self }
    }

    /// Lets an RPC be called with the rights that follow from its request.
    #[must_use]
    pub fn rule<R: Message + Default>(
        self,
        method: &'static str,
        audit: Audit,
        rights: impl Fn(R) -> Result<Vec<Right>, Status> + Send + Sync + 'static,
    ) -> Self {
        self.lookup(method, audit, move |request| future::ready(rights(request).map(Needs::Rights)))
    }

    /// The same for an RPC whose rights must be looked up.
    #[must_use]
    pub fn lookup<R: Message + Default, F: Future<Output = Result<Needs, Status>> + Send + 'static>(
        mut self,
        method: &'static str,
        audit: Audit,
        needs: impl Fn(R) -> F + Send + Sync + 'static,
    ) -> Self {
        let check = move |caller: Caller, message: Bytes| {
            let needs = R::decode(message).map(&needs).map_err(|_| invalid("request", "it is not this RPC's message"));
            let checking = async move {
                match needs?.await? {
                    Needs::Rights(rights) | Needs::OverOperation(_, rights) if rights.is_empty() => Err(unmapped()),
                    Needs::Rights(rights) => caller.require(&rights).await,
                    Needs::OverOperation(id, rights) => caller.require_over(&id, &rights).await,
                }
            };
            checking.boxed()
        };
        self.rules.insert(method, (audit, Box::new(check)));
        self
    }

    /// Lets every authenticated caller ask for a list that its handler filters by [`Caller::may`].
    #[must_use]
    pub fn filtered(mut self, method: &'static str) -> Self {
        self.rules.insert(method, (Audit::Never, Box::new(|_, _| future::ok(()).boxed())));
        self
    }

    /// The method in a request's path, if the path is this service's.
    pub(crate) fn method<'a>(&self, path: &'a str) -> Option<&'a str> {
        path.strip_prefix('/')?.strip_prefix(self.service)?.strip_prefix('/')
    }

    pub(crate) fn audits(&self, method: &str) -> bool {
        self.rules.get(method).is_some_and(|(audit, _)| *audit == Audit::Always)
    }

    pub(crate) async fn check(&self, method: &str, caller: Caller, message: Bytes) -> Result<(), Status> {
        let (_, check) = self.rules.get(method).ok_or_else(unmapped)?;
        if caller.is_authenticated() { check(caller, message).await } else { Ok(()) }
    }
}

fn unmapped() -> Status {
    let message = "no right allows this call; check that the service is as recent as its client";
    error(Code::PermissionDenied, "NOT_PERMITTED", message, &[])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn an_rpc_without_a_rule_or_without_rights_is_refused_even_to_one_who_may_do_everything() {
        let policy = Policy::new("a.Service").rule("Mapped", Audit::Never, |(): ()| Ok(Vec::new()));
        let unnamed = policy.check("Forgotten", Caller::local(), Bytes::new()).await;
        let without_rights = policy.rules["Mapped"].1(Caller::local(), Bytes::new()).await;
        assert_eq!([unnamed, without_rights].map(|it| it.unwrap_err().code()), [Code::PermissionDenied; 2]);
    }
}
