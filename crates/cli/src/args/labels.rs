//! The flag that labels an operation.

use std::collections::BTreeMap;

use clap::Args;

use super::usage::Usage;

#[derive(Debug, Default, Args)]
pub struct LabelFlags {
    /// Label the operation, so that `ferry operations list -l` finds it; repeatable
    #[arg(long = "label", value_name = "KEY=VALUE", value_parser = label)]
    labels: Vec<(String, String)>,
}

impl LabelFlags {
    /// The labels for a request. The mover checks their spelling.
    pub fn to_map(&self) -> Result<BTreeMap<String, String>, Usage> {
        let mut map = BTreeMap::new();
        for (key, value) in &self.labels {
            let earlier = map.insert(key.clone(), value.clone());
            if earlier.is_some_and(|earlier| earlier != *value) {
                return Err(Usage::TwoLabelValues(key.clone()));
            }
        }
        Ok(map)
    }
}

fn label(text: &str) -> Result<(String, String), &'static str> {
    let (key, value) = text.split_once('=').ok_or("write KEY=VALUE, such as team=platform")?;
    Ok((key.into(), value.into()))
}
