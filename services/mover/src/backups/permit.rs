//! Bounds how many backups are in memory at once.

use std::sync::Arc;

use ferry_server::{Caller, Slot};
use tokio::sync::{Semaphore, SemaphorePermit};
use tonic::Status;
use tracing::Instrument;

use super::archive::unusable;

/// Memory is the process's. Calls wait in order, so that one caller cannot keep the others out.
static PERMITS: Semaphore = Semaphore::const_new(4);

/// Leave to open backups.
#[derive(Clone)]
pub(crate) struct Permit {
    _permit: Arc<SemaphorePermit<'static>>,
    _slot: Option<Arc<Slot>>,
}

impl Permit {
    /// For an operation, which has a slot of its own.
    pub async fn take() -> Self {
        Self { _permit: Arc::new(PERMITS.acquire().await.expect("it is never closed")), _slot: None }
    }

    /// For a call, which counts as one of the caller's operations, also while it waits.
    pub async fn take_for(caller: &Caller) -> Result<Self, Status> {
        let slot = caller.operation_slot()?;
        Ok(Self { _slot: Some(Arc::new(slot)), ..Self::take().await })
    }

    /// A thread that unpacks cannot be stopped, so the permit lasts until the work ends, even if its caller hangs up.
    pub async fn spend<T: Send + 'static>(
        &self,
        work: impl Future<Output = Result<T, Status>> + Send + 'static,
    ) -> Result<T, Status> {
        let permit = self.clone();
        let holding = async move {
            let _permit = permit;
            work.await
        };
        tokio::spawn(holding.in_current_span()).await.map_err(unusable)?
    }
}
