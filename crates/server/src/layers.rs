//! The tower layers that every call passes on its way to a handler.

pub(crate) mod audit;
mod authenticate;
mod authorize;
mod deadline;
mod limits;
pub(crate) mod origins;

use std::num::NonZeroU32;
use std::sync::Arc;

use axum::Router;
use axum::middleware::{from_fn, from_fn_with_state};
use axum::response::{IntoResponse, Response};
use ferry_cluster::Cluster;
use ferry_telemetry::RpcLayer;
use tonic::Status;
use tonic::service::Routes;
use tonic_web::GrpcWebLayer;
use tower::ServiceBuilder;

use crate::quota::{Rate, Slots};
use crate::reviews::Reviews;
use crate::{Policy, ServeError, ServerFlags};

const CALLS_PER_CALLER: u32 = 200;
const CALLS_A_SECOND: u32 = 200;
const BYTES_PER_CALLER: u32 = 64 << 20;

/// What the layers of one service share.
pub(crate) struct Gate {
    policy: Policy,
    /// `None` if callers are not authenticated.
    reviews: Option<Arc<Reviews>>,
    token_audience: Option<String>,
    calls: Slots,
    bytes: Slots,
    rate: Rate,
    operations: Slots,
}

/// A layer's refusal of a call.
pub(crate) struct Refusal(Status);

impl Gate {
    pub fn new(flags: &ServerFlags, policy: Policy, home: Option<&Cluster>) -> Result<Self, ServeError> {
        let home = flags.authenticates().then(|| home.ok_or(ServeError::NoReviewer)).transpose()?;
        let limit = |given: Option<NonZeroU32>, default| given.map(u32::from).or(home.map(|_| default));
        Ok(Self {
            reviews: home.map(Reviews::new).map(Arc::new),
            token_audience: flags.token_audience.clone(),
            calls: Slots::of_calls(limit(flags.limits.max_calls_per_caller, CALLS_PER_CALLER)),
            bytes: Slots::of_bytes(BYTES_PER_CALLER),
            rate: Rate::new(limit(flags.limits.max_rate_per_caller, CALLS_A_SECOND), "calls"),
            operations: Slots::of_operations(limit(
                flags.limits.max_operations_per_caller,
                policy.operations_per_caller,
            )),
            policy,
        })
    }

    /// Puts these routes behind the gate, and with them every path that has no route. Routes added later are open.
    pub fn guard(self, routes: Routes) -> Routes {
        let gate = Arc::new(self);
        let layers = ServiceBuilder::new()
            .layer(from_fn_with_state(gate.clone(), audit::record))
            .layer(from_fn(deadline::enforce))
            .layer(from_fn_with_state(gate.clone(), authenticate::identify))
            .layer(from_fn_with_state(gate.clone(), limits::admit))
            .layer(from_fn_with_state(gate, authorize::apply_policy));
        routes.into_axum_router().layer(layers).into()
    }
}

/// Adds what open and guarded routes share: the check of origins, gRPC-Web, and metrics and traces.
pub(crate) fn front(routes: Routes, service: &str, browsers: origins::Browsers) -> Routes {
    let layers = ServiceBuilder::new().layer(GrpcWebLayer::new()).layer(RpcLayer::new(service));
    let router = Router::new().fallback_service(layers.service(routes.prepare()));
    router.layer(from_fn_with_state(Arc::new(browsers), origins::screen)).into()
}

impl From<Status> for Refusal {
    fn from(status: Status) -> Self {
        Self(status)
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        self.0.into_http()
    }
}
