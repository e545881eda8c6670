//! Guesses which objects a spec or an annotation names, for the providers that have no rule.

use std::collections::{HashMap, HashSet};

use crate::references::Hint;
use crate::{Facts, Key};

/// Some objects, by the names that a hint could give them.
pub(crate) struct Candidates<'a> {
    facts: &'a [Facts],
    by_name: HashMap<(&'a str, &'a str), Vec<usize>>,
    /// The names of the other objects that a hint could just as well mean.
    rivals: HashSet<(&'a str, &'a str)>,
}

impl<'a> Candidates<'a> {
    pub fn new(facts: &'a [Facts], is_candidate: impl Fn(usize) -> bool, is_rival: impl Fn(usize) -> bool) -> Self {
        let name = |node: usize| (facts[node].key.namespace.as_str(), facts[node].key.name.as_str());
        let mut by_name: HashMap<_, Vec<usize>> = HashMap::new();
        for node in (0..facts.len()).filter(|&node| is_candidate(node)) {
            by_name.entry(name(node)).or_default().push(node);
        }
        let rivals = (0..facts.len()).filter(|&node| !by_name.is_empty() && is_rival(node)).map(name).collect();
        Self { facts, by_name, rivals }
    }

    /// The candidates that an object seems to name. A name that a rival has too counts only beside the kind.
    pub fn named_by(&self, namer: usize) -> Vec<usize> {
        let object = &self.facts[namer];
        let mut named = Vec::new();
        for hint in object.hints.iter().filter(|_| !self.by_name.is_empty()) {
            let (namespace, name) = hint.text.split_once('/').unwrap_or((&object.key.namespace, &hint.text));
            let is_clear = !self.rivals.contains(&(namespace, name));
            let found = [namespace, ""].into_iter().filter_map(|it| self.by_name.get(&(it, name))).flatten();
            named.extend(found.filter(|&&node| node != namer && (is_clear || says_kind(hint, &self.facts[node].key))));
        }
        named
    }
}

/// `hardwareName` says Hardware, and `hostRef` says BareMetalHost.
fn says_kind(hint: &Hint, key: &Key) -> bool {
    let kind = key.kind.to_lowercase();
    let stem = ["name", "ref"].into_iter().fold(&*hint.context, |it, suffix| it.strip_suffix(suffix).unwrap_or(it));
    hint.context.contains(&kind) || (!stem.is_empty() && *stem != *hint.context && kind.ends_with(stem))
}
