//! What an operation did, counted from its journal.

use std::collections::BTreeSet;

use ferry_api::mover::Summary;
use ferry_graph::Fate;
use ferry_transfer::Item;

use super::journal::Journal;

/// What the finished waves and the plan in hand did. An object that several waves share counts once.
pub(crate) fn of(journal: &Journal) -> Summary {
    let earlier = journal.waves.earlier.clone();
    let is_new = |item: &Item| !earlier.uids.contains_key(&item.source_uid);
    let count =
        |test: &dyn Fn(&Item) -> bool| journal.plan.items().filter(|it| it.is_wanted() && test(it)).count() as u32;
    let with_status = journal.plan.items().filter(|item| item.is_wanted() && item.copies_status());
    let status_kinds =
        BTreeSet::from_iter(with_status.map(|it| it.kind.to_string()).chain(earlier.status_kinds.clone()));
    Summary {
        status_kinds: status_kinds.into_iter().collect(),
        objects: earlier.objects + count(&is_new),
        clusters: earlier.clusters + count(&|item| item.key.is_cluster()),
        created: earlier.created + count(&|item| is_new(item) && !item.is_adopted()),
        adopted: earlier.adopted + count(&|item| is_new(item) && item.is_adopted()),
        deleted: earlier.deleted + count(&|item| item.fate == Fate::Moved && item.gone),
        uids: earlier.uids.into_iter().chain(journal.plan.uids()).collect(),
        leftovers: earlier.leftovers,
        pauses: [earlier.pauses, journal.pauses.clone()].concat(),
        ..Summary::default()
    }
}

/// The same for a move, with what it could not delete.
pub(crate) fn of_move(journal: &Journal) -> Summary {
    let mut summary = of(journal);
    let leftovers = journal.plan.items().filter(|item| item.is_leaving() || item.is_given_up());
    summary.leftovers.extend(leftovers.map(|item| (&item.key).into()));
    summary
}
