//! A migration call over many runtimes.

use std::collections::HashSet;
use std::sync::Arc;

use ferry_api::runtime::{Report, Target, Targets};
use ferry_api::status::invalid;
use ferry_server::Caller;
use futures::StreamExt;
use tokio_stream::wrappers::ReceiverStream;
use tonic::Status;

use super::Task;
use crate::backend::Backend;
use crate::requests;

const MOST_NAMED: usize = 10_000;
/// Each handover makes KIM patch a Shoot, and each revert makes the Provisioner do so.
const AT_ONCE: usize = 16;

impl Backend {
    /// Streams a report for each runtime as it ends.
    pub async fn work_on_all<T: Send + 'static>(
        self: Arc<Self>,
        caller: Caller,
        task: Task,
        targets: Option<Targets>,
        validate_only: bool,
        wrap: fn(Option<Report>) -> T,
    ) -> Result<ReceiverStream<Result<T, Status>>, Status> {
        self.provisioner()?;
        let targets = self.resolve(targets.unwrap_or_default()).await?;
        Ok(ferry_server::stream(&self.shutdown.clone(), |sender| async move {
            let total = targets.len() as u32;
            let work = futures::stream::iter(targets).map(|target| self.work_on(&caller, task, target, validate_only));
            let (mut reports, mut done) = (work.buffer_unordered(AT_ONCE).boxed(), 0);
            while let Some(report) = reports.next().await {
                done += 1;
                // A caller that has hung up ends this task.
                let _ = sender.send(Ok(wrap(Some(Report { done, total, ..report })))).await;
            }
            Ok(())
        }))
    }

    async fn resolve(&self, Targets { runtimes, filter }: Targets) -> Result<Vec<Target>, Status> {
        if runtimes.is_empty() == filter.is_none() {
            return Err(invalid("targets", "give either runtimes or a filter"));
        }
        if runtimes.len() > MOST_NAMED {
            return Err(invalid("targets.runtimes", format!("name at most {MOST_NAMED}")));
        }
        let mut seen = HashSet::new();
        for target in &runtimes {
            if !seen.insert(requests::instance_id(&target.instance_id)?) {
                return Err(invalid("targets.runtimes", format!("{} is named twice", target.instance_id)));
            }
        }
        if filter.is_none() {
            return Ok(runtimes);
        }
        let filter = requests::filter(filter)?;
        // "All" must not miss a runtime that another replica has just stored or handed over.
        tokio::try_join!(self.store.refresh(), async { self.runtimes.mirror().await?.refresh().await })?;
        let mut ids = Vec::from_iter(self.matching(&filter).await?.into_iter().map(|it| it.runtime.instance_id));
        ids.sort_unstable();
        Ok(ids.into_iter().map(|instance_id| Target { instance_id, ..Target::default() }).collect())
    }
}
