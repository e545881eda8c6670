//! What selection has learned besides the graph.

use std::collections::HashMap;
use std::sync::Arc;

use crate::links::Links;
use crate::rules::Relation;
use crate::{Finding, Key, Reason};

/// Why a graph is as it is, and whether now is the time to move it.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Explanation {
    /// The file of the rule that decided an object's fate, where one did.
    pub rules: HashMap<Key, Arc<str>>,
    /// What the status of the selected objects says against moving them now.
    pub unready: Vec<Finding>,
}

impl Explanation {
    pub(crate) fn new(links: &Links<'_>, reasons: &[Reason]) -> Self {
        let mut explanation = Self::default();
        let mut decided = |node: usize, file: &Arc<str>| {
            explanation.rules.entry(links.facts[node].key.clone()).or_insert_with(|| file.clone());
        };
        for (node, object) in links.facts.iter().enumerate() {
            if let Some((_, file)) = &object.moves
                && (reasons[node].is_selected() || object.stays_by_rule())
            {
                decided(node, file);
            }
        }
        let selected = || links.facts.iter().enumerate().filter(|(node, _)| reasons[*node].is_selected());
        for (node, object) in selected() {
            for (relation, key, file) in &object.ruled_names {
                match (relation, links.named(key)) {
                    (Relation::Needs, Some(needed)) if reasons[needed] == Reason::Referenced => decided(needed, file),
                    (Relation::BelongsTo, Some(_)) if reasons[node] != Reason::Owned => decided(node, file),
                    _ => {}
                }
            }
        }
        explanation.unready = selected().filter_map(|(_, object)| object.unready.as_deref().cloned()).collect();
        explanation
    }
}
