//! Text with variables such as `${NAME:=default}`, in the forms that clusterctl reads.

// The crates subst, shellexpand and envsubst have neither `:=`, which every feature gate uses, nor AWS's `/#old/new`.

mod operators;
mod parser;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use crate::Error;

/// Gives a variable's value by its name as written.
pub(crate) type Lookup<'a> = &'a dyn Fn(&str) -> Option<String>;

/// Literal text, and the variables in between.
#[derive(Default)]
pub(crate) struct Template(Vec<Part>);

enum Part {
    Text(String),
    Reference(Reference),
}

/// One `${…}`.
pub(crate) struct Reference {
    pub name: String,
    /// What follows the name, such as `:=` or `/#`. Empty for `${NAME}`.
    operator: &'static str,
    arguments: Vec<Template>,
}

impl Template {
    pub fn parse(text: &str) -> Result<Self, Error> {
        parser::parse(text)
    }

    /// In the order of the text, without those that are nested in others.
    pub fn references(&self) -> impl Iterator<Item = &Reference> {
        self.0.iter().filter_map(|part| match part {
            Part::Text(_) => None,
            Part::Reference(reference) => Some(reference),
        })
    }

    /// The names of all variables, nested ones included, with repeats.
    pub fn names(&self) -> Vec<&str> {
        self.references().flat_map(Reference::names).collect()
    }

    /// The variables that need a value. As in clusterctl, a variable's first reference decides.
    pub fn required(&self) -> Vec<&str> {
        let mut first = BTreeMap::new();
        for reference in self.references() {
            first.entry(reference.name.as_str()).or_insert(reference);
        }
        first.retain(|_, reference| reference.arguments.iter().all(|argument| argument.0.is_empty()));
        first.into_keys().collect()
    }

    /// A variable without a value counts as empty.
    pub fn expand(&self, lookup: Lookup<'_>) -> String {
        self.write(|_, reference| reference.expand(lookup))
    }

    /// The text with what `replace` gives for each of [`Self::references`] and its position among them.
    pub fn write(&self, mut replace: impl FnMut(usize, &Reference) -> String) -> String {
        let mut text = String::new();
        let mut position = 0;
        for part in &self.0 {
            match part {
                Part::Text(literal) => text.push_str(literal),
                Part::Reference(reference) => {
                    text.push_str(&replace(position, reference));
                    position += 1;
                }
            }
        }
        text
    }
}

impl Reference {
    /// Its own variable, and those in its arguments.
    pub fn names(&self) -> Vec<&str> {
        let nested = self.arguments.iter().flat_map(Template::names);
        [self.name.as_str()].into_iter().chain(nested).collect()
    }

    pub fn expand(&self, lookup: Lookup<'_>) -> String {
        let value = lookup(&self.name).unwrap_or_default();
        let arguments: Vec<String> = self.arguments.iter().map(|argument| argument.expand(lookup)).collect();
        operators::apply(self.operator, &value, &arguments)
    }

    /// Whether a value that is not empty comes out as it is.
    pub fn is_verbatim(&self) -> bool {
        self.operator.is_empty() || operators::DEFAULTS.contains(&self.operator)
    }

    /// The old and the new prefix of `${NAME/#old/new}`.
    pub fn prefixes(&self, lookup: Lookup<'_>) -> Option<(String, String)> {
        match (self.operator, self.arguments.as_slice()) {
            ("/#", [old, new]) => Some((old.expand(lookup), new.expand(lookup))),
            _ => None,
        }
    }
}
