//! Read, decide, patch: an edit that survives other writers and lost replies.

use std::time::Duration;

use ferry_graph::Object;
use serde_json::Value;
use tokio::time::sleep;

use crate::{Cluster, Error};

/// One or two conflicts are usual. More than this many mean that a controller keeps writing.
const FEW_CONFLICTS: u32 = 6;
const MOST_CONFLICTS: u32 = 50;
const BACKOFF_STEP: Duration = Duration::from_millis(10);

/// What an edit does when others keep writing in between.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Guard {
    /// It applies only to the version that it was made for.
    Strict,
    /// After a few conflicts it applies to any version, so that a busy controller cannot starve it.
    ///
    /// A patch that holds a list stays strict: it replaces the whole list, and would drop what another writer added.
    Yielding,
}

impl Cluster {
    /// Patches an object with what `change` makes of it, and asks `change` again after each conflict.
    ///
    /// `change` returns `None` when there is nothing to do, which is how an edit meets its own lost write. The
    /// result is `None` if the object is gone, or another has taken its name.
    pub async fn edit(
        &self,
        object: &Object,
        guard: Guard,
        change: impl Fn(&Object) -> Option<Value>,
    ) -> Result<Option<Object>, Error> {
        let mut current = object.clone();
        let mut conflicts = 0;
        loop {
            let Some(mut patch) = change(&current) else { return Ok(Some(current)) };
            let may_force = guard == Guard::Yielding && conflicts >= FEW_CONFLICTS && !replaces_a_list(&patch, &[]);
            patch["metadata"]["uid"] = current.uid().into();
            if !may_force {
                patch["metadata"]["resourceVersion"] = current.meta().resource_version.as_str().into();
            }
            match self.patch_if_present(&current, &patch).await {
                Err(error) if error.is_conflict() && !error.is_denied() && conflicts < MOST_CONFLICTS => conflicts += 1,
                patched => return patched,
            }
            if conflicts > FEW_CONFLICTS {
                // The jitter takes the edit out of step with the other writer.
                let longest = BACKOFF_STEP * (conflicts - FEW_CONFLICTS);
                self.interruptible(sleep(longest.mul_f64(fastrand::f64()))).await?;
            }
            let Some(latest) = self.reread(&current).await? else { return Ok(None) };
            current = latest;
        }
    }

    /// The latest version of an object, or `None` if it is gone or another has taken its name.
    pub async fn reread(&self, object: &Object) -> Result<Option<Object>, Error> {
        Ok(self.get(object.kind(), object.key()).await?.filter(|latest| latest.uid() == object.uid()))
    }
}

/// Whether the part of a merge patch at `path` holds a list. A stale `managedFields` loses only who wrote which field.
fn replaces_a_list(part: &Value, path: &[&str]) -> bool {
    match part {
        Value::Array(_) => path != ["metadata", "managedFields"],
        Value::Object(fields) => fields.iter().any(|(name, value)| replaces_a_list(value, &[path, &[name]].concat())),
        _ => false,
    }
}
