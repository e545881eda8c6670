//! A Runtime's way from `Pending` to `Ready`, and through `Terminating` to its end.

use serde_json::{Value, json};
use tokio::time::Instant;

use super::controller::{Next, Reconciler};
use super::goal::{Goal, is_provisioner_driven, shoot_name, shoot_spec, watched};
use super::{Shared, ShootHistory, Trouble, kubeconfig, status};
use crate::ApiError;

const FINALIZER: &str = "runtime-controller.infrastructure-manager.kyma-project.io/deletion-hook";
const SUSPEND_ANNOTATION: &str = "operator.kyma-project.io/suspend-patch-reconciliation";
const MIGRATOR_LABEL: &str = "operator.kyma-project.io/created-by-migrator";

pub(super) struct RuntimeReconciler {
    /// The goal that the status describes.
    reached: Option<Goal>,
    /// What was [`watched`] of the Runtime then.
    seen: [Value; 3],
    phase: Phase,
    /// Whether Gardener has the Shoot, whoever built it.
    has_shoot: bool,
}

#[derive(Clone, Copy)]
enum Phase {
    Resting,
    /// The goal has changed, and the old status stays until then.
    Stale(Instant),
    Working {
        until: Instant,
        operation: &'static str,
    },
    Deleting(Instant),
}

impl Reconciler for RuntimeReconciler {
    /// A Runtime may have been through the hands of an earlier stand-in.
    fn new(runtime: &Value) -> Self {
        let status = &runtime["status"];
        let dry_run = status::dry_run_condition(runtime).is_some() && status["conditions"][1].is_null();
        let reached = (status["state"] == "Ready")
            .then(|| if dry_run { Goal::DryRun } else { Goal::Shoot { spec: shoot_spec(runtime), trouble: None } });
        let migrated = runtime["metadata"]["labels"][MIGRATOR_LABEL] == "true";
        Self {
            reached,
            seen: watched(runtime),
            phase: Phase::Resting,
            has_shoot: dry_run || migrated || status["shootLastOperation"].is_object(),
        }
    }

    async fn step(&mut self, kim: &Shared, runtime: &Value) -> Result<Next, ApiError> {
        let mut finalizers = runtime["metadata"]["finalizers"].as_array().cloned().unwrap_or_default();
        let ours = finalizers.iter().position(|finalizer| finalizer == FINALIZER);
        match (runtime["metadata"]["deletionTimestamp"].is_string(), ours) {
            (true, None) => Ok(Next::Idle),
            (true, Some(position)) => {
                finalizers.remove(position);
                self.delete(kim, runtime, finalizers).await
            }
            (false, _) if kim.options().minimal => self.declare_ready(kim, runtime).await,
            (false, None) => {
                finalizers.push(FINALIZER.into());
                write_finalizers(kim, runtime, finalizers).await.map(Next::Written)
            }
            (false, Some(_)) => self.converge(kim, runtime).await,
        }
    }
}

impl RuntimeReconciler {
    async fn declare_ready(&mut self, kim: &Shared, runtime: &Value) -> Result<Next, ApiError> {
        if runtime["status"]["state"] == "Ready" {
            return Ok(Next::Idle);
        }
        let written = write_status(kim, runtime, status::ready("Create")).await?;
        record(kim, runtime, |shoot| shoot.built += 1);
        Ok(Next::Written(written))
    }

    async fn converge(&mut self, kim: &Shared, runtime: &Value) -> Result<Next, ApiError> {
        let goal = Goal::of(runtime, &kim.controls.borrow());
        let held_back = self.has_shoot
            && matches!((self.phase, &goal), (Phase::Resting | Phase::Stale(_), Goal::Shoot { .. }))
            && runtime["metadata"]["annotations"][SUSPEND_ANNOTATION] == "true";
        if held_back || self.is_at_rest(runtime, &goal) {
            self.phase = Phase::Resting;
            return Ok(Next::Idle);
        }
        if matches!(self.phase, Phase::Resting) && runtime["status"].is_object() {
            self.phase = Phase::Stale(Instant::now() + kim.options().delay);
        }
        let status = match (self.phase, &goal) {
            (Phase::Stale(until) | Phase::Working { until, .. }, _) if Instant::now() < until => {
                return Ok(Next::At(until));
            }
            (_, Goal::Refusal(message)) => status::refused(message),
            (_, Goal::DryRun) => status::dry_run(),
            (_, Goal::Shoot { trouble: Some(Trouble::Invalid(message)), .. }) => status::invalid(message),
            (Phase::Working { operation, .. }, Goal::Shoot { trouble, .. }) => match trouble {
                Some(Trouble::Fatal(message)) => status::failed(operation, message),
                Some(Trouble::Retried(message)) => status::retrying(operation, message),
                _ => {
                    kubeconfig::provide(&kim.client, runtime).await?;
                    status::ready(operation)
                }
            },
            (_, Goal::Shoot { .. }) => return self.begin(kim, runtime).await,
        };
        let written = write_status(kim, runtime, status).await?;
        self.has_shoot |= goal == Goal::DryRun;
        (self.reached, self.phase) = (Some(goal), Phase::Resting);
        self.seen = watched(runtime);
        Ok(Next::Written(written))
    }

    fn is_at_rest(&self, runtime: &Value, goal: &Goal) -> bool {
        match (&self.reached, goal) {
            (_, Goal::DryRun) => status::dry_run_condition(runtime).is_some(),
            (Some(Goal::Shoot { trouble: Some(Trouble::Invalid(_)), .. }), _) => self.seen == watched(runtime),
            (Some(Goal::Shoot { spec, trouble: None | Some(Trouble::Fatal(_)) }), Goal::Shoot { spec: wanted, .. }) => {
                spec == wanted
            }
            (reached, _) => reached.as_ref() == Some(goal),
        }
    }

    async fn begin(&mut self, kim: &Shared, runtime: &Value) -> Result<Next, ApiError> {
        let operation = if self.has_shoot { "Reconcile" } else { "Create" };
        // Forgotten first, since a write whose answer is lost may still have been made.
        self.reached = None;
        let written = write_status(kim, runtime, status::pending(operation)).await?;
        record(kim, runtime, |shoot| if self.has_shoot { shoot.patched += 1 } else { shoot.built += 1 });
        self.has_shoot = true;
        self.phase = Phase::Working { until: Instant::now() + kim.options().delay, operation };
        Ok(Next::Written(written))
    }

    async fn delete(&mut self, kim: &Shared, runtime: &Value, other_finalizers: Vec<Value>) -> Result<Next, ApiError> {
        let options = kim.options();
        if !(options.honours_label && is_provisioner_driven(runtime)) {
            let Phase::Deleting(until) = self.phase else {
                let written = write_status(kim, runtime, status::terminating()).await?;
                self.phase = Phase::Deleting(Instant::now() + options.delay);
                return Ok(Next::Written(written));
            };
            if Instant::now() < until {
                return Ok(Next::At(until));
            }
            kubeconfig::withdraw(&kim.client, runtime).await?;
            if std::mem::take(&mut self.has_shoot) {
                record(kim, runtime, |shoot| shoot.removed += 1);
            }
        }
        write_finalizers(kim, runtime, other_finalizers).await.map(|_| Next::Idle)
    }
}

fn record(kim: &Shared, runtime: &Value, change: impl FnOnce(&mut ShootHistory)) {
    change(kim.shoots().entry(shoot_name(runtime).to_owned()).or_default());
}

async fn write_status(kim: &Shared, runtime: &Value, mut status: Value) -> Result<Value, ApiError> {
    if let (Some(kept), Some(conditions)) = (status::dry_run_condition(runtime), status["conditions"].as_array_mut()) {
        conditions.insert(0, kept.clone());
    }
    let guard = json!({"resourceVersion": runtime["metadata"]["resourceVersion"]});
    kim.client.patch_status(runtime, &json!({"metadata": guard, "status": status})).await
}

async fn write_finalizers(kim: &Shared, runtime: &Value, finalizers: Vec<Value>) -> Result<Value, ApiError> {
    let metadata = json!({"resourceVersion": runtime["metadata"]["resourceVersion"], "finalizers": finalizers});
    kim.client.patch(runtime, &json!({"metadata": metadata})).await
}
