//! `ferry backup verify`.

use ferry_api::mover::VerifyBackupRequest;

use super::{show, transfer::anchor};
use crate::{
    args::{Globals, StateFlags, VerifyArgs, given},
    connection::Connection,
    error::{Error, Usage},
    exit::Exit,
    placement::{Placement, Service, Side},
    render::ending,
    transfer::location,
};

pub async fn run(args: &VerifyArgs, globals: &Globals) -> Result<Exit, Error> {
    let placement =
        Placement::new(Service::Mover, &globals.servers, Side::default(), Side::default(), &StateFlags::default())?
            .without_source();
    let mut location = location(given(&args.directory).ok_or(Usage::NoDirectory)?);
    anchor(&mut location, &placement)?;

    let connection = Connection::open(Service::Mover, &placement)?;
    let request = VerifyBackupRequest { location: Some(location) };
    let answer = ferry_api::mover_client(connection.channel()).verify_backup(request).await;
    let response = answer.map_err(|status| connection.explain(status))?.into_inner();
    show(args.output, &response, ending::verification)?;
    Ok(if response.valid { Exit::Done } else { Exit::Refused })
}
