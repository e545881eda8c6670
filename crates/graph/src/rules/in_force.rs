//! The rules that an operation goes by, and what they add up to for one kind.

use std::sync::{Arc, LazyLock};

use serde::{Deserialize, Serialize};

use super::file::{CANNOT_STAY, Moves, OnPause, RuleFile};
use super::name::Name;
use crate::{Code, Definition, Finding, Key, Kind, Pattern};

macro_rules! shipped {
    ($($name:literal),*) => {
        [$(($name, include_str!(concat!("../../rules/", $name, ".yaml")))),*]
    };
}

static SHIPPED: LazyLock<Rules> = LazyLock::new(|| {
    let files = shipped![
        "conventions",
        "aws",
        "azure",
        "etcdadm",
        "helm-addon",
        "hetzner",
        "ipam-in-cluster",
        "kamaji",
        "metal3",
        "openstack",
        "policy-reports",
        "sidero",
        "tinkerbell",
        "vsphere"
    ];
    Rules::only(files.map(|(name, text)| RuleFile::parse(name, text).expect("a test reads every shipped file")))
});

/// Files of rules, of which the later win. Clones are cheap. The default is those that Ferry ships.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rules(Arc<[RuleFile]>);

/// All that the rules say about one kind. A name beside a value is that of the file which says it.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct KindRules<'a> {
    /// When its objects move.
    pub moves: Option<(Moves, &'a Arc<str>)>,
    /// Whether its status is copied.
    pub copies_status: bool,
    /// The annotation that pauses it.
    pub pause: Option<&'a str>,
    /// What its provider writes in answer to a pause.
    pub on_pause: Option<&'a OnPause>,
    /// What it hands out.
    pub hands_out: Option<&'a str>,
    /// Whether its Machines never get a node.
    pub machines_have_no_node: bool,
    /// What a person must see to.
    pub warning: Option<&'a str>,
    /// The other objects that it names.
    pub names: Vec<(&'a Name, &'a Arc<str>)>,
}

impl Default for Rules {
    fn default() -> Self {
        SHIPPED.clone()
    }
}

impl Rules {
    /// These files, without the shipped ones.
    pub fn only(files: impl IntoIterator<Item = RuleFile>) -> Self {
        Self(files.into_iter().collect())
    }

    /// The same with more files, which win.
    #[must_use]
    pub fn with(&self, more: impl IntoIterator<Item = RuleFile>) -> Self {
        Self::only(self.0.iter().cloned().chain(more))
    }

    /// The same with what the options say of some kinds, and the blockers for options that cannot be obeyed.
    pub fn with_options(&self, kinds: &[&Kind], included: &[Pattern], left: &[Pattern]) -> (Self, Vec<Finding>) {
        let named = |patterns: &[Pattern], kind: &Kind| patterns.iter().any(|pattern| pattern.is_of(kind));
        let kinds = || kinds.iter().copied();
        let overruled = kinds().filter(|it| named(included, it) && self.of_kind(&it.group, &it.name).stays());
        let rules = self.with([
            RuleFile::of_option("--include-kind", Moves::WhenTied, overruled),
            RuleFile::of_option("--leave-kind", Moves::Never, kinds().filter(|it| named(left, it))),
        ]);
        let fault = |kind: &Kind| {
            if named(included, kind) {
                Some(format!("{kind} is both included and left"))
            } else {
                (!rules.of_kind(&kind.group, &kind.name).stays()).then(|| format!("{kind} cannot be left behind"))
            }
        };
        let faults = kinds().filter(|it| named(left, it)).filter_map(fault);
        let findings = faults.map(|it| Finding::blocker(Code::KindNotPermitted, it, "correct --leave-kind")).collect();
        (rules, findings)
    }

    /// Its files, in order.
    pub fn files(&self) -> &[RuleFile] {
        &self.0
    }

    /// What holds for the kind of an object.
    pub fn of(&self, key: &Key) -> KindRules<'_> {
        self.of_kind(&key.group, &key.kind)
    }

    /// What holds for a kind.
    pub fn of_kind(&self, group: &str, kind: &str) -> KindRules<'_> {
        let mut sum = KindRules::default();
        for RuleFile { name: file, rules } in self.files() {
            for rule in rules.iter().filter(|rule| rule.covers(group, kind)) {
                // Not even a wildcard may leave the Machines behind, or copy a Cluster's status.
                if group == "cluster.x-k8s.io" && rule.changes_how_it_moves() {
                    continue;
                }
                if rule.replaces {
                    sum = KindRules::default();
                }
                let moves = rule.moves.filter(|it| *it != Moves::Never || !CANNOT_STAY.contains(&(kind, group)));
                sum.moves = moves.map(|moves| (moves, file)).or(sum.moves);
                sum.copies_status = rule.copy_status.unwrap_or(sum.copies_status);
                sum.pause = rule.pause.as_deref().or(sum.pause);
                sum.on_pause = rule.on_pause.as_ref().or(sum.on_pause);
                sum.hands_out = rule.hands_out.as_deref().or(sum.hands_out);
                sum.machines_have_no_node = rule.machines_have_no_node.unwrap_or(sum.machines_have_no_node);
                sum.warning = rule.warning.as_deref().or(sum.warning);
                sum.names.extend(rule.names.iter().map(|name| (name, file)));
            }
        }
        sum
    }
}

impl KindRules<'_> {
    /// Whether its objects can be selected, given what its CRD says.
    pub fn selects(&self, definition: &Definition) -> bool {
        self.moves.map_or(definition.selectable, |(moves, _)| moves != Moves::Never)
    }

    /// Whether its objects stay, whatever they are tied to.
    pub fn stays(&self) -> bool {
        matches!(self.moves, Some((Moves::Never, _)))
    }
}
