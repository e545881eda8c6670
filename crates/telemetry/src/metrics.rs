//! What one process counts and times.
//!
//! A label is a variant of an enum, an RPC of the contracts, an HTTP status or the name of a registered cluster. No
//! text from a request becomes one, so no caller can make the number of series grow.

use std::fmt::Debug;
use std::sync::{OnceLock, PoisonError, RwLock};
use std::time::Duration;

use prometheus_client::encoding::text::{encode_eof, encode_registry};
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::histogram::Histogram;
use prometheus_client::registry::{Metric, Registry};

/// Not `cluster`: many Prometheus servers give every series a label of that name.
pub(crate) const CLUSTER: &str = "management_cluster";
const REQUEST_SECONDS: [f64; 12] = [0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 15.0, 60.0];
const OPERATION_SECONDS: [f64; 11] = [0.1, 0.5, 1.0, 2.5, 5.0, 15.0, 30.0, 60.0, 300.0, 900.0, 3600.0];

static METRICS: OnceLock<Metrics> = OnceLock::new();

pub(crate) type Labels<const N: usize> = [(&'static str, String); N];

pub(crate) struct Metrics {
    registry: Registry,
    /// The gauges of the latest census.
    pub census: RwLock<Registry>,
    rpcs: Family<Labels<2>, Counter>,
    rpc_durations: Family<Labels<1>, Histogram>,
    requests: Family<Labels<3>, Counter>,
    request_durations: Family<Labels<2>, Histogram>,
    request_retries: Family<Labels<1>, Counter>,
    retries: Family<Labels<1>, Counter>,
    runs: Family<Labels<2>, Counter>,
    phase_durations: Family<Labels<1>, Histogram>,
    pause_durations: Family<Labels<1>, Histogram>,
}

/// What is tried again, apart from a request to Kubernetes.
#[derive(Clone, Copy, Debug)]
pub enum Retry {
    /// The mover's call to discovery or inventory.
    PeerCall,
    /// A step of a runtime's operation.
    RuntimeStep,
}

impl Metrics {
    fn new() -> Self {
        let mut registry = Registry::with_prefix("ferry");
        let to = &mut registry;
        Self {
            rpcs: add(to, "rpcs", "RPCs that have ended", Family::default()),
            rpc_durations: add(to, "rpc_duration_seconds", "Time to the end of an RPC's reply", short()),
            requests: add(to, "kubernetes_requests", "Attempts at requests to API servers", Family::default()),
            request_durations: add(to, "kubernetes_request_duration_seconds", "Time of one such attempt", short()),
            request_retries: add(to, "kubernetes_retries", "Requests to API servers sent again", Family::default()),
            retries: add(to, "retries", "Calls to other services and steps that were tried again", Family::default()),
            runs: add(to, "operations_ended", "Operations that finished, or were held or stopped", Family::default()),
            phase_durations: add(to, "phase_duration_seconds", "Time that an operation spent in a phase", long()),
            pause_durations: add(to, "pause_duration_seconds", "Time that a Cluster was paused, once it ended", long()),
            census: RwLock::default(),
            registry,
        }
    }

    /// Everything, in the OpenMetrics text format.
    pub fn text(&self) -> String {
        let (mut text, census) = (String::new(), self.census.read().unwrap_or_else(PoisonError::into_inner));
        let written = encode_registry(&mut text, &self.registry).and_then(|()| encode_registry(&mut text, &census));
        written.and_then(|()| encode_eof(&mut text)).expect("writing to memory cannot fail");
        text
    }
}

pub(crate) fn add<M: Metric + Clone>(registry: &mut Registry, name: &str, help: &str, metric: M) -> M {
    registry.register(name, help, metric.clone());
    metric
}

fn short<const N: usize>() -> Family<Labels<N>, Histogram> {
    Family::new_with_constructor(|| Histogram::new(REQUEST_SECONDS))
}

fn long<const N: usize>() -> Family<Labels<N>, Histogram> {
    Family::new_with_constructor(|| Histogram::new(OPERATION_SECONDS))
}

pub(crate) fn turn_on() -> &'static Metrics {
    METRICS.get_or_init(Metrics::new)
}

pub(crate) fn get() -> Option<&'static Metrics> {
    METRICS.get()
}

/// Whether this process serves metrics.
pub fn are_on() -> bool {
    get().is_some()
}

pub(crate) fn rpc_ended(method: &str, code: tonic::Code, took: Duration) {
    let Some(metrics) = get() else { return };
    metrics.rpcs.get_or_create(&[("method", method.into()), ("code", word(code))]).inc();
    metrics.rpc_durations.get_or_create(&[("method", method.into())]).observe(took.as_secs_f64());
}

/// Counts one attempt at a request to a registered cluster. It has no status if it got no answer.
pub fn kubernetes_request(cluster: &str, method: &http::Method, status: Option<u16>, took: Duration) {
    let Some(metrics) = get() else { return };
    let (cluster, method) = ((CLUSTER, cluster.to_owned()), ("method", method.to_string()));
    let code = ("code", status.map_or_else(|| "none".into(), |status| status.to_string()));
    metrics.requests.get_or_create(&[cluster.clone(), method.clone(), code]).inc();
    metrics.request_durations.get_or_create(&[cluster, method]).observe(took.as_secs_f64());
}

/// Counts a request to a registered cluster that is about to be sent again.
pub fn kubernetes_retry(cluster: &str) {
    let Some(metrics) = get() else { return };
    metrics.request_retries.get_or_create(&[(CLUSTER, cluster.into())]).inc();
}

/// Counts something that is about to be tried again.
pub fn retry(of: Retry) {
    let Some(metrics) = get() else { return };
    metrics.retries.get_or_create(&[("of", word(of))]).inc();
}

pub(crate) fn operation_ended(kind: impl Debug, state: impl Debug) {
    let Some(metrics) = get() else { return };
    metrics.runs.get_or_create(&[("kind", word(kind)), ("state", word(state))]).inc();
}

pub(crate) fn phase_ended(phase: &str, took: Duration) {
    let Some(metrics) = get() else { return };
    metrics.phase_durations.get_or_create(&[("phase", phase.into())]).observe(took.as_secs_f64());
}

/// Notes how long each of some Clusters was paused.
pub fn pause_ended(kind: impl Debug, clusters: u32, took: Duration) {
    let Some(metrics) = get() else { return };
    let durations = metrics.pause_durations.get_or_create(&[("kind", word(kind))]);
    (0..clusters).for_each(|_| durations.observe(took.as_secs_f64()));
}

/// The name of an enum's variant in snake case, without its fields.
pub(crate) fn word(variant: impl Debug) -> String {
    let mut word = String::new();
    for letter in format!("{variant:?}").chars().take_while(char::is_ascii_alphabetic) {
        if letter.is_ascii_uppercase() && !word.is_empty() {
            word.push('_');
        }
        word.push(letter.to_ascii_lowercase());
    }
    word
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_label_is_a_variant_without_its_fields() {
        assert_eq!([word(tonic::Code::PermissionDenied), word(Some("text"))], ["permission_denied", "some"]);
    }
}
