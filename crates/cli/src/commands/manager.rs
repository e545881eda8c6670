//! A command's time with the runtime-manager: it is reached or embedded, used, and always shut down.

use std::cell::OnceCell;

use ferry_api::RuntimeClient;
use ferry_runtime::Config;
use ferry_runtime_manager::{ConfigFiles, Manager, Settings};
use tonic::{Response, Status};

use super::{documents, signals::Signals};
use crate::{
    args::{ConfigFlags, Globals, ManagerFlags, Service, Usage, given, placement::Placement},
    connection::{self, Connection},
    outcome::{Error, Exit},
    output::{self, program, render::advice::RuntimeAdvice},
};

/// It is not left to clap, since `--server` refuses the flag but must not refuse the variable.
const CONFIG_VARIABLE: &str = "FERRY_RUNTIME_CONFIG";

/// How much of an embedded runtime-manager a command needs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Need {
    /// No cluster, and the configuration may be incomplete.
    Catalog,
    /// The cluster, to read from.
    Reads,
    /// The cluster, and someone to run operations.
    Operations,
}

impl Need {
    pub fn of_change(dry_run: bool) -> Self {
        if dry_run { Self::Reads } else { Self::Operations }
    }
}

pub struct Session {
    connection: Connection,
    pub advice: RuntimeAdvice,
    /// The operation that the command follows, for the advice after Ctrl-C.
    following: OnceCell<String>,
}

impl Session {
    /// Does `work`, unless Ctrl-C comes first.
    pub async fn run(
        flags: &ManagerFlags,
        globals: &Globals,
        need: Need,
        work: impl AsyncFnOnce(&Self) -> Result<Exit, Error>,
    ) -> Result<Exit, Error> {
        let placement = Placement::of_manager(&globals.servers, flags)?;
        let advice = RuntimeAdvice::new(&program(), &placement, &flags.files);
        let (connection, manager) = connect(placement, &flags.files, need).await?;
        let session = Self { connection, advice, following: OnceCell::new() };

        let mut signals = Signals::listen()?;
        let started_work = async {
            if let (Some(manager), Need::Operations) = (&manager, need) {
                manager.start().await.map_err(Status::from)?;
            }
            work(&session).await
        };
        let result = tokio::select! {
            result = started_work => Some(result),
            () = signals.next() => None,
        };
        if result.is_none() && need == Need::Operations {
            // The demo hears the same signal. It drops this work here, before advice about clusters that it removes.
            tokio::task::yield_now().await;
            let advice = &session.advice;
            let lines = session.following.get().map_or_else(|| advice.left_early(), |id| advice.left(id));
            output::notes(&lines);
        }
        if let Some(manager) = manager {
            tokio::select! {
                () = manager.shut_down() => {}
                () = signals.next() => {}
            }
        }
        result.unwrap_or(Ok(Exit::Interrupted))
    }

    pub fn client(&self) -> RuntimeClient {
        ferry_api::runtime_client(self.connection.channel())
    }

    /// The answer to a call.
    pub fn answer<T>(&self, reply: Result<Response<T>, Status>) -> Result<T, Error> {
        reply.map(Response::into_inner).map_err(|status| self.explain(status))
    }

    pub fn explain(&self, status: Status) -> Error {
        self.connection.explain(status).itemized()
    }

    pub fn follows(&self, id: &str) {
        self.following.get_or_init(|| id.to_owned());
    }
}

pub async fn connect(
    placement: Placement,
    files: &ConfigFlags,
    need: Need,
) -> Result<(Connection, Option<Manager>), Error> {
    let (source, state_namespace) = match placement {
        Placement::Deployed { .. } => return Ok((Connection::open(Service::RuntimeManager, &placement)?, None)),
        Placement::Embedded { source, state_namespace, .. } => (source, state_namespace),
    };
    let mut settings = Settings::new(configuration(files, need)?);
    settings.state_namespace = state_namespace.unwrap_or(settings.state_namespace);
    if let Some(kubeconfig) = source.filter(|_| need != Need::Catalog) {
        settings.cluster = Some(connection::cluster(&kubeconfig).await?);
    }
    let manager = Manager::new(settings)?;
    Ok((Connection::embedded(Service::RuntimeManager, manager.routes()), Some(manager)))
}

fn configuration(files: &ConfigFlags, need: Need) -> Result<Config, Error> {
    let from_environment = std::env::var(CONFIG_VARIABLE).ok();
    let path = given(&files.config).or(given(&from_environment));
    if need == Need::Catalog {
        let (config, notes) = documents::preview_config(path, files)?;
        notes.iter().for_each(|note| output::note(&format!("note: {note}")));
        return Ok(config);
    }
    let (plans, providers) = (given(&files.plans).map(Into::into), given(&files.providers).map(Into::into));
    Ok(ConfigFiles { config: path.ok_or(Usage::NoRuntimeConfig)?.into(), plans, providers }.load()?)
}
