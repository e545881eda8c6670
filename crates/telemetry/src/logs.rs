//! One JSON object for each event, with the ids of the operation and the trace that it belongs to.

use std::io::Write;

use opentelemetry::trace::TraceContextExt;
use serde::Serialize;
use serde_json::{Map, Value};
use tracing::span::{Attributes, Id, Record};
use tracing::{Event, Span, Subscriber};
use tracing_serde::fields::AsMap;
use tracing_subscriber::Registry;
use tracing_subscriber::fmt::MakeWriter;
use tracing_subscriber::layer::{Context, Layer};
use tracing_subscriber::registry::{LookupSpan, SpanRef};

const OPERATION: &str = "operation";

pub(crate) struct JsonLogs<W>(pub W);

/// Kept on each span that has an `operation` field.
struct OperationId(String);

#[derive(Serialize)]
struct Line {
    timestamp: jiff::Timestamp,
    level: &'static str,
    message: Option<Value>,
    #[serde(flatten)]
    fields: Map<String, Value>,
    target: &'static str,
}

impl<S: Subscriber + for<'a> LookupSpan<'a>, W: for<'a> MakeWriter<'a> + 'static> Layer<S> for JsonLogs<W> {
    fn on_new_span(&self, attributes: &Attributes<'_>, id: &Id, context: Context<'_, S>) {
        remember_operation(context.span(id), attributes.field_map());
    }

    fn on_record(&self, id: &Id, values: &Record<'_>, context: Context<'_, S>) {
        remember_operation(context.span(id), values.field_map());
    }

    fn on_event(&self, event: &Event<'_>, context: Context<'_, S>) {
        let mut fields = object(event.field_map());
        if let Some(id) = context.event_span(event).and_then(operation_of) {
            fields.entry(OPERATION).or_insert(id.into());
        }
        let trace = opentelemetry::Context::map_current(|it| it.span().span_context().clone());
        if trace.is_valid() {
            fields.insert("trace_id".into(), trace.trace_id().to_string().into());
        }
        let (level, target) = (event.metadata().level().as_str(), event.metadata().target());
        let line = Line { timestamp: jiff::Timestamp::now(), level, message: fields.remove("message"), fields, target };
        let mut text = serde_json::to_vec(&line).expect("a line has only text keys");
        text.push(b'\n');
        // There is nowhere to report that the log cannot be written.
        let _ = self.0.make_writer().write_all(&text);
    }
}

/// The operation that the current span belongs to.
pub(crate) fn current_operation() -> Option<String> {
    Span::current().with_subscriber(|(id, logs)| operation_of(logs.downcast_ref::<Registry>()?.span(id)?))?
}

fn operation_of<'a>(span: SpanRef<'a, impl LookupSpan<'a>>) -> Option<String> {
    span.scope().find_map(|span| Some(span.extensions().get::<OperationId>()?.0.clone()))
}

fn remember_operation<'a>(span: Option<SpanRef<'a, impl LookupSpan<'a>>>, fields: impl Serialize) {
    if let (Some(span), Some(Value::String(id))) = (span, object(fields).remove(OPERATION)) {
        span.extensions_mut().replace(OperationId(id));
    }
}

fn object(fields: impl Serialize) -> Map<String, Value> {
    match serde_json::to_value(fields) {
        Ok(Value::Object(fields)) => fields,
        _ => Map::new(),
    }
}

#[cfg(test)]
mod tests {
    use std::io::{self, Read};
    use std::sync::Arc;

    use serde_json::json;
    use tracing_subscriber::EnvFilter;

    use super::*;
    use crate::setup::subscriber;

    fn logged(levels: &str, work: impl FnOnce()) -> Vec<Value> {
        let (mut reader, writer) = io::pipe().unwrap();
        tracing::subscriber::with_default(subscriber(EnvFilter::new(levels), Arc::new(writer), None), work);
        let mut text = String::new();
        reader.read_to_string(&mut text).unwrap();
        text.lines().map(|line| line.parse().unwrap()).collect()
    }

    #[test]
    fn a_line_names_its_operation_although_the_level_hides_the_span() {
        let lines = logged("warn", || {
            let _operation = crate::operation_span("move", "one", "").entered();
            let _inner = tracing::info_span!("inner").entered();
            tracing::info!("hidden");
            tracing::warn!(count = 2, "two\nlines");
            tracing::warn!(operation = "other", "about another");
        });
        let lines: Vec<_> = lines.iter().map(|it| json!([it["message"], it["operation"], it["count"]])).collect();
        assert_eq!(lines, [json!(["two\nlines", "one", 2]), json!(["about another", "other", null])]);
    }

    #[test]
    fn no_level_lets_another_crate_speak() {
        let lines = logged("trace,kube_client=trace", || {
            assert!(tracing::error_span!(target: "kube_client::client", "request").is_disabled());
            tracing::error!(target: "kube_client::client", "a Secret");
            tracing::trace!("our own");
        });
        assert_eq!(lines.iter().map(|it| &it["message"]).collect::<Vec<_>>(), ["our own"]);
    }
}
