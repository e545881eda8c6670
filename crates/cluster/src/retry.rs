//! The one retry layer: every request to a cluster goes through [`Cluster::send`].

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBuilder};
use bytes::Bytes;
use ferry_telemetry::metrics;
use http::HeaderMap;
use http::header::{RETRY_AFTER, WARNING};
use serde::Deserialize;
use tokio::net::TcpStream;
use tokio::time::{Instant, sleep, timeout_at};

use crate::call::Call;
use crate::client_error::ClientError;
use crate::cluster::SHORT_TIMEOUT;
use crate::error::unusable;
use crate::exchange::{NoReply, Reply, exchange};
use crate::login::Session;
use crate::status::Status;
use crate::{Cluster, Error, Fence, Refusal};

/// How long the first attempt may go unanswered. It doubles with each silence, since a webhook may take 30 seconds.
const FIRST_SILENCE: Duration = Duration::from_secs(15);
/// An API server that has just started refuses everyone until its RBAC caches are filled.
const WARM_UP: Duration = Duration::from_secs(5);
/// How long a 401 is retried if the credentials can change. A file may be replaced a moment after its token has ended.
const RENEWAL_TIMEOUT: Duration = Duration::from_secs(5);
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(10);
const PROBE_INTERVAL: Duration = Duration::from_millis(250);
const COLD_CACHE: &str = "storage is (re)initializing";

/// A request's error, with the API server's explanation if it gave one.
pub(crate) struct Failure {
    pub error: Error,
    pub status: Option<Box<Status>>,
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self { error, status: None }
    }
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        failure.error
    }
}

enum Attempt {
    Final(Result<Bytes, Failure>),
    /// With the least time to wait before the next attempt.
    Transient(Failure, Duration),
}

impl Attempt {
    fn is_unauthorized(&self) -> bool {
        matches!(self, Self::Final(Err(failure)) if failure.error.code() == Some(401))
    }
}

impl Cluster {
    /// Sends a request until it gets a lasting answer or the retry timeout runs out.
    ///
    /// A write whose reply is lost is sent again, so every caller must expect to meet its own earlier write.
    pub(crate) async fn send(&self, call: &Call) -> Result<Bytes, Failure> {
        // The slot is kept between attempts, so that a server in trouble gets fewer requests.
        let _slot = match &self.slots {
            Some(slots) => Some(self.interruptible(slots.acquire()).await?),
            None => None,
        };
        let has_answered = AtomicBool::new(false);
        // A write is never abandoned, since it could land after the caller has cleaned up.
        let may_give_up = self.is_first_contact && !call.writes;
        // Unboxed, it would be part of every caller's future, and those add up to more than a stack in a debug build.
        let attempts = Box::pin(self.retry(call, &has_answered));
        tokio::select! {
            biased;
            result = attempts => result,
            cause = Box::pin(self.no_connection(&has_answered)), if may_give_up => Err(self.unreachable(call, cause).into()),
        }
    }

    async fn retry(&self, call: &Call, has_answered: &AtomicBool) -> Result<Bytes, Failure> {
        let first_sent = Instant::now();
        let deadline = first_sent + self.retry_timeout;
        let mut waits = ExponentialBuilder::new()
            .with_min_delay(Duration::from_millis(50))
            .with_max_delay(Duration::from_secs(1))
            .with_jitter()
            .without_max_times()
            .build();
        let mut silence = FIRST_SILENCE;
        let mut repeated = false;
        let mut last_answer = None;
        let mut first_rejected: Option<Instant> = None;
        loop {
            // It comes before the fences, since a plugin may take longer than a lock lasts.
            let session = self.interruptible(self.session(deadline)).await?;
            let started = Instant::now();
            let longest = if self.is_first_contact && !call.writes { deadline - started } else { self.retry_timeout };
            let limit = silence.min(longest);
            let attempt = match &session {
                // A plugin asks an identity provider, whose outage may pass.
                Err(error) => Attempt::Transient(error.clone().into(), Duration::ZERO),
                Ok(session) if call.writes => {
                    self.interruptible(self.pass_fences(call, deadline)).await??;
                    self.attempt(session, call, limit, repeated).await
                }
                Ok(session) => self.interruptible(self.attempt(session, call, limit, repeated)).await?,
            };
            first_rejected = attempt.is_unauthorized().then(|| first_rejected.unwrap_or_else(Instant::now));
            let awaits_renewal = first_rejected.is_some_and(|since| {
                session.as_ref().is_ok_and(|session| session.reject()) && since.elapsed() < RENEWAL_TIMEOUT
            });
            let (failure, at_least) = match attempt {
                Attempt::Final(Err(failure)) if failure.error.is_forbidden() && self.is_warming_up() => {
                    (failure, Duration::ZERO)
                }
                Attempt::Final(Err(failure))
                    if failure.error.is_webhook_denial() && first_sent.elapsed() < call.denial_timeout =>
                {
                    (failure, Duration::ZERO)
                }
                Attempt::Final(Err(failure)) if awaits_renewal => (failure, Duration::ZERO),
                Attempt::Final(result) => return result,
                Attempt::Transient(failure, at_least) => (failure, at_least),
            };
            repeated = true;
            if started.elapsed() >= limit {
                silence *= 2;
            }
            if failure.status.is_some() {
                has_answered.store(true, Ordering::Relaxed);
                last_answer = Some(failure.error.clone());
            }
            let wait = at_least + waits.next().unwrap_or_default();
            let is_misconfigured = self.is_first_contact && matches!(failure.error, Error::Kubeconfig { .. });
            // A load balancer in front of a dead cluster takes the connection, and drops it at once.
            let is_turned_away =
                self.is_first_contact && !call.writes && last_answer.is_none() && started.elapsed() < SHORT_TIMEOUT;
            let is_hopeless = (is_misconfigured || is_turned_away) && first_sent.elapsed() >= SHORT_TIMEOUT;
            let is_too_late = Instant::now() + wait >= deadline || is_hopeless;
            if is_too_late {
                // A server that answers now and then is not gone. A write keeps its last error, since an earlier
                // refusal would hide that it may have landed.
                let earlier = last_answer.filter(|_| failure.error.is_unanswered() && !call.writes);
                return Err(earlier.map_or(failure, Failure::from));
            }
            tracing::debug!(cluster = &*self.name, action = call.action, code = failure.error.code(), "retrying");
            metrics::kubernetes_retry(&self.name);
            self.interruptible(sleep(wait)).await?;
        }
    }

    pub(crate) async fn session(&self, deadline: Instant) -> Result<Arc<Session>, Error> {
        // Checking a file takes a moment too, which the last attempt before a deadline must have.
        let session = timeout_at(deadline.max(Instant::now() + PROBE_INTERVAL), self.login.session()).await;
        let session = session.unwrap_or_else(|_| Err("its exec plugin has not answered yet".into()));
        session.map_err(|problem| unusable(&self.name, problem))
    }

    /// Returns the cause if no TCP connection can be made within the short timeout. Otherwise it never returns.
    ///
    /// It makes a connection of its own, because the client reports a stalled TLS handshake, as of an overloaded
    /// server, and an address that drops all packets with the same error.
    async fn no_connection(&self, has_answered: &AtomicBool) -> String {
        let deadline = Instant::now() + SHORT_TIMEOUT;
        // Most requests are done by then, and an API server logs each connection that ends without a handshake.
        sleep(SHORT_TIMEOUT / 2).await;
        let mut cause = format!("no connection was made in {} s", SHORT_TIMEOUT.as_secs());
        while !has_answered.load(Ordering::Relaxed) {
            if Instant::now() >= deadline {
                return cause;
            }
            match timeout_at(deadline, TcpStream::connect(self.login.route.first_hop())).await {
                Ok(Ok(_)) => break,
                Ok(Err(error)) => cause = error.to_string(),
                Err(_) => {}
            }
            sleep(PROBE_INTERVAL).await;
        }
        std::future::pending().await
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

    async fn attempt(&self, session: &Session, call: &Call, limit: Duration, repeated: bool) -> Attempt {
        let started = Instant::now();
        let compresses = !self.login.context.is_on("disable-compression");
        let outcome = exchange(&session.client, call, limit, compresses).await;
        let code = outcome.as_ref().ok().map(|reply| reply.code);
        metrics::kubernetes_request(&self.name, &call.method, code, started.elapsed());
        if let (Some(401), Some(problem)) = (code, &session.failed_renewal) {
            session.reject();
            return Attempt::Transient(unusable(&self.name, problem.clone()).into(), Duration::ZERO);
        }
        match outcome {
            Ok(reply) => self.judge_reply(call, reply, started, repeated),
            Err(NoReply::Failed(error)) => self.judge_error(call, &error),
            Err(NoReply::Silence) => {
                self.pace.send_modify(|pace| pace.note_overload(started, Instant::now()));
                let cause = format!("it was silent for {} s", limit.as_secs());
                Attempt::Transient(self.unreachable(call, cause).into(), Duration::ZERO)
            }
        }
    }

    fn judge_error(&self, call: &Call, error: &kube::Error) -> Attempt {
        let tls_failed = |cause| {
            let cause = self.login.route.explain(cause);
            let problem = format!("TLS with {} failed: {cause}; check its certificates and its server", self.server);
            unusable(&self.name, problem)
        };
        let error = match ClientError::of(error) {
            ClientError::Certificate(cause) => return Attempt::Final(Err(tls_failed(cause).into())),
            ClientError::Tls(cause) => tls_failed(cause),
            ClientError::Credentials(problem) => unusable(&self.name, problem),
            ClientError::ConnectionRefused(cause) => {
                self.last_down.send_replace(Some(Instant::now()));
                self.unreachable(call, cause)
            }
            ClientError::Other(cause) => self.unreachable(call, cause),
        };
        Attempt::Transient(error.into(), Duration::ZERO)
    }

    fn judge_reply(&self, call: &Call, reply: Reply, started: Instant, repeated: bool) -> Attempt {
        let Reply { code, headers, body } = reply;
        self.report_warnings(call, &headers);
        if (200..300).contains(&code) {
            self.pace.send_modify(|pace| pace.note_reply(started.elapsed()));
            return Attempt::Final(Ok(body));
        }
        let message = server_message(code, &body);
        // A kind's cache is filled by its first use. That takes milliseconds, and is no sign of load.
        let is_cold = code == 429 && message.contains(COLD_CACHE);
        match code {
            _ if is_cold => {}
            429 | 503 | 504 => self.pace.send_modify(|pace| pace.note_overload(started, Instant::now())),
            _ => self.pace.send_modify(|pace| pace.note_reply(started.elapsed())),
        }
        let wait = if is_cold { Duration::ZERO } else { retry_after(&headers) };
        let status = Status::parse(&body).map(Box::new);
        if status.is_none() && matches!(code, 502..=504) {
            let cause = format!("a proxy or load balancer sent HTTP status {code}");
            return Attempt::Transient(self.unreachable(call, cause).into(), wait);
        }
        let message = call.redaction.apply(message);
        let refusal = Refusal { cluster: self.name.to_string(), action: call.action.clone(), code, message, repeated };
        let may_pass = refusal.is_transient() && !(self.skips_broken_kinds && refusal.is_conversion_failure());
        let failure = Failure { error: refusal.into(), status };
        if may_pass { Attempt::Transient(failure, wait) } else { Attempt::Final(Err(failure)) }
    }

    fn report_warnings(&self, call: &Call, headers: &HeaderMap) {
        let Some(sink) = &self.warnings else { return };
        for header in headers.get_all(WARNING) {
            let text = warning_text(&String::from_utf8_lossy(header.as_bytes()));
            sink(&call.redaction.apply(text));
        }
    }

    fn unreachable(&self, call: &Call, cause: String) -> Error {
        Error::Unreachable {
            cluster: self.name.to_string(),
            server: self.server.to_string(),
            action: call.action.clone(),
            cause: self.login.route.explain(cause),
        }
    }

    /// Reads a successful reply. The parser's error is dropped, because it may quote a Secret.
    pub(crate) fn decode<'a, T: Deserialize<'a>>(&self, call: &Call, body: &'a [u8]) -> Result<T, Error> {
        serde_json::from_slice(body).map_err(|_| self.garbled(call))
    }

    pub(crate) fn garbled(&self, call: &Call) -> Error {
        Error::Garbled { cluster: self.name.to_string(), action: call.action.clone() }
    }
}

fn server_message(code: u16, body: &[u8]) -> String {
    /// Proxies that send JSON also explain themselves in this field.
    #[derive(Deserialize)]
    struct Explanation {
        message: String,
    }
    serde_json::from_slice::<Explanation>(body).map_or_else(|_| format!("HTTP status {code}"), |it| it.message)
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
