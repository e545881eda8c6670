//! The flags that choose runtimes, for a list or for a migration command.

use clap::{Arg, ArgAction, ArgGroup, Args, ValueEnum, ValueHint};
use ferry_api::runtime::{Driver, Filter, LiveValues, RuntimeState};

use super::{exit_codes::RUNTIME_EXIT_CODES, manager::ReadFlags, values::go_bool};

#[derive(Debug, Args)]
#[command(after_help = RUNTIME_EXIT_CODES)]
pub struct MigrationArgs {
    /// Check, and write nothing
    #[arg(long, action = ArgAction::Set, num_args = 0..=1, require_equals = true, value_name = "BOOL")]
    #[arg(default_value_t = false, default_missing_value = "true", hide_default_value = true, value_parser = go_bool)]
    pub dry_run: bool,
    #[command(flatten)]
    pub targets: TargetsArgs,
}

#[derive(Debug, Args)]
#[command(group(ArgGroup::new("runtimes").required(true).args(["instances", "all", "file"])))]
pub struct TargetsArgs {
    /// The ids of the instances
    #[arg(value_name = "INSTANCE", conflicts_with = "FilterFlags")]
    pub instances: Vec<String>,
    /// Every runtime that matches the filters
    #[arg(long)]
    pub all: bool,
    /// A JSON or YAML list of runtimes, each with its own live values, Shoot or order; - is standard input
    #[arg(short, long, value_name = "FILE", value_hint = ValueHint::FilePath, conflicts_with = "FilterFlags")]
    pub file: Option<String>,
    #[command(flatten)]
    pub flags: ReadFlags,
    #[command(flatten)]
    pub filter: FilterFlags,
    #[command(flatten)]
    pub live: LiveFlags,
}

/// An empty value is refused: from an unset variable, it would widen `--all` to every runtime.
#[derive(Debug, Args)]
#[command(next_help_heading = "Filters")]
pub struct FilterFlags {
    /// Only this plan, by name or id
    #[arg(long, value_name = "PLAN", value_parser = filled())]
    pub plan: Option<String>,
    /// Only this global account
    #[arg(long, value_name = "ID", value_parser = filled())]
    pub global_account: Option<String>,
    /// Only this subaccount
    #[arg(long, value_name = "ID", value_parser = filled())]
    pub subaccount: Option<String>,
    /// Only this cloud region
    #[arg(long, value_name = "REGION", value_parser = filled())]
    pub region: Option<String>,
    /// Only runtimes whose cluster this system manages
    #[arg(long, value_enum, value_name = "DRIVER")]
    pub driver: Option<DriverName>,
    /// Only runtimes in this state
    #[arg(long, value_enum, value_name = "STATE")]
    pub state: Option<StateName>,
}

fn filled() -> clap::builder::NonEmptyStringValueParser {
    clap::builder::NonEmptyStringValueParser::new()
}

#[derive(Clone, Copy, Debug, ValueEnum)]
pub enum DriverName {
    Kim,
    Provisioner,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
pub enum StateName {
    Pending,
    Ready,
    Failed,
    Terminating,
    Gone,
    Suspended,
}

const LIVE_HEADING: &str = "What the cluster of a single instance really has";

/// For an import, which reads the Runtime and refuses these flags.
pub fn hide_live_flag(flag: Arg) -> Arg {
    if flag.get_help_heading() == Some(LIVE_HEADING) { flag.hide(true) } else { flag }
}

#[derive(Debug, Args)]
#[command(next_help_heading = LIVE_HEADING)]
pub struct LiveFlags {
    /// Its Gardener Shoot, as JSON or YAML. The flags below win over it
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    pub shoot: Option<String>,
    /// The address range of its pods
    #[arg(long, value_name = "CIDR")]
    pub pods_cidr: Option<String>,
    /// The address range of its services
    #[arg(long, value_name = "CIDR")]
    pub services_cidr: Option<String>,
    /// Whether the egress filter is on
    #[arg(long, value_name = "BOOL", value_parser = go_bool)]
    pub egress_filter: Option<bool>,
    /// The Kubernetes version
    #[arg(long, value_name = "VERSION")]
    pub kubernetes_version: Option<String>,
    /// The version of the machine image
    #[arg(long, value_name = "VERSION")]
    pub machine_image_version: Option<String>,
    /// An administrator; repeatable
    #[arg(long = "administrator", value_name = "USER")]
    pub administrators: Vec<String>,
}

impl From<&FilterFlags> for Filter {
    fn from(flags: &FilterFlags) -> Self {
        let driver = flags.driver.map_or(Driver::Unspecified, |driver| match driver {
            DriverName::Kim => Driver::Kim,
            DriverName::Provisioner => Driver::Provisioner,
        });
        let state = flags.state.map_or(RuntimeState::Unspecified, |state| match state {
            StateName::Pending => RuntimeState::Pending,
            StateName::Ready => RuntimeState::Ready,
            StateName::Failed => RuntimeState::Failed,
            StateName::Terminating => RuntimeState::Terminating,
            StateName::Gone => RuntimeState::Gone,
            StateName::Suspended => RuntimeState::Suspended,
        });
        Self {
            plan: flags.plan.clone().unwrap_or_default(),
            global_account_id: flags.global_account.clone().unwrap_or_default(),
            subaccount_id: flags.subaccount.clone().unwrap_or_default(),
            region: flags.region.clone().unwrap_or_default(),
            driver: driver.into(),
            state: state.into(),
        }
    }
}

impl LiveFlags {
    /// The values, if any flag gives one.
    pub fn values(&self) -> Option<LiveValues> {
        let values = LiveValues {
            pods_cidr: self.pods_cidr.clone(),
            services_cidr: self.services_cidr.clone(),
            egress_filter: self.egress_filter,
            kubernetes_version: self.kubernetes_version.clone(),
            machine_image_version: self.machine_image_version.clone(),
            administrators: self.administrators.clone(),
        };
        (values != LiveValues::default()).then_some(values)
    }
}
