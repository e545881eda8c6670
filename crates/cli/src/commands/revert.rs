//! The way back: `ferry operations revert`, and `--revert-on-timeout`.

use ferry_api::{
    MoverClient,
    mover::{CancelOperationRequest, Operation, RevertOperationRequest, State, operation::Request},
};
use ferry_graph::Code;

use super::{
    follow::{Ending, Follower, see_through},
    lookup::get,
};
use crate::{
    outcome::{Error, Exit},
    output,
};

pub async fn run(
    follower: Follower<'_>,
    mut client: MoverClient,
    request: RevertOperationRequest,
) -> Result<Ending, Error> {
    let call = async {
        let first = get(client.clone(), request.id.clone()).await?;
        if first.as_ref().is_some_and(has_edits) && request.edits.is_empty() {
            output::note("warning: the move's edits are not undone; `ferry operations revert --edits` takes others");
        }
        Ok(client.revert_operation(request).await?.into_inner().operation)
    };
    see_through(follower, call, Some(0)).await
}

/// Takes a move back if it has ended for want of ready Clusters. Returns the code for the whole command.
pub async fn if_timed_out<'a>(
    follower: impl Fn() -> Result<Follower<'a>, Error>,
    client: MoverClient,
    id: &str,
    exit: Exit,
) -> Result<Exit, Error> {
    let ended = get(client.clone(), id.into()).await?.unwrap_or_default();
    let stopped_for_it = ended.state() == State::Stopped
        && ended.failure.is_some_and(|failure| Code::from(failure.reason.as_str()) == Code::WaveNotReady);
    if exit != Exit::NotReady && !stopped_for_it {
        return Ok(exit);
    }
    output::note("Some Clusters are not ready, so they are moved back.");
    if stopped_for_it {
        let request = CancelOperationRequest { id: id.into() };
        let call = async { Ok(client.clone().cancel_operation(request).await?.into_inner().operation) };
        if see_through(follower()?, call, None).await? != Ending::Reached(Exit::Interrupted) {
            return Ok(Exit::Stopped);
        }
    }
    let request = RevertOperationRequest { id: id.into(), labels: ended.labels, ..Default::default() };
    // Any other code would say that the Clusters are on the source, or that the move has worked.
    Ok(match run(follower()?, client, request).await {
        Ok(Ending::Reached(Exit::Done)) => Exit::Failed,
        Ok(Ending::Reached(Exit::Stopped) | Ending::Left) | Err(Error::LostTrack { .. }) => Exit::Stopped,
        Ok(Ending::Reached(_)) => Exit::NotReady,
        Err(error) => {
            output::note(&format!("error: the Clusters were not moved back: {error}"));
            Exit::NotReady
        }
    })
}

fn has_edits(operation: &Operation) -> bool {
    let Some(Request::Move(request)) = &operation.request else { return false };
    request.adaptation.as_ref().is_some_and(|adaptation| !adaptation.edits.is_empty())
}
