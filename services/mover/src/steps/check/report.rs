//! What Check has found.

use std::time::Duration;

use ferry_graph::Finding;
use ferry_transfer::{Plan, SourceSnapshot};

use crate::context::Context;
use crate::failure::Failure;

/// Nothing is paused yet, so a service that is down is reported at once.
const PEER_TIMEOUT: Duration = Duration::from_secs(2);

pub(crate) struct Report {
    pub snapshot: SourceSnapshot,
    /// The plan as it would be now.
    pub plan: Plan,
    pub findings: Vec<Finding>,
}

impl Report {
    /// For a check that ends before there is a plan.
    pub fn early(snapshot: SourceSnapshot, findings: Vec<Finding>) -> Self {
        Self { snapshot, plan: Plan::default(), findings }
    }

    /// Publishes the findings, and gives the snapshot if none blocks.
    pub fn pass(self, cx: &Context) -> Result<SourceSnapshot, Failure> {
        cx.report(self.findings).map(|()| self.snapshot)
    }
}

/// Begins the phase, and returns its context.
pub(crate) fn begin(cx: &Context) -> Context {
    cx.events.phase(ferry_api::mover::Phase::Check, 0);
    Context { peer_timeout: PEER_TIMEOUT, ..cx.clone() }
}

/// What another operation has half done would only confuse the report, so its locks are all that is told.
pub(crate) fn unless_busy(busy: Vec<Finding>, findings: Vec<Finding>) -> Vec<Finding> {
    if busy.is_empty() { findings } else { busy }
}
