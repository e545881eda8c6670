//! The command line, and what follows from it alone: where a service runs, and which request it gets. No I/O.

mod backups;
mod cli;
mod clusters;
mod credentials;
pub mod exit_codes;
mod labels;
mod manager;
mod migration;
mod operations;
mod options;
pub mod placement;
pub mod provider_changes;
mod provider_names;
pub mod providers;
mod recovery;
#[cfg(test)]
mod reference;
mod registrations;
pub mod request;
mod runtime;
mod server;
#[cfg(test)]
mod tests;
mod transfer;
mod ui;
mod usage;
mod values;

pub use self::{
    backups::{BackupCommand, DiffArgs, IdentityFlags, RecipientFlags},
    cli::{Cli, Command, DemoArgs, Globals, GraphArgs, GraphFormat, RulesArgs},
    clusters::{SourceFlags, StateFlags},
    credentials::credential_flags,
    manager::{ConfigFlags, ManagerFlags, ReadFlags},
    migration::{FilterFlags, TargetsArgs},
    operations::OperationsCommand,
    options::{Format, HiddenWarnings, ReportFlags, RuleFlags, RunFlags, SelectionFlags},
    providers::ProvidersCommand,
    recovery::{FenceArgs, RecoveryFlags, SnapshotFlags},
    registrations::{AddArgs, ClustersCommand, HomeFlags, RemoveArgs},
    runtime::{
        ChangeFlags, InstanceArgs, PlansArgs, RenderArgs, RequestArgs, ResourceFormat, RuntimeCommand,
        RuntimeOperationsCommand, SchemaOf,
    },
    server::{Address, Service},
    transfer::MoveArgs,
    ui::UiArgs,
    usage::Usage,
    values::given,
};
