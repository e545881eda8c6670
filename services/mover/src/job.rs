//! A request, checked and parsed.

use std::time::Duration;

use ferry_api::discovery::Selection;
use ferry_api::mover::operation::Request;
use ferry_api::mover::{Handover, MoveRequest, Settling};
use ferry_api::operation::parse_id;
use ferry_api::status::invalid;
use ferry_api::{parse_choice, parse_patterns, parse_selection};
use ferry_backup::Recipients;
use ferry_graph::Scope;
use ferry_store::Url;
use tonic::Status;

use crate::Location;
use crate::adaptation::Adaptation;

const QUIET_PERIOD: Duration = Duration::from_secs(2);
const SETTLE_TIMEOUT: Duration = Duration::from_secs(300);
const LARGEST_WAVE: u32 = 1000;
const LONGEST_WAIT: Duration = Duration::from_secs(24 * 3600);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Task {
    Move,
    Backup,
    Restore,
}

#[derive(Clone, Debug)]
pub(crate) struct Job {
    pub task: Task,
    pub source: Option<String>,
    pub target: Option<String>,
    pub selection: Selection,
    pub scope: Scope,
    pub adaptation: Adaptation,
    /// Zero for no waves.
    pub wave_size: usize,
    pub location: Option<Location>,
    pub recipients: Recipients,
    pub accept_edits: bool,
    pub quiet_period: Duration,
    pub settle_timeout: Duration,
    pub provisioning_timeout: Duration,
    pub handover: Handover,
    pub ready_timeout: Option<Duration>,
    pub dry_run: bool,
    pub request_id: Option<String>,
}

impl Job {
    pub fn parse(request: &Request) -> Result<Self, Status> {
        let mut job = match request {
            Request::Move(it) => Self {
                source: Some(required("source", &it.source)?),
                target: target(&it.target, it.validate_only)?,
                selection: it.selection.clone().unwrap_or_default(),
                scope: parse_selection(it.selection.as_ref())?,
                adaptation: Adaptation::parse(it.adaptation.as_ref())?,
                wave_size: wave_size(it)?,
                ..Self::new(Task::Move, it.settling, it.handover, it.validate_only, &it.request_id)?
            },
            Request::Backup(it) => {
                let location = Location::parse("location", it.location.as_ref())?;
                Self {
                    source: Some(required("source", &it.source)?),
                    selection: it.selection.clone().unwrap_or_default(),
                    scope: parse_selection(it.selection.as_ref())?,
                    recipients: recipients(&it.recipients, &location)?,
                    location: Some(location),
                    ..Self::new(Task::Backup, it.settling, None, it.validate_only, &it.request_id)?
                }
            }
            Request::Restore(it) => Self {
                target: target(&it.target, it.validate_only)?,
                scope: Scope {
                    choice: parse_choice("", &it.clusters, &it.selector)?,
                    drop_owners: parse_patterns("drop_owners", &it.drop_owners)?,
                    ..Scope::default()
                },
                adaptation: Adaptation::parse(it.adaptation.as_ref())?,
                location: Some(Location::parse("location", it.location.as_ref())?),
                accept_edits: it.accept_edits,
                ..Self::new(Task::Restore, None, it.handover, it.validate_only, &it.request_id)?
            },
        };
        job.scope.everything = job.task == Task::Restore;
        if job.task != Task::Move && (job.handover.leave_source || job.handover.source_is_gone) {
            return Err(invalid("handover", "leave_source and source_is_gone apply to a move alone"));
        }
        if let Request::Move(MoveRequest { adaptation: Some(adaptation), .. }) = request
            && job.selection.all_namespaces
            && !adaptation.namespace.is_empty()
        {
            return Err(invalid("adaptation.namespace", "with all namespaces, map each one that is to be renamed"));
        }
        if job.handover.keep_paused && job.ready_timeout.is_some() {
            return Err(invalid("handover.ready_timeout", "Clusters that are kept paused never become ready"));
        }
        Ok(job)
    }

    fn new(
        task: Task,
        settling: Option<Settling>,
        handover: Option<Handover>,
        dry_run: bool,
        request_id: &str,
    ) -> Result<Self, Status> {
        let (settling, handover) = (settling.unwrap_or_default(), handover.unwrap_or_default());
        let quiet_period = duration("settling.quiet_period", settling.quiet_period)?.unwrap_or(QUIET_PERIOD);
        let settle_timeout = duration("settling.timeout", settling.timeout)?;
        let settle_timeout = settle_timeout.unwrap_or(SETTLE_TIMEOUT + quiet_period.saturating_sub(QUIET_PERIOD));
        if settle_timeout < quiet_period {
            return Err(invalid("settling.timeout", "it is shorter than the quiet period"));
        }
        Ok(Self {
            task,
            source: None,
            target: None,
            selection: Selection::default(),
            scope: Scope::default(),
            adaptation: Adaptation::default(),
            wave_size: 0,
            location: None,
            recipients: Recipients::default(),
            accept_edits: false,
            quiet_period,
            settle_timeout,
            provisioning_timeout: duration("settling.provisioning_timeout", settling.provisioning_timeout)?
                .unwrap_or_default(),
            ready_timeout: duration("handover.ready_timeout", handover.ready_timeout)?,
            handover,
            dry_run,
            // A dry run must not use up the id of the real request that follows it.
            request_id: (!request_id.is_empty())
                .then(|| parse_id("request_id", request_id))
                .transpose()?
                .filter(|_| !dry_run),
        })
    }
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

fn required(field: &str, name: &str) -> Result<String, Status> {
    if name.is_empty() { Err(invalid(field, "name a registered cluster")) } else { Ok(name.into()) }
}

fn target(name: &str, dry_run: bool) -> Result<Option<String>, Status> {
    if name.is_empty() && dry_run { Ok(None) } else { required("target", name).map(Some) }
}

fn duration(field: &str, value: Option<pbjson_types::Duration>) -> Result<Option<Duration>, Status> {
    let parse = |value: pbjson_types::Duration| {
        let seconds = Duration::from_secs(value.seconds.try_into().ok()?);
        Some(seconds + Duration::from_nanos(value.nanos.try_into().ok()?)).filter(|total| *total <= LONGEST_WAIT)
    };
    value.map(|value| parse(value).ok_or_else(|| invalid(field, "give between 0 seconds and 24 hours"))).transpose()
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
    use ferry_api::mover as wire;

    use super::*;

    #[test]
    fn a_bad_request_names_its_field() {
        let selection = Some(Selection { all_namespaces: true, ..Default::default() });
        let good = MoveRequest { source: "a".into(), target: "b".into(), selection, ..Default::default() };
        assert!(Job::parse(&Request::Move(good.clone())).is_ok());
        let waiting = |seconds| {
            Some(Settling { timeout: Some(pbjson_types::Duration { seconds, nanos: 0 }), ..Default::default() })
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
            let error = Job::parse(&Request::Move(request)).unwrap_err();
            assert!(error.message().starts_with(field), "{field}: {error}");
        }
    }
}
