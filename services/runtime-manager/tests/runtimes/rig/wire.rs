//! The way from the service to the API server, which keeps a log and can be disturbed.

use std::sync::{Arc, Mutex};

use ferry_sandbox::{ControlPlane, Fault, Relay, RelayedRequest};
use futures::FutureExt;
use futures::future::BoxFuture;
use serde_json::Value;

type Rule = Box<dyn FnMut(RelayedRequest) -> BoxFuture<'static, Fault> + Send>;

/// Requests about the leader's Lease are neither logged nor disturbed.
pub struct Wire {
    pub relay: Relay,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    log: Vec<RelayedRequest>,
    rule: Option<Rule>,
}

impl Wire {
    pub async fn start(plane: &ControlPlane) -> Self {
        let state = Arc::<Mutex<State>>::default();
        let shared = state.clone();
        let hook = move |request: RelayedRequest| {
            let mut state = shared.lock().unwrap();
            let is_lease = request.path.contains("/leases");
            state.log.extend((!is_lease).then(|| request.clone()));
            match state.rule.as_mut().filter(|_| !is_lease) {
                Some(rule) => rule(request),
                None => async { Fault::None }.boxed(),
            }
        };
        Self { relay: Relay::start(plane, hook).await.unwrap(), state }
    }

    pub fn disturb(&self, mut rule: impl FnMut(&RelayedRequest) -> Fault + Send + 'static) {
        self.intercept(move |request| std::future::ready(rule(&request)));
    }

    pub fn intercept<F: Future<Output = Fault> + Send + 'static>(
        &self,
        mut rule: impl FnMut(RelayedRequest) -> F + Send + 'static,
    ) {
        self.state.lock().unwrap().rule = Some(Box::new(move |request| rule(request).boxed()));
    }

    pub fn mend(&self) {
        self.state.lock().unwrap().rule = None;
    }

    pub fn log(&self) -> Vec<RelayedRequest> {
        self.state.lock().unwrap().log.clone()
    }

    pub fn forget(&self) {
        self.state.lock().unwrap().log.clear();
    }

    /// The writes so far, each as [`describe`] has it.
    pub fn writes(&self) -> Vec<String> {
        self.log().iter().filter(|it| it.is_write()).map(describe).collect()
    }

    /// How many requests so far [`describe`] has in these words.
    pub fn count(&self, described: &str) -> usize {
        self.log().iter().filter(|it| describe(it) == described).count()
    }
}

/// Such as "PUT runtimes" or "WATCH configmaps". The write of a ledger goes by its last step, as in "record ordering".
pub fn describe(request: &RelayedRequest) -> String {
    if let Some(ledger) = request.body["data"]["ledger"].as_str() {
        let ledger: Value = serde_json::from_str(ledger).unwrap();
        return match &ledger["entries"].as_array().unwrap().last().unwrap()["step"] {
            Value::Object(step) => {
                let (name, memory) = step.iter().next().unwrap();
                format!("record {name}{}", if memory.is_null() { "" } else { " with what was before" })
            }
            step => format!("record {}", step.as_str().unwrap()),
        };
    }
    let resource = request.path.split('/').skip_while(|part| *part != "namespaces").nth(2).unwrap_or("other");
    format!("{} {resource}", if request.is_watch() { "WATCH" } else { request.method.as_str() })
}
