//! Machine type aliases, such as `mi.{size}` for `m7i.{size}`.

use std::cmp::Reverse;
use std::collections::HashSet;

use crate::limits::MAX_TEMPLATE_BYTES;

/// The aliases of one cloud, in the order in which they are tried.
#[derive(Clone, Debug, Default)]
pub(crate) struct Aliases(Vec<Alias>);

#[derive(Clone, Debug)]
pub(crate) struct Alias {
    source: String,
    input: Vec<Part>,
    output: Vec<Part>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Part {
    Literal(String),
    Placeholder(String),
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum Malformed {
    #[error("a template is empty")]
    Empty,
    #[error("a template is longer than the limit of {MAX_TEMPLATE_BYTES} bytes")]
    TooLong,
    #[error("a template has unbalanced braces")]
    Braces,
    #[error("a placeholder's name must consist of letters, digits and _")]
    Name,
    #[error("a template repeats the placeholder {{{0}}}")]
    Repeated(String),
    #[error("the input has two placeholders with nothing between them")]
    Adjacent,
    #[error("the output uses {{{0}}}, which the input lacks")]
    Unbound(String),
}

impl Aliases {
    pub fn new(mut aliases: Vec<Alias>) -> Self {
        aliases.sort_by_cached_key(|alias| {
            let literals = alias.input.iter().map(|part| match part {
                Part::Literal(text) => text.chars().count(),
                Part::Placeholder(_) => 0,
            });
            (placeholders(&alias.input).count(), Reverse(literals.sum::<usize>()), alias.source.clone())
        });
        Self(aliases)
    }

    pub fn resolve(&self, machine: &str) -> String {
        self.0.iter().find_map(|alias| alias.apply(machine)).unwrap_or_else(|| machine.to_owned())
    }

    /// Whether `machine` is an alias that gave `actual` before it was pointed at another generation.
    pub fn may_have_given(&self, machine: &str, actual: &str) -> bool {
        self.0.iter().find_map(|alias| alias.has_sizes_of(machine, actual)).unwrap_or(false)
    }
}

impl Alias {
    pub fn parse(source: &str, target: &str) -> Result<Self, Malformed> {
        let (input, output) = (template(source)?, template(target)?);
        if input.windows(2).any(|pair| matches!(pair, [Part::Placeholder(_), Part::Placeholder(_)])) {
            return Err(Malformed::Adjacent);
        }
        if let Some(name) = placeholders(&output).find(|name| !placeholders(&input).any(|bound| bound == *name)) {
            return Err(Malformed::Unbound(name.to_owned()));
        }
        Ok(Self { source: source.to_owned(), input, output })
    }

    /// Whether `actual` has each placeholder's value where the output would. `None` if this alias is not for `machine`.
    fn has_sizes_of(&self, machine: &str, actual: &str) -> Option<bool> {
        let bound = bind(&self.input, machine, &mut HashSet::new())?;
        let fits = |pair: &[Part]| {
            let [Part::Literal(before), Part::Placeholder(name)] = pair else { return None };
            let size = format!("{}{}", before.chars().last()?, bound.iter().find(|(key, _)| key == name)?.1);
            Some(actual.split_once(&size).is_some_and(|(_, rest)| !rest.starts_with(|c: char| c.is_ascii_digit())))
        };
        Some(self.output.windows(2).filter_map(fits).all(|fits| fits))
    }

    fn apply(&self, machine: &str) -> Option<String> {
        let bound = bind(&self.input, machine, &mut HashSet::new())?;
        let fill = self.output.iter().map(|part| match part {
            Part::Literal(text) => Some(text.as_str()),
            Part::Placeholder(name) => bound.iter().find(|(key, _)| key == name).map(|(_, value)| *value),
        });
        fill.collect()
    }
}

fn placeholders(parts: &[Part]) -> impl Iterator<Item = &str> {
    parts.iter().filter_map(|part| if let Part::Placeholder(name) = part { Some(name.as_str()) } else { None })
}

fn template(mut text: &str) -> Result<Vec<Part>, Malformed> {
    if text.len() > MAX_TEMPLATE_BYTES {
        return Err(Malformed::TooLong);
    }
    let mut parts = Vec::new();
    while !text.is_empty() {
        let (literal, rest) = text.split_at(text.find(['{', '}']).unwrap_or(text.len()));
        if !literal.is_empty() {
            parts.push(Part::Literal(literal.to_owned()));
            text = rest;
            continue;
        }
        let enclosed = rest.strip_prefix('{').and_then(|rest| rest.split_once('}'));
        let (name, rest) = enclosed.filter(|(name, _)| !name.contains('{')).ok_or(Malformed::Braces)?;
        if name.is_empty() || !name.bytes().all(|c| c.is_ascii_alphanumeric() || c == b'_') {
            return Err(Malformed::Name);
        }
        if placeholders(&parts).any(|earlier| earlier == name) {
            return Err(Malformed::Repeated(name.to_owned()));
        }
        parts.push(Part::Placeholder(name.to_owned()));
        text = rest;
    }
    if parts.is_empty() { Err(Malformed::Empty) } else { Ok(parts) }
}

/// Matches greedily. `dead_ends` keeps the backtracking from trying one position twice.
fn bind<'a>(
    parts: &'a [Part],
    text: &'a str,
    dead_ends: &mut HashSet<(usize, usize)>,
) -> Option<Vec<(&'a str, &'a str)>> {
    match parts {
        [] => text.is_empty().then(Vec::new),
        [Part::Literal(literal), rest @ ..] => bind(rest, text.strip_prefix(literal.as_str())?, dead_ends),
        [Part::Placeholder(name), rest @ ..] => {
            if !dead_ends.insert((parts.len(), text.len())) {
                return None;
            }
            let longest = text.bytes().take_while(u8::is_ascii_alphanumeric).count();
            (1..=longest).rev().find_map(|length| {
                let mut bound = bind(rest, &text[length..], dead_ends)?;
                bound.push((name, &text[..length]));
                Some(bound)
            })
        }
    }
}
