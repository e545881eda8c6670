//! A move in waves. Each is a whole move of some Clusters, from Check to the release of its Leases.

use ferry_api::mover::{Summary, Wave};
use ferry_api::operation::now;
use ferry_graph::Key;
use ferry_transfer::SourceSnapshot;

use crate::context::Context;
use crate::record::journal::{Journal, Waves};
use crate::record::objects;
use crate::session::Session;

/// Cuts a selection that has passed its checks into waves of `size`, or into one if that is zero, and publishes them.
pub(crate) fn plan(cx: &Context, snapshot: &SourceSnapshot, size: usize) -> Vec<Vec<Key>> {
    let planned = snapshot.graph.waves(if size == 0 { usize::MAX } else { size });
    cx.events.plan(all(&planned));
    planned
}

pub(crate) fn all(planned: &[Vec<Key>]) -> Vec<Wave> {
    (0..planned.len()).map(|at| wave(planned, at)).collect()
}

pub(crate) fn begin_first(session: &Session, journal: &mut Journal, planned: Vec<Vec<Key>>) {
    begin(session, journal, Waves { planned, ..Waves::default() });
}

/// Goes on from a wave that is done. Until the next is recorded, a resumed run comes here again.
pub(crate) fn begin_next(session: &Session, journal: &mut Journal, earlier: Summary) {
    journal.objects = objects::of(&session.events.operation(), journal);
    let Waves { planned, current, mut orphans, .. } = std::mem::take(&mut journal.waves);
    orphans.extend(journal.plan.orphaned());
    begin(session, journal, Waves { planned, current: current + 1, earlier, orphans });
}

fn begin(session: &Session, journal: &mut Journal, waves: Waves) {
    let Journal { key, rules, trace, objects, .. } = std::mem::take(journal);
    *journal = Journal { key, rules, trace, objects, waves, advanced: Some(now()), ..Journal::default() };
    session.recorder.publish(journal);
    announce(session, journal);
}

/// Says which wave is in hand, if there are any.
pub(crate) fn announce(cx: &Context, journal: &Journal) {
    if journal.waves.are_planned() {
        cx.events.wave(wave(&journal.waves.planned, journal.waves.current), journal.checkpoint.is_committed());
    }
}

fn wave(planned: &[Vec<Key>], at: usize) -> Wave {
    Wave { number: at as u32 + 1, count: planned.len() as u32, clusters: planned[at].iter().map(Into::into).collect() }
}
