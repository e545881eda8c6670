//! Checks a request, and turns it into a [`Spec`].

use std::time::Duration;

use ferry_api::discovery::{RuleFile, Selection};
use ferry_api::mover::operation::Request;
use ferry_api::mover::{self as wire, BackupRequest, MoveRequest, RestoreRequest};
use ferry_api::operation::parse_id;
use ferry_api::status::invalid;
use ferry_api::{
    MAX_RULE_BYTES, parse_accepted, parse_choice, parse_left_kinds, parse_patterns, parse_rules, parse_selection,
};
use ferry_backup::Recipients;
use ferry_graph::Scope;
use ferry_store::Url;
use tonic::Status;

use super::fields::{duration, required};
use super::providers::ProviderSpec;
use super::types::{BackupSpec, Handover, MoveSpec, Overrides, RecoverySpec, RestoreSpec, Selected, Settling, Spec};
use super::{adaptation, labels, providers};
use crate::location::Location;

const QUIET_PERIOD: Duration = Duration::from_secs(2);
const SETTLE_TIMEOUT: Duration = Duration::from_secs(300);
/// All other Clusters are paused while a backup waits for one, and a backup deletes nothing.
const BLOCK_TIMEOUT: Duration = Duration::from_secs(30);
const LARGEST_WAVE: u32 = 1000;

pub(crate) fn parse(request: &Request) -> Result<Spec, Status> {
    request_id(request)?;
    labels::of(request)?;
    match request {
        Request::Move(request) => parse_move(request).map(Spec::Move),
        Request::Backup(request) => parse_backup(request).map(Spec::Backup),
        Request::Restore(request) => parse_restore(request).map(Spec::Restore),
        Request::Providers(change) => providers::parse(change).map(Spec::Providers),
    }
}

/// A recovery is recorded as the restore that it is.
pub(crate) fn of_recovery(wire::RecoverRequest { restore, recovery }: wire::RecoverRequest) -> Request {
    Request::Restore(RestoreRequest {
        compare: true,
        recovery: Some(recovery.unwrap_or_default()),
        ..restore.unwrap_or_default()
    })
}

/// The id that the operation is to have. A dry run must not use up that of the real request which follows it.
pub(crate) fn request_id(request: &Request) -> Result<Option<String>, Status> {
    let (id, dry_run) = match request {
        Request::Providers(wire::ProviderChange { run: None, .. }) => return Ok(None),
        Request::Providers(wire::ProviderChange { run: Some(it), .. }) => (&it.request_id, it.validate_only),
        Request::Move(it) => (&it.request_id, it.validate_only),
        Request::Backup(it) => (&it.request_id, it.validate_only),
        Request::Restore(it) => (&it.request_id, it.validate_only),
    };
    let id = (!id.is_empty()).then(|| parse_id("request_id", id)).transpose()?;
    Ok(id.filter(|_| !dry_run))
}

fn parse_move(request: &MoveRequest) -> Result<MoveSpec, Status> {
    let spec = MoveSpec {
        source: required("source", &request.source)?,
        target: target(&request.target, request.validate_only)?,
        selected: selected(request.selection.as_ref())?,
        adaptation: adaptation::parse(request.adaptation.as_ref())?,
        wave_size: wave_size(request)?,
        settling: settling(request.settling)?,
        handover: handover(request.handover)?,
        dry_run: request.validate_only,
    };
    if spec.selected.request.all_namespaces && spec.adaptation.namespace.is_some() {
        return Err(invalid("adaptation.namespace", "with all namespaces, map each one that is to be renamed"));
    }
    Ok(spec)
}

fn parse_backup(request: &BackupRequest) -> Result<BackupSpec, Status> {
    let location = Location::parse("location", request.location.as_ref())?;
    if request.with_providers && request.recipients.is_empty() && !request.allow_unencrypted {
        let problem =
            "the providers hold cloud credentials; encrypt the backup with --recipient, or pass --unencrypted";
        return Err(invalid("with_providers", problem));
    }
    if request.snapshot && request.settling.is_some_and(|it| it != wire::Settling::default()) {
        return Err(invalid("settling", "a snapshot waits for nothing"));
    }
    let settling = settling(request.settling)?;
    let is_patient = request.settling.is_some_and(|it| it.timeout.is_some());
    let block_timeout = Some(if is_patient { settling.timeout } else { BLOCK_TIMEOUT });
    Ok(BackupSpec {
        snapshot: request.snapshot,
        with_providers: request.with_providers,
        source: required("source", &request.source)?,
        selected: selected(request.selection.as_ref())?,
        recipients: recipients(&request.recipients, &location)?,
        location,
        settling: Settling { block_timeout, ..settling },
        dry_run: request.validate_only,
    })
}

fn parse_restore(request: &RestoreRequest) -> Result<RestoreSpec, Status> {
    let spec = RestoreSpec {
        target: target(&request.target, request.validate_only)?,
        scope: Scope {
            choice: parse_choice("", &request.clusters, &request.selector)?,
            drop_owners: parse_patterns("drop_owners", &request.drop_owners)?,
            everything: true,
            ..Scope::default()
        },
        overrides: overrides("", &request.rules, &request.leave_kinds, &request.accept)?,
        adaptation: adaptation::parse(request.adaptation.as_ref())?,
        location: Location::parse("location", request.location.as_ref())?,
        accept_edits: request.accept_edits,
        before: request.before,
        only_missing: request.only_missing,
        compares: request.compare,
        accepted_clusters: accepted_clusters(request)?,
        recovery: request.recovery.as_ref().map(|it| recovery(it, request)).transpose()?,
        handover: handover(request.handover)?,
        dry_run: request.validate_only,
    };
    if spec.handover.leave_source || spec.handover.source_is_gone {
        return Err(invalid("handover", "leave_source and source_is_gone apply to a move alone"));
    }
    let hands_over = spec.compares || spec.handover.keep_paused || spec.handover.ready_timeout.is_some();
    if spec.only_missing && (hands_over || spec.target.is_empty()) {
        return Err(invalid("only_missing", "it needs a target, and pauses, compares and waits for nothing"));
    }
    Ok(spec)
}

fn accepted_clusters(request: &RestoreRequest) -> Result<Vec<String>, Status> {
    if !request.compare && !request.accept_clusters.is_empty() {
        return Err(invalid("accept_clusters", "only a recovery, or a restore that compares, holds Clusters"));
    }
    parse_choice("accept_", &request.accept_clusters, "").map(|_| request.accept_clusters.clone())
}

fn recovery(asked: &wire::Recovery, request: &RestoreRequest) -> Result<Box<RecoverySpec>, Status> {
    if !asked.source_is_fenced && !request.validate_only {
        let problem = "Ferry cannot stop the lost cluster's controllers; power it off or cut it off, and then pass --source-is-fenced";
        return Err(invalid("source_is_fenced", problem));
    }
    let timeout = duration("recovery.provider_timeout", asked.provider_timeout)?;
    let providers = ProviderSpec::of_backup(&request.target, timeout, request.validate_only);
    Ok(Box::new(RecoverySpec { source: asked.source.clone(), providers, images: asked.images.clone() }))
}

fn selected(selection: Option<&Selection>) -> Result<Selected, Status> {
    let scope = parse_selection(selection)?;
    let request = selection.cloned().unwrap_or_default();
    let overrides = overrides("selection.", &request.rules, &request.leave_kinds, &request.accept)?;
    Ok(Selected { scope, overrides, request })
}

fn overrides(prefix: &str, rules: &[RuleFile], leave_kinds: &[String], accept: &[String]) -> Result<Overrides, Status> {
    Ok(Overrides {
        rules: parse_rules(&format!("{prefix}rules"), rules, MAX_RULE_BYTES)?,
        leave_kinds: parse_left_kinds(&format!("{prefix}leave_kinds"), leave_kinds)?,
        accepted: parse_accepted(&format!("{prefix}accept"), accept)?,
    })
}

fn settling(asked: Option<wire::Settling>) -> Result<Settling, Status> {
    let asked = asked.unwrap_or_default();
    let quiet_period = duration("settling.quiet_period", asked.quiet_period)?.unwrap_or(QUIET_PERIOD);
    let default_timeout = SETTLE_TIMEOUT + quiet_period.saturating_sub(QUIET_PERIOD);
    let timeout = duration("settling.timeout", asked.timeout)?.unwrap_or(default_timeout);
    if timeout < quiet_period {
        return Err(invalid("settling.timeout", "it is shorter than the quiet period"));
    }
    let provisioning_timeout = duration("settling.provisioning_timeout", asked.provisioning_timeout)?;
    Ok(Settling {
        quiet_period,
        timeout,
        provisioning_timeout: provisioning_timeout.unwrap_or_default(),
        block_timeout: None,
    })
}

fn handover(asked: Option<wire::Handover>) -> Result<Handover, Status> {
    let wire::Handover { keep_paused, leave_source, source_is_gone, ready_timeout } = asked.unwrap_or_default();
    let ready_timeout = duration("handover.ready_timeout", ready_timeout)?;
    if keep_paused && ready_timeout.is_some() {
        return Err(invalid("handover.ready_timeout", "Clusters that are kept paused never become ready"));
    }
    Ok(Handover { keep_paused, leave_source, source_is_gone, ready_timeout })
}

fn wave_size(request: &MoveRequest) -> Result<usize, Status> {
    match request.wave_size {
        size if size > LARGEST_WAVE => Err(invalid("wave_size", format!("give at most {LARGEST_WAVE}"))),
        1.. if request.handover.is_some_and(|handover| handover.keep_paused) => {
            Err(invalid("wave_size", "waves are there to keep pauses short, so they cannot be kept paused"))
        }
        size => Ok(size as usize),
    }
}

fn target(name: &str, dry_run: bool) -> Result<String, Status> {
    if dry_run { Ok(name.into()) } else { required("target", name) }
}

/// The name of an archive must tell whether it is encrypted, as a list has nothing else to go by.
fn recipients(keys: &[String], location: &Location) -> Result<Recipients, Status> {
    let recipients = Recipients::parse(keys).map_err(|cause| invalid("recipients", cause.to_string()))?;
    let named_encrypted = location.url().filter(|url| url.is_archive()).map(Url::is_named_encrypted);
    match (location, named_encrypted, recipients.is_empty()) {
        (Location::Directory(_), _, false) => {
            Err(invalid("recipients", "a directory cannot be encrypted; give a file:// URL"))
        }
        (_, Some(false), false) => {
            Err(invalid("location.url", "the name of an encrypted archive must end in .tar.zst.age"))
        }
        (_, Some(true), true) => Err(invalid("recipients", "an archive whose name ends in .age needs a recipient")),
        _ => Ok(recipients),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bad_request_names_its_field() {
        let selection = Some(Selection { all_namespaces: true, ..Default::default() });
        let good = MoveRequest { source: "a".into(), target: "b".into(), selection, ..Default::default() };
        assert!(parse(&Request::Move(good.clone())).is_ok());
        let waiting = |seconds| {
            Some(wire::Settling { timeout: Some(pbjson_types::Duration { seconds, nanos: 0 }), ..Default::default() })
        };
        let adapted = |adaptation| MoveRequest { adaptation: Some(adaptation), ..good.clone() };
        for (request, field) in [
            (MoveRequest { source: String::new(), ..good.clone() }, "source"),
            (MoveRequest { target: String::new(), ..good.clone() }, "target"),
            (MoveRequest { wave_size: LARGEST_WAVE + 1, ..good.clone() }, "wave_size"),
            (adapted(wire::Adaptation { namespace: "b".into(), ..Default::default() }), "adaptation.namespace"),
            (
                adapted(wire::Adaptation { copy_status: vec!["clusters".into()], ..Default::default() }),
                "adaptation.copy",
            ),
            (MoveRequest { request_id: "../x".into(), ..good.clone() }, "request_id"),
            (MoveRequest { settling: waiting(-1), ..good.clone() }, "settling.timeout"),
            (MoveRequest { settling: waiting(1), ..good.clone() }, "settling.timeout"),
            (MoveRequest { settling: waiting(i64::MAX), ..good.clone() }, "settling.timeout"),
        ] {
            let error = parse(&Request::Move(request)).unwrap_err();
            assert!(error.message().starts_with(field), "{field}: {error}");
        }
    }
}
