//! Carries the values of variables over from the live objects into a new release.
//!
//! Nothing records what an install was given, and the old release may be gone. So the new release is first rendered
//! with a marker for each reference to a variable, and each marker's place is looked up in the live objects. What is
//! found there is put into the parsed objects, where no quoting can go wrong.

mod marker;
mod pattern;
mod search;
mod secret;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::Value;

use self::marker::Values;
use self::search::Search;
use self::secret::KeptKeys;
use crate::render::require;
use crate::template::{Lookup, Reference, Template};
use crate::{Error, yaml};

/// Starts the names of the variables that stand for feature gates which the release sets without one.
const FIXED_GATE: &str = "ferry_fixed_gate_";

/// A release with its variables replaced.
pub(crate) struct Upgraded {
    pub objects: Vec<Value>,
    /// The values that came from the live objects.
    pub carried: Vec<String>,
}

pub(crate) fn substitute(components: &str, given: Lookup<'_>, live: &[Value]) -> Result<Upgraded, Error> {
    let template = Template::parse(&with_variables_for_gates(components))?;
    let references: Vec<&Reference> = template.references().collect();
    let has_given = |reference: &&Reference| reference.names().into_iter().any(|name| given(name).is_some());
    let is_given = |position: usize| references.get(position).is_some_and(has_given);

    let defaults = references.iter().map(|it| Value::from(it.expand(given))).enumerate().collect();
    let mut search = Search::new(defaults);
    let mut kept = KeptKeys::default();
    for object in probe(&template, &references, given)? {
        let Some(live) = search.counterpart(&object, live) else { continue };
        if object["kind"] == "Secret" {
            let live = secret::in_both_forms(live);
            kept.add(&object, &live, is_given);
            search.compare(&object, &live);
        } else {
            search.compare(&object, live);
        }
    }
    let mut found = search.found;
    found.retain(|position, _| *position < references.len() && !is_given(*position));

    let variables = variables(&references, &found, given);
    let lookup = |name: &str| given(name).or_else(|| variables.get(name).cloned());
    let is_settled = |position: usize| found.contains_key(&position) || kept.covers(position);
    require(&template, |name| {
        let mut places = references.iter().enumerate().filter(|(_, it)| it.name == name);
        lookup(name).is_some() || places.all(|(position, _)| is_settled(position))
    })?;

    let text = template.write(|position, reference| {
        // A place that is new in this release takes the value from another place. Only a word is safe as text, and
        // as text it gets the type that its new place needs.
        let moved = variables.get(reference.name.as_str()).filter(|it| reference.is_verbatim() && !is_word(it));
        if let Some(value) = moved {
            found.entry(position).or_insert_with(|| value.as_str().into());
        }
        if found.contains_key(&position) { marked(position, reference, given) } else { reference.expand(&lookup) }
    });
    let mut objects = yaml::objects(&text)?;
    for object in &mut objects {
        marker::fill(object, &found);
        kept.restore(object);
    }

    found.retain(|position, _| !references[*position].name.starts_with(FIXED_GATE));
    let mut carried = kept.values();
    carried.extend(found.values().map(marker::text_of));
    Ok(Upgraded { objects, carried })
}

/// Lets a gate such as `MachinePool=true` keep its live value in the same way as one that has a variable.
fn with_variables_for_gates(components: &str) -> String {
    static FLAG: LazyLock<Regex> = LazyLock::new(|| Regex::new("--feature-gates=.*").expect("the expression is valid"));
    static GATE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"([=,] *)([A-Za-z0-9]+)=(true|false)\b").expect("the expression is valid"));
    let with_variable = |gate: &Captures| format!("{0}{1}=${{{FIXED_GATE}{1}:={2}}}", &gate[1], &gate[2], &gate[3]);
    FLAG.replace_all(components, |flag: &Captures| GATE.replace_all(&flag[0], with_variable).into_owned()).into_owned()
}

/// The Secrets and the objects with variables, with a marker for each reference.
///
/// Given variables get markers too, since the live objects hold their old values.
fn probe(template: &Template, references: &[&Reference], given: Lookup<'_>) -> Result<Vec<Value>, Error> {
    let text = template.write(|position, reference| marked(position, reference, given));
    let mut objects = Vec::new();
    let mut untraceable = BTreeSet::new();
    for document in yaml::documents(&text) {
        let positions = marker::positions(document.text);
        if positions.is_empty() && !document.text.contains("Secret") {
            continue;
        }
        match document.object() {
            Ok(object) => objects.extend(object),
            // A variable stands for whole lines of YAML here. To take its default would silently change the object.
            Err(_) => untraceable.extend(positions.iter().filter_map(|it| references.get(*it)).map(|it| &it.name)),
        }
    }
    untraceable.retain(|name| given(name).is_none() && !name.starts_with(FIXED_GATE));
    if untraceable.is_empty() {
        Ok(objects)
    } else {
        Err(Error::UntraceableVariables(untraceable.into_iter().cloned().collect()))
    }
}

/// A new prefix stays as text, since it may hold YAML: AWS's is a key and the start of its value.
fn marked(position: usize, reference: &Reference, given: Lookup<'_>) -> String {
    let prefix = reference.prefixes(given).map(|(_, new)| new);
    prefix.unwrap_or_default() + &marker::at(position)
}

/// The variables whose values follow from what was found at their references.
fn variables<'a>(references: &[&'a Reference], found: &Values, given: Lookup<'_>) -> BTreeMap<&'a str, String> {
    let mut variables = BTreeMap::new();
    for (position, value) in found {
        let reference = references[*position];
        let prefix = match reference.prefixes(given) {
            Some((old, _)) => old,
            None if reference.is_verbatim() => String::new(),
            None => continue,
        };
        variables.entry(reference.name.as_str()).or_insert(prefix + &marker::text_of(value));
    }
    variables
}

fn is_word(value: &str) -> bool {
    value.chars().all(|it| it.is_ascii_alphanumeric())
}
