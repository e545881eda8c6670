//! Dry-run deletes, to learn before the commit whether the source will let go.
//!
//! Many guards deny a delete unless the object has the `delete-for-move` mark, and a dry run cannot pretend that it
//! has. So a denial in Check is only a suspicion. Once the source is paused, the object is marked, tried again, and
//! unmarked.

use std::collections::BTreeMap;

use ferry_cluster::{Deletion, Error, Guard, concurrently};
use ferry_graph::{Fate, Finding, Object};

use super::Run;
use crate::failure::Failure;
use crate::job::Task;
use crate::object::marks;
use crate::reading::read;
use crate::survey::Survey;

impl Run {
    /// Tries one object of each kind in each namespace.
    pub(super) async fn probe_deletes(&self, survey: &Survey) -> Result<Vec<Finding>, Failure> {
        if self.job.task != Task::Move || self.job.handover.leave_source {
            return Ok(Vec::new());
        }
        let moved = survey.selected().filter(|(_, fate)| *fate == Fate::Moved);
        let samples: BTreeMap<_, _> =
            moved.map(|(it, _)| ((it.kind().clone(), it.key().namespace.clone()), it.clone())).collect();

        let mut findings = Vec::new();
        for (sample, denial) in concurrently(samples.into_values(), |it| self.denial(it)).await?.into_iter().flatten() {
            if marks::is_marked_for_delete(&sample) {
                findings.push(denied(&sample, &denial));
            } else if self.job.dry_run {
                let message =
                    format!("{denial}; a dry run cannot tell whether the delete-for-move mark would settle that");
                findings.push(Finding::warning("DELETE_DENIED", message, "").about(sample.key()));
            } else {
                self.journal().probes.push((sample.kind().clone(), sample.key().clone()));
            }
        }
        Ok(findings)
    }

    pub(super) async fn probe_with_marks(&self) -> Result<(), Failure> {
        if self.job.task != Task::Move || self.job.handover.leave_source {
            return self.remove_probe_marks().await;
        }
        let source = &self.source();
        let probe = |sample: Object| async move {
            match source.edit(&sample, Guard::Yielding, |it| marks::probe(it, &self.id)).await? {
                Some(marked) => self.denial(marked).await,
                None => Ok(None),
            }
        };
        let denials = concurrently(self.probed().await?, probe).await?;
        self.remove_probe_marks().await?;
        self.report(denials.into_iter().flatten().map(|(sample, denial)| denied(&sample, &denial)).collect())
    }

    pub(super) async fn remove_probe_marks(&self) -> Result<(), Failure> {
        let Some(source) = &self.ends.source else { return Ok(()) };
        let source = &self.connection(source);
        let unmark =
            |it: Object| async move { source.edit(&it, Guard::Yielding, |it| marks::unprobe(it, &self.id)).await };
        Ok(concurrently(self.probed().await?, unmark).await.map(drop)?)
    }

    async fn probed(&self) -> Result<Vec<Object>, Error> {
        let probes = self.journal().probes.clone();
        Ok(read(&self.source(), probes).await?.into_values().collect())
    }

    async fn denial(&self, sample: Object) -> Result<Option<(Object, Error)>, Error> {
        // Their webhooks rightly hold classes and pools for as long as they are in use.
        let may_be_in_use = sample.key().is_class() || sample.key().is_ip_pool();
        match self.source().delete(&sample, Deletion::DryRun).await {
            Err(Error::Refused(refusal)) if may_be_in_use && refusal.is_webhook_denial() => Ok(None),
            Err(error) if error.is_denied() => Ok(Some((sample, error))),
            // The check of rights reports the first, and the next survey sees the second.
            Err(error) if !error.is_forbidden() && !error.is_conflict() => Err(error),
            _ => Ok(None),
        }
    }
}

fn denied(sample: &Object, denial: &Error) -> Finding {
    let remedy = "let the source delete objects that have the delete-for-move mark, or pass --leave-source";
    Finding::blocker("DELETE_DENIED", denial.to_string(), remedy).about(sample.key())
}
