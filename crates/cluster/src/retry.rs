//! The one retry layer: every request to a cluster goes through [`Cluster::send`].

use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBuilder};
use bytes::Bytes;
use ferry_telemetry::metrics;
use http::header::{ACCEPT, CONTENT_TYPE, RETRY_AFTER, WARNING};
use http::{HeaderMap, Method, Request};
use http_body_util::BodyExt;
use serde::Deserialize;
use tokio::time::{Instant, sleep, timeout, timeout_at};

use crate::kubeconfig::{login, unusable};
use crate::redaction::Redaction;
use crate::{Cluster, Error, Fence, Refusal};

/// How long the first attempt may go unanswered. It doubles with each silence, since a webhook may take 30 seconds.
const FIRST_SILENCE: Duration = Duration::from_secs(15);
/// An API server that has just started refuses everyone until its RBAC caches are filled.
const WARM_UP: Duration = Duration::from_secs(5);
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(10);
const COLD_CACHE: &str = "storage is (re)initializing";

/// One request, which may be sent several times.
pub(crate) struct Call {
    pub method: Method,
    pub path: String,
    pub accept: &'static str,
    pub body: Vec<u8>,
    /// Completes "cannot …" in an error.
    pub action: String,
    pub writes: bool,
    /// For a request that a webhook is known to deny while its cache is stale.
    pub outlasts_denials: bool,
    pub redaction: Redaction,
}

impl Call {
    pub fn new(method: Method, path: String, action: String) -> Self {
        let writes = method != Method::GET;
        Self {
            method,
            path,
            accept: "application/json",
            body: Vec::new(),
            action,
            writes,
            outlasts_denials: false,
            redaction: Redaction::default(),
        }
    }
}

enum Attempt {
    Final(Result<Bytes, Error>),
    Transient(Error, Duration),
}

impl Cluster {
    /// Sends a request until it gets a lasting answer or patience runs out.
    ///
    /// A write whose reply is lost is sent again, so every caller must expect to meet its own earlier write.
    pub(crate) async fn send(&self, call: &Call) -> Result<Bytes, Error> {
        // The slot is kept between attempts, so that a server in trouble gets fewer requests.
        let _slot = match &self.slots {
            Some(slots) => Some(self.interruptible(slots.acquire()).await?),
            None => None,
        };
        let deadline = Instant::now() + self.patience;
        let mut waits = ExponentialBuilder::new()
            .with_min_delay(Duration::from_millis(50))
            .with_max_delay(Duration::from_secs(1))
            .with_jitter()
            .without_max_times()
            .build();
        let (mut silence, mut repeated) = (FIRST_SILENCE, false);
        loop {
            let (started, limit) = (Instant::now(), silence.min(self.patience));
            let attempt = if call.writes {
                self.interruptible(self.pass_fences(call, deadline)).await??;
                self.attempt(call, limit, repeated).await
            } else {
                self.interruptible(self.attempt(call, limit, repeated)).await?
            };
            let (error, at_least) = match attempt {
                Attempt::Final(Err(error)) if error.is_forbidden() && self.is_warming_up() => (error, Duration::ZERO),
                Attempt::Final(result) => return result,
                Attempt::Transient(error, at_least) => (error, at_least),
            };
            repeated = true;
            if started.elapsed() >= limit {
                silence *= 2;
            }
            let wait = at_least + waits.next().unwrap_or_default();
            if Instant::now() + wait >= deadline {
                return Err(error);
            }
            tracing::debug!(cluster = &*self.name, action = call.action, code = error.code(), "retrying");
            metrics::kubernetes_retry(&self.name);
            self.interruptible(sleep(wait)).await?;
        }
    }

    pub(crate) async fn interruptible<T>(&self, work: impl Future<Output = T>) -> Result<T, Error> {
        self.interrupt.run_until_cancelled(work).await.ok_or(Error::Interrupted)
    }

    async fn pass_fences(&self, call: &Call, deadline: Instant) -> Result<(), Error> {
        while let Some(shut) = self.fences.iter().find(|fence| !fence.is_open()) {
            if self.fences.iter().any(Fence::is_lost) {
                return Err(Error::LockLost);
            }
            if timeout_at(deadline, shut.settled()).await.is_err() {
                return Err(Error::LockExpired { cluster: self.name.to_string(), action: call.action.clone() });
            }
        }
        Ok(())
    }

    fn is_warming_up(&self) -> bool {
        self.last_down.borrow().is_some_and(|down| down.elapsed() < WARM_UP)
    }

    async fn attempt(&self, call: &Call, limit: Duration, repeated: bool) -> Attempt {
        let started = Instant::now();
        let reply = timeout(limit, self.exchange(call)).await;
        let status = if let Ok(Ok((code, ..))) = &reply { Some(*code) } else { None };
        metrics::kubernetes_request(&self.name, &call.method, status, started.elapsed());
        // A kind's cache is filled by its first use. That takes milliseconds, and is no sign of load.
        let is_cold = matches!(&reply, Ok(Ok((429, _, body))) if server_message(429, body).contains(COLD_CACHE));
        match (status, &reply) {
            _ if is_cold => {}
            (Some(429 | 503 | 504), _) | (_, Err(_)) => {
                self.pace.send_modify(|pace| pace.note_overload(started, Instant::now()));
            }
            (Some(_), _) => self.pace.send_modify(|pace| pace.note_reply(started.elapsed())),
            (None, Ok(_)) => {}
        }
        let (code, headers, body) = match reply {
            Ok(Ok(reply)) => reply,
            Ok(Err(kube::Error::Auth(error))) => {
                return Attempt::Final(Err(login(&self.name, &error)));
            }
            Ok(Err(error)) => {
                let cause = innermost(&error);
                if cause.contains("certificate") {
                    let problem =
                        format!("TLS with {} failed: {cause}; check its certificates and its server", self.server);
                    return Attempt::Final(Err(unusable(&self.name, problem)));
                }
                if cause.contains("refused") {
                    self.last_down.send_replace(Some(Instant::now()));
                }
                return Attempt::Transient(self.unreachable(call, cause), Duration::ZERO);
            }
            Err(_) => {
                let cause = format!("it was silent for {} s", limit.as_secs());
                return Attempt::Transient(self.unreachable(call, cause), Duration::ZERO);
            }
        };
        if let Some(sink) = &self.warnings {
            let texts = headers.get_all(WARNING).iter().map(|value| String::from_utf8_lossy(value.as_bytes()));
            texts.for_each(|text| sink(&call.redaction.apply(warning_text(&text))));
        }
        if (200..300).contains(&code) {
            return Attempt::Final(Ok(body));
        }
        let message = call.redaction.apply(server_message(code, &body));
        let refusal = Refusal { cluster: self.name.to_string(), action: call.action.clone(), code, message, repeated };
        if refusal.is_transient() || (call.outlasts_denials && refusal.is_webhook_denial()) {
            Attempt::Transient(refusal.into(), if is_cold { Duration::ZERO } else { retry_after(&headers) })
        } else {
            Attempt::Final(Err(refusal.into()))
        }
    }

    async fn exchange(&self, call: &Call) -> Result<(u16, HeaderMap, Bytes), kube::Error> {
        let content = if call.method == Method::PATCH { "application/merge-patch+json" } else { "application/json" };
        let request = Request::builder()
            .method(&call.method)
            .uri(&call.path)
            .header(ACCEPT, call.accept)
            .header(CONTENT_TYPE, content)
            .body(call.body.clone().into())
            .map_err(kube::Error::HttpError)?;
        let (head, mut body) = self.client.send(request).await?.into_parts();
        // Collecting the frames and then joining them would hold a long list twice.
        let mut bytes = Vec::new();
        while let Some(frame) = body.frame().await {
            bytes.extend_from_slice(&frame?.into_data().unwrap_or_default());
        }
        Ok((head.status.as_u16(), head.headers, bytes.into()))
    }

    fn unreachable(&self, call: &Call, cause: String) -> Error {
        let (cluster, server) = (self.name.to_string(), self.server.to_string());
        Error::Unreachable { cluster, server, action: call.action.clone(), cause }
    }

    /// Reads a successful reply. The parser's error is dropped, because it may quote a Secret.
    pub(crate) fn decode<'a, T: Deserialize<'a>>(&self, call: &Call, body: &'a [u8]) -> Result<T, Error> {
        serde_json::from_slice(body).map_err(|_| self.garbled(call))
    }

    pub(crate) fn garbled(&self, call: &Call) -> Error {
        Error::Garbled { cluster: self.name.to_string(), action: call.action.clone() }
    }
}

pub(crate) fn innermost(error: &(dyn std::error::Error + 'static)) -> String {
    std::iter::successors(Some(error), |error| error.source()).last().unwrap_or(error).to_string()
}

fn server_message(code: u16, body: &[u8]) -> String {
    #[derive(Deserialize)]
    struct Status {
        message: String,
    }
    serde_json::from_slice::<Status>(body).map_or_else(|_| format!("HTTP status {code}"), |status| status.message)
}

fn retry_after(headers: &HeaderMap) -> Duration {
    let seconds = headers.get(RETRY_AFTER).and_then(|value| value.to_str().ok()?.parse().ok());
    Duration::from_secs(seconds.unwrap_or(0)).min(LONGEST_RETRY_AFTER)
}

/// The text of a header such as `299 - "some text"`.
fn warning_text(header: &str) -> String {
    let quoted = header.find('"').map_or(header, |start| &header[start..]);
    serde_json::from_str(quoted).unwrap_or_else(|_| quoted.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_warning_loses_its_code_and_its_quoting() {
        assert_eq!(warning_text(r#"299 - "unknown field \"spec.x\"""#), r#"unknown field "spec.x""#);
    }

    #[test]
    fn a_body_that_is_no_status_is_not_quoted() {
        assert_eq!(server_message(502, b"<html>token=abc</html>"), "HTTP status 502");
        assert_eq!(server_message(403, br#"{"kind":"Status","message":"over budget"}"#), "over budget");
    }
}
