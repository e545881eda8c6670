//! The flags of `move`, `backup`, `restore` and `recover`.

use clap::{Args, ValueHint};

use super::{
    backups::{BackupCommand, IdentityFlags, LocationFlags, RecipientFlags},
    clusters::{SourceFlags, StateFlags, TargetFlags},
    labels::LabelFlags,
    options::{
        AdaptationFlags, ArrivalFlags, ChoiceFlags, HandoverFlags, OverrideFlags, ReportFlags, RunFlags,
        SelectionFlags, SettleFlags,
    },
    recovery::{RecoveryFlags, RestoreFlags, SnapshotFlags},
};

#[derive(Debug, Default, Args)]
pub struct MoveArgs {
    /// Write the objects to this existing directory instead, as `ferry backup` does
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    pub to_directory: Option<String>,
    /// Read the objects from this directory instead, as `ferry restore` does
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    pub from_directory: Option<String>,
    /// With --from-directory: restore the files as they are, although they were edited after the backup was written
    #[arg(long)]
    pub accept_edits: bool,
    /// First clone the source's providers to the target, which may be empty, and wait until they are ready
    #[arg(long, conflicts_with_all = ["to_directory", "from_directory", "source_is_gone"])]
    pub with_providers: bool,
    /// clusterctl's configuration. A local file must exist. Only its image overrides count, with --with-providers
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    pub config: Option<String>,
    /// Move this many Clusters at a time. A finished wave stays moved; with --wait, it must be ready before the next begins
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..), conflicts_with = "keep_paused")]
    pub wave_size: Option<u32>,
    /// Move the Clusters back if some are not ready within --wait-timeout
    #[arg(long, requires = "wait")]
    pub revert_on_timeout: bool,
    #[arg(skip)]
    pub encryption: RecipientFlags,
    #[arg(skip)]
    pub keys: IdentityFlags,
    #[arg(skip)]
    pub snapshots: SnapshotFlags,
    #[arg(skip)]
    pub restoring: RestoreFlags,
    #[arg(skip)]
    pub recovery: Option<RecoveryFlags>,
    #[command(flatten)]
    pub run: RunFlags,
    #[command(flatten)]
    pub labels: LabelFlags,
    #[command(flatten)]
    pub source: SourceFlags,
    #[command(flatten)]
    pub target: TargetFlags,
    #[command(flatten)]
    pub state: StateFlags,
    #[command(flatten)]
    pub selection: SelectionFlags,
    #[command(flatten)]
    pub settle: SettleFlags,
    #[command(flatten)]
    pub adaptation: AdaptationFlags,
    #[command(flatten)]
    pub handover: HandoverFlags,
    #[command(flatten)]
    pub report: ReportFlags,
}

#[derive(Debug, Args)]
#[command(args_conflicts_with_subcommands = true, subcommand_negates_reqs = true)]
pub struct BackupArgs {
    #[command(subcommand)]
    pub command: Option<BackupCommand>,
    #[command(flatten)]
    pub location: LocationFlags,
    #[command(flatten)]
    pub encryption: RecipientFlags,
    #[command(flatten)]
    pub run: RunFlags,
    #[command(flatten)]
    pub labels: LabelFlags,
    #[command(flatten)]
    pub source: SourceFlags,
    #[command(flatten)]
    pub state: StateFlags,
    #[command(flatten)]
    pub selection: SelectionFlags,
    #[command(flatten)]
    pub settle: SettleFlags,
    #[command(flatten)]
    pub snapshots: SnapshotFlags,
    #[command(flatten)]
    pub report: ReportFlags,
}

#[derive(Debug, Args)]
#[command(mut_arg("to_kubeconfig", |flag| flag.help("The target's kubeconfig [default: $KUBECONFIG, else ~/.kube/config]")))]
pub struct RestoreArgs {
    #[command(flatten)]
    pub location: LocationFlags,
    #[command(flatten)]
    pub keys: IdentityFlags,
    /// Restore the files as they are, although they were edited after the backup was written
    #[arg(long)]
    pub accept_edits: bool,
    /// An owner, or a kind of owner, that the backup lacks; the restored objects lose the reference. Repeatable
    #[arg(long = "drop-owner", value_name = "KIND|OBJECT")]
    pub drop_owners: Vec<String>,
    #[command(flatten)]
    pub restoring: RestoreFlags,
    #[command(flatten)]
    pub choice: ChoiceFlags,
    #[command(flatten)]
    pub overrides: OverrideFlags,
    #[command(flatten)]
    pub run: RunFlags,
    #[command(flatten)]
    pub labels: LabelFlags,
    #[command(flatten)]
    pub target: TargetFlags,
    #[command(flatten)]
    pub state: StateFlags,
    #[command(flatten)]
    pub adaptation: AdaptationFlags,
    #[command(flatten)]
    pub arrival: ArrivalFlags,
    #[command(flatten)]
    pub report: ReportFlags,
}

#[derive(Debug, Args)]
#[command(mut_arg("to_kubeconfig", |flag| flag.help("The new management cluster's kubeconfig. It may lack Cluster API")))]
#[command(mut_arg("kubeconfig", |flag| flag.help("The lost cluster's kubeconfig. The recovery is refused if it answers")))]
#[command(mut_arg("codes", |flag| flag.value_name("CLUSTER|CODE").help("Unpause this Cluster although its Machines and Nodes differ, or go on despite the failed checks with this code; repeatable")))]
#[command(mut_arg("compare", |flag| flag.hide(true)), mut_arg("only_missing", |flag| flag.hide(true)))]
pub struct RecoverArgs {
    #[command(flatten)]
    pub recovery: RecoveryFlags,
    #[command(flatten)]
    pub restore: RestoreArgs,
    #[command(flatten)]
    pub source: SourceFlags,
}

impl From<BackupArgs> for MoveArgs {
    fn from(args: BackupArgs) -> Self {
        let BackupArgs {
            command: _,
            location,
            encryption,
            run,
            labels,
            source,
            state,
            selection,
            settle,
            snapshots,
            report,
        } = args;
        Self {
            to_directory: location.url.or(location.directory),
            encryption,
            run,
            labels,
            source,
            state,
            selection,
            settle,
            snapshots,
            report,
            ..Self::default()
        }
    }
}

impl From<RestoreArgs> for MoveArgs {
    fn from(args: RestoreArgs) -> Self {
        let RestoreArgs {
            location,
            keys,
            accept_edits,
            drop_owners,
            restoring,
            choice,
            overrides,
            run,
            labels,
            target,
            state,
            adaptation,
            arrival,
            report,
        } = args;
        Self {
            from_directory: location.url.or(location.directory),
            keys,
            accept_edits,
            restoring,
            run,
            labels,
            target,
            state,
            selection: SelectionFlags { drop_owners, choice, overrides, ..SelectionFlags::default() },
            adaptation,
            handover: HandoverFlags { arrival, ..HandoverFlags::default() },
            report,
            ..Self::default()
        }
    }
}

impl From<RecoverArgs> for MoveArgs {
    fn from(RecoverArgs { recovery, restore, source }: RecoverArgs) -> Self {
        Self { config: recovery.config.clone(), recovery: Some(recovery), source, ..restore.into() }
    }
}
