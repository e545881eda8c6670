//! Which operations a list asks for.

use ferry_api::mover::{ListOperationsRequest, Operation, OperationKind, State};
use ferry_api::parse_selector;
use ferry_api::status::invalid;
use ferry_graph::Selector;
use tonic::Status;

/// An empty field lets every operation pass.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct Filter {
    selector: Option<Selector>,
    kinds: Vec<OperationKind>,
    states: Vec<State>,
    cluster: String,
}

impl Filter {
    pub fn parse(request: &ListOperationsRequest) -> Result<Self, Status> {
        Ok(Self {
            selector: parse_selector("label_selector", &request.label_selector)?,
            kinds: known("kinds", &request.kinds)?,
            states: known("states", &request.states)?,
            cluster: request.cluster.clone(),
        })
    }

    pub fn matches(&self, operation: &Operation) -> bool {
        self.selector.as_ref().is_none_or(|selector| selector.matches(&operation.labels))
            && (self.kinds.is_empty() || self.kinds.contains(&operation.kind()))
            && (self.states.is_empty() || self.states.contains(&operation.state()))
            && (self.cluster.is_empty() || self.names_a_cluster_of(operation))
    }

    /// What a page token is tied to. It is empty without a filter, as in the tokens of a replica that knows none.
    pub fn fingerprint(&self) -> String {
        if *self == Self::default() { String::new() } else { format!("{self:?}") }
    }

    fn names_a_cluster_of(&self, operation: &Operation) -> bool {
        let mut endpoints = operation.source.iter().chain(&operation.target);
        operation.cluster_names().contains(&self.cluster.as_str())
            || endpoints.any(|it| it.server == self.cluster || it.context == self.cluster)
    }
}

/// The values of an enum. An unknown one is refused, since an empty list would read as "there are none".
fn known<T: TryFrom<i32>>(field: &str, values: &[i32]) -> Result<Vec<T>, Status> {
    let parse = |&value: &i32| {
        let known = T::try_from(value).ok().filter(|_| value != 0);
        known.ok_or_else(|| invalid(field, format!("{value} is not one of its values")))
    };
    values.iter().map(parse).collect()
}
