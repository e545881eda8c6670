//! Keeps a process from writing once it cannot be sure that it holds its locks.

use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use tokio::sync::watch;

use crate::Error;

/// Open while the last renewal is recent, shut while it is not, and shut for good once the locks are lost.
#[derive(Clone, Debug)]
pub struct Fence(Arc<watch::Sender<State>>);

#[derive(Clone, Copy, Debug)]
enum State {
    Shut,
    /// Both clocks must agree: the monotonic one stands still while a laptop sleeps, and the other can be set back.
    OpenUntil(Instant, SystemTime),
    Lost,
}

impl Default for Fence {
    fn default() -> Self {
        Self(Arc::new(watch::Sender::new(State::Shut)))
    }
}

impl Fence {
    /// Runs a renewal. If it succeeds the fence is open for `validity`, counted from before the renewal began.
    pub async fn renewed_by<E>(
        &self,
        validity: Duration,
        renewal: impl Future<Output = Result<(), E>>,
    ) -> Result<(), E> {
        let open = State::OpenUntil(Instant::now() + validity, SystemTime::now() + validity);
        renewal.await?;
        self.0.send_modify(|state| {
            if !matches!(state, State::Lost) {
                *state = open;
            }
        });
        Ok(())
    }

    /// Shuts the fence for good.
    pub fn lose(&self) {
        self.0.send_replace(State::Lost);
    }

    /// Whether it is shut for good.
    pub fn is_lost(&self) -> bool {
        matches!(*self.0.borrow(), State::Lost)
    }

    /// Waits until it is open, for a side effect outside Kubernetes.
    pub async fn pass(&self) -> Result<(), Error> {
        self.settled().await;
        if self.is_lost() { Err(Error::LockLost) } else { Ok(()) }
    }

    pub(crate) fn is_open(&self) -> bool {
        self.0.borrow().is_open()
    }

    /// Waits until it is open or lost.
    pub(crate) async fn settled(&self) {
        // The sender lives in `self`, so the channel cannot close.
        let _ = self.0.subscribe().wait_for(|state| state.is_open() || matches!(state, State::Lost)).await;
    }
}

impl State {
    fn is_open(&self) -> bool {
        matches!(self, Self::OpenUntil(instant, time) if Instant::now() < *instant && SystemTime::now() < *time)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const LONG: Duration = Duration::from_secs(3600);

    #[tokio::test]
    async fn only_a_renewal_that_succeeds_in_time_opens_it() {
        let fence = Fence::default();
        fence.renewed_by(LONG, async { Err(()) }).await.unwrap_err();
        assert!(!fence.is_open());
        fence.renewed_by(Duration::ZERO, async { Ok::<_, ()>(()) }).await.unwrap();
        assert!(!fence.is_open());
        fence.renewed_by(LONG, async { Ok::<_, ()>(()) }).await.unwrap();
        assert!(fence.is_open());
    }

    #[tokio::test]
    async fn a_lost_fence_never_opens_again() {
        let fence = Fence::default();
        fence.lose();
        fence.renewed_by(LONG, async { Ok::<_, ()>(()) }).await.unwrap();
        assert!(fence.is_lost() && !fence.is_open());
    }
}
