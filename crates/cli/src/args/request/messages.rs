//! The message for each group of flags. What is not given stays unset, so that the defaults live in the services.

use std::{collections::BTreeSet, time::Duration};

use ferry_api::{
    discovery::Selection,
    mover::{Adaptation, BackupLocation, Handover, Settling, backup_location::Place},
};

use crate::args::{
    options::{AdaptationFlags, HandoverFlags, SelectionFlags, SettleFlags},
    usage::Usage,
};

const DEFAULT_WAIT_TIMEOUT: Duration = Duration::from_secs(10 * 60);

/// The selection, which may still lack its default namespace, and lacks the rules in its files.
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
        clusters: flags.choice.clusters.clone(),
        selector: flags.choice.selector.clone().unwrap_or_default(),
        confined: false,
        leave_kinds: flags.overrides.leave_kinds.clone(),
        rules: Vec::new(),
        accept: flags.overrides.accept.codes.clone(),
    })
}

/// The adaptation, which still lacks the edits in its file.
pub fn adaptation(flags: &AdaptationFlags) -> Result<Option<Adaptation>, Usage> {
    let mut adaptation = Adaptation { copy_status: flags.copy_status.clone(), ..Adaptation::default() };
    for entry in &flags.to_namespaces {
        match entry.split_once('=') {
            None if flags.to_namespaces.len() == 1 => adaptation.namespace = entry.trim().into(),
            Some((old, new)) if !adaptation.namespaces.contains_key(old.trim()) => {
                adaptation.namespaces.insert(old.trim().into(), new.trim().into());
            }
            _ => return Err(Usage::UnclearRenaming),
        }
    }
    Ok(Some(adaptation).filter(|it| *it != Adaptation::default()))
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

pub fn location(text: &str) -> BackupLocation {
    let place = if text.contains("://") { Place::Url } else { Place::Directory };
    BackupLocation { place: Some(place(text.to_owned())) }
}
