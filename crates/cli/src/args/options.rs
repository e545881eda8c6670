//! Groups of flags that several commands share.

use std::time::Duration;

use clap::{ArgAction, Args, ValueEnum, ValueHint, builder::NonEmptyStringValueParser};
use uuid::Uuid;

use super::values::{duration, go_bool};

#[derive(Debug, Default, Args)]
#[command(next_help_heading = "Selection")]
pub struct SelectionFlags {
    /// The namespace to look in; repeatable [default: the context's, else "default"]
    #[arg(short, long = "namespace", value_name = "NAMESPACE")]
    pub namespaces: Vec<String>,
    /// Look in every namespace
    #[arg(short = 'A', long)]
    pub all_namespaces: bool,
    #[command(flatten)]
    pub choice: ChoiceFlags,
    /// Also look at this kind (Kind, plural, Kind.group or plural.group), whose CRD lacks the label clusterctl.cluster.x-k8s.io; repeatable
    #[arg(long = "include-kind", value_name = "KIND")]
    pub include_kinds: Vec<String>,
    /// Also select this object (KIND/NAME or KIND/NAMESPACE/NAME) and its dependents; repeatable
    #[arg(long = "include", value_name = "OBJECT")]
    pub include_objects: Vec<String>,
    /// Leave this owner, or owners of this kind, behind; the copies lose the reference. Repeatable
    #[arg(long = "drop-owner", value_name = "KIND|OBJECT")]
    pub drop_owners: Vec<String>,
    /// Go on although Flux or Argo CD manages some objects, and may create them again on the source
    #[arg(long)]
    pub accept_gitops: bool,
    #[command(flatten)]
    pub overrides: OverrideFlags,
}

/// Where the user knows better than Ferry.
#[derive(Debug, Default, Args)]
pub struct OverrideFlags {
    /// Leave the objects of this kind behind, whatever ties them to the selection; repeatable
    #[arg(long = "leave-kind", value_name = "KIND")]
    pub leave_kinds: Vec<String>,
    #[command(flatten)]
    pub rules: RuleFlags,
    #[command(flatten)]
    pub accept: AcceptFlags,
}

#[derive(Debug, Default, Args)]
pub struct RuleFlags {
    /// A file of rules that say how to treat a provider's kinds; they win over Ferry's own; repeatable
    #[arg(long = "rules", value_name = "FILE", value_hint = ValueHint::FilePath)]
    pub rule_files: Vec<String>,
}

#[derive(Debug, Default, Args)]
pub struct AcceptFlags {
    /// Go on despite the failed checks with this code, which the output shows in brackets. Not every code can be accepted; repeatable
    #[arg(long = "accept", value_name = "CODE", value_delimiter = ',')]
    pub codes: Vec<String>,
}

// An empty value is refused: in a script, an unset variable must not widen a move to every Cluster.
#[derive(Debug, Default, Args)]
pub struct ChoiceFlags {
    /// Take only this Cluster (NAME or NAMESPACE/NAME) and what it uses; repeatable
    #[arg(long = "cluster", value_name = "NAME", value_delimiter = ',', value_parser = NonEmptyStringValueParser::new())]
    pub clusters: Vec<String>,
    /// Take only the Clusters with these labels, such as env=test,zone!=east; it adds to --cluster
    #[arg(short = 'l', long, value_name = "SELECTOR", value_parser = NonEmptyStringValueParser::new())]
    pub selector: Option<String>,
}

#[derive(Debug, Default, Args)]
#[command(next_help_heading = "Changes on the target")]
pub struct AdaptationFlags {
    /// The namespace on the target: NAME, or OLD=NEW for each of several; repeatable
    #[arg(long = "to-namespace", value_name = "NAME|OLD=NEW", value_delimiter = ',')]
    #[arg(value_parser = NonEmptyStringValueParser::new())]
    pub to_namespaces: Vec<String>,
    /// A YAML or JSON list of edits, each with a merge `patch` and the `kind`, `name` or `selector` of its objects
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    pub edits: Option<String>,
    /// Copy the status of this kind too, for a provider that keeps state there; repeatable
    #[arg(long, value_name = "KIND", value_delimiter = ',')]
    pub copy_status: Vec<String>,
}

#[derive(Debug, Default, Args)]
#[command(next_help_heading = "Waiting for the source")]
pub struct SettleFlags {
    /// After pausing the Clusters, how long their objects must stay unchanged before they are copied [default: 2s]
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    pub settle: Option<Duration>,
    /// How long to wait for the objects to stop changing, and for providers to remove their block-move annotations [default: 5m; a backup goes on despite them after 30s]
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    pub settle_timeout: Option<Duration>,
    /// How long to wait for rollouts, and for Clusters and Machines that are being provisioned or deleted [default: not at all]
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    pub wait_for_machines: Option<Duration>,
}

/// How an operation ends on its target.
#[derive(Debug, Default, Args)]
#[command(next_help_heading = "Handover")]
pub struct ArrivalFlags {
    /// Leave the Clusters paused on the target until `ferry operations resume`
    #[arg(long, conflicts_with_all = ["wait", "wait_timeout"])]
    pub keep_paused: bool,
    /// Wait until the Clusters are ready on the target; exit with 5 if some are not
    #[arg(long)]
    pub wait: bool,
    /// How long --wait waits [default: 10m]
    #[arg(long, value_name = "DURATION", value_parser = duration, requires = "wait")]
    pub wait_timeout: Option<Duration>,
}

#[derive(Debug, Default, Args)]
#[command(next_help_heading = "Handover")]
pub struct HandoverFlags {
    #[command(flatten)]
    pub arrival: ArrivalFlags,
    /// If the source refuses to delete an object, leave the remaining objects there, paused, and finish the move
    #[arg(long)]
    pub leave_source: bool,
    /// Finish an interrupted move without its source. Only for a source that will never run again
    #[arg(long)]
    pub source_is_gone: bool,
}

#[derive(Debug, Default, Args)]
pub struct RunFlags {
    /// Check and print the plan; write nothing
    #[arg(long, action = ArgAction::Set, num_args = 0..=1, require_equals = true, value_name = "BOOL")]
    #[arg(default_value_t = false, default_missing_value = "true", hide_default_value = true, value_parser = go_bool)]
    pub dry_run: bool,
    /// The operation's id, which makes retries safe: the same command with the same id returns the first operation
    #[arg(long, value_name = "UUID")]
    pub request_id: Option<Uuid>,
}

#[derive(Clone, Copy, Debug, Default, Args)]
#[command(next_help_heading = "Output")]
pub struct ReportFlags {
    /// The form of the output: json is one event a line
    #[arg(short, long, value_enum, default_value_t, value_name = "FORMAT")]
    pub output: Format,
    /// Which API server warnings to hide: default is those about deprecations and Cluster API's finalizer names
    #[arg(long, value_enum, default_value_t, value_name = "SET")]
    pub hide_api_warnings: HiddenWarnings,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Json,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
pub enum HiddenWarnings {
    #[default]
    Default,
    All,
    None,
}
