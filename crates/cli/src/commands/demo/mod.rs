//! `ferry demo`: the real commands, on throwaway clusters.

mod life;
mod practice;
mod recovery;
mod ui;

use std::{fmt::Debug, io, path::PathBuf};

use console::style;
use ferry_sandbox::{ApiError, Contract, ControlPlane, Fleet, InstallError, PlaneError, Programs, Snapshot};

use self::life::Life;
use super::{graph, program, transfer};
use crate::{
    args::{DemoArgs, Globals, MoveArgs},
    error::Error,
    exit::Exit,
    output,
    render::{
        graph::{Detail, tree},
        text::{clean, count, shell_word},
    },
    signals::Signals,
};

const CONTRACT: Contract = Contract::V1Beta2;
const NAMESPACE: &str = "fleet";
/// Where `--keep` puts a second fleet. The first cannot move again: no controller reports it provisioned on the target.
const PLAYGROUND: &str = "playground";

#[derive(Debug, thiserror::Error)]
pub enum DemoError {
    #[error(transparent)]
    Install(#[from] InstallError),
    #[error(transparent)]
    Plane(#[from] PlaneError),
    #[error("cannot create the fleet")]
    Seed(#[source] ApiError),
    #[error("cannot read the fleet")]
    Read(#[source] ApiError),
    #[error("cannot create {}", path.display())]
    Create { path: PathBuf, source: io::Error },
    #[error("cannot read {}", path.display())]
    Open { path: PathBuf, source: io::Error },
    #[error("the move was not exact: {}", count(*.0, "difference"))]
    Inexact(usize),
    #[error("cannot start the stand-in for KIM")]
    StandIn(#[source] ApiError),
    #[error("cannot read the Runtimes")]
    Runtimes(#[source] ApiError),
    #[error("the result is not as expected: {0}")]
    Unexpected(String),
}

/// Both clusters stop when this is dropped.
struct Stage {
    /// First, so that the stand-in stops before its cluster.
    life: Option<Life>,
    source: ControlPlane,
    target: ControlPlane,
}

pub async fn run(args: &DemoArgs, globals: &Globals) -> Result<Exit, Error> {
    if args.recover {
        show(recovery::perform(args, globals), args.keep).await
    } else if args.practice {
        show(practice::perform(args.clusters), true).await
    } else if args.ui {
        show(ui::perform(args, globals), true).await
    } else {
        show(perform(args, globals), args.keep).await
    }
}

/// Runs a demo, which returns its clusters. With `keep` they stay up until a signal.
async fn show<Clusters>(
    demo: impl Future<Output = Result<(Clusters, Exit), Error>>,
    keep: bool,
) -> Result<Exit, Error> {
    let mut signals = Signals::listen()?;
    // Nothing here is worth undoing, so a signal simply drops the work and with it the clusters.
    let (clusters, exit) = tokio::select! {
        biased;
        () = signals.next() => {
            output::note("Interrupted. The demo's clusters are removed.");
            return Ok(Exit::Interrupted);
        }
        performed = demo => performed?,
    };
    if keep && exit == Exit::Done {
        signals.next().await;
    }
    drop(clusters);
    output::line("\nThe demo's clusters are removed.")?;
    Ok(exit)
}

async fn perform(args: &DemoArgs, globals: &Globals) -> Result<(Stage, Exit), Error> {
    let mut stage = Stage::with_fleet(args.clusters).await?;
    let before = snapshot(&stage.source).await?;
    let flags = stage.move_flags();
    output::lines(&tree(&graph::fetch(&flags.source, &flags.selection, &[]).await?, Detail::Folded))?;

    heading("Moving them to the target")?;
    let exit = transfer::run(&flags, globals).await?;
    if exit != Exit::Done {
        return Ok((stage, exit));
    }

    heading("Checking the result")?;
    stage.check(&before).await?;

    heading("Starting a stand-in for Kyma Infrastructure Manager (KIM) on the target; it builds no real cluster")?;
    let life = Life::prepare(&stage.target).await?;
    life.live(globals).await?;

    if args.keep {
        stage.invite(&life, args.clusters).await?;
    }
    stage.life = Some(life);
    Ok((stage, exit))
}

impl Stage {
    async fn with_fleet(clusters: u16) -> Result<Self, Error> {
        heading("Starting two management clusters (etcd and kube-apiserver)")?;
        let stage = Self::start().await?;
        output::line(&format!("source: {}\ntarget: {}", stage.source.server(), stage.target.server()))?;

        heading(&format!("Creating {} on the source", count(clusters, "workload cluster")))?;
        stage.seed(NAMESPACE, clusters).await?;
        Ok(stage)
    }

    async fn start() -> Result<Self, DemoError> {
        let programs = programs().await?;
        let start = || ControlPlane::start(&programs, CONTRACT);
        let (source, target) = tokio::try_join!(start(), start())?;
        Ok(Self { life: None, source, target })
    }

    async fn seed(&self, namespace: &str, clusters: u16) -> Result<(), DemoError> {
        Fleet::new(namespace, CONTRACT)
            .clusters(clusters.into())
            .seed(self.source.client())
            .await
            .map_err(DemoError::Seed)
    }

    fn move_flags(&self) -> MoveArgs {
        let mut flags = MoveArgs::default();
        flags.source.kubeconfig.kubeconfig = Some(kubeconfig(&self.source));
        flags.target.kubeconfig.to_kubeconfig = Some(kubeconfig(&self.target));
        flags.selection.namespaces = vec![NAMESPACE.to_owned()];
        flags
    }

    /// Leaves the user a second fleet, and commands to try.
    async fn invite(&self, life: &Life, clusters: u16) -> Result<(), Error> {
        self.seed(PLAYGROUND, clusters).await?;
        heading(&format!("The clusters stay up until Ctrl-C. The source has another fleet, in {PLAYGROUND}. Try:"))?;
        output::lines(&self.suggestions()?)?;
        heading("The stand-in for KIM goes on running. Try:")?;
        output::lines(&life.suggestions())
    }

    /// Compares both sides with what the source held, without any of Ferry's own code.
    async fn check(&self, before: &Snapshot) -> Result<(), Error> {
        let (left, arrived) = tokio::try_join!(snapshot(&self.source), snapshot(&self.target))?;
        let on_target = before.differences(&arrived).into_iter().map(|line| format!("target: {line}"));
        let on_source = Snapshot::default().differences(&left).into_iter().map(|line| format!("source: {line}"));
        let differences: Vec<_> = on_target.chain(on_source).collect();
        if !differences.is_empty() {
            output::lines(&differences)?;
            return Err(DemoError::Inexact(differences.len()).into());
        }
        output::line(&format!(
            "The target has all {}, with the same content, owners and field managers. The source has none.",
            count(before.len(), "object")
        ))
    }

    /// Commands that work in this order.
    fn suggestions(&self) -> Result<Vec<String>, DemoError> {
        let path = self.source.directory().join("backup");
        let backup = shell_word(&path.to_string_lossy());
        std::fs::create_dir(&path).map_err(|source| DemoError::Create { path, source })?;
        let source = format!("--kubeconfig {}", shell_word(&kubeconfig(&self.source)));
        let both = format!("{source} --to-kubeconfig {}", shell_word(&kubeconfig(&self.target)));
        let ferry = shell_word(&program());
        let commands = [
            format!("graph {source} -n {PLAYGROUND}"),
            format!("providers compare {both}"),
            format!("backup {source} -n {PLAYGROUND} --directory {backup}"),
            format!("backup verify --directory {backup}"),
            format!("move {both} -n {PLAYGROUND} --dry-run"),
            format!("move {both} -n {PLAYGROUND}"),
            format!("operations list {both}"),
        ];
        Ok(commands.iter().map(|command| format!("  {ferry} {command}")).collect())
    }
}

async fn programs() -> Result<Programs, DemoError> {
    Ok(Programs::locate_with(|install| output::note(&install.to_string())).await?)
}

fn check<T: PartialEq + Debug>(what: &str, found: T, expected: T) -> Result<(), DemoError> {
    if found == expected {
        Ok(())
    } else {
        Err(DemoError::Unexpected(format!("{what} is {found:?}, not {expected:?}")))
    }
}

async fn snapshot(plane: &ControlPlane) -> Result<Snapshot, DemoError> {
    Snapshot::take(plane.client(), NAMESPACE).await.map_err(DemoError::Read)
}

fn kubeconfig(plane: &ControlPlane) -> String {
    plane.kubeconfig().to_string_lossy().into_owned()
}

fn heading(text: &str) -> Result<(), Error> {
    output::line(&format!("\n{}", style(clean(text)).bold()))
}
