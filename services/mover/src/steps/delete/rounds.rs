//! The loop of Delete: list, carry what is new, delete the next batch.

use std::time::Duration;

use ferry_api::mover::Phase;
use ferry_graph::{Code, Finding, PartialObjectMetadata};
use ferry_transfer::{Item, Plan, deletion, late};
use tokio::time::{Instant, sleep_until};
use tokio_util::task::AbortOnDropHandle;

use super::batch::Batch;
use super::carry::Carrier;
use super::late_writes::{LateWrites, unseen};
use crate::clusters::admission::Admission;
use crate::clusters::locked::Source;
use crate::failure::Failure;
use crate::record::journal::Journal;
use crate::session::Session;
use crate::steps::commit::Committed;
use crate::steps::sync::CopyWriter;

/// How many more batches there may be once all that was verified has left.
const BATCHES_FOR_LATE_OBJECTS: usize = 5;
/// How often in a row deleted objects may be in the next list, as under a webhook that restores their finalizers.
const MOST_RETURNS: usize = 10;
/// For how long deletes may rest on one list, unless lists are so slow that they would take a tenth of the time.
const LIST_LIFETIME: Duration = Duration::from_secs(3);

/// With `leave_source`, a failure leaves the rest on the source, and the move goes on.
pub(crate) async fn run(
    session: &Session,
    journal: &mut Journal,
    source: &Source,
    writer: &CopyWriter<'_>,
    leave_source: bool,
    _: &Committed,
) -> Result<(), Failure> {
    session.events.phase(Phase::Delete, journal.plan.items().filter(|item| item.is_leaving()).count());
    let carrier = Carrier { source: session.client_with_all_locks(source), writer };
    let mut late_writes = LateWrites::new(session, &carrier, journal);
    let failure = match empty_source(session, journal, &carrier, &mut late_writes).await {
        Ok(()) => return Ok(()),
        Err(failure) if failure.ends_the_run() => return Err(failure),
        Err(failure) if !leave_source && failure.remedy.is_empty() => {
            return Err(failure.then("mend that, or pass --leave-source"));
        }
        Err(failure) if !leave_source => return Err(failure),
        Err(failure) => failure,
    };
    let remedy = "the rest stays on the source, paused; the summary lists it";
    session.events.finding(Finding::warning(Code::SourceLeft, failure.message, remedy));

    // The deletes that did succeed may have set the garbage collector to work.
    let last_look = async {
        let listed = late_writes.list(journal).await?;
        late_writes.carry(journal, &listed).await?;
        late_writes.finish(journal, &listed).await
    };
    match last_look.await {
        Err(failure) if failure.ends_the_run() => Err(failure),
        Err(_) if journal.plan.items().any(|item| item.gone) => {
            session.report(unseen(&journal.kinds.iter().filter(|kind| kind.namespaced).cloned().collect()))
        }
        _ => Ok(()),
    }
}

async fn empty_source(
    session: &Session,
    journal: &mut Journal,
    carrier: &Carrier<'_>,
    late_writes: &mut LateWrites<'_>,
) -> Result<(), Failure> {
    let admission = &Admission::read(&carrier.source).await?;
    let mut lifetime = ListLifetime::default();
    let mut late_batches = 0;
    let mut fewest_planned = usize::MAX;
    let mut returns = 0;
    loop {
        let listed_at = Instant::now();
        let listed = late_writes.list(journal).await?;
        let expires_at = listed_at + lifetime.of_list(listed_at.elapsed());
        late_writes.carry(journal, &listed).await?;

        let planned = deletion::planned_left(&journal.plan);
        late_batches += usize::from(planned == 0);
        if planned < fewest_planned {
            (fewest_planned, returns) = (planned, 0);
        }
        if planned > 0 && returns > MOST_RETURNS {
            return Err(Failure::not_settled("objects that were deleted stay on the source"));
        }
        let items = deletion::next_batch(&journal.plan);
        if items.is_empty() || late_batches > BATCHES_FOR_LATE_OBJECTS {
            late_writes.finish(journal, &listed).await?;
            return session.report(late::objects::leave_the_rest(&mut journal.plan));
        }

        let expiry = session.interrupt.child_token();
        let timer = expiry.clone();
        let _timer = AbortOnDropHandle::new(tokio::spawn(async move {
            sleep_until(expires_at).await;
            timer.cancel();
        }));
        let batch = Batch { carrier, admission, expiry };
        delete_batch(session, journal, &batch, &items, &listed).await?;
        let any_went = items.iter().any(|it| journal.plan.get(&it.key).is_some_and(|it| it.gone));
        returns += usize::from(any_went);
        let made_progress = if planned == 0 { any_went } else { deletion::planned_left(&journal.plan) < planned };
        lifetime.note_round(batch.expiry.is_cancelled() && !made_progress);
    }
}

async fn delete_batch(
    session: &Session,
    journal: &mut Journal,
    batch: &Batch<'_>,
    items: &[Item],
    listed: &[PartialObjectMetadata],
) -> Result<(), Failure> {
    let unmarkable = |plan: &Plan| plan.items().filter(|item| item.unmarkable).count();
    let before = unmarkable(&journal.plan);
    batch.detach_dependents(journal, items, listed).await?;
    if unmarkable(&journal.plan) == before {
        batch.delete(journal, items).await?;
    }
    // The record must say so before the next round strips an object without its mark. Else a later run would take
    // the missing finalizers for someone's edit, and carry that over.
    if unmarkable(&journal.plan) > before { session.save(journal).await } else { Ok(()) }
}

/// For how long deletes may rest on a list. After a longer wait, as in an outage, the source is listed again.
struct ListLifetime {
    quickest_list: Duration,
    /// It grows while no delete gets through in time, so that a slow one does, or fails with its real cause.
    factor: u32,
}

impl Default for ListLifetime {
    fn default() -> Self {
        Self { quickest_list: Duration::MAX, factor: 1 }
    }
}

impl ListLifetime {
    fn of_list(&mut self, took: Duration) -> Duration {
        self.quickest_list = self.quickest_list.min(took);
        LIST_LIFETIME.max(self.quickest_list * 10) * self.factor
    }

    fn note_round(&mut self, was_fruitless: bool) {
        self.factor = if was_fruitless { (self.factor * 4).min(1024) } else { 1 };
    }
}
