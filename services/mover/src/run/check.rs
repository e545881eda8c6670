//! Check: everything that would stop the operation, found before any write and reported together.

use std::sync::Arc;
use std::time::Duration;

use ferry_api::inventory::CompareClustersRequest;
use ferry_api::inventory::compare_clusters_request::Origin;
use ferry_api::mover::{Outcome, Phase};
use ferry_cluster::concurrently;
use ferry_graph::{Fate, Finding, Kind, Object, reasons};
use tokio::time::Instant;

use super::Run;
use crate::failure::Failure;
use crate::job::Task;
use crate::object::content::differences;
use crate::object::marks;
use crate::plan::Plan;
use crate::reading::read_if_allowed;
use crate::survey::{Survey, running_on_target};

const PROVISIONING_POLL: Duration = Duration::from_secs(2);

impl Run {
    pub(super) async fn check(&self) -> Result<Survey, Failure> {
        self.tracker.phase(Phase::Check, 0);
        if self.source_is_gone() {
            let what = if self.journal().waves.current > 0 { "the remaining waves were not" } else { "nothing was" };
            return Err(Failure::new(
                "NOTHING_TO_FINISH",
                format!("the source is gone, and {what} copied from it"),
                "",
            ));
        }
        let mut survey = self.survey_once_provisioned().await?;
        let mut findings = self.first_findings(&survey);
        if self.look_for_forerunner(&findings).await? {
            survey = self.survey(Some(&survey)).await?;
            findings = self.first_findings(&survey);
        }
        if let (Some(source), Some(target)) = (&self.ends.source, &self.ends.target)
            && source.identity == target.identity
        {
            let message = "the source and the target are the same cluster";
            findings.push(Finding::blocker("SAME_CLUSTER", message, "check both kubeconfigs and their contexts"));
            return self.report(findings).map(|()| survey);
        }
        if survey.objects.is_empty() {
            // The source may be empty because another operation is halfway through moving it.
            findings.extend(self.busy_in_scope().await?);
            return self.report(findings).map(|()| survey);
        }

        self.plan_locks(&survey);
        self.note_kinds(&survey);
        self.try_focus(&survey).await?;
        let (fit, rights, busy, probed, (plan, on_target)) = tokio::try_join!(
            self.fit(&survey),
            self.missing_rights(&survey),
            self.busy_namespaces(),
            self.probe_deletes(&survey),
            self.inspect_target(&survey),
        )?;
        // What another operation has half done would only confuse the report.
        findings = if busy.is_empty() { [findings, fit, rights, probed, on_target].concat() } else { busy };
        findings.extend(self.caveats());
        findings.extend(self.archive_warnings(&survey));

        if self.job.dry_run {
            self.print_plan(&plan);
            self.journal().plan = plan;
        }
        self.report(findings).map(|()| survey)
    }

    async fn survey_once_provisioned(&self) -> Result<Survey, Failure> {
        let deadline = Instant::now() + self.job.provisioning_timeout;
        let mut survey = self.early_survey(None).await?;
        while Instant::now() < deadline && !self.job.dry_run {
            let waiting = survey.unprovisioned();
            let Some(first) = waiting.first().and_then(|finding| finding.object.as_ref()) else { break };
            self.tracker.waiting(format!("{first} to be provisioned ({} in all)", waiting.len()));
            self.sleep(PROVISIONING_POLL.min(deadline - Instant::now())).await?;
            survey = self.survey(Some(&survey)).await?;
        }
        Ok(survey)
    }

    /// The source's findings, and those that only the whole selection can show.
    fn first_findings(&self, survey: &Survey) -> Vec<Finding> {
        let mut misfits = Vec::new();
        if !self.journal().waves.are_planned() && !survey.objects.is_empty() {
            misfits = self.adaptation.misfits(survey, &self.job.scope.namespaces);
            self.excuse_absences(&mut misfits);
        }
        [self.source_findings(survey), misfits].concat()
    }

    /// What the source alone shows.
    pub(super) fn source_findings(&self, survey: &Survey) -> Vec<Finding> {
        let mut findings = survey.graph.findings.clone();
        if self.job.task != Task::Restore {
            findings.extend(survey.unprovisioned());
        }
        if self.job.task != Task::Backup {
            findings.extend(survey.staying_paused(&self.id));
            findings.extend(self.adaptation.findings(survey));
            return findings;
        }
        // A backup deletes nothing, and an imperfect one is better than none.
        findings.retain(|finding| !["GITOPS_MANAGED", "UID_IN_SPEC"].contains(&finding.reason.as_str()));
        findings.into_iter().map(|it| if reasons::is_bad_selection(&it.reason) { it } else { it.lenient() }).collect()
    }

    /// Whether the target's providers and kinds fit a move. A restore has asked that already, to learn the kinds.
    pub(super) async fn fit(&self, survey: &Survey) -> Result<Vec<Finding>, Failure> {
        let Some(source) = self.job.source.clone() else { return Ok(Vec::new()) };
        Ok(self.compare(Origin::Source(source), survey.selected_kinds().into_iter().collect()).await?.0)
    }

    /// The inventory's findings, and the kinds as the target knows them.
    pub(super) async fn compare(
        &self,
        origin: Origin,
        kinds: Vec<Arc<Kind>>,
    ) -> Result<(Vec<Finding>, Vec<Arc<Kind>>), Failure> {
        let Some(target) = self.job.target.clone() else { return Ok(Default::default()) };
        let kinds = kinds.iter().map(|kind| (&**kind).into()).collect();
        let request = CompareClustersRequest { origin: Some(origin), target, kinds };
        let verdicts = self.interruptible(self.peers().compare(request)).await?;
        let kinds = verdicts.kinds.into_iter().filter_map(|verdict| Some(Arc::new(verdict.kind?.into())));
        Ok((verdicts.findings.into_iter().map(Into::into).collect(), kinds.collect()))
    }

    /// The plan as it would be now, and what on the target stands in its way.
    async fn inspect_target(&self, survey: &Survey) -> Result<(Plan, Vec<Finding>), Failure> {
        if self.ends.target.is_none() {
            return Ok(survey.plan(Plan::default(), &Default::default(), &self.id));
        }
        let found = read_if_allowed(&self.target(), survey.copies().collect()).await?;
        let (plan, mut findings) = survey.plan(Plan::default(), &found, &self.id);
        findings.extend(
            concurrently(survey.target_namespaces(), |name| self.namespace_finding(name)).await?.into_iter().flatten(),
        );
        findings.extend(self.running_under_old_names(survey).await?);
        let resting = plan.items().filter(|item| item.key.is_cluster() && item.is_adopted() && !item.runs_on_target());
        for item in resting.filter(|_| self.job.task == Task::Restore) {
            let message = "the target has it already, paused, and it stays paused";
            findings.push(Finding::warning("STAYS_PAUSED", message, "unpause it by hand").about(&item.key));
        }
        Ok((plan, findings))
    }

    /// A new namespace must not hide that the target manages a Cluster already.
    pub(super) async fn running_under_old_names(&self, survey: &Survey) -> Result<Vec<Finding>, Failure> {
        let renamed =
            survey.objects.values().filter(|it| it.key().is_cluster() && self.adaptation.key(it.key()) != *it.key());
        let wanted = renamed.map(|it| (it.kind().clone(), it.key().clone())).collect();
        let found = read_if_allowed(&self.target(), wanted).await?;
        let finding = |twin: &Object| {
            let original = &survey.objects[twin.key()];
            let finding = if original.uid() == twin.uid() && !self.job.handover.keep_paused {
                running_on_target()
            } else if original.uid() == twin.uid() || differences(original, twin).is_empty() {
                let message = "the target runs an equal Cluster under this name";
                Finding::warning("RUNNING_ON_TARGET", message, "if they are one, never let both run")
            } else {
                return None;
            };
            Some(finding.about(twin.key()))
        };
        Ok(found.values().filter(|twin| !marks::is_paused(twin)).filter_map(finding).collect())
    }

    async fn namespace_finding(&self, name: String) -> Result<Option<Finding>, Failure> {
        let key = Kind::namespace().key("", &name);
        match self.target().get_metadata(&Kind::namespace(), &key).await {
            Ok(namespace) => Ok(namespace.filter(|it| it.meta().deletion_timestamp.is_some()).map(|_| {
                Finding::blocker("TARGET_TERMINATING", "the target is deleting it", "wait until it is gone").about(&key)
            })),
            Err(error) if error.is_forbidden() => Ok(Some(
                Finding::unchecked("that it exists on the target and is not terminating", "get namespaces").about(&key),
            )),
            Err(error) => Err(error.into()),
        }
    }

    fn caveats(&self) -> Vec<Finding> {
        let mut findings = Vec::new();
        if self.job.task == Task::Restore {
            let message = "a restore cannot know whether the backup's source still manages these Clusters";
            findings.push(Finding::warning(
                "SOURCE_UNKNOWN",
                message,
                "make sure that it does not, or pass --keep-paused",
            ));
        }
        if self.job.task != Task::Backup && self.ends.target.is_none() {
            findings.push(Finding::warning("CHECK_SKIPPED", "no target was given, so none was checked", ""));
        }
        findings
    }

    fn print_plan(&self, plan: &Plan) {
        let total = plan.items().count();
        self.tracker.reserve(total);
        self.tracker.phase(Phase::Check, total);
        for item in plan.items() {
            let outcome = match (self.job.task, item.fate) {
                _ if item.is_adopted() => Outcome::WouldAdopt,
                (Task::Move, Fate::Moved) => Outcome::WouldMove,
                _ => Outcome::WouldCopy,
            };
            self.tracker.done(&item.key, outcome);
        }
    }
}
