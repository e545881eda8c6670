//! Which copies an undo removes.

use std::collections::HashMap;

use ferry_graph::{Code, Facts, Finding, Key, Object, Rules};

use crate::item::Item;

/// What is known of the originals.
#[derive(Clone, Copy)]
pub enum Originals<'a> {
    /// These Clusters are on the source.
    OnSource(&'a HashMap<Key, Object>),
    /// They are in a backup.
    InBackup,
    /// The source is gone.
    Gone,
}

/// The warning that no copy is removed, if the copies may have become the only ones.
pub fn reason_to_keep_all(copies: &[Item], originals: Originals<'_>) -> Option<Finding> {
    let mut clusters = copies.iter().filter(|item| item.key.is_cluster() && item.is_wanted());
    let message = match originals {
        Originals::Gone => "the source is gone, so the incomplete copy stays on the target, paused".into(),
        Originals::InBackup => {
            let running = clusters.find(|item| item.runs_on_target())?;
            format!("{} is running on the target, so nothing was removed there", running.key)
        }
        Originals::OnSource(found) => {
            let lost = clusters.find(|item| !found.contains_key(&item.key))?;
            format!("the source no longer has {}, so nothing was removed from the target", lost.key)
        }
    };
    Some(Finding::warning(Code::CopiesKept, message, "check the target by hand"))
}

/// The copies that foreign objects on the target own or name, with all that those need in turn. Each comes with the
/// warning that it is kept.
pub fn needed_copies(rules: &Rules, copies: &[Item], foreign: Vec<Facts>) -> HashMap<Key, Finding> {
    let copies = || copies.iter().filter_map(|item| item.target.as_ref());
    let by_uid: HashMap<&str, &Object> = copies().map(|copy| (copy.uid(), copy)).collect();
    let by_key: HashMap<&Key, &Object> = copies().map(|copy| (copy.key(), copy)).collect();
    let mut needed = HashMap::new();
    let mut users = foreign;
    while let Some(user) = users.pop() {
        let owners = user.owners().iter().filter_map(|owner| by_uid.get(owner.uid.as_str()));
        let names = user.needs().chain(user.mentions());
        let named = names.filter_map(|key| by_key.get(key).or_else(|| by_key.get(&key.in_namespace(""))));
        for &copy in owners.chain(named) {
            if !needed.contains_key(copy.key()) {
                let message = format!("its copy stays on the target, because {} depends on it", user.key());
                needed.insert(copy.key().clone(), Finding::warning(Code::CopyKept, message, "").about(copy.key()));
                users.push(Facts::alone_by_rules(rules, copy));
            }
        }
    }
    needed
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::samples::{by_key, copied, fleet, named, patched};

    #[test]
    fn all_copies_are_kept_if_they_may_be_the_only_ones() {
        let mut copies = copied(&fleet()).filter(|_| true);
        let whole = by_key(&fleet());
        let emptied = by_key(&[]);
        let cases = [Originals::OnSource(&whole), Originals::OnSource(&emptied), Originals::InBackup, Originals::Gone];
        assert_eq!(cases.map(|it| reason_to_keep_all(&copies, it).is_some()), [false, true, false, true]);
        copies[0].target = Some(patched(&fleet()[0], json!({"spec": {"paused": null}})));
        assert_eq!(cases.map(|it| reason_to_keep_all(&copies, it).is_some()), [false, true, true, true]);
    }

    #[test]
    fn a_foreign_dependent_keeps_its_owner_and_all_above_it() {
        let copies = copied(&fleet()).filter(|_| true);
        let foreign = vec![Facts::alone(&named("Secret", "theirs", &["machine"]))];
        let mut kept =
            Vec::from_iter(needed_copies(&Rules::default(), &copies, foreign).into_keys().map(|key| key.name));
        kept.sort();
        assert_eq!(kept, ["cluster", "machine"]);
    }
}
