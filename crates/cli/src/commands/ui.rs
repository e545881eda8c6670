//! `ferry ui`.

use std::{env, path::Path};

use ferry_api::Link;
use ferry_ui::{CommandLine, Services, Session, Ui};

use super::{
    manager::{self, Need},
    signals::Signals,
};
use crate::{
    args::{
        Globals, ManagerFlags, Service, UiArgs, Usage, credential_flags,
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

    let command = place(Service::Mover).map(|placement| command_line(&placement)).unwrap_or_default();

    let mut signals = Signals::listen()?;
    let ui = Ui::bind_with_command(args.listen, services, session, command).await?;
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

/// What `ferry operations` needs to reach this mover from another terminal, and so from another directory.
pub fn command_line(mover: &Placement) -> CommandLine {
    let absolute = |path: &Path| std::path::absolute(path).as_deref().unwrap_or(path).display().to_string();
    let mut command = CommandLine { program: output::program(), ..CommandLine::default() };
    if command.program.contains('/') {
        command.program = absolute(command.program.as_ref());
    }
    let mut flag = |name: &str, value: Option<String>| command.flags.extend(value.map(|value| (name.into(), value)));
    match mover {
        Placement::Deployed { url, credentials, .. } => {
            flag("--server", Some(without_user(url)));
            credential_flags(credentials).for_each(|(name, path)| flag(name, Some(absolute(path))));
        }
        Placement::Embedded { source, target, state_namespace, .. } => {
            for (name, kubeconfig) in [("--kubeconfig", source), ("--to-kubeconfig", target)] {
                let Some(kubeconfig) = kubeconfig else { continue };
                flag(name, kubeconfig.path.as_ref().map(|path| absolute(path.as_ref())));
                flag(&format!("{name}-context"), kubeconfig.context.clone());
            }
            flag("--state-namespace", state_namespace.clone());
            let is_searched_for = source.iter().chain(target).any(|kubeconfig| kubeconfig.path.is_none());
            if let Some(paths) = env::var_os("KUBECONFIG").filter(|_| is_searched_for) {
                let paths = Vec::from_iter(env::split_paths(&paths).map(|path| absolute(&path)));
                command.variables.push(("KUBECONFIG".into(), paths.join(":")));
            }
        }
    }
    command
}

/// A password in a service's URL is never sent, and must not be shown.
fn without_user(url: &str) -> String {
    let (scheme, rest) = url.split_once("://").unwrap_or_default();
    let authority = rest.split('/').next().unwrap_or_default();
    format!("{scheme}://{}", &rest[authority.rfind('@').map_or(0, |at| at + 1)..])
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
