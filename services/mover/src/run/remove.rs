//! Deletes one object so that no controller sees it terminating, and no write to it is lost.

use ferry_cluster::{Cluster, Deletion, Error, Guard};
use ferry_graph::{Finding, Object};
use serde_json::{Value, json};

use super::Run;
use crate::failure::Failure;
use crate::object::marks::{self, CARRY_FINALIZER, DELETE_FOR_MOVE};
use crate::object::{managers, merge};

const GUARDED_ATTEMPTS: usize = 5;

impl Run {
    /// `mark`: something may look for `delete-for-move` even on an object without finalizers. `keep` is given every
    /// version that is about to be destroyed.
    pub(super) async fn remove<F: Future<Output = Result<(), Failure>>>(
        &self,
        cluster: &Cluster,
        mut object: Object,
        mut mark: bool,
        keep: impl Fn(Object) -> F,
    ) -> Result<(), Failure> {
        for _ in 0..GUARDED_ATTEMPTS {
            keep(object.clone()).await?;
            match strip_and_delete(cluster, &object, mark).await {
                Ok(true) => return Ok(()),
                Ok(false) => {}
                Err(error) if error.is_denied() && !mark && object.meta().finalizers.is_empty() => mark = true,
                Err(error) if error.is_denied() => return Err(error.into()),
                Err(error) if error.is_conflict() || error.is_not_found() => {}
                Err(error) => return Err(error.into()),
            }
            let Some(latest) = cluster.reread(&object).await? else { return Ok(()) };
            object = latest;
        }

        // The API server refuses new finalizers on a terminating object, which ends the race with a controller.
        let Some(held) = cluster.edit(&object, Guard::Yielding, mark_and_hold).await? else { return Ok(()) };
        keep(held.clone()).await?;
        let Some(terminating) = cluster.delete(&held, Deletion::Regardless).await? else { return Ok(()) };
        keep(terminating.clone()).await?;
        let message = "it was written to so often that it had to be deleted before its finalizers were removed";
        self.tracker.finding(Finding::warning("DELETED_BEFORE_STRIPPING", message, "").about(object.key()));
        let strip = |it: &Object| (!it.meta().finalizers.is_empty()).then(|| json!({"metadata": {"finalizers": null}}));
        match cluster.edit(&terminating, Guard::Yielding, strip).await? {
            Some(last) => keep(last).await,
            None => Ok(()),
        }
    }
}

/// Tells whether the object is gone. Any write in between makes the delete fail before it begins.
async fn strip_and_delete(cluster: &Cluster, object: &Object, mark: bool) -> Result<bool, Error> {
    let mut stripped = object.clone();
    if !object.meta().finalizers.is_empty() || (mark && !marks::is_marked_for_delete(object)) {
        let version = &object.meta().resource_version;
        let metadata = json!({"resourceVersion": version, "annotations": {DELETE_FOR_MOVE: ""}, "finalizers": null});
        let mut patch = managers::shed_status_fields(object).unwrap_or_else(|| json!({}));
        merge::join(&mut patch, json!({"metadata": metadata}));
        stripped = cluster.outlining_patched().patch(object, &patch).await?;
    }
    // A webhook may have put a finalizer back within the patch.
    Ok(stripped.meta().finalizers.is_empty() && cluster.delete(&stripped, Deletion::IfUnchanged).await?.is_none())
}

/// With a finalizer the object outlives its delete, so that its last version can still be read.
fn mark_and_hold(object: &Object) -> Option<Value> {
    let mut patch = json!({"metadata": {"annotations": {DELETE_FOR_MOVE: ""}}});
    if object.meta().finalizers.is_empty() && object.meta().deletion_timestamp.is_none() {
        patch["metadata"]["finalizers"] = json!([CARRY_FINALIZER]);
    } else if marks::is_marked_for_delete(object) {
        return None;
    }
    Some(patch)
}
