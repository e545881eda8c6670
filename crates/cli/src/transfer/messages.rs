//! The message for each group of flags. What is not given stays unset, so that the defaults live in the services.

use std::{collections::BTreeSet, time::Duration};

use ferry_api::{
    discovery::Selection,
    mover::{BackupLocation, Handover, Settling, backup_location::Place},
};

use crate::{
    args::{HandoverFlags, SelectionFlags, SettleFlags},
    error::Usage,
};

const DEFAULT_WAIT_TIMEOUT: Duration = Duration::from_secs(10 * 60);

/// The selection, which may still lack its default namespace.
pub fn selection(flags: &SelectionFlags) -> Result<Selection, Usage> {
    let namespaces: BTreeSet<_> = flags.namespaces.iter().filter(|name| !name.is_empty()).cloned().collect();
    if flags.all_namespaces && !namespaces.is_empty() {
        return Err(Usage::Clash("--all-namespaces", "--namespace"));
    }
    Ok(Selection {
        namespaces: namespaces.into_iter().collect(),
        all_namespaces: flags.all_namespaces,
        include_kinds: flags.include_kinds.clone(),
        include_objects: flags.include_objects.clone(),
        drop_owners: flags.drop_owners.clone(),
        accept_gitops: flags.accept_gitops,
    })
}

pub fn settling(flags: &SettleFlags) -> Settling {
    Settling {
        quiet_period: flags.settle.map(Into::into),
        timeout: flags.settle_timeout.map(Into::into),
        provisioning_timeout: flags.wait_for_machines.map(Into::into),
    }
}

pub fn handover(flags: &HandoverFlags) -> Handover {
    Handover {
        keep_paused: flags.arrival.keep_paused,
        leave_source: flags.leave_source,
        source_is_gone: flags.source_is_gone,
        ready_timeout: flags.arrival.wait.then(|| flags.arrival.wait_timeout.unwrap_or(DEFAULT_WAIT_TIMEOUT).into()),
    }
}

pub fn location(directory: &str) -> BackupLocation {
    BackupLocation { place: Some(Place::Directory(directory.to_owned())) }
}
