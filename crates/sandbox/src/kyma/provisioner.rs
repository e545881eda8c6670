//! The stand-in for the Provisioner, and the controls that tests have over it.

mod ledger;
mod query;
mod record;
mod schema;
mod server;

use std::collections::BTreeMap;
use std::io;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use futures::FutureExt;
use serde_json::Value;
use tokio::task::JoinSet;

use self::ledger::Ledger;
pub use self::record::{LegacyRuntime, sample_gardener_config};
use super::loopback;

/// A GraphQL request that reached the stand-in, whatever became of it.
#[derive(Clone, Debug)]
pub struct Call {
    /// The field called, such as `upgradeShoot`; empty if the query could not be parsed.
    pub name: String,
    /// The HTTP headers, by their names in lower case.
    pub headers: BTreeMap<String, String>,
    /// The query text.
    pub query: String,
    /// The variables.
    pub variables: Value,
}

/// What goes wrong with a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CallFault {
    /// It takes effect, and the connection is dropped in place of the answer.
    LoseReply,
    /// It takes effect, and is never answered.
    Hang,
    /// It has no effect, and gets a GraphQL error with this `error_code`.
    Error(u16),
    /// It has no effect, and gets HTTP 502.
    BadGateway,
    /// It has no effect, because Gardener finds the Shoot invalid.
    InvalidShoot,
}

/// A stand-in for the Provisioner on loopback. It stops when dropped.
///
/// Like the real one, it does not recognise a repeated `provisionRuntime`, takes whoever calls for a runtime's owner,
/// and never gives back a runtime's administrators or licence type.
#[derive(Debug)]
pub struct Provisioner {
    url: String,
    shared: Arc<Shared>,
    _server: JoinSet<()>,
}

#[derive(Debug, Default)]
struct Shared(Mutex<State>);

#[derive(Debug, Default)]
struct State {
    ledger: Ledger,
    calls: Vec<Call>,
    faults: Vec<(String, CallFault)>,
}

impl Shared {
    /// The state as of now. Operations have no timers: they move on whenever someone looks.
    fn lock(&self) -> MutexGuard<'_, State> {
        let mut state = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        state.ledger.advance();
        state
    }
}

impl Provisioner {
    /// Starts one without runtimes, on a free port.
    pub async fn start() -> io::Result<Self> {
        let shared = Arc::<Shared>::default();
        let served = Arc::clone(&shared);
        let (address, server) =
            loopback::serve(move |request| server::answer(Arc::clone(&served), request).boxed()).await?;
        Ok(Self { url: format!("http://{address}/graphql"), shared, _server: server })
    }

    /// Where to post queries.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// Sets how long an operation takes, at first 100 ms.
    pub fn set_delay(&self, delay: Duration) {
        self.shared.lock().ledger.delay = delay;
    }

    /// Lets no operation finish. Calls are still answered.
    pub fn hold(&self) {
        self.shared.lock().ledger.held = true;
    }

    /// Lets operations finish again.
    pub fn release(&self) {
        self.shared.lock().ledger.held = false;
    }

    /// Makes the next operation that starts end as `Failed`, with this message.
    pub fn fail_next_operation(&self, message: &str) {
        self.shared.lock().ledger.next_failure = Some(message.to_owned());
    }

    /// Plans a fault for one call of this name. Several for one name strike in turn.
    pub fn fault(&self, call: &str, fault: CallFault) {
        self.shared.lock().faults.push((call.to_owned(), fault));
    }

    /// The calls so far, in order of arrival.
    pub fn calls(&self) -> Vec<Call> {
        self.shared.lock().calls.clone()
    }

    /// How many calls of this name have arrived.
    pub fn count(&self, call: &str) -> usize {
        self.shared.lock().calls.iter().filter(|made| made.name == call).count()
    }

    /// The runtimes that are not deprovisioned, in order of id.
    pub fn runtimes(&self) -> Vec<LegacyRuntime> {
        self.shared.lock().ledger.runtimes().map(|runtime| runtime.clone()).collect()
    }

    /// The runtime with this id, unless it is deprovisioned.
    pub fn runtime(&self, id: &str) -> Option<LegacyRuntime> {
        self.shared.lock().ledger.runtimes().find(|runtime| runtime.id == id).cloned()
    }

    /// Adds a runtime that was provisioned long ago, and gives its id. The object is not checked,
    /// since old records have gaps.
    pub fn seed(&self, tenant: &str, gardener_config: Value) -> String {
        self.shared.lock().ledger.seed(tenant, gardener_config)
    }

    /// Changes a runtime's record without an operation. Tells whether there is such a runtime.
    pub fn edit(&self, id: &str, change: impl FnOnce(&mut LegacyRuntime)) -> bool {
        self.shared.lock().ledger.runtimes().find(|runtime| runtime.id == id).map(change).is_some()
    }
}
