//! One file of rules, as its author writes it.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::name::{Name, is_qualified_name};
use crate::Kind;

/// Cluster API's own kinds outside its main group. Each holds state that nothing makes again.
pub(super) const CANNOT_STAY: [(&str, &str); 4] = [
    ("IPAddress", "ipam.cluster.x-k8s.io"),
    ("IPAddressClaim", "ipam.cluster.x-k8s.io"),
    ("ClusterResourceSet", "addons.cluster.x-k8s.io"),
    ("ClusterResourceSetBinding", "addons.cluster.x-k8s.io"),
];

/// The rules of one project, or of one user.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RuleFile {
    /// What graphs and findings call it.
    pub name: Arc<str>,
    /// A later rule wins over an earlier one, key by key.
    pub rules: Vec<Rule>,
}

/// What is special about one kind, or about all that fit a wildcard.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
#[non_exhaustive]
pub struct Rule {
    /// `Kind.group`. The kind may begin with `*`, and the group may begin or end with it.
    pub kind: String,
    /// Where the rule's facts can be checked.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub source: String,
    /// Forget what earlier rules say about the kind.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub replaces: bool,
    /// Stands in for the labels on its CRD.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub moves: Option<Moves>,
    /// Its state lives in its status.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub copy_status: Option<bool>,
    /// The annotation that stops its controller, whatever the value.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pause: Option<String>,
    /// What its provider writes on it when its Cluster is paused. A snapshot writes that into its copy.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub on_pause: Option<OnPause>,
    /// What it hands out, and two running copies would hand out twice.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hands_out: Option<String>,
    /// The Machines that it owns never get a node.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub machines_have_no_node: Option<bool>,
    /// What a person must see to, since Ferry cannot.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub warning: Option<String>,
    /// The other objects that it names.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub names: Vec<Name>,
}

/// An annotation that a provider sets in answer to a pause.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
#[non_exhaustive]
pub struct OnPause {
    /// Its key.
    pub annotation: String,
    /// Its value. Without one, it is the object's status as JSON.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub value: Option<String>,
    /// The annotation in which the provider keeps the earlier value, to put it back after the pause.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub keeps_old_in: Option<String>,
}

/// When the objects of a kind move.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Moves {
    /// Each does, with its dependents, as under the `move-hierarchy` label.
    Always,
    /// If a moving object owns it or needs it, as under clusterctl's plain label.
    WhenTied,
    /// They stay, and that is no loss.
    Never,
}

/// A text that is no [`RuleFile`].
#[derive(Debug, thiserror::Error)]
#[error("{0:.500}")]
pub struct InvalidRules(String);

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Document<R> {
    rules: R,
}

impl RuleFile {
    /// Reads YAML or JSON.
    pub fn parse(name: &str, text: &str) -> Result<Self, InvalidRules> {
        let Document::<Vec<Rule>> { rules } =
            serde_saphyr::from_str(text).map_err(|error| InvalidRules(error.without_snippet().to_string()))?;
        for rule in &rules {
            rule.check().map_err(|problem| InvalidRules(format!("the rule for {:?}: {problem}", rule.kind)))?;
        }
        Ok(Self { name: name.into(), rules })
    }

    /// The rules that an option stands for.
    pub(super) fn of_option<'a>(flag: &str, moves: Moves, kinds: impl Iterator<Item = &'a Kind>) -> Self {
        let names = kinds.map(|kind| format!("{}.{}", kind.name, kind.group));
        let rules = names.map(|kind| Rule { kind, moves: Some(moves), ..Rule::default() });
        Self { name: flag.into(), rules: rules.collect() }
    }

    /// What [`RuleFile::parse`] reads, as JSON.
    pub fn text(&self) -> String {
        serde_json::to_string(&Document { rules: &self.rules }).expect("a rule has only text keys")
    }
}

impl Rule {
    /// Whether it is about a kind. No rule is about the core group.
    pub fn covers(&self, group: &str, kind: &str) -> bool {
        let Some((kinds, groups)) = self.kind.split_once('.') else { return false };
        !group.is_empty() && fits(kinds, kind) && fits(groups, group)
    }

    /// A rule that silently fitted nothing would leave its author believing in it.
    fn check(&self) -> Result<(), String> {
        let (kind, group) = self.kind.split_once('.').ok_or("write its kind as Kind.group")?;
        let plain_kind = kind.strip_prefix('*').unwrap_or(kind);
        let is_capital = kind.starts_with(|it: char| it == '*' || it.is_ascii_uppercase());
        if !is_capital || !plain_kind.chars().all(|it| it.is_ascii_alphanumeric()) {
            return Err("write the kind as in a manifest, such as BareMetalHost; it may begin with *".into());
        }
        let plain_group = group.strip_prefix('*').or(group.strip_suffix('*')).unwrap_or(group);
        let is_of_group = |it: char| it.is_ascii_lowercase() || it.is_ascii_digit() || "-.".contains(it);
        if group.is_empty() || !plain_group.chars().all(is_of_group) {
            return Err("write the group without a version, such as metal3.io; it may begin or end with *".into());
        }
        if group == "cluster.x-k8s.io" && self.changes_how_it_moves() {
            return Err("for Cluster API's own kinds, a rule may only have names and a warning".into());
        }
        if self.moves == Some(Moves::Never) && CANNOT_STAY.contains(&(kind, group)) {
            return Err("Cluster API's own kinds cannot be left behind".into());
        }
        if self.pause.as_ref().is_some_and(|annotation| !is_qualified_name(annotation)) {
            return Err("its pause must be the key of an annotation".into());
        }
        let mut answered = self.on_pause.iter().flat_map(|it| [&it.annotation].into_iter().chain(&it.keeps_old_in));
        if !answered.all(|annotation| is_qualified_name(annotation)) {
            return Err("its onPause must name the keys of annotations".into());
        }
        self.names.iter().try_for_each(Name::check)
    }

    pub(super) fn changes_how_it_moves(&self) -> bool {
        self.moves.is_some() || self.copy_status.is_some() || self.pause.is_some() || self.hands_out.is_some()
    }
}

fn fits(pattern: &str, text: &str) -> bool {
    match (pattern.strip_prefix('*'), pattern.strip_suffix('*')) {
        (Some(suffix), _) => text.ends_with(suffix),
        (None, Some(prefix)) => text.starts_with(prefix),
        (None, None) => text == pattern,
    }
}
