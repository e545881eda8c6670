//! Reads from a live text what stands where a text of the release has markers.

use std::collections::HashMap;

use regex::Regex;

use super::marker;

const FEATURE_GATES: &str = "--feature-gates=";

/// Positions of references, with the text found for each.
type Found<'a> = Vec<(usize, &'a str)>;

pub(super) fn read<'a>(pattern: &str, live: &'a str) -> Found<'a> {
    if let Some(position) = marker::alone(pattern.trim_end()) {
        let line_break = &pattern[pattern.trim_end().len()..];
        return vec![(position, live.strip_suffix(line_break).unwrap_or(live))];
    }
    if let Some((gates, live_gates)) = feature_gates(pattern, live) {
        return by_piece(gates.split(','), live_gates.split(','));
    }
    exactly(pattern, live).unwrap_or_else(|| by_piece(pattern.lines(), live.lines()))
}

/// Reads only the repository. The name and the tag are the release's, or the upgrade would run the old program.
pub(super) fn read_image<'a>(pattern: &str, live: &'a str) -> Found<'a> {
    let repositories = pattern.rsplit_once('/').zip(live.rsplit_once('/'));
    repositories.and_then(|((pattern, _), (live, _))| exactly(pattern, live)).unwrap_or_default()
}

/// Both lists of gates, if the texts are such lists, with or without their flag.
fn feature_gates<'p, 'a>(pattern: &'p str, live: &'a str) -> Option<(&'p str, &'a str)> {
    let flagged = pattern.strip_prefix(FEATURE_GATES).zip(live.strip_prefix(FEATURE_GATES));
    let is_gate = |it: &str| it.split_once('=').is_some_and(|(_, value)| value == "true" || value == "false");
    let bare = live.split(',').all(is_gate).then_some((pattern, live));
    // One variable may also stand for the whole list.
    flagged.or(bare).filter(|(gates, _)| gates.contains('='))
}

/// `None` unless all the text around the markers is the same. No marker stands for a line break.
fn exactly<'a>(pattern: &str, live: &'a str) -> Option<Found<'a>> {
    matched(pattern, &expression(pattern)?, live)
}

/// For lines and feature gates, which releases add, drop and reorder. The second piece of one shape takes the second
/// live piece of that shape.
fn by_piece<'p, 'a>(pieces: impl Iterator<Item = &'p str>, live: impl Iterator<Item = &'a str> + Clone) -> Found<'a> {
    let mut found = Vec::new();
    let mut seen = HashMap::new();
    for piece in pieces.map(str::trim) {
        let shape = marker::literals(piece);
        // A marker with nothing around it would match any piece.
        if shape.len() == 1 || shape.concat().is_empty() {
            continue;
        }
        let Some(expression) = expression(piece) else { continue };
        let earlier = seen.entry(shape).or_insert(0);
        let mut matches = live.clone().filter_map(|live| matched(piece, &expression, live.trim()));
        found.extend(matches.nth(*earlier).unwrap_or_default());
        *earlier += 1;
    }
    found
}

fn expression(pattern: &str) -> Option<Regex> {
    let literals: Vec<String> = marker::literals(pattern).into_iter().map(regex::escape).collect();
    Regex::new(&format!("^{}$", literals.join("(.*?)"))).ok()
}

fn matched<'a>(pattern: &str, expression: &Regex, live: &'a str) -> Option<Found<'a>> {
    let captures = expression.captures(live)?;
    let texts = captures.iter().skip(1).flatten().map(|capture| capture.as_str());
    Some(marker::positions(pattern).into_iter().zip(texts).collect())
}
