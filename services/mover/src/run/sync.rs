//! Makes one object's copy follow its source: creates it, or carries what has changed.
//!
//! In this file, a source is always an image.

use ferry_api::mover::Outcome;
use ferry_cluster::{Error, Guard, Refusal};
use ferry_graph::{Key, Object};
use serde_json::Value;

use super::Run;
use super::settle::unsettled;
use crate::failure::Failure;
use crate::job::Task;
use crate::object::content::{alterations, digest, is_unchanged};
use crate::object::copy::{self, Owners};
use crate::object::{managers, marks, merge, status};
use crate::plan::{Item, Placement};
use crate::survey::objection;

/// How often the target may delete a copy while it is being made.
const ATTEMPTS: usize = 3;

impl Run {
    /// Returns what it did, if anything.
    pub(super) async fn sync(&self, key: Key) -> Result<Option<Outcome>, Failure> {
        let (mut item, source, owners, linked) = {
            let plan = &self.journal().plan;
            let Some((item, source)) = plan.get(&key).and_then(|it| Some((it, it.image()?))) else {
                return Ok(None);
            };
            (item.clone(), source.clone(), plan.owners_of(&source), plan.is_linked(item))
        };
        let follows = item.base.as_ref().is_some_and(|base| is_unchanged(base, &source));
        // An earlier run may have died between an edit and the handing back of its fields.
        let is_clean = item.target.as_ref().is_some_and(|copy| !managers::bears_trace(copy));
        if is_clean && follows && !self.owes_status(&item, &source) && linked && !marks::is_pausable(&key) {
            return Ok(None);
        }
        item.paused_on_purpose = marks::is_paused_on_purpose(&source, &self.id);
        if let Some(outline) = item.target.take_if(|copy| copy.is_outline()) {
            item.target = self.target().reread(&outline).await?;
            if item.target.is_none() {
                (item.placement, item.base) = (Placement::Lacking, None);
            }
        }

        for _ in 0..ATTEMPTS {
            let lacked = item.target.is_none();
            let fresh = lacked && self.create(&mut item, &source, &owners).await?;
            let created = lacked && !item.is_adopted();
            let Some(copy) = item.target.clone() else { continue };
            // An undo must know of the copy even if what follows fails.
            self.journal().plan.put(item.clone());
            let followed = if fresh { Some(copy.clone()) } else { self.carry(&item, &source, &copy, &owners).await? };
            let written =
                followed.as_ref().is_some_and(|it| it.meta().resource_version != copy.meta().resource_version);
            let followed = match followed {
                Some(followed) if self.owes_status(&item, &source) => self.copy_status(&source, followed).await?,
                followed => followed,
            };
            item.target = match followed {
                Some(followed) => self.restore_managers(&item, &source, followed, &owners, created || written).await?,
                None => None,
            };
            if item.target.is_some() {
                if !fresh {
                    item.digest = digest(&source);
                }
                if item.may_rest() {
                    item.target = item.target.as_ref().map(Object::outline);
                }
                item.base = Some(source);
                self.journal().plan.put(item);
                return Ok(created.then_some(Outcome::Created).or(written.then_some(Outcome::Updated)));
            }
            (item.placement, item.base) = (Placement::Lacking, None);
        }
        Err(unsettled(&format!("the target keeps deleting {key}")))
    }

    /// Creates the copy, or finds what has its name. Tells whether it is known to be fresh from this source.
    async fn create(&self, item: &mut Item, source: &Object, owners: &Owners) -> Result<bool, Failure> {
        let target = self.target();
        let body = copy::creation(source, owners, item.pauser(&self.id));
        let untried = std::mem::take(&mut item.untried);
        // Before the commit, an item that is untried has the source that its plan was made from.
        if !untried || self.journal().point.is_committed() {
            item.digest = digest(source);
        }
        item.base = None;
        self.journal().plan.put(item.clone());
        let (found, fresh) =
            match target.create(&item.kind, &item.target_key(), &body, &managers::creator(source)).await {
                Ok(created) => (created, true),
                Err(error) if error.is_conflict() && !error.is_denied() => {
                    // A conflict at the first attempt is with someone else's object.
                    item.untried = untried && matches!(error, Error::Refused(Refusal { repeated: false, .. }));
                    self.journal().plan.put(item.clone());
                    let Some(found) = target.get(&item.kind, &item.target_key()).await? else { return Ok(false) };
                    (found, false)
                }
                Err(error) => return Err(error.into()),
            };
        let is_own = |uid: &str| self.journal().plan.items().any(|it| it.placement == Placement::Created(uid.into()));
        if fresh {
            item.placement = Placement::Created(found.uid().into());
            let altered = alterations(source, &found);
            if !altered.is_empty() {
                let message = format!("the target's admission changed {}", altered.join(", "));
                self.warn(&item.key, "ALTERED_ON_TARGET", message, "check the target's mutating webhooks");
            }
        } else if item.is_own_copy(&found, &self.id, is_own) {
            // It is our first attempt, or what a controller there made under our copies. The source's content wins.
            (item.placement, item.digest) = (Placement::Created(found.uid().into()), digest(&found));
            item.untried = false;
        } else {
            self.report(objection(source, &found, !item.kind.namespaced).into_iter().collect())?;
            (item.placement, item.base) = (Placement::Adopted(found.uid().into()), Some(source.clone()));
        }
        item.target = Some(found);
        Ok(fresh)
    }

    /// `None` if the copy has gone.
    async fn carry(
        &self,
        item: &Item,
        source: &Object,
        copy: &Object,
        owners: &Owners,
    ) -> Result<Option<Object>, Failure> {
        let committed = self.journal().point.is_committed();
        let change = |copy: &Object| {
            let update = || copy::update(source, item.base(source), copy, owners);
            let hold = || copy::hold(copy, item.pauser(&self.id));
            if !item.is_adopted() {
                return joined(update(), hold());
            }
            // What the target had keeps running if it serves others, and gets no owner that an undo would delete.
            let takes_the_sources_pause = committed && self.job.task == Task::Move && item.key.is_cluster();
            let pause = match marks::is_pausable(&item.key) && !item.key.is_class() {
                true if takes_the_sources_pause => hold(),
                true => marks::pause(copy, &self.id),
                false => None,
            };
            joined((committed && item.kind.namespaced).then(update).flatten(), pause)
        };
        Ok(self.target().edit(copy, Guard::Yielding, change).await?)
    }

    fn owes_status(&self, item: &Item, source: &Object) -> bool {
        self.adaptation.copies_status(&item.kind) && !item.is_adopted() && status::is_due(source, item.base.as_ref())
    }

    /// `None` if the copy has gone.
    async fn copy_status(&self, source: &Object, copy: Object) -> Result<Option<Object>, Failure> {
        let Some(patch) = status::update(source, &copy) else { return Ok(Some(copy)) };
        match self.target().patch_status(&copy, &patch, status::writer(source)).await {
            Err(error) if !error.is_denied() && (error.is_not_found() || error.is_conflict()) => Ok(None),
            written => Ok(Some(written?)),
        }
    }

    /// Hands the fields that Ferry wrote back to their managers. `None` if the copy has gone.
    async fn restore_managers(
        &self,
        item: &Item,
        source: &Object,
        copy: Object,
        owners: &Owners,
        written: bool,
    ) -> Result<Option<Object>, Failure> {
        let repair = |copy: &Object| match item.is_adopted() {
            true => managers::erase_trace(copy),
            false => (written || managers::bears_trace(copy)).then(|| managers::repair(source, copy, owners)).flatten(),
        };
        let target = if item.may_rest() { self.target().outlining_patched() } else { self.target() };
        Ok(target.edit(&copy, Guard::Yielding, repair).await?)
    }
}

fn joined(first: Option<Value>, second: Option<Value>) -> Option<Value> {
    first.into_iter().chain(second).reduce(|mut patch, other| {
        merge::join(&mut patch, other);
        patch
    })
}
