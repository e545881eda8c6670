//! Deletes one object so that no controller sees it terminating, and no write to it is lost.

use std::time::Duration;

use ferry_cluster::{Cluster, Deletion, Error};
use ferry_graph::{Code, Object};
use ferry_transfer::deletion::{self, Mark};

use crate::context::Context;
use crate::failure::Failure;

const GUARDED_ATTEMPTS: u32 = 5;
/// It doubles with each conflict.
const FIRST_BACKOFF: Duration = Duration::from_millis(10);

/// The attempts to delete one object.
pub(crate) struct Removal<'a> {
    cx: &'a Context,
    client: &'a Cluster,
    /// The same cluster, for the delete itself.
    deleter: &'a Cluster,
    mark: Mark,
    attempts: u32,
}

pub(crate) enum Attempt {
    /// Ferry has deleted exactly the version that it was given.
    Deleted,
    /// Ferry has deleted it regardless of writes. This is the last version that it saw.
    DeletedAfterWrites(Object),
    /// It has changed to this. Try again.
    Changed(Object),
    /// Someone else has deleted or replaced it.
    Vanished,
    /// It has no room for the mark, and nothing was done.
    NoRoomForMark,
}

impl<'a> Removal<'a> {
    pub fn new(cx: &'a Context, client: &'a Cluster, deleter: &'a Cluster, mark: Mark) -> Self {
        Self { cx, client, deleter, mark, attempts: 0 }
    }

    pub async fn attempt(&mut self, object: &Object) -> Result<Attempt, Failure> {
        self.attempts += 1;
        let result =
            if self.attempts <= GUARDED_ATTEMPTS { self.guarded(object).await } else { self.regardless(object).await };
        match result {
            Ok(Some(attempt)) => return Ok(attempt),
            Ok(None) => {}
            Err(error) if error.is_too_large() && self.mark != Mark::Never => return Ok(Attempt::NoRoomForMark),
            // A guard may have come since the webhooks were read.
            Err(error)
                if error.is_denied()
                    && deletion::strip(object, self.mark).is_none()
                    && self.mark == Mark::WithFinalizers =>
            {
                self.mark = Mark::Always;
            }
            Err(error) if !error.is_denied() && (error.is_conflict() || error.is_not_found()) => {}
            Err(error) => return Err(error.into()),
        }
        if self.attempts > 1 {
            self.cx.sleep(FIRST_BACKOFF * (1 << self.attempts.min(GUARDED_ATTEMPTS))).await?;
        }
        Ok(self.client.reread(object).await?.map_or(Attempt::Vanished, Attempt::Changed))
    }

    async fn delete(&self, object: &Object, deletion: Deletion) -> Result<Option<Object>, Error> {
        // A pool's webhook holds it until its cache has seen the last address go.
        match self.cx.rules().of(object.key()).hands_out {
            Some(_) => self.deleter.outlasting_denials().delete(object, deletion).await,
            None => self.deleter.delete(object, deletion).await,
        }
    }

    /// Any write in between makes the delete fail before it begins. `None` if the object is still there.
    async fn guarded(&self, object: &Object) -> Result<Option<Attempt>, Error> {
        let stripped = match deletion::strip(object, self.mark) {
            Some(patch) => self.client.patch(object, &patch).await?,
            None => object.clone(),
        };
        // A webhook may have put a finalizer back within the patch.
        if !stripped.meta().finalizers.is_empty() {
            return Ok(None);
        }
        let terminating = self.delete(&stripped, Deletion::IfUnchanged).await?;
        Ok(terminating.is_none().then_some(Attempt::Deleted))
    }

    /// The last resort against a writer that wins every race. A controller sees the object terminating only if it
    /// puts its finalizer back, and the API server then takes no new one, which ends the race.
    async fn regardless(&self, object: &Object) -> Result<Option<Attempt>, Error> {
        let stripped = self.client.patch(object, &deletion::strip_regardless(object, self.mark)).await?;
        let Some(terminating) = self.delete(&stripped, Deletion::Regardless).await? else {
            return Ok(Some(Attempt::DeletedAfterWrites(stripped)));
        };
        // Before anything else: a controller's answer to a deletion is to destroy the machine.
        let last = match self.client.patch(&terminating, &deletion::release(&terminating)).await {
            Err(error) if !error.is_denied() && (error.is_not_found() || error.is_conflict()) => terminating,
            released => released?,
        };
        let message = "it was written to so often that it had to be deleted before its finalizers were removed";
        self.cx.warn(object.key(), Code::DeletedBeforeStripping, message, "");
        Ok(Some(Attempt::DeletedAfterWrites(last)))
    }
}
