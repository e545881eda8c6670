//! `ferry fence`.

use ferry_api::mover::{FenceRequest, FenceResponse};

use crate::{
    args::{
        FenceArgs, Globals, Service, StateFlags,
        placement::{Placement, Side},
    },
    connection::Connection,
    outcome::{Error, Exit},
    output::{
        render::text::{count, finding},
        show,
    },
};

pub async fn run(args: &FenceArgs, globals: &Globals) -> Result<Exit, Error> {
    let placement = Placement::new(
        Service::Mover,
        &globals.servers,
        Side::from(&args.source),
        Side::default(),
        &StateFlags::default(),
    )?;
    let connection = Connection::open(Service::Mover, &placement)?;
    let request = FenceRequest { cluster: placement.source()?, validate_only: args.dry_run };
    let answer = ferry_api::mover_client(connection.channel()).fence(request).await;
    let response = answer.map_err(|status| connection.explain(status))?.into_inner();
    show(args.output, &response, |response| lines(response, args.dry_run))?;
    Ok(if response.findings.is_empty() { Exit::Done } else { Exit::Stopped })
}

fn lines(FenceResponse { paused, unclaimed_count, findings }: &FenceResponse, dry_run: bool) -> Vec<String> {
    let (verb, total) = if dry_run { ("would pause", "Dry run: would pause") } else { ("paused", "Paused") };
    let mut lines = Vec::from_iter(paused.iter().map(|cluster| format!("{verb} {cluster}")));
    lines.extend(findings.iter().map(finding));
    lines.push(format!("{total} {} that another management cluster has recovered.", count(paused.len(), "Cluster")));
    if *unclaimed_count > 0 {
        lines.push(format!("Not paused, since no other has recovered them: {unclaimed_count}."));
    }
    if !findings.is_empty() {
        lines.push(format!("Not paused, since that could not be told or done: {}.", findings.len()));
    }
    lines
}
