//! Sends the writes that make one copy follow its original.

use ferry_api::mover::Outcome;
use ferry_cluster::{Cluster, Deletion, Error, Guard, Refusal};
use ferry_graph::{Code, Object};
use ferry_transfer::object::owners::Owners;
use ferry_transfer::sync::{Change, CopySync, SyncMode, Write};
use ferry_transfer::{Item, late};

use crate::clusters::locked::Target;
use crate::context::Context;
use crate::failure::Failure;

/// How often the target may delete a copy while it is being made.
const MOST_CREATES: usize = 3;

/// Writes copies to the target.
pub(crate) struct CopyWriter<'a> {
    pub cx: &'a Context,
    pub client: Cluster,
    pub mode: SyncMode,
    /// A late write that the target refuses stays on the source, and does not stop the operation.
    pub may_give_up: bool,
}

impl<'a> CopyWriter<'a> {
    pub fn new(cx: &'a Context, target: &Target, mode: SyncMode) -> Self {
        Self { cx, client: cx.client(target), mode, may_give_up: false }
    }

    /// Returns what it did, if anything. The item is up to date afterwards, also after a failure.
    pub async fn sync(&self, item: &mut Item, owners: Owners) -> Result<Option<Outcome>, Failure> {
        let Some(mut sync) = CopySync::begin(item, owners, &self.cx.id, self.mode) else { return Ok(None) };
        let mut creates = 0;
        loop {
            let latest = match sync.next_write() {
                Write::Create if creates == MOST_CREATES => {
                    return Err(Failure::not_settled(&format!("the target keeps deleting {}", sync.item().key)));
                }
                Write::Create => {
                    creates += 1;
                    self.create(&mut sync).await?;
                    continue;
                }
                Write::Content(copy) => self.update(&sync, &copy).await?,
                Write::Status(copy) => self.update_status(&sync, copy).await?,
                Write::Managers(copy) => self.client.edit(&copy, Guard::Yielding, |it| sync.managers_patch(it)).await?,
                Write::Nothing => break,
            };
            sync.patched(latest);
        }
        Ok(sync.change().map(|change| match change {
            Change::Created => Outcome::Created,
            Change::Updated => Outcome::Updated,
        }))
    }

    /// Like [`sync`](Self::sync), for a caller that will not delete the original on its word.
    pub async fn sync_or_give_up(&self, item: &mut Item, owners: Owners) -> Result<Option<Outcome>, Failure> {
        match self.sync(item, owners).await {
            Err(failure) if self.may_give_up && failure.code == Code::RequestRefused => {
                let Some(instead) = late::objects::give_up(item) else { return Err(failure) };
                self.cx.warn(&item.key, Code::SourceLeft, failure.message, instead);
                Ok(None)
            }
            synced => synced,
        }
    }

    /// Creates the copy, or finds what has its name.
    async fn create(&self, sync: &mut CopySync<'_>) -> Result<(), Failure> {
        let (kind, key) = sync.item().on_target();
        let creation = sync.creation();
        let finding = match self.client.create(&kind, &key, &creation.body, &creation.manager).await {
            Ok(created) => sync.created(created),
            Err(error) if error.is_conflict() && !error.is_denied() => {
                if creation.is_first && matches!(error, Error::Refused(Refusal { repeated: false, .. })) {
                    sync.never_created();
                }
                self.client.get(&kind, &key).await?.and_then(|found| sync.name_taken(found))
            }
            Err(error) => return Err(error.into()),
        };
        self.cx.report(finding)
    }

    /// `None` if the copy has gone.
    async fn update(&self, sync: &CopySync<'_>, copy: &Object) -> Result<Option<Object>, Error> {
        match self.client.edit(copy, Guard::Yielding, |it| sync.content_patch(it)).await {
            Err(error) if error.is_invalid() && !error.is_denied() && sync.must_replace(copy) => {
                self.client.delete(copy, Deletion::Regardless).await.map(|_| None)
            }
            updated => updated,
        }
    }

    /// `None` if the copy has gone.
    async fn update_status(&self, sync: &CopySync<'_>, copy: Object) -> Result<Option<Object>, Error> {
        let Some((patch, manager)) = sync.status_patch(&copy) else { return Ok(Some(copy)) };
        match self.client.patch_status(&copy, &patch, manager).await {
            Err(error) if !error.is_denied() && (error.is_not_found() || error.is_conflict()) => Ok(None),
            written => written.map(Some),
        }
    }
}
