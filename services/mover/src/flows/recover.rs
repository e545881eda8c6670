//! A recovery: the providers that the target lacks, and then a restore that asks the workload clusters.

use ferry_graph::{Code, Finding};
use ferry_transfer::checkpoint::Checkpoint;

use super::ending::Ending;
use super::providers::ChangeProviders;
use super::restore::Restore;
use crate::backups::open::OpenBackup;
use crate::failure::Failure;
use crate::record::journal::Journal;
use crate::recovery::providers;
use crate::session::Session;
use crate::spec::types::RecoverySpec;

pub(crate) async fn run(
    session: &Session,
    journal: &mut Journal,
    restore: &Restore,
    recovery: &RecoverySpec,
    backup: Option<OpenBackup>,
) -> Result<Ending, Failure> {
    let install =
        ChangeProviders { spec: recovery.providers.clone(), target: restore.target.clone(), is_whole_operation: false };
    while !journal.has_providers {
        let inputs = match &backup {
            Some(backup) => providers::to_install(session, recovery, &backup.archive, &restore.target).await?,
            None => None,
        };
        let has_begun = journal.checkpoint != Checkpoint::Checking;
        let ending =
            if has_begun || inputs.is_some() { Some(install.run(session, journal, inputs).await?) } else { None };
        // A run that died before it had saved the providers has changed nothing, and the archive still has them.
        let begins_again = journal.abort_cause.as_ref().is_some_and(|cause| cause.code == Code::NothingSaved);
        if matches!(ending, Some(Ending::Undone)) && !begins_again {
            return Ok(Ending::Undone);
        }
        *journal = journal.begun_again(!begins_again);
    }
    let ending = restore.run(session, journal, backup).await;
    let is_given_up = match &ending {
        Ok(ending) => matches!(ending, Ending::Undone),
        Err(_) => journal.checkpoint == Checkpoint::Checking && !session.shutdown.is_cancelled(),
    };
    if is_given_up && session.events.peek(|operation| !operation.provider_steps.is_empty()) {
        let message = "the providers that it has installed stay on the target";
        session.events.finding(Finding::warning(Code::ProviderKept, message, "the next recovery uses them"));
    }
    ending
}
