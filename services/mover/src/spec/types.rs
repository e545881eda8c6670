//! What each kind of operation is asked to do.

use std::collections::BTreeMap;
use std::sync::LazyLock;
use std::time::Duration;

use ferry_api::discovery::Selection;
use ferry_api::mover::ImageOverride;
use ferry_backup::Recipients;
use ferry_graph::rules::RuleFile;
use ferry_graph::{Accepted, Pattern, Scope};
use ferry_transfer::adaptation::Adaptation;
use pbjson_types::Timestamp;

use super::providers::ProviderSpec;
use crate::location::Location;

/// Its names are the labels of metrics and spans.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum OperationKind {
    Move,
    Backup,
    Restore,
    Providers,
}

#[derive(Clone, Debug)]
pub(crate) enum Spec {
    Move(MoveSpec),
    Backup(BackupSpec),
    Restore(RestoreSpec),
    Providers(ProviderSpec),
}

#[derive(Clone, Debug)]
pub(crate) struct MoveSpec {
    pub source: String,
    /// A dry run may leave it empty.
    pub target: String,
    pub selected: Selected,
    pub adaptation: Adaptation,
    /// Zero for no waves.
    pub wave_size: usize,
    pub settling: Settling,
    pub handover: Handover,
    pub dry_run: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct BackupSpec {
    pub source: String,
    pub selected: Selected,
    pub location: Location,
    pub recipients: Recipients,
    pub snapshot: bool,
    pub with_providers: bool,
    pub settling: Settling,
    pub dry_run: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct RestoreSpec {
    /// A dry run may leave it empty.
    pub target: String,
    pub scope: Scope,
    pub overrides: Overrides,
    pub adaptation: Adaptation,
    pub location: Location,
    pub accept_edits: bool,
    pub before: Option<Timestamp>,
    pub only_missing: bool,
    pub compares: bool,
    pub accepted_clusters: Vec<String>,
    pub recovery: Option<Box<RecoverySpec>>,
    pub handover: Handover,
    pub dry_run: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct RecoverySpec {
    /// Empty if the lost cluster is not named.
    pub source: String,
    /// The install of the backup's providers.
    pub providers: ProviderSpec,
    pub images: BTreeMap<String, ImageOverride>,
}

/// A selection, parsed and as discovery is asked for it.
#[derive(Clone, Debug)]
pub(crate) struct Selected {
    pub scope: Scope,
    pub overrides: Overrides,
    pub request: Selection,
}

/// Where a request knows better than Ferry.
#[derive(Clone, Debug, Default)]
pub(crate) struct Overrides {
    pub rules: Vec<RuleFile>,
    pub leave_kinds: Vec<Pattern>,
    pub accepted: Accepted,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Settling {
    pub quiet_period: Duration,
    pub timeout: Duration,
    pub provisioning_timeout: Duration,
    /// When a backup goes on despite `block-move`. A move never does.
    pub block_timeout: Option<Duration>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Handover {
    pub keep_paused: bool,
    pub leave_source: bool,
    pub source_is_gone: bool,
    pub ready_timeout: Option<Duration>,
}

/// A change of providers selects no objects.
static NO_SCOPE: LazyLock<Scope> = LazyLock::new(Scope::default);
static NO_OVERRIDES: LazyLock<Overrides> = LazyLock::new(Overrides::default);

impl Spec {
    pub fn kind(&self) -> OperationKind {
        match self {
            Self::Move(_) => OperationKind::Move,
            Self::Backup(_) => OperationKind::Backup,
            Self::Restore(_) => OperationKind::Restore,
            Self::Providers(_) => OperationKind::Providers,
        }
    }

    /// Whether it takes locks, and has a record.
    pub fn is_recorded(&self) -> bool {
        match self {
            Self::Move(spec) => !spec.dry_run,
            Self::Backup(spec) => !spec.dry_run && !spec.snapshot,
            Self::Restore(spec) => !spec.dry_run && !spec.only_missing,
            Self::Providers(spec) => !spec.dry_run,
        }
    }

    /// The names of the source and the target. Each is empty if there is none.
    pub fn cluster_names(&self) -> [&str; 2] {
        match self {
            Self::Move(spec) => [&spec.source, &spec.target],
            Self::Backup(spec) => [&spec.source, ""],
            Self::Restore(spec) => ["", &spec.target],
            Self::Providers(spec) => [&spec.change.source, &spec.change.cluster],
        }
    }

    pub fn scope(&self) -> &Scope {
        match self {
            Self::Move(spec) => &spec.selected.scope,
            Self::Backup(spec) => &spec.selected.scope,
            Self::Restore(spec) => &spec.scope,
            Self::Providers(_) => &NO_SCOPE,
        }
    }

    pub fn overrides(&self) -> &Overrides {
        match self {
            Self::Move(spec) => &spec.selected.overrides,
            Self::Backup(spec) => &spec.selected.overrides,
            Self::Restore(spec) => &spec.overrides,
            Self::Providers(_) => &NO_OVERRIDES,
        }
    }

    pub fn adaptation(&self) -> Adaptation {
        match self {
            Self::Move(spec) => spec.adaptation.clone(),
            Self::Backup(_) | Self::Providers(_) => Adaptation::default(),
            Self::Restore(spec) => spec.adaptation.clone(),
        }
    }

    pub fn source_is_gone(&self) -> bool {
        match self {
            Self::Move(spec) => spec.handover.source_is_gone,
            Self::Backup(_) | Self::Restore(_) | Self::Providers(_) => false,
        }
    }
}
