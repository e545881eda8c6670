//! Handing over to KIM, and reverting.

use ferry_api::runtime::OperationKind;
use ferry_runtime::{Driver, legacy};

use super::follow::runtime_gone;
use super::{Run, StepError};
use crate::ledger::Step;
use crate::migration::{require_agreement, require_expressible};

impl Run {
    /// The checks are made again on the very version that is written, since an operator may have edited it.
    pub(super) async fn relabel(&mut self) -> Result<(), StepError> {
        let object = self.read_runtime().await?.ok_or_else(runtime_gone)?;
        let mut runtime = object.value();
        let wanted = if self.entry.kind() == OperationKind::HandOver { Driver::Kim } else { Driver::Provisioner };
        if self.backend.config.driver(Some(&runtime)) != wanted {
            let view = self.interruptible(self.backend.idle_view(self.instance())).await??;
            if wanted == Driver::Kim {
                require_agreement(&self.state, &legacy::compare(&view, &self.state.live, &runtime))?;
                runtime = legacy::handed_over(&runtime);
            } else {
                require_expressible(&self.state, &view, &runtime)?;
                runtime = legacy::reverted(&runtime);
            }
            self.cluster.replace(object.kind(), object.key(), &runtime).await?;
        }
        match wanted {
            Driver::Kim => self.succeed("KIM drives").await,
            Driver::Provisioner => self.advance(Step::AwaitIdleProvisioner).await,
        }
    }
}
