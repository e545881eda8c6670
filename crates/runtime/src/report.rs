//! Collects the violations of a request, so that they are reported all at once.

use std::fmt::{self, Display};

use crate::limits::MAX_VIOLATIONS;
use crate::{Rejection, Violation};

/// The path of a field. It becomes text only when something is wrong there.
#[derive(Clone, Copy)]
pub(crate) enum Path<'a> {
    Root,
    Key(&'a Path<'a>, &'a str),
    Index(&'a Path<'a>, usize),
}

impl<'a> Path<'a> {
    pub fn key(&'a self, key: &'a str) -> Self {
        Self::Key(self, key)
    }

    pub fn index(&'a self, index: usize) -> Self {
        Self::Index(self, index)
    }
}

impl Display for Path<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const SHOWN: usize = 80;
        match *self {
            Self::Root => Ok(()),
            Self::Index(parent, index) => write!(f, "{parent}[{index}]"),
            Self::Key(parent, key) => {
                if !matches!(parent, Self::Root) {
                    write!(f, "{parent}.")?;
                }
                // Keys are the user's text, and end up in terminals and logs.
                key.chars().take(SHOWN).try_for_each(|c| write!(f, "{}", c.escape_debug()))?;
                f.write_str(if key.chars().nth(SHOWN).is_some() { "..." } else { "" })
            }
        }
    }
}

#[derive(Default)]
pub(crate) struct Report {
    violations: Vec<Violation>,
    unlisted: usize,
}

impl Report {
    pub fn add(&mut self, field: impl Display, problem: impl Display) {
        if self.violations.len() < MAX_VIOLATIONS {
            self.violations.push(Violation::new(field.to_string(), problem.to_string()));
        } else {
            self.unlisted += 1;
        }
    }

    pub fn note<T>(&mut self, result: Result<T, Violation>) -> Option<T> {
        result.map_err(|violation| self.add(violation.field, violation.problem)).ok()
    }

    pub fn count(&self) -> usize {
        self.violations.len() + self.unlisted
    }

    pub fn finish(self) -> Result<(), Rejection> {
        self.finish_with(Some(()))
    }

    /// Passes on what was read, unless something is wrong. Whoever yields `None` has reported why.
    pub fn finish_with<T>(mut self, value: Option<T>) -> Result<T, Rejection> {
        if self.unlisted > 0 {
            self.violations
                .push(Violation::new("parameters", format!("{} more violations are not listed", self.unlisted)));
        }
        value.filter(|_| self.violations.is_empty()).ok_or(Rejection::Invalid(self.violations))
    }
}

/// Accepted values, for a message.
pub(crate) fn listing<T: AsRef<str>>(values: impl IntoIterator<Item = T>) -> String {
    let shown = |value: T| if value.as_ref().is_empty() { "\"\"".to_owned() } else { value.as_ref().to_owned() };
    let values: Vec<String> = values.into_iter().map(shown).collect();
    if values.is_empty() { "(none)".to_owned() } else { values.join(", ") }
}
