//! Keeps the values of variables out of messages.

use serde::{Deserialize, Serialize};

use super::Component;

/// Hiding a shorter value would garble a message, and show the value by its gaps.
const SHORTEST_HIDDEN: usize = 4;

/// The values of the variables that went into some objects.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Secrets(Vec<String>);

impl Secrets {
    /// Adds values. Each is kept line by line, because a message may escape the line breaks.
    pub fn extend(&mut self, values: &[String]) {
        let lines = values.iter().flat_map(|value| value.lines()).map(str::trim);
        for line in lines.filter(|line| !line.is_empty()) {
            let as_go_quotes_it = line.replace('\\', "\\\\").replace('"', "\\\"");
            self.0.extend([line.to_owned(), as_go_quotes_it]);
        }
        // The longest is first, since it may hold another.
        self.0.sort_by_key(|value| std::cmp::Reverse(value.len()));
        self.0.dedup();
    }

    /// Adds the arguments and the environment of a live workload, any of which may have come from a variable.
    pub fn extend_from(&mut self, workload: &Component) {
        let containers =
            ["containers", "initContainers"].map(|it| workload.items(&format!("/spec/template/spec/{it}")));
        for container in containers.into_iter().flatten() {
            let items = |list: &str| container[list].as_array().into_iter().flatten();
            let arguments = items("args").filter_map(|it| Some(it.as_str()?.split_once('=')?.1));
            let environment = items("env").filter_map(|it| it["value"].as_str());
            self.extend(&Vec::from_iter(arguments.chain(environment).map(str::to_owned)));
        }
    }

    /// Whether a field's value holds any of them, or is a part of one.
    pub fn overlap(&self, text: &str) -> bool {
        self.0.iter().any(|value| text.contains(value) || value.contains(text))
    }

    /// A message without them. An API server quotes the values that it refuses.
    pub fn hide(&self, message: &str) -> String {
        let hidden = self.0.iter().filter(|value| value.len() >= SHORTEST_HIDDEN);
        hidden.fold(message.to_owned(), |message, value| message.replace(value, "[hidden]"))
    }
}
