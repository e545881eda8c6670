//! Reruns of an unfinished operation that would shape its copies in another way.

use ferry_api::discovery::Selection;
use ferry_api::mover::{Adaptation, Edit, Handover, MoveRequest, Operation, RestoreRequest, State};

use crate::rig::wire::{creates_a_machine, deletes_a_machine, interrupt_move, interrupt_restore};
use crate::rig::world::label;
use crate::rig::{Case, assert_state, restore_request, succeeded};

fn copying_status() -> Option<Adaptation> {
    Some(Adaptation { copy_status: vec!["DevMachine".into()], ..Default::default() })
}

fn edits() -> Vec<Edit> {
    vec![Edit { kind: "Machine".into(), merge_patch_json: label("edited").to_string(), ..Default::default() }]
}

#[track_caller]
fn assert_refused_for(flag: &str, rerun: &Operation, first_id: &str) {
    assert_ne!(rerun.id, first_id, "a rerun with another {flag} took the operation over");
    assert_state(rerun, State::Failed);
    let locks = rerun.findings.iter().filter(|finding| finding.reason == "NAMESPACE_LOCKED");
    let mut words = locks.flat_map(|finding| finding.message.split(|it: char| !it.is_alphabetic() && it != '-'));
    assert!(words.any(|word| word == flag), "{flag} is not named: {:#?}", rerun.findings);
}

#[tokio::test]
async fn a_rerun_of_a_move_with_other_options_is_refused_by_the_name_of_the_flag() {
    let case = Case::new().await;
    let before = case.seed(1).await;
    let first = MoveRequest { adaptation: copying_status(), ..case.move_request() };
    let id = interrupt_move(&case, first.clone(), deletes_a_machine).await;
    let adapting = |change: fn(&mut Adaptation)| {
        let mut rerun = first.clone();
        change(rerun.adaptation.as_mut().unwrap());
        rerun
    };
    let selecting = |change: fn(&mut Selection)| {
        let mut rerun = first.clone();
        change(rerun.selection.as_mut().unwrap());
        rerun
    };

    let mover = case.setup().start();
    for (flag, rerun) in [
        ("--copy-status", adapting(|it| it.copy_status.clear())),
        ("--edits", adapting(|it| it.edits = edits())),
        ("--to-namespace", adapting(|it| it.namespace = "never-used".into())),
        ("--include-kind", selecting(|it| it.include_kinds.push("ServiceAccount".into()))),
        ("--include", selecting(|it| it.include_objects.push("ConfigMap/cni-addon".into()))),
        ("--drop-owner", selecting(|it| it.drop_owners.push("ServiceAccount".into()))),
        ("--wave-size", MoveRequest { wave_size: 1, ..first.clone() }),
    ] {
        assert_refused_for(flag, &mover.run_move(rerun).await, &id);
    }

    let finished = mover.run_move(first).await;
    succeeded(&finished);
    assert_eq!(finished.id, id);
    case.assert_moved(&before).await;
    let status = |fleet: &ferry_sandbox::Snapshot| fleet.get("DevMachine", "wc0000-cp-0").unwrap()["status"].clone();
    assert_eq!(status(&case.on_target().await), status(&before));
}

#[tokio::test]
async fn a_rerun_with_other_options_is_refused_between_two_waves_too() {
    let case = Case::new().await;
    let before = case.seed(2).await;
    let first = MoveRequest { wave_size: 1, adaptation: copying_status(), ..case.move_request() };
    let ready_timeout = Some(pbjson_types::Duration { seconds: 0, nanos: 1 });
    let impatient = Some(Handover { ready_timeout, ..Default::default() });
    let mover = case.setup().start();
    let stopped = mover.run_move(MoveRequest { handover: impatient, ..first.clone() }).await;
    assert_state(&stopped, State::Stopped);

    for (flag, rerun) in [
        ("--copy-status", MoveRequest { adaptation: None, ..first.clone() }),
        ("--wave-size", MoveRequest { wave_size: 0, ..first.clone() }),
    ] {
        assert_refused_for(flag, &mover.run_move(rerun).await, &stopped.id);
    }

    let finished = mover.run_move(first).await;
    succeeded(&finished);
    assert_eq!(finished.id, stopped.id);
    case.assert_moved(&before).await;
}

#[tokio::test]
async fn a_rerun_of_a_restore_with_other_options_is_refused_by_the_name_of_the_flag() {
    let case = Case::new().await;
    let before = case.seed(1).await;
    let directory = case.backed_up().await;
    let first = restore_request(&directory);
    let id = interrupt_restore(&case, first.clone(), creates_a_machine).await;

    let mover = case.setup().start();
    let editing = Some(Adaptation { edits: edits(), ..Default::default() });
    for (flag, rerun) in [
        ("--copy-status", RestoreRequest { adaptation: copying_status(), ..first.clone() }),
        ("--edits", RestoreRequest { adaptation: editing, ..first.clone() }),
        ("--drop-owner", RestoreRequest { drop_owners: vec!["ServiceAccount".into()], ..first.clone() }),
    ] {
        assert_refused_for(flag, &mover.run_restore(rerun).await, &id);
    }

    let finished = mover.run_restore(first).await;
    succeeded(&finished);
    assert_eq!(finished.id, id);
    case.assert_holds(&before, &before).await;
}
