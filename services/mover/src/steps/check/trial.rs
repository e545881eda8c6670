//! Asks the target, by dry runs, whether it would take what the operation is going to create.

use std::collections::BTreeSet;

use ferry_cluster::{Cluster, Error};
use ferry_graph::{Code, Finding, Kind};
use ferry_transfer::Plan;
use ferry_transfer::trial::{self, STAND_IN_NAMESPACE, Trial};

use crate::clusters::locked::Target;
use crate::clusters::namespaces;
use crate::context::Context;
use crate::failure::Failure;
use crate::record::journal::Journal;

/// The same fault in many namespaces says nothing new.
const MOST_NAMESPACES: usize = 8;

/// Tries the copies, and the namespaces that are missing for them. The journal says what those are to be made from.
pub(crate) async fn of_copies(
    cx: &Context,
    journal: &Journal,
    target: &Target,
    plan: &Plan,
    missing: &BTreeSet<String>,
    dry_run: bool,
) -> Result<Vec<Finding>, Failure> {
    // The API server's warnings would be about the trial. A real move waits for a webhook that is still starting.
    let patient = target.unfenced.cancel_on(&cx.interrupt);
    let client = &if dry_run { patient.short_timeout() } else { patient };
    let (trials, cut_short) = trial::samples(plan, missing, &cx.id);
    let is_any_displaced = trials.iter().any(Trial::is_displaced);

    let mut findings = match client.for_each(trials, |trial| try_copy(client, trial)).await {
        Ok(findings) => Vec::from_iter(findings.into_iter().flatten()),
        Err(Stop::DeadWebhook(finding)) => vec![*finding],
        Err(Stop::Failed(error)) => return Err(error.into()),
    };
    for name in missing.iter().take(MOST_NAMESPACES) {
        let body = namespaces::body(name, journal.new_namespaces.get(name));
        findings.extend(try_namespace(client, name, &body, "create it there by hand").await?);
    }
    // A real move goes on to try everything, and undoes itself if need be.
    if dry_run && is_any_displaced {
        let first = missing.first().map_or("", String::as_str);
        let others = if missing.len() > 1 { " (and others)" } else { "" };
        let message = format!(
            "the target lacks the namespace {first}{others}, so its objects were tried in {STAND_IN_NAMESPACE} and its \
             admission policies were not checked"
        );
        findings.push(Finding::warning(Code::CheckSkipped, message, "create the namespace on the target first"));
    }
    for kind in cut_short.iter().filter(|_| dry_run) {
        let message = format!("the {kind} have so many shapes and namespaces that only some were tried on the target");
        findings.push(Finding::warning(Code::CheckSkipped, message, ""));
    }
    Ok(findings)
}

/// Tries the namespace for the operation's record, if that is missing.
pub(crate) async fn of_state_namespace(cx: &Context) -> Result<Vec<Finding>, Failure> {
    let Some(records) = &cx.records else { return Ok(Vec::new()) };
    let client = records.cluster().cancel_on(&cx.interrupt);
    let name = records.namespace();
    match client.get_metadata(&Kind::namespace(), &Kind::namespace().key("", name)).await {
        Ok(None) => {}
        Err(error) if !error.is_forbidden() => return Err(error.into()),
        _ => return Ok(Vec::new()),
    }
    let remedy = "Ferry keeps its records there; create it by hand, or pass --state-namespace with one that exists";
    Ok(try_namespace(&client, name, &namespaces::body(name, None), remedy).await?.into_iter().collect())
}

/// What ends the trials early.
enum Stop {
    /// Each further trial might wait as long.
    DeadWebhook(Box<Finding>),
    Failed(Error),
}

async fn try_copy(target: &Cluster, trial: Trial) -> Result<Option<Finding>, Stop> {
    let Err(error) = target.try_create(&trial.kind, &trial.key, &trial.body).await else { return Ok(None) };
    let Error::Refused(refusal) = &error else { return Err(Stop::Failed(error)) };
    if error.is_denied() {
        Ok(Some(trial.finding(&refusal.message, error.is_webhook_denial())))
    } else if error.is_conflict() || error.is_not_found() || refusal.message.contains("being terminated") {
        // Other checks report a name that is taken, a kind that is not served, and a namespace that is going.
        Ok(None)
    } else if error.is_forbidden() && trial.is_displaced() {
        let right = format!("create {} in {STAND_IN_NAMESPACE}, or create their namespace first", trial.kind);
        Ok(Some(Finding::unchecked(&format!("that the target takes {}", trial.kind), &right)))
    } else if !error.may_pass() {
        Ok(Some(trial.finding(&refusal.message, false)))
    } else if refusal.message.contains("webhook") {
        Err(Stop::DeadWebhook(trial.finding(&refusal.message, false).into()))
    } else {
        Err(Stop::Failed(error))
    }
}

async fn try_namespace(
    cluster: &Cluster,
    name: &str,
    body: &serde_json::Value,
    remedy: &str,
) -> Result<Option<Finding>, Error> {
    let key = Kind::namespace().key("", name);
    match cluster.try_create(&Kind::namespace(), &key, body).await {
        // The check of rights reports the second.
        Err(error) if error.is_conflict() || error.is_forbidden() => Ok(None),
        Err(error) if error.is_denied() || error.is_invalid() => {
            Ok(Some(Finding::blocker(Code::TargetRefuses, error.to_string(), remedy).about(&key)))
        }
        tried => tried.map(|()| None),
    }
}
