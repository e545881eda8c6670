use std::sync::Arc;

use serde_json::json;

use super::*;
use crate::adaptation::Adaptation;
use crate::samples::{self, OPERATION, named, patched};

const MODES: [SyncMode; 3] = [SyncMode::BeforeCommit, SyncMode::CommittedRestore, SyncMode::CommittedMove];

fn lacking(source: &Object) -> Item {
    samples::plan(std::slice::from_ref(source)).filter(|_| true).remove(0)
}

fn copied(source: &Object) -> Item {
    samples::copied(std::slice::from_ref(source)).filter(|_| true).remove(0)
}

fn begin(item: &mut Item, mode: SyncMode) -> Option<CopySync<'_>> {
    CopySync::begin(item, Owners::new(), OPERATION, mode)
}

/// Plays a server that takes every write, and names the writes that had something to send.
fn play(item: &mut Item, mode: SyncMode) -> Vec<&'static str> {
    let mut sent = Vec::new();
    let Some(mut sync) = begin(item, mode) else { return sent };
    loop {
        let (name, copy, patch) = match sync.next_write() {
            Write::Nothing => return sent,
            Write::Create => {
                let created = samples::object(sync.creation().body);
                assert_eq!(sync.created(created), None);
                sent.push("create");
                continue;
            }
            Write::Content(copy) => ("content", copy.clone(), sync.content_patch(&copy)),
            Write::Status(copy) => ("status", copy.clone(), sync.status_patch(&copy).map(|(patch, _)| patch)),
            Write::Managers(copy) => ("managers", copy.clone(), sync.managers_patch(&copy)),
        };
        sent.extend(patch.as_ref().map(|_| name));
        sync.patched(Some(patch.map_or(copy.clone(), |patch| patched(&copy, patch))));
    }
}

#[test]
fn a_copy_gets_each_write_that_it_needs_once() {
    let managers = json!([{"manager": "a"}, {"manager": "b", "subresource": "status"}]);
    let fields = json!({"metadata": {"managedFields": managers}, "status": {"id": 1}});
    let source = patched(&named("Machine", "m", &[]), fields);
    for mode in MODES {
        let mut item = lacking(&source);
        item.adaptation = Arc::new(Adaptation { with_status: vec!["Machine".parse().unwrap()], ..Default::default() });
        assert_eq!(play(&mut item, mode), ["create", "status", "managers"]);
        assert_eq!(play(&mut item, mode), [""; 0]);
        item.source = Some(patched(&source, json!({"spec": {"late": true}})));
        assert_eq!(play(&mut item, mode), ["content"]);
        assert_eq!(item.digest, digest(&item.desired().unwrap()));
    }
}

#[test]
fn an_adopted_object_is_changed_only_after_the_commit() {
    let source = named("Secret", "s", &[]);
    let writes = MODES.map(|mode| {
        let mut item = copied(&source);
        item.adopt(&source, Some(source.clone()));
        item.source = Some(patched(&source, json!({"data": {"late": "1"}})));
        play(&mut item, mode).len()
    });
    assert_eq!(writes, [0, 1, 1]);
}

#[test]
fn a_cluster_that_someone_unpaused_on_the_target_is_paused_again() {
    let [cluster, ..] = samples::fleet();
    for mode in MODES {
        let mut item = copied(&cluster);
        item.target = Some(patched(&cluster, json!({"spec": {"paused": null}})));
        assert_eq!(play(&mut item, mode), ["content"]);
        assert!(!item.runs_on_target());
    }
}

#[test]
fn the_finalizers_that_ferry_strips_stay_on_the_copy_with_or_without_the_mark() {
    let source = patched(&named("Machine", "m", &[]), json!({"metadata": {"finalizers": ["capi"]}}));
    let unmarked = patched(&source, json!({"metadata": {"finalizers": null}}));
    let marked = patched(&unmarked, json!({"metadata": {"annotations": {marks::DELETE_FOR_MOVE: ""}}}));
    for (latest, unmarkable, kept) in [(&marked, false, 1), (&unmarked, true, 1), (&unmarked, false, 0)] {
        for base in [Some(source.clone()), None] {
            let mut item = Item { source: Some(latest.clone()), unmarkable, base, ..copied(&source) };
            play(&mut item, SyncMode::CommittedMove);
            assert_eq!(item.target.unwrap().meta().finalizers.len(), kept);
        }
    }
}

#[test]
fn a_taken_name_is_our_own_first_attempt_an_equal_object_or_a_blocker() {
    let source = patched(&named("Secret", "s", &[]), json!({"data": {"a": "1"}}));
    let different = patched(&source, json!({"data": {"a": "2"}}));
    for (found, may_have_landed, state) in [
        (&source, true, TargetState::Created("s".into())),
        (&source, false, TargetState::Adopted("s".into())),
        (&different, true, TargetState::Lacking),
        (&different, false, TargetState::Lacking),
    ] {
        let mut item = lacking(&source);
        let mut sync = begin(&mut item, SyncMode::BeforeCommit).unwrap();
        assert!(sync.creation().is_first);
        if !may_have_landed {
            sync.never_created();
        }
        let blocks = sync.name_taken(found.clone()).is_some_and(|finding| finding.blocks());
        assert_eq!(blocks, state == TargetState::Lacking);
        assert_eq!(item.target_state, state);
    }
}

#[test]
fn a_copy_that_goes_while_it_is_patched_is_created_again() {
    let source = named("Secret", "s", &[]);
    let mut item = Item { base: None, ..copied(&source) };
    let mut sync = begin(&mut item, SyncMode::BeforeCommit).unwrap();
    sync.patched(None);
    assert!(matches!(sync.next_write(), Write::Create));
    assert_eq!(item.target_state, TargetState::Lacking);
}
