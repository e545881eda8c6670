//! The order of a copy. Deletion takes the reverse.

use serde::{Deserialize, Serialize};

use crate::{EdgeKind, Graph, Key};

/// A stage ends before the next begins. Within one, an object waits only for its owners.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Stage {
    /// ClusterClasses and their templates, which Cluster API's webhook reads when a Cluster is written.
    Classes,
    /// Clusters. Controllers find the pause of everything else through them.
    Clusters,
    /// Everything else.
    Members,
    /// ClusterResourceSetBindings. Their controller deletes one whose Cluster is not yet in its cache.
    Bindings,
}

impl Stage {
    /// Every stage, in order.
    pub const ALL: [Self; 4] = [Self::Classes, Self::Clusters, Self::Members, Self::Bindings];

    /// The stage of an object that nothing pulls forward.
    pub fn of(key: &Key) -> Self {
        if key.is_class() {
            Self::Classes
        } else if key.is_cluster() {
            Self::Clusters
        } else if key.is_binding() {
            Self::Bindings
        } else {
            Self::Members
        }
    }
}

/// The copy of one node.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Step {
    /// The node's position in the graph.
    pub node: usize,
    /// Its stage.
    pub stage: Stage,
    /// The hard and soft owners that must exist first.
    pub after: Vec<usize>,
    /// Owners that close a cycle. The node is created without them, and linked once they exist.
    pub linked_later: Vec<usize>,
}

#[derive(Clone, Copy, PartialEq)]
enum Visit {
    Waiting,
    Open,
    Done,
}

impl Graph {
    /// The selected nodes by stage, each after its owners.
    pub fn order(&self) -> Vec<Step> {
        let mut steps = self.owners_first();
        let mut stages: Vec<Stage> = self.nodes.iter().map(|node| Stage::of(&node.key)).collect();
        for class in self.nodes.iter().filter(|node| node.key.is_class() && node.is_selected()) {
            let templates = class.edges.iter().filter(|edge| edge.kind == EdgeKind::Reference);
            templates.for_each(|edge| stages[edge.to] = Stage::Classes);
        }
        // Nothing pauses a cluster-scoped object, and its webhook may look for what it names. So it comes before
        // the Clusters' members, and after what it needs itself.
        for node in self.nodes.iter().filter(|node| node.is_selected()) {
            for edge in node.edges.iter().filter(|edge| edge.kind == EdgeKind::Reference) {
                if node.key.namespace.is_empty() {
                    stages[edge.to] = Stage::Classes;
                } else if self.nodes[edge.to].key.namespace.is_empty() {
                    stages[edge.to] = stages[edge.to].min(Stage::Clusters);
                }
            }
        }
        // Dependents come first here, so a node's stage is final before it is handed to its owners.
        for step in steps.iter_mut().rev() {
            step.stage = stages[step.node];
            step.after.iter().for_each(|&owner| stages[owner] = stages[owner].min(step.stage));
        }
        steps.sort_by_key(|step| step.stage);
        steps
    }

    /// A depth-first walk up the owners, without recursion: a chain of owners can be as long as the graph.
    fn owners_first(&self) -> Vec<Step> {
        let mut visits = vec![Visit::Waiting; self.nodes.len()];
        let mut steps = Vec::new();
        let mut path: Vec<(Step, usize)> = Vec::new();
        let open = |node| (Step { node, stage: Stage::Members, after: Vec::new(), linked_later: Vec::new() }, 0);

        for start in 0..self.nodes.len() {
            if visits[start] != Visit::Waiting || !self.nodes[start].is_selected() {
                continue;
            }
            visits[start] = Visit::Open;
            path.push(open(start));
            while let Some((step, next_edge)) = path.last_mut() {
                let Some(edge) = self.nodes[step.node].edges.get(*next_edge) else {
                    visits[step.node] = Visit::Done;
                    steps.extend(path.pop().map(|(step, _)| step));
                    continue;
                };
                *next_edge += 1;
                if edge.kind == EdgeKind::Reference || !self.nodes[edge.to].is_selected() {
                    continue;
                }
                match visits[edge.to] {
                    Visit::Open if edge.kind == EdgeKind::Owner => step.linked_later.push(edge.to),
                    Visit::Open => {}
                    Visit::Done => step.after.push(edge.to),
                    Visit::Waiting => {
                        step.after.push(edge.to);
                        visits[edge.to] = Visit::Open;
                        path.push(open(edge.to));
                    }
                }
            }
        }
        steps
    }
}
