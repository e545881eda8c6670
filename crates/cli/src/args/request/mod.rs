//! Turns the flags of a move, a backup or a restore into a request, and refuses those that do not belong to it.

mod messages;
#[cfg(test)]
mod tests;

use ferry_api::mover::{BackupRequest, MoveRequest, Recovery, RestoreRequest, operation::Request};
use ferry_graph::Accepted;
use pbjson_types::Timestamp;

use super::{
    placement::{Placement, Side},
    recovery::RecoveryFlags,
    server::{Address, Service},
    transfer::MoveArgs,
    usage::Usage,
    values::given,
};

pub use self::messages::{handover, location, selection};

/// An operation that is ready to be asked for, but for its default namespace, its edits, its rules, its recipients and the
/// absolute path of its directory.
#[derive(Debug)]
pub struct Transfer {
    pub placement: Placement,
    pub request: Request,
    /// Flags that were given, and that clusterctl too ignores in this form.
    pub ignored: Vec<&'static str>,
}

impl Transfer {
    pub fn new(args: &MoveArgs, servers: &[Address]) -> Result<Self, Usage> {
        let placement =
            Placement::new(Service::Mover, servers, Side::from(&args.source), Side::from(&args.target), &args.state)?
                .with_keys(&args.keys)?;
        match (given(&args.from_directory), given(&args.to_directory)) {
            (Some(_), Some(_)) => Err(Usage::Clash("--from-directory", "--to-directory")),
            (Some(directory), None) => restore(args, placement, directory),
            (None, Some(directory)) => backup(args, placement, directory),
            (None, None) => between_clusters(args, placement),
        }
    }
}

fn between_clusters(args: &MoveArgs, mut placement: Placement) -> Result<Transfer, Usage> {
    refuse("a move between clusters", &[("--accept-edits", args.accept_edits)])?;
    let mut ignored = Vec::new();
    // As in clusterctl, a context alone does not name the target of a move.
    if placement.is_embedded() && given(&args.target.kubeconfig.to_kubeconfig).is_none() {
        if !args.run.dry_run {
            return Err(Usage::NoMoveTarget);
        }
        ignored.extend(given(&args.target.kubeconfig.to_kubeconfig_context).map(|_| "--to-kubeconfig-context"));
        placement = placement.without_target();
    }
    let request = Request::Move(MoveRequest {
        source: placement.source()?,
        target: target(args, &placement)?,
        selection: Some(selection(&args.selection)?),
        settling: Some(messages::settling(&args.settle)),
        handover: Some(handover(&args.handover)),
        validate_only: args.run.dry_run,
        request_id: request_id(args),
        adaptation: messages::adaptation(&args.adaptation)?,
        wave_size: args.wave_size.unwrap_or_default(),
        reverts: String::new(),
        labels: args.labels.to_map()?,
    });
    Ok(Transfer { placement, request, ignored })
}

fn backup(args: &MoveArgs, placement: Placement, directory: &str) -> Result<Transfer, Usage> {
    if given(&args.target.kubeconfig.to_kubeconfig).is_some() {
        return Err(Usage::Clash("--to-directory", "--to-kubeconfig"));
    }
    refuse(
        "a backup",
        &[
            ("--to", given(&args.target.to).is_some()),
            ("--accept-edits", args.accept_edits),
            ("--to-namespace", !args.adaptation.to_namespaces.is_empty()),
            ("--edits", args.adaptation.edits.is_some()),
            ("--copy-status", !args.adaptation.copy_status.is_empty()),
            ("--wave-size", args.wave_size.is_some()),
            ("--keep-paused", args.handover.arrival.keep_paused),
            ("--wait", args.handover.arrival.wait),
            ("--leave-source", args.handover.leave_source),
            ("--source-is-gone", args.handover.source_is_gone),
        ],
    )?;
    let ignored = given(&args.target.kubeconfig.to_kubeconfig_context).map(|_| "--to-kubeconfig-context");
    let request = Request::Backup(BackupRequest {
        source: placement.source()?,
        location: Some(location(directory)),
        selection: Some(selection(&args.selection)?),
        settling: Some(messages::settling(&args.settle)),
        validate_only: args.run.dry_run,
        request_id: request_id(args),
        recipients: Vec::new(),
        snapshot: args.snapshots.snapshot || args.snapshots.follow,
        with_providers: args.snapshots.with_providers,
        allow_unencrypted: args.snapshots.unencrypted,
        labels: args.labels.to_map()?,
    });
    Ok(Transfer { placement: placement.without_target(), request, ignored: ignored.into_iter().collect() })
}

fn restore(args: &MoveArgs, placement: Placement, directory: &str) -> Result<Transfer, Usage> {
    let is_recovery = args.recovery.is_some();
    if given(&args.source.kubeconfig.kubeconfig).is_some() && !is_recovery {
        return Err(Usage::Clash("--from-directory", "--kubeconfig"));
    }
    refuse(
        "a restore",
        &[
            ("--from", given(&args.source.from).is_some() && !is_recovery),
            ("--all-namespaces", args.selection.all_namespaces),
            ("--include-kind", !args.selection.include_kinds.is_empty()),
            ("--include", !args.selection.include_objects.is_empty()),
            ("--accept-gitops", args.selection.accept_gitops),
            ("--wave-size", args.wave_size.is_some()),
            ("--revert-on-timeout", args.revert_on_timeout),
            ("--settle", args.settle.settle.is_some()),
            ("--settle-timeout", args.settle.settle_timeout.is_some()),
            ("--wait-for-machines", args.settle.wait_for_machines.is_some()),
            ("--leave-source", args.handover.leave_source),
            ("--source-is-gone", args.handover.source_is_gone),
        ],
    )?;
    let ignored = [
        given(&args.source.kubeconfig.kubeconfig_context).filter(|_| !is_recovery).map(|_| "--kubeconfig-context"),
        args.selection.namespaces.iter().find(|name| !name.is_empty()).map(|_| "--namespace"),
    ];
    let source = Side::from(&args.source);
    let names_the_source = is_recovery && (source.kubeconfig.is_given() || source.name.is_some());
    let placement = if names_the_source { placement } else { placement.without_source() };
    // After a loss, the current context is likely the lost cluster's.
    let placement = if is_recovery { placement } else { placement.with_default_target() };
    let recovery = |flags: &RecoveryFlags| Recovery {
        source_is_fenced: flags.source_is_fenced,
        source: placement.source().ok().filter(|_| names_the_source).unwrap_or_default(),
        provider_timeout: flags.provider_timeout.map(Into::into),
        images: Default::default(),
    };
    let compare = is_recovery || args.restoring.compare;
    let is_cluster = |word: &String| compare && Accepted::parse(std::slice::from_ref(word)).is_err();
    let (accept_clusters, accept) = args.selection.overrides.accept.codes.iter().cloned().partition(is_cluster);
    let request = Request::Restore(RestoreRequest {
        location: Some(location(directory)),
        target: target(args, &placement)?,
        accept_edits: args.accept_edits,
        drop_owners: args.selection.drop_owners.clone(),
        handover: Some(handover(&args.handover)),
        validate_only: args.run.dry_run,
        request_id: request_id(args),
        adaptation: messages::adaptation(&args.adaptation)?,
        clusters: args.selection.choice.clusters.clone(),
        selector: args.selection.choice.selector.clone().unwrap_or_default(),
        rules: Vec::new(),
        accept,
        accept_clusters,
        compare,
        only_missing: args.restoring.only_missing,
        before: args.restoring.before.map(|it| Timestamp { seconds: it.as_second(), nanos: it.subsec_nanosecond() }),
        recovery: args.recovery.as_ref().map(recovery),
        leave_kinds: args.selection.overrides.leave_kinds.clone(),
        labels: args.labels.to_map()?,
    });
    Ok(Transfer { placement, request, ignored: ignored.into_iter().flatten().collect() })
}

/// A dry run may go without a target.
fn target(args: &MoveArgs, placement: &Placement) -> Result<String, Usage> {
    if args.run.dry_run { Ok(placement.target().unwrap_or_default()) } else { placement.target() }
}

fn request_id(args: &MoveArgs) -> String {
    args.run.request_id.map(|id| id.to_string()).unwrap_or_default()
}

fn refuse(form: &'static str, flags: &[(&'static str, bool)]) -> Result<(), Usage> {
    flags.iter().find(|(_, given)| *given).map_or(Ok(()), |&(flag, _)| Err(Usage::Inapplicable { flag, form }))
}
