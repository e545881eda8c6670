//! Cuts a fleet into waves.

use std::collections::BTreeMap;

use crate::{Graph, Key};

impl Graph {
    /// The selected Clusters by name, `size` to a wave. A cohort is never cut, so one that is larger is a wave alone.
    pub fn waves(&self, size: usize) -> Vec<Vec<Key>> {
        let mut cohorts: BTreeMap<usize, Vec<Key>> = BTreeMap::new();
        for (at, node) in self.nodes.iter().enumerate().filter(|(_, node)| node.key.is_cluster() && node.is_selected())
        {
            cohorts.entry(node.cohort.unwrap_or(at)).or_default().push(node.key.clone());
        }
        let mut waves: Vec<Vec<Key>> = Vec::new();
        for cohort in cohorts.into_values() {
            match waves.last_mut() {
                Some(wave) if wave.len() + cohort.len() <= size => wave.extend(cohort),
                _ => waves.push(cohort),
            }
        }
        waves
    }
}
