//! The task that takes one operation as far as it can go in this process.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use ferry_api::mover::Phase;
use ferry_graph::{Code, Finding};
use futures::FutureExt;
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;
use tracing::{Instrument, Span};

use super::backup::Backup;
use super::ending::{self, Ending, Holder};
use super::r#move::Move;
use super::providers::ChangeProviders;
use super::restore::Restore;
use super::unrecorded::Unrecorded;
use super::{one_side, recover};
use crate::backups::open::OpenBackup;
use crate::clusters::locked::{Source, Target};
use crate::context::Context;
use crate::events::tracker::Tracker;
use crate::failure::Failure;
use crate::providers::check::Inputs;
use crate::record::journal::Journal;
use crate::session::Session;
use crate::spec::types::Handover;

/// A flow that has a record, with all that it works on.
pub(crate) enum Flow {
    Move(Move),
    MoveWithoutSource(Target, Handover),
    /// With the reason why the target cannot be had.
    CancelWithoutTarget(Source, Failure),
    Backup(Backup),
    Restore(Restore, Option<OpenBackup>),
    /// A run that takes over has no inputs: it goes by what the first has saved.
    Providers(ChangeProviders, Option<Inputs>),
    /// It was known from the start that the operation may not run.
    Refusal(Finding),
}

/// One run of an operation, ready to start. It may be the first, or pick up where a dead one's journal ends.
pub(crate) enum Execution {
    Real(Session, Journal, Box<Flow>),
    Unrecorded(Context, Journal, Box<Unrecorded>),
}

impl Execution {
    pub fn context(&self) -> &Context {
        match self {
            Self::Real(session, ..) => session,
            Self::Unrecorded(context, ..) => context,
        }
    }

    pub fn events(&self) -> Arc<Tracker> {
        self.context().events.clone()
    }

    /// Cancelling it asks for an undo.
    pub fn cancel_token(&self) -> CancellationToken {
        self.context().interrupt.clone()
    }

    /// Runs it once `after` is done, and publishes the end.
    pub fn run<F: Future<Output = ()>>(self, after: F) -> impl Future<Output = Holder> + use<F> {
        // Made now, while the call that set the run going is still the current span.
        let span = self.span();
        Box::pin(self.run_in_span(after)).instrument(span)
    }

    fn span(&self) -> Span {
        let (Self::Real(_, journal, _) | Self::Unrecorded(_, journal, _)) = self;
        ferry_telemetry::operation_span(self.context().kind, &self.context().id, &journal.trace)
    }

    async fn run_in_span(self, after: impl Future<Output = ()>) -> Holder {
        match self {
            Self::Real(session, mut journal, flow) => {
                let heartbeat = AbortOnDropHandle::new(tokio::spawn(session.clone().keep_alive().in_current_span()));
                after.await;
                let outcome = without_panic(flow.run(&session, &mut journal).boxed()).await;
                heartbeat.abort();
                let _ = heartbeat.await;
                ending::record_and_publish(&session, journal, outcome).await
            }
            Self::Unrecorded(context, mut journal, flow) => {
                let outcome = without_panic(flow.run(&context, &mut journal).boxed()).await;
                ending::publish_unrecorded(&context, &journal, outcome);
                Holder::Nobody
            }
        }
    }
}

impl Flow {
    async fn run(self, session: &Session, journal: &mut Journal) -> Result<Ending, Failure> {
        match self {
            Self::Move(flow) => flow.run(session, journal).boxed().await,
            Self::MoveWithoutSource(target, handover) => {
                one_side::without_source(session, journal, &target, handover).boxed().await
            }
            Self::CancelWithoutTarget(source, cause) => {
                one_side::without_target(session, journal, &source, cause).boxed().await
            }
            Self::Backup(flow) => flow.run(session, journal).boxed().await,
            Self::Restore(flow, backup) => match &flow.spec.recovery {
                Some(recovery) => recover::run(session, journal, &flow, recovery, backup).boxed().await,
                None => flow.run(session, journal, backup).boxed().await,
            },
            Self::Providers(flow, inputs) => flow.run(session, journal, inputs).boxed().await,
            Self::Refusal(blocker) => {
                session.events.phase(Phase::Check, 0);
                session.events.finding(blocker);
                Err(Failure::blocked(1))
            }
        }
    }
}

/// After a panic the record is still good, and watchers must not wait for ever.
async fn without_panic(flow: impl Future<Output = Result<Ending, Failure>>) -> Result<Ending, Failure> {
    let bug = |_| Err(Failure::new(Code::Internal, "the mover met a bug of its own; its log has the details", ""));
    AssertUnwindSafe(flow).catch_unwind().await.unwrap_or_else(bug)
}
