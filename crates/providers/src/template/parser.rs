//! Splits text into literals and references.

use super::operators::{CASES, DEFAULTS, LENGTH, REPLACEMENTS, SUBSTRING, TRIMS};
use super::{Part, Reference, Template};
use crate::Error;

/// References nest by recursion, so their depth bounds the stack.
const MAX_DEPTH: usize = 16;
const TEXT_ESCAPES: &[&str] = &["$$"];
const REPLACEMENT_ESCAPES: &[&str] = &["$$", r"\/", r"\\"];

pub(super) fn parse(text: &str) -> Result<Template, Error> {
    let mut parser = Parser { rest: text, open: Vec::new() };
    parser.template(&[], TEXT_ESCAPES).ok_or_else(|| {
        let remaining = parser.open.first().copied().unwrap_or_default();
        let before = &text[..text.len() - remaining];
        Error::Substitution { line: before.matches('\n').count() + 1 }
    })
}

struct Parser<'a> {
    rest: &'a str,
    /// For each reference that is not closed yet, how much text was left at its start.
    open: Vec<usize>,
}

impl Parser<'_> {
    /// Reads up to one of `ends`, or to the end of the text. An escape stands for its second character.
    fn template(&mut self, ends: &[char], escapes: &[&'static str]) -> Option<Template> {
        let mut parts = Vec::new();
        while !self.rest.is_empty() && !self.rest.starts_with(ends) {
            if let Some(escape) = self.take_any(escapes) {
                parts.push(Part::Text(escape[1..].into()));
            } else if self.take("${") {
                parts.push(Part::Reference(self.reference()?));
            } else {
                parts.push(Part::Text(self.literal(ends)));
            }
        }
        Some(Template(parts))
    }

    /// At least one byte, and all up to the next that may have a meaning.
    fn literal(&mut self, ends: &[char]) -> String {
        let first = self.rest.ceil_char_boundary(1);
        let length = match ends {
            // A search for one character is many times faster, and nearly all text is outside references.
            [] => self.rest[first..].find('$'),
            _ => self.rest[first..].find(|it| it == '$' || it == '\\' || ends.contains(&it)),
        };
        let (literal, rest) = self.rest.split_at(length.map_or(self.rest.len(), |length| first + length));
        self.rest = rest;
        literal.into()
    }

    fn reference(&mut self) -> Option<Reference> {
        self.open.push(self.rest.len());
        if self.open.len() > MAX_DEPTH {
            return None;
        }
        let is_length = self.take("#");
        let name = self.name()?;
        let (operator, arguments) = if is_length { (LENGTH, Vec::new()) } else { self.operation()? };
        self.take("}").then_some(())?;
        self.open.pop();
        Some(Reference { name, operator, arguments })
    }

    fn name(&mut self) -> Option<String> {
        let start = self.rest.trim_start();
        let after = start.trim_start_matches(|it: char| it.is_alphanumeric() || it == '_');
        let name = &start[..start.len() - after.len()];
        // Old releases write `${ NAME }`.
        self.rest = if after.trim_start().starts_with('}') { after.trim_start() } else { after };
        (!name.is_empty()).then(|| name.into())
    }

    fn operation(&mut self) -> Option<(&'static str, Vec<Template>)> {
        if let Some(operator) = self.take_any(DEFAULTS).or_else(|| self.take_any(TRIMS)) {
            return Some((operator, vec![self.template(&['}'], &[])?]));
        }
        if let Some(operator) = self.take_any(REPLACEMENTS) {
            let old = self.template(&['/', '}'], REPLACEMENT_ESCAPES)?;
            self.take("/").then_some(())?;
            self.rest = self.rest.trim_start_matches('/');
            return Some((operator, vec![old, self.template(&['}'], REPLACEMENT_ESCAPES)?]));
        }
        if self.take(SUBSTRING) {
            let mut arguments = vec![self.template(&[':', '}'], &[])?];
            if self.take(":") {
                arguments.push(self.template(&['}'], &[])?);
            }
            return Some((SUBSTRING, arguments));
        }
        Some((self.take_any(CASES).unwrap_or_default(), Vec::new()))
    }

    fn take(&mut self, token: &str) -> bool {
        let Some(rest) = self.rest.strip_prefix(token) else { return false };
        self.rest = rest;
        true
    }

    fn take_any(&mut self, tokens: &[&'static str]) -> Option<&'static str> {
        tokens.iter().copied().find(|token| self.take(token))
    }
}
