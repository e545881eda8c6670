//! Finds out who calls: by a bearer token if there is one, and else by the connection's client certificate.

use std::sync::Arc;

use axum::extract::{Extension, Request, State};
use axum::middleware::Next;
use axum::response::Response;
use ferry_api::status::error;
use ferry_cluster::User;
use http::HeaderValue;
use http::header::AUTHORIZATION;
use tonic::{Code, Status};

use super::audit::Trail;
use super::{Gate, Refusal};
use crate::Caller;
use crate::connections::Peer;
use crate::reviews::Reviews;

pub(super) async fn identify(
    State(gate): State<Arc<Gate>>,
    Extension(peer): Extension<Peer>,
    Extension(trail): Extension<Trail>,
    mut request: Request,
    next: Next,
) -> Result<Response, Refusal> {
    // Taken out, so that no handler can log it or pass it on.
    let authorization = request.headers_mut().remove(AUTHORIZATION);
    let known = match &gate.reviews {
        Some(reviews) => Some((user(&gate, reviews, peer, authorization).await?, reviews.clone())),
        None => None,
    };
    let caller = Caller { known, operations: gate.operations.clone(), trail };
    caller.trail.made_by(caller.name());
    request.extensions_mut().insert(caller);
    Ok(next.run(request).await)
}

async fn user(gate: &Gate, reviews: &Reviews, peer: Peer, header: Option<HeaderValue>) -> Result<Arc<User>, Status> {
    let refusal = |reason, message: String| error(Code::Unauthenticated, reason, message, &[]);
    let Some((header, audience)) = header.zip(gate.token_audience.as_ref()) else {
        let wanted = match &gate.token_audience {
            Some(audience) => format!("a Kubernetes token for the audience {audience}"),
            None => "a client certificate with a common name".into(),
        };
        return peer.user.ok_or_else(|| refusal("NO_IDENTITY", format!("the caller is unknown; present {wanted}")));
    };
    let rejected =
        || refusal("TOKEN_REJECTED", format!("the token is invalid, expired, or not for the audience {audience}"));
    let token = bearer(&header).ok_or_else(rejected)?;
    reviews.user_of(token, audience, peer.address.ip()).await?.ok_or_else(rejected)
}

fn bearer(header: &HeaderValue) -> Option<&str> {
    let (scheme, token) = header.to_str().ok()?.split_once(' ')?;
    Some(token.trim()).filter(|token| scheme.eq_ignore_ascii_case("bearer") && !token.is_empty())
}
