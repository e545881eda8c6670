//! Bounds the calls that hold whole backups in memory.

use std::sync::Arc;

use ferry_server::{Caller, Slot};
use tokio::sync::{Semaphore, SemaphorePermit};
use tonic::Status;
use tracing::Instrument;

use crate::archive::unusable;

/// Memory is the process's. Calls wait in order, so that one caller cannot keep the others out.
static TURNS: Semaphore = Semaphore::const_new(4);

/// A call's leave to open backups. It counts as one of the caller's operations, also while it is awaited.
#[derive(Clone)]
pub(crate) struct Turn {
    _held: Arc<(Slot, SemaphorePermit<'static>)>,
}

impl Turn {
    pub async fn take(caller: &Caller) -> Result<Self, Status> {
        let slot = caller.operation_slot()?;
        Ok(Self { _held: Arc::new((slot, TURNS.acquire().await.expect("it is never closed"))) })
    }

    /// A thread that unpacks cannot be stopped, so the turn lasts until the work ends, even if its caller hangs up.
    pub async fn spend<T: Send + 'static>(
        &self,
        work: impl Future<Output = Result<T, Status>> + Send + 'static,
    ) -> Result<T, Status> {
        let turn = self.clone();
        let holding = async move {
            let _turn = turn;
            work.await
        };
        tokio::spawn(holding.in_current_span()).await.map_err(unusable)?
    }
}
