//! Read, decide, patch: an edit that survives other writers and lost replies.

use ferry_graph::Object;
use serde_json::Value;

use crate::{Cluster, Error};

const CONFLICTS_BEFORE_FORCING: usize = 6;
const MOST_CONFLICTS: usize = 50;

/// What an edit does when others keep writing in between.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Guard {
    /// It applies only to the version that it was made for.
    Strict,
    /// After a few conflicts it applies to any version, so that a busy controller cannot starve it.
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
        let (mut current, mut conflicts) = (object.clone(), 0);
        loop {
            let Some(mut patch) = change(&current) else { return Ok(Some(current)) };
            patch["metadata"]["uid"] = current.uid().into();
            if guard == Guard::Strict || conflicts < CONFLICTS_BEFORE_FORCING {
                patch["metadata"]["resourceVersion"] = current.meta().resource_version.as_str().into();
            }
            match self.patch(&current, &patch).await {
                Ok(patched) => return Ok(Some(patched)),
                Err(error) if error.is_denied() => return Err(error),
                Err(error) if error.is_not_found() => return Ok(None),
                Err(error) if error.is_conflict() && conflicts < MOST_CONFLICTS => conflicts += 1,
                Err(error) => return Err(error),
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
