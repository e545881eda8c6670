//! Cuts a fleet into waves.

use std::collections::BTreeMap;

use crate::{Graph, Key};

impl Graph {
    /// The selected Clusters by name, `size` to a wave. Inseparable Clusters share a wave, however many they are.
    pub fn waves(&self, size: usize) -> Vec<Vec<Key>> {
        let mut groups: BTreeMap<usize, Vec<Key>> = BTreeMap::new();
        for (at, node) in self.nodes.iter().enumerate().filter(|(_, node)| node.key.is_cluster() && node.is_selected())
        {
            groups.entry(node.cohort.unwrap_or(at)).or_default().push(node.key.clone());
        }
        let mut waves: Vec<Vec<Key>> = Vec::new();
        for group in groups.into_values() {
            match waves.last_mut() {
                Some(wave) if wave.len() + group.len() <= size => wave.extend(group),
                _ => waves.push(group),
            }
        }
        waves
    }
}
