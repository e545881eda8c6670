//! `ferry ui`.

use ferry_api::Link;
use ferry_ui::{Services, Session, Ui};

use super::{
    manager::{self, Need},
    signals::Signals,
};
use crate::{
    args::{
        Globals, ManagerFlags, Service, UiArgs, Usage,
        placement::{Placement, Side},
    },
    connection::{Connection, has_default_kubeconfig},
    outcome::{Error, Exit},
    output,
};

/// A link to a service, or what the page says in place of the views that need it.
pub type Reached = Result<Link, String>;

pub async fn run(args: &UiArgs, globals: &Globals) -> Result<Exit, Error> {
    let (source, target) = (Side::from(&args.source), Side::from(&args.target));
    // Records are on the target, so having no kubeconfig of one's own must not stand in the way of reading them.
    let only_target = !source.kubeconfig.is_given() && target.kubeconfig.is_given() && !has_default_kubeconfig().await;
    let place = |service| {
        let (source, target) = (Side::from(&args.source), Side::from(&args.target));
        let placement = Placement::new(service, &globals.servers, source, target, &args.state)?;
        Ok::<_, Error>(if only_target { placement.without_source() } else { placement })
    };
    let reach = |service| or_advice(place(service).and_then(|it| Ok(Connection::open(service, &it)?.channel())));
    let services = services(
        reach(Service::Discovery)?,
        reach(Service::Inventory)?,
        reach(Service::Mover)?,
        or_advice(reach_manager(&manager_flags(args), globals).await)?,
    );
    let session = match place(Service::Mover) {
        Ok(placement @ Placement::Embedded { .. }) => {
            let source = placement.source().ok().filter(|_| !only_target);
            Session { embedded: true, source, target: placement.target().ok() }
        }
        _ => Session { embedded: false, source: source.name, target: target.name },
    };

    let mut signals = Signals::listen()?;
    let ui = Ui::bind(args.listen, services, session).await?;
    output::note("Open this link, and keep it to yourself. The view only reads. Ctrl-C stops it.");
    output::line(&ui.link("/operations"))?;
    tokio::select! {
        served = ui.serve() => served?,
        () = signals.next() => {}
    }
    Ok(Exit::Done)
}

pub fn services(discovery: Reached, inventory: Reached, mover: Reached, runtimes: Reached) -> Services {
    Services {
        discovery: discovery.map(ferry_api::discovery_client),
        inventory: inventory.map(ferry_api::inventory_client),
        mover: mover.map(ferry_api::mover_client),
        runtimes: runtimes.map(ferry_api::runtime_client),
    }
}

/// An embedded runtime-manager is never started, so it runs no operation.
pub async fn reach_manager(flags: &ManagerFlags, globals: &Globals) -> Result<Link, Error> {
    let placement = Placement::of_manager(&globals.servers, flags)?;
    Ok(manager::connect(placement, &flags.files, Need::Reads).await?.0.channel())
}

fn manager_flags(UiArgs { source, state, runtimes, .. }: &UiArgs) -> ManagerFlags {
    ManagerFlags {
        kubeconfig: source.kubeconfig.kubeconfig.clone(),
        kubeconfig_context: source.kubeconfig.kubeconfig_context.clone(),
        state_namespace: state.state_namespace.clone(),
        files: runtimes.clone(),
    }
}

/// A service that the flags leave out costs only its own views. Any other mistake ends the command.
fn or_advice(link: Result<Link, Error>) -> Result<Reached, Error> {
    let advice = match link {
        Err(Error::Usage(Usage::NoAddress(service))) => format!("--server {service}=URL"),
        Err(Error::Usage(Usage::NoRuntimeConfig)) => "--config FILE, the operator's configuration of runtimes".into(),
        other => return other.map(Ok),
    };
    Ok(Err(format!("to see this, start ferry ui with {advice}")))
}
