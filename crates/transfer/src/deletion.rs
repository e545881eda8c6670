//! The order of deletes, and the patches that let an object go without a controller seeing it terminate.

use std::collections::HashSet;

use ferry_graph::{Meta, Object};
use serde_json::{Value, json};

use crate::item::Item;
use crate::object::marks::{self, CARRY_FINALIZER, DELETE_FOR_MOVE};
use crate::object::{merge, owners};
use crate::plan::Plan;

/// Of some items to be deleted, those that can go now: none of the others depends on them or has a later stage.
pub fn without_dependents<'a>(remaining: &[&'a Item]) -> Vec<&'a Item> {
    let needed: HashSet<&String> = remaining.iter().flat_map(|item| &item.after).collect();
    let free = || remaining.iter().copied().filter(|item| !needed.contains(&item.source_uid));
    let stage = free().map(|item| item.stage).max();
    free().filter(|item| Some(item.stage) == stage).collect()
}

/// What to delete from the source next. It is empty once the source is.
///
/// Objects that came after the commit go beside the others, and hold none of them back. Otherwise a steady writer
/// could keep an owner on the source for ever.
pub fn next_batch(plan: &Plan) -> Vec<Item> {
    let (late, planned): (Vec<&Item>, Vec<&Item>) = plan.items().filter(|it| it.is_leaving()).partition(|it| it.late);
    [without_dependents(&planned), without_dependents(&late)].concat().into_iter().cloned().collect()
}

/// How many of the objects that were verified before the commit are still on the source.
pub fn planned_left(plan: &Plan) -> usize {
    plan.items().filter(|item| item.is_leaving() && !item.late).count()
}

/// Whether the garbage collector would answer the delete of some of these UIDs by looking at an object.
pub fn depends_on(object: &Meta, going: &HashSet<String>) -> bool {
    object.owner_references.iter().any(|owner| going.contains(&owner.uid))
}

/// The patch that lets an object outlive some of its owners. With `mark`, a later run knows that Ferry cut them.
pub fn detach(object: &Object, going: &HashSet<String>, mark: Mark) -> Option<Value> {
    let mut patch = owners::detach(object, |uid| going.contains(uid))?;
    if mark != Mark::Never {
        merge::join(&mut patch, delete_for_move());
    }
    Some(patch)
}

/// When an object gets `delete-for-move` before its delete.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mark {
    /// A webhook or a policy may look for it.
    Always,
    /// Only if it must be patched anyway.
    WithFinalizers,
    /// It has no room for the mark.
    Never,
}

/// The patch to send before a delete. It holds only for this version, so that no finalizer goes unseen.
pub fn strip(object: &Object, mark: Mark) -> Option<Value> {
    let lacks_mark = mark == Mark::Always && !marks::is_marked_for_delete(object);
    let guard = json!({"resourceVersion": object.meta().resource_version, "finalizers": null});
    (lacks_mark || !object.meta().finalizers.is_empty()).then(|| marked(guard, mark))
}

/// The patch before the delete of an object that is written to so often that no guarded delete gets through.
///
/// A Secret or a ConfigMap gets Ferry's own finalizer, so that its last version can be read after the delete. Anything
/// else has a controller, which must not see it terminating.
pub fn strip_regardless(object: &Object, mark: Mark) -> Value {
    let may_hold = object.key().group.is_empty() && object.meta().deletion_timestamp.is_none() && mark != Mark::Never;
    marked(json!({"uid": object.uid(), "finalizers": may_hold.then_some([CARRY_FINALIZER])}), mark)
}

/// The patch that lets a terminating object go.
pub fn release(object: &Object) -> Value {
    json!({"metadata": {"uid": object.uid(), "finalizers": null}})
}

fn marked(metadata: Value, mark: Mark) -> Value {
    let mut patch = json!({"metadata": metadata});
    if mark != Mark::Never {
        merge::join(&mut patch, delete_for_move());
    }
    patch
}

fn delete_for_move() -> Value {
    json!({"metadata": {"annotations": {DELETE_FOR_MOVE: ""}}})
}

#[cfg(test)]
mod tests {
    use ferry_graph::{Fate, Stage};

    use super::*;
    use crate::samples::{OPERATION, named, patched};

    fn item(name: &str, stage: Stage, after: &[&str]) -> Item {
        let item = Item::new(&named("Secret", name, after), Fate::Moved, stage, OPERATION, &Default::default());
        Item { after: after.iter().map(|uid| uid.to_string()).collect(), ..item }
    }

    fn delete_batch(plan: &mut Plan) -> Vec<String> {
        let batch = next_batch(plan);
        for item in &batch {
            plan.put(Item { gone: true, ..item.clone() });
        }
        batch.into_iter().map(|item| item.key.name).collect()
    }

    fn batches(mut plan: Plan) -> Vec<Vec<String>> {
        std::iter::repeat_with(|| delete_batch(&mut plan)).take_while(|batch| !batch.is_empty()).collect()
    }

    #[test]
    fn batches_take_dependents_first_and_stages_in_reverse() {
        let plan = Plan::from(vec![
            item("class", Stage::Classes, &[]),
            item("template", Stage::Classes, &["class"]),
            item("cluster", Stage::Clusters, &["class"]),
            item("machine", Stage::Members, &["cluster"]),
            item("loose", Stage::Members, &[]),
            item("secret", Stage::Members, &["machine"]),
            item("binding", Stage::Bindings, &["cluster"]),
        ]);
        let batches = Vec::from_iter(batches(plan).iter().map(|batch| batch.join(" ")));
        assert_eq!(batches, ["binding", "loose secret", "machine", "cluster", "template", "class"]);
    }

    #[test]
    fn in_every_graph_of_five_objects_each_goes_once_and_before_its_owners() {
        const NAMES: [&str; 5] = ["a", "b", "c", "d", "e"];
        let edges: Vec<(usize, usize)> = (0..5).flat_map(|it| (0..it).map(move |owner| (it, owner))).collect();
        for bits in 0..1 << edges.len() {
            let chosen = Vec::from_iter(edges.iter().enumerate().filter(|(at, _)| bits >> at & 1 == 1).map(|it| *it.1));
            let owners =
                |it: usize| Vec::from_iter(chosen.iter().filter(|edge| edge.0 == it).map(|edge| NAMES[edge.1]));
            let batches = batches(Vec::from_iter((0..5).map(|it| item(NAMES[it], Stage::Members, &owners(it)))).into());
            let turn = |it: usize| batches.iter().position(|batch| batch.iter().any(|name| name == NAMES[it])).unwrap();
            assert_eq!(batches.concat().len(), 5);
            assert!(chosen.iter().all(|&(dependent, owner)| turn(dependent) < turn(owner)), "{chosen:?}");
        }
    }

    #[test]
    fn a_steady_writer_does_not_hold_its_owner_back() {
        let mut plan =
            Plan::from(vec![item("cluster", Stage::Clusters, &[]), item("machine", Stage::Members, &["cluster"])]);
        for name in ["first", "second"] {
            plan.put(Item { late: true, ..item(name, Stage::Members, &["cluster"]) });
            delete_batch(&mut plan);
        }
        assert!(plan.items().all(|item| item.gone));
    }

    #[test]
    fn an_object_is_patched_only_to_lose_its_finalizers_or_to_pass_a_guard() {
        let bare = named("Machine", "m", &[]);
        let held = patched(&bare, json!({"metadata": {"finalizers": ["capi"]}}));
        let marks = |object: &Object| {
            let is_marked = |patch: Value| patch["metadata"]["annotations"].is_object();
            [Mark::Always, Mark::WithFinalizers, Mark::Never].map(|mark| strip(object, mark).map(is_marked))
        };
        assert_eq!(marks(&bare), [Some(true), None, None]);
        assert_eq!(marks(&held), [Some(true), Some(true), Some(false)]);
    }

    #[test]
    fn only_what_has_no_controller_is_held_through_its_delete() {
        let finalizers = |kind| strip_regardless(&named(kind, "a", &[]), Mark::Always)["metadata"]["finalizers"].take();
        assert_eq!(finalizers("Secret"), json!([CARRY_FINALIZER]));
        assert_eq!(finalizers("Machine"), Value::Null);
    }
}
