//! Who makes a call, and what they may do.

use std::sync::Arc;

use ferry_api::status::error;
use ferry_cluster::User;
use tonic::{Code, Request, Status};

use crate::Right;
use crate::layers::audit::Trail;
use crate::quota::{Slot, Slots};
use crate::reviews::Reviews;

/// Who makes a call, and what they may do.
#[derive(Clone)]
pub struct Caller {
    /// `None` where callers are not authenticated, and so may do everything.
    pub(crate) known: Option<(Arc<User>, Arc<Reviews>)>,
    pub(crate) operations: Slots,
    pub(crate) trail: Trail,
}

impl Caller {
    /// The user of this process, whom nothing limits.
    pub(crate) fn local() -> Self {
        Self { known: None, operations: Slots::of_operations(None), trail: Trail::default() }
    }

    /// The caller of a request. One that has come past no layer of this crate is refused.
    pub fn of<T>(request: &Request<T>) -> Result<Self, Status> {
        let unknown = || error(Code::Unauthenticated, "NO_IDENTITY", "this call was not authenticated", &[]);
        request.extensions().get().cloned().ok_or_else(unknown)
    }

    /// The user's name. Empty where callers are not authenticated.
    pub fn name(&self) -> &str {
        self.known.as_ref().map_or("", |(user, _)| &user.username)
    }

    /// Whether rights are checked for this caller.
    pub fn is_authenticated(&self) -> bool {
        self.known.is_some()
    }

    /// Whether the caller has all these rights, of which there must be some. A failed review is an error.
    pub async fn may(&self, rights: &[Right]) -> Result<bool, Status> {
        let is_unmapped = rights.is_empty() && self.is_authenticated();
        Ok(!is_unmapped && self.first_missing(rights).await?.is_none())
    }

    /// Refuses a caller who lacks one of these rights, and names it.
    pub async fn require(&self, rights: &[Right]) -> Result<(), Status> {
        self.trail.asked_for(rights);
        let Some(right) = self.first_missing(rights).await? else { return Ok(()) };
        let message = format!("{} lacks the right {right}; grant it with RBAC", self.name());
        let metadata = [("verb", right.verb), ("resource", right.resource), ("namespace", &right.namespace)];
        Err(error(Code::PermissionDenied, "NOT_PERMITTED", message, &metadata))
    }

    /// The same for the rights over an operation, whose clusters and namespaces the refusal must not give away.
    pub async fn require_over(&self, operation: &str, rights: &[Right]) -> Result<(), Status> {
        self.concerns(operation);
        if self.may(rights).await? {
            return Ok(());
        }
        let message = format!("{} lacks a right for what the operation {operation} covers", self.name());
        Err(error(Code::PermissionDenied, "NOT_PERMITTED", message, &[("operation", operation)]))
    }

    /// Names an operation in the call's audit line.
    pub fn concerns(&self, operation: &str) {
        self.trail.concerns(operation);
    }

    /// One of the caller's slots for operations, to be held while the operation runs.
    pub fn operation_slot(&self) -> Result<Slot, Status> {
        self.operations.take(self.name())
    }

    /// The same limit, for a service that counts the caller's running operations itself.
    pub fn require_room(&self, running: impl FnOnce() -> usize) -> Result<(), Status> {
        self.operations.require_room(running)
    }

    async fn first_missing<'a>(&self, rights: &'a [Right]) -> Result<Option<&'a Right>, Status> {
        let Some((user, reviews)) = &self.known else { return Ok(None) };
        for right in rights {
            // One cluster-wide answer serves any number of namespaces.
            if !reviews.allows(user, right.within("")).await? && !reviews.allows(user, right.clone()).await? {
                return Ok(Some(right));
            }
        }
        Ok(None)
    }
}
