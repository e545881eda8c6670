//! Why a configuration or a release cannot be used.

/// Names variables and places, and never quotes a value.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// Required variables have no value. The names are sorted.
    #[error("these variables have no value: {}; set them in the environment or in clusterctl.yaml", .0.join(", "))]
    MissingVariables(Vec<String>),
    /// An upgrade cannot tell where these variables stand in the live objects.
    #[error(
        "the live values of these variables cannot be found: {}; set them in the environment or in clusterctl.yaml, \
         to an empty value for the default",
        .0.join(", ")
    )]
    UntraceableVariables(Vec<String>),
    /// A `${` starts no form that clusterctl knows.
    #[error("line {line}: this is no variable such as ${{NAME}} or ${{NAME:=default}}; write $${{ for a literal ${{")]
    Substitution {
        /// Counted from 1.
        line: usize,
    },
    /// The text is not YAML, or is beyond the limits.
    #[error(
        "line {line}: this is not valid YAML, or is too large or too deep; check indentation, quotes and variables"
    )]
    Yaml {
        /// Counted from 1, with variables replaced.
        line: usize,
    },
    /// A document of the components is no Kubernetes object.
    #[error("line {line}: this document is no Kubernetes object with an apiVersion, a kind and a metadata.name")]
    NotAnObject {
        /// Counted from 1, with variables replaced.
        line: usize,
    },
    /// A variable that should give a line of labels or annotations gave something else.
    #[error("line {line}: this object's labels or annotations are no mapping; check the variables in them")]
    NoMapping {
        /// Counted from 1, with variables replaced.
        line: usize,
    },
    /// The components are empty. An upgrade to them would delete the provider.
    #[error("the components hold no objects")]
    NoObjects,
    /// Nothing tells where the provider goes.
    #[error("the components hold no Namespace; name a target namespace")]
    NoNamespace,
    /// A provider has one namespace.
    #[error("the components hold more than one Namespace")]
    SeveralNamespaces,
    /// A setting is wrong.
    #[error("{key}: {problem}")]
    Config {
        /// Where it stands, such as `providers[0].type`.
        key: String,
        /// What is wrong with it.
        problem: &'static str,
    },
}

impl Error {
    pub(crate) fn config(key: impl Into<String>, problem: &'static str) -> Self {
        Self::Config { key: key.into(), problem }
    }
}
