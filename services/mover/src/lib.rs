//! The mover service: it moves, backs up and restores Cluster API objects, as operations that any mover can finish.
//!
//! `object`, `adaptation`, `plan` and `survey` hold the rules, and do no I/O. `run` takes one operation through its
//! phases. `operations` starts, finds and takes over runs, and `service` answers the RPCs. `backups` has those that
//! need no operation. `policy` and `reach` say which rights a caller needs.

mod adaptation;
mod admission;
mod archive;
mod backups;
mod config;
mod destination;
mod encoded;
mod failure;
mod job;
mod journal;
mod listing;
mod location;
mod lookouts;
mod object;
mod operations;
mod peers;
mod plan;
mod policy;
mod reach;
mod reading;
mod record;
mod run;
mod service;
mod side;
mod survey;
mod timeline;
mod tracker;

use std::sync::Arc;

use ferry_api::mover::mover_service_server::MoverServiceServer;
pub use ferry_api::mover::mover_service_server::SERVICE_NAME;
use tonic::service::Routes;

pub use crate::config::Config;
pub use crate::location::{BackupRoot, Location};
use crate::operations::Operations;
pub use crate::record::unfinished_on;

/// A mover. Its operations run on the Tokio runtime, and outlive the calls that start them.
#[derive(Clone)]
pub struct Mover(Arc<Operations>);

impl Mover {
    /// A mover with no operations yet.
    pub fn new(config: Config) -> Self {
        Self(Arc::new(Operations::new(config)))
    }

    /// The gRPC service.
    pub fn routes(&self) -> Routes {
        let watch = axum::routing::post(encoded::watch_operation).with_state(self.clone());
        let generated = Routes::new(MoverServiceServer::new(self.clone())).into_axum_router();
        generated.route(&format!("/{SERVICE_NAME}/WatchOperation"), watch).into()
    }

    /// From now on, finishes the operations of movers that died, and removes expired records.
    pub fn take_over_orphans(&self) {
        self.0.take_over_orphans();
    }

    /// From now on, keeps the gauges of operations, pauses and backups up to date, if the process serves metrics.
    pub fn publish_gauges(&self) {
        self.0.publish_gauges();
    }

    /// Stops every operation at its next request, and releases it for another mover to take over at once.
    pub async fn shut_down(&self) {
        self.0.shut_down().await;
    }
}
