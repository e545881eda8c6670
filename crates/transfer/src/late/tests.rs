use std::collections::{BTreeSet, HashSet};

use ferry_graph::{Facts, Fate, Key, Kind, Object};
use serde_json::json;

use super::changes::{compare, note_earlier_deletes, with_last_write};
use super::objects::{Cause, Judge, Verdict, cause, give_up};
use crate::item::{Item, TargetState};
use crate::plan::Plan;
use crate::samples::{self, OPERATION, by_key, copied, fleet, metadata, named, patched};

fn replaced(object: &Object) -> Object {
    patched(object, json!({"metadata": {"uid": "new"}}))
}

fn gone(plan: &Plan) -> Vec<&str> {
    plan.items().filter(|item| item.gone).map(|item| item.key.name.as_str()).collect()
}

#[test]
fn a_replacement_is_read_and_a_foreign_delete_is_reported() {
    let [cluster, machine, secret] = fleet();
    let mut plan = copied(&fleet());
    let changes = compare(&mut plan, &metadata(&[cluster, replaced(&secret)]));
    assert_eq!(changes.to_read, [secret.key().clone()]);
    assert_eq!(plan.get(secret.key()).unwrap().source_uid, "new");
    assert_eq!(changes.warnings[0].object.as_ref(), Some(machine.key()));
    assert_eq!(gone(&plan), ["machine"]);
}

#[test]
fn a_delete_whose_reply_was_lost_is_not_taken_for_someone_elses() {
    let [cluster, machine, secret] = fleet();
    for listed in [vec![cluster.clone(), machine.clone()], vec![cluster, machine, replaced(&secret)]] {
        let mut plan = copied(&fleet());
        plan.get_mut(secret.key()).unwrap().delete_sent = true;
        let changes = compare(&mut plan, &metadata(&listed));
        assert!(changes.warnings.is_empty() && changes.to_read.is_empty());
        assert_eq!(gone(&plan), ["secret"]);
    }
}

#[test]
fn a_changed_cluster_is_read_at_once_and_a_replaced_one_is_not_ours() {
    let [cluster, machine, secret] = fleet();
    let edited = |object| patched(object, json!({"spec": {"a": 1}}));
    let listed = metadata(&[edited(&cluster), edited(&machine), secret.clone()]);
    assert_eq!(compare(&mut copied(&fleet()), &listed).to_read, [cluster.key().clone()]);
    let changes = compare(&mut copied(&fleet()), &metadata(&[replaced(&cluster), machine, secret]));
    assert_eq!(changes.gone, [cluster.key().clone()]);
}

#[test]
fn after_a_crash_the_order_of_the_batches_tells_a_replacement_from_an_answer_to_the_delete() {
    let [cluster, machine, secret] = fleet();
    for (found, expected) in [
        (vec![cluster.clone(), machine.clone(), secret.clone()], vec![]),
        (vec![cluster.clone(), machine.clone()], vec!["secret"]),
        (vec![cluster.clone(), machine.clone(), replaced(&secret)], vec![]),
        (vec![cluster.clone(), replaced(&secret)], vec!["machine", "secret"]),
        (vec![cluster.clone(), replaced(&machine), secret.clone()], vec![]),
        (vec![cluster.clone(), replaced(&machine)], vec!["machine", "secret"]),
        (vec![], vec!["cluster", "machine", "secret"]),
    ] {
        let mut plan = copied(&fleet());
        note_earlier_deletes(&mut plan, &by_key(&found));
        assert_eq!(gone(&plan), expected, "{found:?}");
    }
}

#[test]
fn the_last_version_of_a_deleted_original_counts_only_if_it_has_a_new_write() {
    let [_, _, secret] = fleet();
    let plan = copied(&fleet());
    let stripped = patched(&secret, json!({"metadata": {"ownerReferences": null}}));
    assert!(with_last_write(&plan, &stripped).is_none());
    assert!(with_last_write(&plan, &patched(&secret, json!({"data": {"a": "1"}}))).is_some());
}

#[test]
fn the_last_version_of_a_deleted_original_is_always_due_while_it_has_no_copy() {
    let [_, _, secret] = fleet();
    let mut plan = copied(&fleet());
    plan.get_mut(secret.key()).unwrap().target_state = TargetState::Lacking;
    assert!(with_last_write(&plan, &secret).is_some());
}

#[test]
fn a_create_is_given_up_only_for_a_late_object_that_the_source_still_has() {
    let [_, _, secret] = fleet();
    let verified = copied(&fleet()).get(secret.key()).unwrap().clone();
    for (late, gone) in [(false, false), (false, true), (true, false), (true, true)] {
        let mut item = Item { late, gone, target_state: TargetState::Lacking, ..verified.clone() };
        assert_eq!(give_up(&mut item).is_some(), late && !gone);
        assert_eq!(item.is_given_up(), late && !gone);
    }
}

/// The fate of a new object, if it is carried over, beside some more objects on the source.
fn fate(object: &Object, needed: &[&Key], beside: &[Object]) -> Result<Fate, &'static str> {
    let plan = copied(&fleet());
    let listed = metadata(&[&fleet()[..], beside, std::slice::from_ref(object)].concat());
    let kinds =
        Vec::from_iter(["Cluster", "Machine", "Template", "Secret"].map(|it| named(it, "", &[]).kind().clone()));
    let unselected = BTreeSet::from_iter(beside.iter().map(|it| it.uid().to_owned()));
    let adaptation = Default::default();
    let judge = Judge {
        operation: OPERATION,
        adaptation: &adaptation,
        kinds: &kinds,
        unselected: &unselected,
        listed: &listed,
    };
    let needed = needed.iter().copied().cloned().collect();
    if !judge.candidates(&plan, &needed).iter().any(|it| it.uid() == object.uid()) {
        return Err("unrelated");
    }
    match judge.verdict(&plan, &needed, &object.metadata(), &Facts::alone(object)) {
        Verdict::Carry => Ok(judge.item(&plan, object).fate),
        Verdict::Stays(_) => Err("stays"),
        Verdict::Unrelated => Err("unrelated"),
    }
}

#[test]
fn a_new_object_leaves_the_source_only_if_all_its_owners_do() {
    let other = [named("Cluster", "other", &[])];
    assert_eq!(fate(&named("Secret", "late", &["machine"]), &[], &other), Ok(Fate::Moved));
    assert_eq!(fate(&named("Secret", "cluster-ca", &[]), &[], &other), Ok(Fate::Moved));
    assert_eq!(fate(&named("Secret", "late", &["machine", "other"]), &[], &other), Ok(Fate::Copied));
    assert_eq!(fate(&named("Secret", "late", &["other"]), &[], &other), Err("unrelated"));
    assert_eq!(fate(&named("Secret", "late", &[]), &[], &other), Err("unrelated"));
}

#[test]
fn a_template_that_is_only_named_stays_for_the_clusters_that_do() {
    let template = named("Template", "larger", &[]);
    assert_eq!(fate(&template, &[template.key()], &[]), Ok(Fate::Moved));
    let beside = [named("Cluster", "other", &[]), template.clone()];
    assert_eq!(fate(&template, &[template.key()], &beside), Ok(Fate::Copied));
}

#[test]
fn an_unselected_secret_follows_an_owner_that_it_gets_and_an_unselected_machine_does_not() {
    let secret = named("Secret", "theirs", &["cluster"]);
    assert_eq!(fate(&secret, &[], std::slice::from_ref(&secret)), Ok(Fate::Moved));
    let machine = named("Machine", "theirs", &["cluster"]);
    assert_eq!(fate(&machine, &[], std::slice::from_ref(&machine)), Err("unrelated"));
}

#[test]
fn a_cluster_a_namesake_and_an_unselected_kind_stay_with_a_warning() {
    let [_, _, secret] = fleet();
    let account =
        Object::from_value(Kind::namespaced("", "v1", "ServiceAccount", "any"), &replaced(&secret).value()).unwrap();
    for object in [named("Cluster", "late", &["cluster"]), replaced(&secret), account] {
        assert_eq!(fate(&object, &[], &[]), Err("stays"), "{object:?}");
    }
}

#[test]
fn a_deleted_object_was_collected_only_if_no_owner_is_left_and_one_has_moved() {
    let plan = samples::copied(&fleet());
    let listed = HashSet::from(["cluster", "staying"]);
    for (owners, expected) in [
        (&["machine"][..], Cause::Collected),
        (&["machine", "unknown"], Cause::Collected),
        (&["machine", "staying"], Cause::Meant),
        (&["cluster"], Cause::Meant),
        (&[], Cause::Meant),
        (&["unknown"], Cause::Unknown),
    ] {
        assert_eq!(cause(&plan, &listed, &named("Secret", "late", owners)), expected, "{owners:?}");
    }
}
