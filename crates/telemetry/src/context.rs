//! Carries a trace from a call to the operation that outlives it, to later runs, and on to other services.

use std::collections::HashMap;
use std::fmt::Debug;
use std::time::Instant;

use opentelemetry::Context;
use opentelemetry::propagation::TextMapPropagator;
use opentelemetry::trace::{Status, TraceContextExt};
use opentelemetry_sdk::propagation::TraceContextPropagator;
use tracing::Span;
use tracing_opentelemetry::OpenTelemetrySpanExt;

use crate::logs::current_operation;
use crate::metrics::{self, word};

/// The W3C header.
pub(crate) const TRACE_HEADER: &str = "traceparent";
/// Tells a service which operation a call is made for, so that its logs can say so.
pub(crate) const OPERATION_HEADER: &str = "ferry-operation";

/// The current span as a `traceparent`, to be stored with an operation. Empty if there are no traces.
pub fn current_trace() -> String {
    let (span, mut headers) = (Span::current(), HashMap::new());
    TraceContextPropagator::new().inject_context(&span.context(), &mut headers);
    headers.remove(TRACE_HEADER).unwrap_or_default()
}

/// A request that continues the current trace, and names the current operation.
pub fn traced<T>(message: T) -> tonic::Request<T> {
    let mut request = tonic::Request::new(message);
    for (name, text) in [(TRACE_HEADER, current_trace()), (OPERATION_HEADER, current_operation().unwrap_or_default())] {
        if let Some(value) = text.parse().ok().filter(|_| !text.is_empty()) {
            request.metadata_mut().insert(name, value);
        }
    }
    request
}

/// The span of one run of an operation. Its parent is `trace`, the call that began the operation, so that all runs
/// share one trace. A later call that sets it going again is linked.
pub fn operation_span(kind: impl Debug, id: &str, trace: &str) -> Span {
    let call = Span::current();
    call.record("operation", id);
    // A child would hold the call's span open, and so keep it from being exported.
    let span = tracing::info_span!(parent: None, "operation", otel.name = word(kind), operation = id);
    let (call, first) = (call.context(), parent(trace));
    if call.span().span_context().span_id() != first.span().span_context().span_id() {
        span.add_link(call.span().span_context().clone());
    }
    // This fails only where there are no traces.
    let _ = span.set_parent(first);
    span
}

/// Counts the current operation, which no longer runs, and gives its span the reason if it failed.
pub fn operation_ended(kind: impl Debug, state: impl Debug, failure: Option<&str>) {
    metrics::operation_ended(kind, state);
    if let Some(reason) = failure {
        Span::current().set_status(Status::error(reason.to_owned()));
    }
}

/// No parent, unless the text is a well-formed `traceparent`.
pub(crate) fn parent(trace: &str) -> Context {
    let headers = HashMap::from([(TRACE_HEADER.to_owned(), trace.to_owned())]);
    TraceContextPropagator::new().extract_with_context(&Context::new(), &headers)
}

/// A phase of the current operation, which is traced and timed until this is dropped.
pub struct PhaseSpan {
    name: String,
    started: Instant,
    _span: Span,
}

impl PhaseSpan {
    /// Begins the phase that a variant of an enum names.
    pub fn begin(phase: impl Debug) -> Self {
        let name = word(phase);
        Self { _span: tracing::info_span!("phase", otel.name = name), name, started: Instant::now() }
    }
}

impl Drop for PhaseSpan {
    fn drop(&mut self) {
        metrics::phase_ended(&self.name, self.started.elapsed());
    }
}
