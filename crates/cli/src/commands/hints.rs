//! Looks a little further when a command has found nothing, or cannot reach its source.
//!
//! These reads only improve a message. So they are given little time, and their failures change no result.

use std::time::Duration;

use ferry_api::{
    discovery::Selection,
    mover::{ListOperationsRequest, operation::Request},
};
use tokio::time::timeout;

use super::lookup;
use crate::{
    args::{
        Service,
        placement::{Placement, SOURCE, TARGET},
    },
    connection::Connection,
    outcome::Error,
    output::{
        self, program,
        render::{advice::Advice, elsewhere, lost_source},
    },
};

const TIMEOUT: Duration = Duration::from_secs(10);

/// Says where there are Clusters, after a selection has had none.
pub async fn note_other_clusters(connection: &Connection, selection: &Selection) {
    let namespaces = async |name| timeout(TIMEOUT, connection.namespaces_with_clusters(name)).await.ok().flatten();
    let (on_source, on_target) = tokio::join!(namespaces(SOURCE), namespaces(TARGET));
    output::notes(&elsewhere::clusters(selection, on_source, on_target));
}

/// Adds `--source-is-gone` to the error of a move that could not start, if that flag would finish an earlier run.
pub async fn with_way_past_the_source(error: Error, request: &Request, placement: &Placement) -> Error {
    let message = error.to_string();
    if !matches!(request, Request::Move(request) if lost_source::is_silent(&request.source, &message)) {
        return error;
    }
    // The record is not on the source, and asking that again would only take as long again.
    let Ok(connection) = Connection::open(Service::Mover, &placement.clone().without_source()) else { return error };
    let listing = lookup::list(&connection, ListOperationsRequest::default());
    let Ok(Ok(listed)) = timeout(TIMEOUT, listing).await else { return error };
    let Some(unfinished) = listed.operations.iter().find(|it| lost_source::can_finish(it, &message)) else {
        return error;
    };
    let advice = Advice::new(&program(), placement).without_source(unfinished);
    error.followed_by(&format!("An earlier move from this source is unfinished. Bring the source back; or, {advice}"))
}
