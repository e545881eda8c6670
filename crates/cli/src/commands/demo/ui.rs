//! `ferry demo --ui`: a move in waves, in front of the web view.

use std::{
    io::{IsTerminal, stdout},
    net::Ipv4Addr,
};

use ferry_api::mover::operation::Request;
use ferry_ui::{Session, Ui};

use super::{
    life::Life,
    stage::Stage,
    steps::{NAMESPACE, heading, snapshot},
};
use crate::{
    args::{DemoArgs, Globals, MoveArgs, Service, placement::Placement, request::Transfer},
    commands::{
        follow::{Follower, Role},
        transfer,
        ui::{command_line, reach_manager, services},
    },
    connection::Connection,
    outcome::{Error, Exit},
    output::{self, render::text::count},
};

const WAVES: u16 = 3;

pub async fn perform(args: &DemoArgs, globals: &Globals) -> Result<(Stage, Exit), Error> {
    let mut stage = Stage::with_fleet(args.clusters).await?;
    let before = snapshot(&stage.source).await?;
    let life = Life::prepare(&stage.target).await?;
    let flags = MoveArgs { wave_size: Some(args.clusters.div_ceil(WAVES).into()), ..stage.move_flags() };
    let Transfer { placement, request, .. } = Transfer::new(&flags, &[])?;

    // The view shares this mover, so it gets every event and not only the record.
    let mover = Connection::open(Service::Mover, &placement)?;
    let ui = bind(&placement, &mover, &life, globals).await?;
    let (link, visited) = (ui.link("/operations/latest"), ui.visited());
    tokio::spawn(ui.serve());
    heading("The move begins when this page is open")?;
    output::line(&link)?;
    if stdout().is_terminal() && open::that_detached(&link).is_err() {
        output::note("No browser could be started, so open the link yourself.");
    }
    visited.await;

    heading(&format!("Moving {} in {NAMESPACE} to the target", count(args.clusters, "workload cluster")))?;
    let exit = follow(&mover, &placement, request, &flags, globals).await?;
    if exit != Exit::Done {
        return Ok((stage, exit));
    }
    heading("Checking the result")?;
    stage.check(&before).await?;

    heading("Provisioning two runtimes with a stand-in for Kyma Infrastructure Manager; it builds no real cluster")?;
    life.populate(globals).await?;
    stage.invite(&life, args.clusters).await?;
    stage.life = Some(life);
    Ok((stage, exit))
}

async fn bind(placement: &Placement, mover: &Connection, life: &Life, globals: &Globals) -> Result<Ui, Error> {
    let services = services(
        Ok(Connection::open(Service::Discovery, placement)?.channel()),
        Ok(Connection::open(Service::Inventory, placement)?.channel()),
        Ok(mover.channel()),
        Ok(reach_manager(&life.flags().manager, globals).await?),
    );
    let session = Session { embedded: true, source: Some(placement.source()?), target: Some(placement.target()?) };
    Ok(Ui::bind_with_command((Ipv4Addr::LOCALHOST, 0).into(), services, session, command_line(placement)).await?)
}

async fn follow(
    mover: &Connection,
    placement: &Placement,
    request: Request,
    flags: &MoveArgs,
    globals: &Globals,
) -> Result<Exit, Error> {
    let mut follower = Follower::new(mover, placement, Role::Driver, flags.report, globals.verbosity)?;
    match follower.start(transfer::start(ferry_api::mover_client(mover.channel()), request)).await? {
        Some(operation) => follower.follow(&operation, 0).await.map(Exit::from),
        None => Ok(Exit::Interrupted),
    }
}
