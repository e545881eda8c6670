//! The runtime that owns the sandbox's sockets.
//!
//! A connection dies with the runtime that opened it, and tests share control planes across
//! short-lived runtimes. This one lives as long as the process.

use std::sync::LazyLock;

use tokio::runtime::{Builder, Runtime};
use tokio::task::JoinSet;

static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| {
    Builder::new_multi_thread()
        .worker_threads(2)
        .thread_name("ferry-sandbox")
        .enable_all()
        .build()
        .expect("the process can start two threads")
});

/// Starts `work`, which is aborted when the returned set is dropped.
pub(crate) fn spawn<T: Send + 'static>(work: impl Future<Output = T> + Send + 'static) -> JoinSet<T> {
    let mut task = JoinSet::new();
    task.spawn_on(work, RUNTIME.handle());
    task
}

/// Runs `work` to its end, or until the caller gives up.
pub(crate) async fn run<T: Send + 'static>(work: impl Future<Output = T> + Send + 'static) -> T {
    let outcome = spawn(work).join_next().await.expect("the set holds one task");
    outcome.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()))
}
