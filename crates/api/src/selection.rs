//! Parses a request's selection.

use ferry_graph::{Choice, Key, Kind, Namespaces, Pattern, Scope, Selector};
use tonic::Status;

use crate::discovery::Selection;
use crate::status::invalid;

/// Each entry costs lists or a pass over the graph. All namespaces can be had with one flag.
pub const MAX_ENTRIES: usize = 1000;
const MAX_CLUSTERS: usize = 10_000;
/// The names in a focus go into a URL.
pub const MAX_FOCUS: usize = 100;
const MAX_SELECTOR_LENGTH: usize = 4096;

/// Checks a selection, and turns it into the domain's type.
pub fn parse_selection(selection: Option<&Selection>) -> Result<Scope, Status> {
    let selection = selection.ok_or_else(|| invalid("selection", "name the namespaces, or set all_namespaces"))?;
    let field = "selection.namespaces";
    bounded(field, &selection.namespaces)?;
    if let Some(name) = selection.namespaces.iter().find(|name| !is_dns_label(name)) {
        return Err(invalid(field, format!("{name:?} is not a namespace name: use up to 63 of a-z, 0-9 and '-'")));
    }
    let namespaces = match (selection.all_namespaces, selection.namespaces.is_empty()) {
        (true, true) => Namespaces::All,
        (false, false) => Namespaces::Only(selection.namespaces.iter().cloned().collect()),
        _ => return Err(invalid(field, "either name namespaces or set all_namespaces")),
    };
    let include_kinds = parse_kinds("selection.include_kinds", &selection.include_kinds)?;
    let include_objects = parse_patterns("selection.include_objects", &selection.include_objects)?;
    if let Some(pattern) = include_objects.iter().find(|pattern| !pattern.names_an_object()) {
        return Err(invalid("selection.include_objects", format!("{pattern} names no object; write KIND/NAME")));
    }
    let drop_owners = parse_patterns("selection.drop_owners", &selection.drop_owners)?;
    let accept_gitops = selection.accept_gitops;
    let choice = parse_choice("selection.", &selection.clusters, &selection.selector)?;
    Ok(Scope { namespaces, choice, everything: false, include_kinds, include_objects, drop_owners, accept_gitops })
}

/// Parses the fields `clusters` and `selector`, whose paths begin with `prefix`.
pub fn parse_choice(prefix: &str, clusters: &[String], selector: &str) -> Result<Choice, Status> {
    let field = format!("{prefix}clusters");
    if clusters.len() > MAX_CLUSTERS {
        return Err(invalid(&field, format!("give at most {MAX_CLUSTERS}")));
    }
    let key = |text: &String| match text.trim().split('/').collect::<Vec<_>>()[..] {
        [name] if name.split('.').all(is_dns_label) => Ok(Key::cluster("", name)),
        [namespace, name] if is_dns_label(namespace) && name.split('.').all(is_dns_label) => {
            Ok(Key::cluster(namespace, name))
        }
        _ => Err(invalid(&field, format!("{text:?} is not a Cluster's NAME or NAMESPACE/NAME"))),
    };
    let names = clusters.iter().map(key).collect::<Result<_, _>>()?;
    Ok(Choice { names, selector: parse_selector(&format!("{prefix}selector"), selector)? })
}

/// Parses a label selector. The empty text is none.
pub fn parse_selector(field: &str, text: &str) -> Result<Option<Selector>, Status> {
    if text.len() > MAX_SELECTOR_LENGTH {
        return Err(invalid(field, format!("give at most {MAX_SELECTOR_LENGTH} bytes")));
    }
    let selector = (!text.is_empty()).then(|| text.parse::<Selector>());
    selector.transpose().map_err(|error| invalid(field, error.to_string()))
}

/// Parses the kinds and objects in one field of a request.
pub fn parse_patterns(field: &str, texts: &[String]) -> Result<Vec<Pattern>, Status> {
    bounded(field, texts)?;
    texts.iter().map(|text| text.parse::<Pattern>().map_err(|error| invalid(field, error.to_string()))).collect()
}

/// Parses a field that takes kinds alone.
pub fn parse_kinds(field: &str, texts: &[String]) -> Result<Vec<Pattern>, Status> {
    let kinds = parse_patterns(field, texts)?;
    match kinds.iter().find(|pattern| pattern.names_an_object()) {
        Some(pattern) => Err(invalid(field, format!("{pattern} names an object, not a kind"))),
        None => Ok(kinds),
    }
}

/// Parses the kinds that are to stay behind.
pub fn parse_left_kinds(field: &str, texts: &[String]) -> Result<Vec<Pattern>, Status> {
    let kinds = parse_kinds(field, texts)?;
    let is_core = |it: &&Pattern| it.is_of(&Kind::secret()) || it.is_of(&Kind::config_map());
    match kinds.iter().find(is_core) {
        Some(pattern) => Err(invalid(field, format!("{pattern} cannot stay: a Cluster's keys are among them"))),
        None => Ok(kinds),
    }
}

/// Checks the names that a graph request narrows its lists to.
pub fn check_focus(names: &[String]) -> Result<(), Status> {
    let fits = names.len() <= MAX_FOCUS && names.iter().all(|name| is_cluster_label(name));
    if fits { Ok(()) } else { Err(invalid("focus", format!("give at most {MAX_FOCUS} names of Clusters"))) }
}

/// Whether a text can be both the name of a Cluster and the value of a label.
pub fn is_cluster_label(name: &str) -> bool {
    name.len() <= 63 && name.split('.').all(is_dns_label)
}

/// Whether a text can be the name of a namespace.
pub fn is_dns_label(name: &str) -> bool {
    let allowed = |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'-';
    (1..=63).contains(&name.len()) && name.bytes().all(allowed) && !name.starts_with('-') && !name.ends_with('-')
}

fn bounded(field: &str, entries: &[String]) -> Result<(), Status> {
    if entries.len() > MAX_ENTRIES { Err(invalid(field, format!("give at most {MAX_ENTRIES}"))) } else { Ok(()) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bad_selection_names_its_field() {
        let fleet = Selection { namespaces: vec!["fleet".into()], ..Default::default() };
        assert!(parse_selection(Some(&fleet)).is_ok());
        let cases = [
            (Selection::default(), "selection.namespaces"),
            (Selection { all_namespaces: true, ..fleet.clone() }, "selection.namespaces"),
            (Selection { namespaces: vec!["../secrets".into()], ..fleet.clone() }, "selection.namespaces"),
            (Selection { namespaces: vec!["a".into(); MAX_ENTRIES + 1], ..fleet.clone() }, "selection.namespaces"),
            (Selection { include_kinds: vec!["Widget/a".into()], ..fleet.clone() }, "selection.include_kinds"),
            (Selection { include_objects: vec!["Widget".into()], ..fleet.clone() }, "selection.include_objects"),
            (Selection { clusters: vec![String::new()], ..fleet.clone() }, "selection.clusters"),
            (Selection { clusters: vec!["a/b/c".into()], ..fleet.clone() }, "selection.clusters"),
            (Selection { selector: " ".into(), ..fleet.clone() }, "selection.selector"),
            (Selection { drop_owners: vec!["a//b".into()], ..fleet.clone() }, "selection.drop_owners"),
        ];
        for (selection, field) in cases {
            let error = parse_selection(Some(&selection)).unwrap_err();
            assert!(error.message().starts_with(field), "{selection:?}: {error}");
        }
    }
}
