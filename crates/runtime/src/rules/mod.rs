//! The rules for each parameter on its own. One table drives the checks, the JSON Schemas and what is stored.

mod check;
mod redact;
mod schema;
mod table;
mod tidy;

use std::ops::RangeInclusive;

pub(crate) use self::check::{check, warnings};
pub(crate) use self::redact::redact;
pub use self::schema::schema;
pub(crate) use self::tidy::tidy;
use crate::catalog::Catalog;
use crate::format::Format;

pub(crate) const POOLS: &str = "additionalWorkerNodePools";

/// The operation that parameters are for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// Ordering an instance.
    Provision,
    /// Changing one.
    Update,
}

/// One key of an object.
struct Rule {
    name: &'static str,
    description: &'static str,
    shape: Shape,
    /// Where it is offered, that is. An update requires no top-level key.
    is_required: bool,
    is_updatable: bool,
    is_offered: fn(&Catalog<'_>) -> bool,
    otherwise: Unoffered,
    /// Shown in the schema for provisioning only, since a form would submit it with every update.
    default: Option<fn(&Catalog<'_>) -> serde_json::Value>,
}

impl Rule {
    /// Its shape, also if it is hidden.
    fn honoured_shape(&self) -> &Shape {
        match self.otherwise {
            Unoffered::Honour(_, shape) => shape,
            _ => &self.shape,
        }
    }
}

/// What becomes of a key that is not offered, unless the configuration rejects all such keys.
#[derive(Clone, Copy)]
enum Unoffered {
    Ignore,
    Reject,
    RejectOnUnpaid,
    RejectIfEnabled,
    RejectUnlessZero,
    /// It is hidden: honoured in this shape, on the plans that the function picks.
    Honour(fn(&Catalog<'_>) -> bool, &'static Shape),
}

enum Shape {
    Boolean,
    Integer(fn(&Catalog<'_>) -> RangeInclusive<i32>),
    Text(&'static Format),
    Choice(for<'a> fn(&Catalog<'a>) -> Vec<&'a str>),
    List(&'static Shape, Items),
    /// Keys are qualified names.
    Map(&'static Format),
    Object(&'static [Rule], UnknownKeys),
    /// Any object. Nothing of it is kept.
    Opaque,
    /// The shape, or else a lone `-` (in a list, if the shape is one).
    OrDash(&'static Shape),
    /// Empty, or the list form, or the object form.
    Oidc {
        list: &'static [Rule],
        object: &'static [Rule],
    },
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Items {
    Any,
    AtLeastOne,
    Distinct,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum UnknownKeys {
    Ignore,
    RejectIfStrict,
    Reject,
}

/// Where the rules are being applied.
#[derive(Clone, Copy)]
struct Scope<'a> {
    catalog: Catalog<'a>,
    purpose: Purpose,
}

impl Scope<'_> {
    fn allows(&self, rule: &Rule) -> bool {
        self.purpose == Purpose::Provision || rule.is_updatable
    }

    fn offers(&self, rule: &Rule) -> bool {
        self.allows(rule) && (rule.is_offered)(&self.catalog)
    }

    fn requires(&self, rule: &Rule, is_top_level: bool) -> bool {
        rule.is_required && self.offers(rule) && !(is_top_level && self.purpose == Purpose::Update)
    }

    fn not_offered(&self) -> String {
        let operation = if self.purpose == Purpose::Update { "an update of " } else { "" };
        format!("is not offered for {operation}plan {}", self.catalog.plan)
    }

    fn rejects(&self, unknown: UnknownKeys) -> bool {
        match unknown {
            UnknownKeys::Ignore => false,
            UnknownKeys::RejectIfStrict => self.catalog.config.reject_unsupported_parameters,
            UnknownKeys::Reject => true,
        }
    }
}
