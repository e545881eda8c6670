//! Commit: the one write that decides.
//!
//! Only this file makes the proofs that a delete and an undo ask for.

use ferry_api::mover::Phase;
use ferry_cluster::Decision;
use ferry_graph::Code;
use ferry_transfer::checkpoint::{self, Checkpoint, Event, LeaseState, Recovery, Situation};

use super::lock;
use super::verify::CopyVerified;
use crate::clusters::locked::{LockedCluster, Source, Target};
use crate::failure::Failure;
use crate::record::journal::Journal;
use crate::session::{self, Session};

/// The deciding Lease and the record both say that the only way is forward.
pub(crate) struct Committed {
    /// An earlier run made the copies, so this one has no bodies yet.
    pub is_recovered: bool,
    _proof: (),
}

/// The deciding Lease says that the only way is back, and the copy can no longer be committed without it.
pub(crate) struct Aborted {
    /// This run has already waited for a cluster as long as it may.
    pub after_outage: bool,
    _proof: (),
}

pub(crate) enum Decided {
    Commit(Committed),
    Abort(Aborted),
}

/// The cluster whose first Lease decides.
#[derive(Clone, Copy)]
pub(crate) enum Decider<'a> {
    /// For a move and a backup.
    Source(&'a Source),
    /// For a restore.
    Target(&'a Target),
    /// For a move whose source is gone.
    TargetOnTheUsersWord(&'a Target),
}

impl<'a> Decider<'a> {
    fn cluster(self) -> &'a LockedCluster {
        match self {
            Self::Source(source) => source,
            Self::Target(target) | Self::TargetOnTheUsersWord(target) => target,
        }
    }
}

/// What earlier runs have decided. `None` if the operation is still to be prepared.
pub(crate) async fn recover(
    session: &Session,
    journal: &mut Journal,
    decider: Decider<'_>,
) -> Result<Option<Decided>, Failure> {
    if journal.checkpoint.next(Event::Committed).is_some() {
        // Once this run holds the Lease, no write of an earlier one can still change the decision.
        lock::reclaim(session, journal, decider.cluster()).await?;
    }
    let situation = Situation {
        checkpoint: journal.checkpoint,
        lease: match decider.cluster().decision() {
            None => LeaseState::Open,
            Some(Decision::Prepared) => LeaseState::Prepared,
            Some(Decision::Committed) => LeaseState::Committed,
            Some(Decision::Aborted) => LeaseState::Aborted,
        },
        source_is_gone: matches!(decider, Decider::TargetOnTheUsersWord(_)),
        cancelled: session.cancel.is_cancelled(),
    };
    let standing = match checkpoint::recover(situation) {
        Recovery::Prepare => return Ok(None),
        Recovery::Finish => Some(Decision::Committed),
        Recovery::Undo => {
            // An earlier release may have aborted without taking back that the copy is verified; see `abort`.
            if journal.checkpoint == Checkpoint::Prepared {
                session.advance(journal, Event::Withdrawn).await?;
            }
            Some(Decision::Aborted)
        }
        Recovery::Abort => return abort(session, journal, decider, Failure::interrupted()).await.map(Some),
        Recovery::CommitWithoutSource => mark(session, decider.cluster(), Decision::Committed).await?,
        Recovery::NothingToFinish => return Err(nothing_to_finish(journal)),
        Recovery::NotPrepared => {
            let message = "the copy on the target was never verified, so it cannot be trusted without the source";
            let remedy = "bring the source back; or run `ferry operations cancel`, and restore a backup instead";
            return Err(Failure::new(Code::NotPrepared, message, remedy));
        }
    };
    follow(session, journal, standing, true).await.map(Some)
}

pub(crate) fn nothing_to_finish(journal: &Journal) -> Failure {
    let what = if journal.waves.current > 0 { "the remaining waves were not" } else { "nothing was" };
    Failure::new(Code::NothingToFinish, format!("the source is gone, and {what} copied from it"), "")
}

/// Commits a move whose copy is verified, and aborts any other.
pub(crate) async fn of_move(
    session: &Session,
    journal: &mut Journal,
    source: &Source,
    target: &Target,
    verified: Result<CopyVerified, Failure>,
) -> Result<Decided, Failure> {
    let prepare = async {
        let verified = verified?;
        begin(session)?;
        mark(session, target, Decision::Prepared).await?;
        Ok(verified)
    };
    decide(session, journal, Decider::Source(source), prepare.await).await
}

/// Commits what is verified, and aborts anything else. This is the last moment at which a cancel is heard.
pub(crate) async fn decide(
    session: &Session,
    journal: &mut Journal,
    decider: Decider<'_>,
    verified: Result<CopyVerified, Failure>,
) -> Result<Decided, Failure> {
    if let Err(cause) = verified.and_then(|_| begin(session)) {
        return abort(session, journal, decider, cause).await;
    }
    journal.abort_cause = None;
    let standing = mark(session, decider.cluster(), Decision::Committed).await?;
    follow(session, journal, standing, false).await
}

fn begin(session: &Session) -> Result<(), Failure> {
    if session.cancel.is_cancelled() {
        return Err(Failure::interrupted());
    }
    session.events.phase(Phase::Commit, 0);
    Ok(())
}

/// A backup that is written has nothing to commit: all that is left is to lift its pauses.
pub(crate) fn of_backup(session: &Session, journal: &mut Journal) -> Result<Decided, Failure> {
    session::note(journal, Event::BackupWritten)?;
    session.events.commit();
    Ok(Decided::Commit(Committed { is_recovered: false, _proof: () }))
}

pub(crate) async fn abort(
    session: &Session,
    journal: &mut Journal,
    decider: Decider<'_>,
    cause: Failure,
) -> Result<Decided, Failure> {
    if cause.code == Code::LockLost || session.shutdown.is_cancelled() {
        return Err(cause);
    }
    journal.abort_cause = Some(cause);
    // `--source-is-gone` commits a copy that the record and the target's Lease both call verified. So the record
    // must take that back before the source may run again, even if that keeps the source paused.
    let is_marked = session.clusters.iter().any(|cluster| cluster.decision() == Some(Decision::Prepared));
    if journal.checkpoint == Checkpoint::Prepared || is_marked {
        let withdrawn = session.advance(journal, Event::Withdrawn).await;
        withdrawn.map_err(|failure| failure.then("the Clusters stay paused until the record can be written"))?;
    }
    lock::reclaim(session, journal, decider.cluster()).await?;
    let standing = mark(session, decider.cluster(), Decision::Aborted).await?;
    follow(session, journal, standing, false).await
}

async fn mark(session: &Session, cluster: &LockedCluster, decision: Decision) -> Result<Option<Decision>, Failure> {
    let client = cluster.unfenced.cancel_on(&session.shutdown);
    Ok(cluster.decide(&client, &session.lease_holder(), decision).await?)
}

/// Goes the way that the Lease says. Without a Lease nothing was committed that counts, since deleting waits until the
/// record says so too.
async fn follow(
    session: &Session,
    journal: &mut Journal,
    standing: Option<Decision>,
    is_recovered: bool,
) -> Result<Decided, Failure> {
    if standing == Some(Decision::Committed) {
        journal.abort_cause = None;
        session.events.commit();
        if !journal.checkpoint.is_committed() {
            session.advance(journal, Event::Committed).await?;
        }
        return Ok(Decided::Commit(Committed { is_recovered, _proof: () }));
    }
    if !journal.checkpoint.is_aborted() {
        // The record may be on a target that is down, and the source must not wait for that.
        session::note(journal, Event::Aborted)?;
    }
    let is_outage = journal.abort_cause.as_ref().is_some_and(|cause| cause.code == Code::ClusterUnreachable);
    Ok(Decided::Abort(Aborted { after_outage: is_outage && !is_recovered, _proof: () }))
}
