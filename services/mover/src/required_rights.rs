//! What an operation can get at, and so which rights it takes to run it or to see it.
//!
//! The mover's own rights are wide, and a selection follows references out of its namespaces. So an operation is
//! either *confined* to the namespaces that it names, or counts as reaching whole clusters.

use std::collections::BTreeSet;

use ferry_api::discovery::Selection;
use ferry_api::mover::operation::Request;
use ferry_api::mover::{Adaptation, BackupLocation, BackupRequest, Operation};
use ferry_api::status::invalid;
use ferry_server::{Caller, Right};
use tonic::Status;

use crate::location::{BackupRoot, Location};
use crate::spec;

pub(crate) struct RequiredRights {
    sides: Vec<Side>,
    /// The right for its backup.
    backup: Option<Right>,
    /// What it takes cluster-wide, whatever namespaces it reaches.
    wide: Vec<Right>,
}

struct Side {
    verb: &'static str,
    cluster: String,
    /// None stands for the whole cluster.
    namespaces: Vec<String>,
}

impl RequiredRights {
    /// What a request names. For a restore that is a first guess, as its namespaces are in its backup.
    pub fn of_request(root: &BackupRoot, request: &Request) -> Self {
        let named = selection(request).map(|it| it.namespaces.clone()).unwrap_or_default();
        let side = |verb, cluster: &String, namespaces| Side { verb, cluster: cluster.clone(), namespaces };
        let on_backup = |verb, location| Some(on_backups(root, verb, &parsed(location)?));
        let (mut sides, backup) = match request {
            Request::Move(it) => {
                let on_target = renamed(&it.adaptation, &named);
                (vec![side("move-from", &it.source, named), side("move-to", &it.target, on_target)], None)
            }
            Request::Backup(it) => (vec![side("backup", &it.source, named)], on_backup("create", &it.location)),
            Request::Restore(it) => {
                let owner = Vec::from_iter(parsed(&it.location).and_then(|location| root.owner_of(&location)));
                (vec![side("restore", &it.target, renamed(&it.adaptation, &owner))], on_backup("get", &it.location))
            }
            // A clone reads its source's credentials, so that side takes the same right.
            Request::Providers(it) => {
                (Vec::from([&it.source, &it.cluster].map(|name| side("manage-providers", name, Vec::new()))), None)
            }
        };
        // A dry run may have no target.
        sides.retain(|side| !side.cluster.is_empty());
        Self { sides, backup, wide: wide(request) }
    }

    /// An operation that does not say where it stays, such as one of an earlier release, reaches whole clusters.
    pub fn of_operation(root: &BackupRoot, operation: &Operation) -> Self {
        let Some(request) = &operation.request else {
            return Self { sides: Vec::new(), backup: None, wide: Vec::new() };
        };
        let rights = Self::of_request(root, request);
        if is_confined(request) { rights } else { rights.within(&operation.target_namespaces) }
    }

    /// The same with these namespaces on each side. None stands for the whole cluster.
    pub fn within(mut self, namespaces: &[String]) -> Self {
        self.sides.iter_mut().for_each(|side| side.namespaces = namespaces.into());
        self
    }

    /// The namespaces that it names on its last side.
    pub fn target_namespaces(mut self) -> Vec<String> {
        self.sides.pop().map(|side| side.namespaces).unwrap_or_default()
    }

    /// The rights to start it, and so to cancel, resume or repeat it.
    pub fn for_running(self) -> Vec<Right> {
        let rights = |side: &Side| Right::to(side.verb, "clusters").named(&side.cluster).within_each(&side.namespaces);
        self.sides.iter().flat_map(rights).chain(self.backup).chain(self.wide).collect()
    }

    /// The rights for the same move the other way.
    pub fn for_reverting(mut self) -> Vec<Right> {
        if let [source, target] = &mut self.sides[..] {
            std::mem::swap(&mut source.verb, &mut target.verb);
        }
        self.for_running()
    }

    pub fn for_seeing(self) -> Vec<Right> {
        let rights = |side: &Side| Right::to("get", "operations").named(&side.cluster).within_each(&side.namespaces);
        self.sides.iter().flat_map(rights).chain(self.backup.filter(|_| self.sides.is_empty())).collect()
    }
}

/// A comparison connects to wherever a backup's kubeconfigs point, and a recovery installs whatever its backup holds.
fn wide(request: &Request) -> Vec<Right> {
    let (cluster, verbs): (_, &[_]) = match request {
        Request::Backup(it) if it.with_providers => (&it.source, &["backup"]),
        Request::Restore(it) if it.recovery.is_some() && !it.target.is_empty() => {
            (&it.target, &["recover", "manage-providers"])
        }
        Request::Restore(it) if it.compare => (&it.target, &["recover"]),
        _ => return Vec::new(),
    };
    verbs.iter().map(|verb| Right::to(verb, "clusters").named(cluster)).collect()
}

/// The right for the backups at a location: in the namespace that owns it, or else cluster-wide for its folder.
pub(crate) fn on_backups(root: &BackupRoot, verb: &'static str, location: &Location) -> Right {
    let right = Right::to(verb, "backups").named(&root.folder_of(location).unwrap_or_default());
    right.within(&root.owner_of(location).unwrap_or_default())
}

/// Confines a request, unless its caller has the rights for whole clusters.
///
/// A backup into a namespace's folder is confined to that namespace whoever asks, since its users can read it.
pub(crate) async fn confine_for(caller: &Caller, root: &BackupRoot, request: &mut Request) -> Result<(), Status> {
    let owner = match &*request {
        Request::Backup(it) => parsed(&it.location).and_then(|location| root.owner_of(&location)),
        _ => None,
    };
    let confined = match (&*request, owner) {
        (Request::Restore(_) | Request::Providers(_), _) => false,
        (_, Some(owner)) => require_only(&owner, request).map(|()| true)?,
        _ => !caller.may(&RequiredRights::of_request(root, request).within(&[]).for_running()).await?,
    };
    // A rule can make any kind selectable.
    if selection(request).is_some_and(|selection| !selection.rules.is_empty()) {
        caller.require(&RequiredRights::of_request(root, request).within(&[]).for_running()).await?;
    }
    if confined {
        confine(request);
    }
    if is_confined(request) && matches!(request, Request::Backup(BackupRequest { with_providers: true, .. })) {
        return Err(invalid(
            "with_providers",
            "this backup is confined to its namespaces, and the providers lie outside",
        ));
    }
    Ok(())
}

fn require_only(owner: &str, request: &Request) -> Result<(), Status> {
    if selection(request).is_some_and(|it| !it.all_namespaces && it.namespaces.iter().all(|name| name == owner)) {
        return Ok(());
    }
    let problem = format!("the users of {owner} can read this location; select only {owner}, or back up elsewhere");
    Err(invalid("selection", problem))
}

pub(crate) fn is_confined(request: &Request) -> bool {
    selection(request).is_some_and(|selection| selection.confined)
}

pub(crate) fn confine(request: &mut Request) {
    match request {
        Request::Move(it) => it.selection.get_or_insert_default().confined = true,
        Request::Backup(it) => it.selection.get_or_insert_default().confined = true,
        Request::Restore(_) | Request::Providers(_) => {}
    }
}

fn selection(request: &Request) -> Option<&Selection> {
    match request {
        Request::Move(it) => it.selection.as_ref(),
        Request::Backup(it) => it.selection.as_ref(),
        Request::Restore(_) | Request::Providers(_) => None,
    }
}

fn parsed(location: &Option<BackupLocation>) -> Option<Location> {
    Location::parse("location", location.as_ref()).ok()
}

/// The names of some namespaces on the target.
fn renamed(adaptation: &Option<Adaptation>, namespaces: &[String]) -> Vec<String> {
    let adaptation = spec::adaptation::parse(adaptation.as_ref()).unwrap_or_default();
    let adaptation = adaptation.with_renaming(adaptation.renaming_of(namespaces.to_vec()));
    BTreeSet::from_iter(namespaces.iter().map(|it| adaptation.namespace(it).to_owned())).into_iter().collect()
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn rights(operation: Value, of: fn(RequiredRights) -> Vec<Right>) -> Vec<String> {
        let root = BackupRoot::Under(vec!["s3://bucket".parse().unwrap()]);
        let rights = of(RequiredRights::of_operation(&root, &serde_json::from_value(operation).unwrap()));
        rights.iter().map(|right| right.to_string().replace(".ferry.dev", "")).collect()
    }

    #[test]
    fn a_move_reaches_its_namespaces_under_their_new_names_and_everything_unless_it_is_confined() {
        let moving = |confined| {
            let selection = json!({"namespaces": ["a", "b"], "confined": confined});
            let adaptation = json!({"namespaces": {"a": "z"}});
            json!({"move": {"source": "old", "target": "new", "selection": selection, "adaptation": adaptation}})
        };
        let confined = [
            "move-from on clusters named old in a",
            "move-from on clusters named old in b",
            "move-to on clusters named new in b",
            "move-to on clusters named new in z",
        ];
        assert_eq!(rights(moving(true), RequiredRights::for_running), confined);
        let wide = ["get on operations named old cluster-wide", "get on operations named new cluster-wide"];
        assert_eq!(rights(moving(false), RequiredRights::for_seeing), wide);
    }

    #[test]
    fn a_restore_reaches_what_its_backup_holds_and_one_without_a_target_only_the_backup() {
        let restore = |target| json!({"target": target, "location": {"url": "s3://bucket/namespaces/a"}});
        let recorded = json!({"restore": restore("new"), "targetNamespaces": ["b"]});
        assert_eq!(
            rights(recorded, RequiredRights::for_running),
            ["restore on clusters named new in b", "get on backups in a"]
        );
        assert_eq!(
            rights(json!({"restore": restore("new")}), RequiredRights::for_running)[0],
            "restore on clusters named new cluster-wide"
        );
        assert_eq!(rights(json!({"restore": restore("")}), RequiredRights::for_seeing), ["get on backups in a"]);
    }
}
