//! `ferry demo`: the real commands, on throwaway clusters.

mod life;
mod practice;
mod recovery;
mod stage;
mod steps;
mod ui;

use self::{
    life::Life,
    stage::Stage,
    steps::{heading, snapshot},
};
use super::{graph, signals::Signals, transfer};
use crate::{
    args::{DemoArgs, Globals},
    outcome::{Error, Exit},
    output::{
        self,
        render::graph::{Detail, tree},
    },
};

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
