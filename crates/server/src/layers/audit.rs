//! One log line for each call that would change something, whether it is allowed or not. It holds no request.

use std::net::SocketAddr;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use axum::extract::{Extension, Request, State};
use axum::middleware::Next;
use axum::response::Response;
use tonic::Code;

use super::Gate;
use crate::Right;
use crate::connections::Peer;

const RIGHTS_LISTED: usize = 20;

/// What the inner layers and the handler learn of a call.
#[derive(Clone, Default)]
pub(crate) struct Trail(Arc<Mutex<Facts>>);

#[derive(Default)]
struct Facts {
    caller: String,
    rights: Vec<String>,
    operation: Option<String>,
}

/// Written when it is dropped, so that a caller who hangs up leaves one too.
struct Line {
    rpc: String,
    peer: SocketAddr,
    trail: Trail,
    code: Code,
}

pub(super) async fn record(
    State(gate): State<Arc<Gate>>,
    Extension(peer): Extension<Peer>,
    mut request: Request,
    next: Next,
) -> Response {
    let trail = Trail::default();
    request.extensions_mut().insert(trail.clone());
    let Some(rpc) = gate.policy.method(request.uri().path()).filter(|method| gate.policy.audits(method)) else {
        return next.run(request).await;
    };
    let mut line = Line { rpc: rpc.into(), peer: peer.address, trail, code: Code::Cancelled };
    let response = next.run(request).await;
    // A refusal has its code in the headers. A stream that has begun counts as accepted.
    line.ends_with(response.headers().get("grpc-status").map_or(Code::Ok, |code| Code::from_bytes(code.as_bytes())));
    response
}

impl Trail {
    pub fn made_by(&self, caller: &str) {
        self.facts().caller = caller.into();
    }

    pub fn asked_for(&self, rights: &[Right]) {
        let listed = &mut self.facts().rights;
        listed.extend(rights.iter().take(RIGHTS_LISTED - listed.len()).map(Right::to_string));
    }

    pub fn concerns(&self, operation: &str) {
        self.facts().operation = Some(operation.into());
    }

    fn facts(&self) -> MutexGuard<'_, Facts> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Line {
    fn ends_with(&mut self, code: Code) {
        self.code = code;
    }
}

impl Drop for Line {
    fn drop(&mut self) {
        let Facts { caller, rights, operation } = &*self.trail.facts();
        let (Self { rpc, peer, code, .. }, rights) = (&*self, rights.join("; "));
        tracing::info!(target: "ferry::audit", rpc, caller, %peer, ?code, rights, operation, "audit");
    }
}
