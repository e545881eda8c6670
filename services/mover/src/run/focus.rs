//! Keeps the reads during a pause in proportion to the chosen Clusters, however many others there are.
//!
//! Cluster API labels nearly all of a Cluster's objects with its name. A focused list leaves out those that bear
//! another's, and comes from the API server's cache, since an exact one decodes all that it leaves out. Nothing is
//! taken on trust: the focused graph must equal the whole one first, and any doubt ends the focus.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;
use std::time::Duration;

use ferry_api::MAX_FOCUS;
use ferry_graph::{Fate, Finding, Graph, Kind, Node, Object};

use super::Run;
use crate::failure::Failure;
use crate::job::Task;
use crate::listing::{Depth, list_all};
use crate::plan::Places;
use crate::survey::Survey;

const CACHE_ATTEMPTS: usize = 10;
const CACHE_POLL: Duration = Duration::from_millis(50);

impl Run {
    /// The Clusters that lists are narrowed to. None, mostly.
    pub(super) fn focus(&self) -> Vec<String> {
        self.journal().focus.clone()
    }

    /// Tells whether there was a focus.
    pub(super) fn lose_focus(&self) -> bool {
        !std::mem::take(&mut self.journal().focus).is_empty()
    }

    pub(super) async fn try_focus(&self, whole: &Survey) -> Result<(), Failure> {
        let names =
            BTreeSet::from_iter(whole.objects.keys().filter(|key| key.is_cluster()).map(|key| key.name.clone()));
        let fits = names.len() <= MAX_FOCUS && names.iter().all(|name| ferry_api::is_cluster_label(name));
        // What earlier waves have moved is in the target's lists, which are read half as often as the source's.
        let on_target = self.journal().waves.earlier.objects as usize;
        let is_worth_it = whole.unchosen().len().max(on_target / 2) > self.config.focus_above;
        if self.job.task != Task::Move || self.job.dry_run || !fits || !is_worth_it {
            return Ok(());
        }
        self.journal().focus = names.into_iter().collect();
        let focused = self.survey(Some(whole)).await?;
        if concerned(&focused.graph) != concerned(&whole.graph) {
            self.lose_focus();
        }
        Ok(())
    }

    /// Whether a focused survey says something that only the whole can settle: an object may just have been relabelled,
    /// and a new Cluster's objects are out of sight.
    pub(super) fn is_doubtful(&self, survey: &Survey, earlier: Option<&Survey>) -> bool {
        let lacks_one = |earlier: &Survey| earlier.objects.keys().any(|key| !survey.objects.contains_key(key));
        let focus = self.focus();
        let has_newcomer = survey.objects.keys().any(|key| key.is_cluster() && !focus.contains(&key.name));
        has_newcomer || earlier.is_some_and(lacks_one) || self.source_findings(survey).iter().any(Finding::blocks)
    }

    /// Lists the source's metadata as of now, within the focus. The cache answers for the kinds that Ferry has deleted
    /// from, once it shows those deletes. `None` if it does not come to that.
    ///
    /// It answers for Clusters too, which are never narrowed: their deletes are guarded, and come before any class's.
    pub(super) async fn list_in_focus(
        &self,
        kinds: &[Arc<Kind>],
        namespaces: &[String],
        essential: &Places,
    ) -> Result<Option<Vec<Object>>, Failure> {
        let deleted = self.journal().plan.filter(|item| item.gone);
        let uids: HashSet<&str> = deleted.iter().map(|item| item.source_uid.as_str()).collect();
        let touched: HashSet<&Arc<Kind>> = deleted.iter().map(|item| &item.kind).collect();
        let is_cached = |kind: &Arc<Kind>| touched.contains(kind) || kind.key("", "").is_cluster();
        let (cached, exact): (Vec<_>, Vec<_>) = kinds.iter().cloned().partition(is_cached);
        let source = self.source();
        for _ in 0..CACHE_ATTEMPTS {
            let (from_cache, from_etcd) = tokio::try_join!(
                list_all(&source, &cached, namespaces, essential, Depth::Glance),
                list_all(&source, &exact, namespaces, essential, Depth::Metadata),
            )?;
            if from_cache.iter().all(|object| !uids.contains(object.uid())) {
                return Ok(Some([from_cache, from_etcd].concat()));
            }
            self.sleep(CACHE_POLL).await?;
        }
        Ok(None)
    }
}

/// What a move writes to: the selected objects, and those that must lose an owner in order to outlive it.
fn concerned(graph: &Graph) -> Vec<(&str, Fate)> {
    let loses_an_owner = |node: &Node| node.edges.iter().any(|edge| graph.nodes[edge.to].fate == Fate::Moved);
    graph
        .nodes
        .iter()
        .filter(|it| it.is_selected() || loses_an_owner(it))
        .map(|it| (it.uid.as_str(), it.fate))
        .collect()
}
