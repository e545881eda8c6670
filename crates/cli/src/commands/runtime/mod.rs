//! `ferry runtime`.

mod answer;
mod catalog;
mod changes;
mod follow;
mod migration;
mod reads;

use self::changes::Change;
use super::documents;
use crate::{
    args::{Globals, RuntimeCommand, RuntimeOperationsCommand},
    outcome::{Error, Exit},
    output::render::runtime::reports::Step,
};

pub async fn run(command: &RuntimeCommand, globals: &Globals) -> Result<Exit, Error> {
    let change = |change, flags| changes::run(change, flags, globals);
    let migrate = |step, targets, order, dry_run| migration::run(step, targets, order, dry_run, globals);
    match command {
        RuntimeCommand::Render(args) => catalog::render(args, globals).await,
        RuntimeCommand::Plans(args) => catalog::plans(args, globals).await,
        RuntimeCommand::Provision(args) => {
            change(Change::Provision(documents::provision(&args.file)?), &args.change).await
        }
        RuntimeCommand::Update(args) => change(Change::Update(documents::update(&args.file)?), &args.change).await,
        RuntimeCommand::Suspend(args) => change(Change::Activity(&args.instance, false), &args.change).await,
        RuntimeCommand::Unsuspend(args) => change(Change::Activity(&args.instance, true), &args.change).await,
        RuntimeCommand::Expire(args) => change(Change::Expire(&args.instance), &args.change).await,
        RuntimeCommand::Deprovision(args) => change(Change::Deprovision(&args.instance), &args.change).await,
        RuntimeCommand::Get { instance, flags } => reads::get(instance, flags, globals).await,
        RuntimeCommand::List { filter, flags } => reads::list(filter, flags, globals).await,
        RuntimeCommand::Kubeconfig { instance, manager } => reads::kubeconfig(instance, manager, globals).await,
        RuntimeCommand::Operations(command) => match command {
            RuntimeOperationsCommand::List { instance, flags } => {
                reads::list_operations(instance, flags, globals).await
            }
            RuntimeOperationsCommand::Get { id, flags } => reads::get_operation(id, flags, globals).await,
            RuntimeOperationsCommand::Watch { id, flags } => follow::watch(id, flags, globals).await,
        },
        RuntimeCommand::Import { order, args } => {
            migrate(Step::Import, &args.targets, order.as_deref(), args.dry_run).await
        }
        RuntimeCommand::Migrate { order, args } => {
            migrate(Step::Migrate, &args.targets, order.as_deref(), args.dry_run).await
        }
        RuntimeCommand::Compare(targets) => migrate(Step::Compare, targets, None, false).await,
        RuntimeCommand::HandOver(args) => migrate(Step::HandOver, &args.targets, None, args.dry_run).await,
        RuntimeCommand::Revert(args) => migrate(Step::Revert, &args.targets, None, args.dry_run).await,
    }
}
