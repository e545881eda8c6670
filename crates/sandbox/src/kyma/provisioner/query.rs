//! Checks a GraphQL document that makes one call, and cuts the answer down to what it selects.
//!
//! Named fragments, directives and default values are refused, as no broker needs them.

use std::collections::BTreeSet;

use graphql_parser::query::{self, Definition, OperationDefinition, Selection, TypeCondition};
use serde_json::{Map, Value, json};

use super::schema::{self, Input, Type};

type Field<'a> = query::Field<'a, &'a str>;
type Literal<'a> = query::Value<'a, &'a str>;
type SelectionSet<'a> = query::SelectionSet<'a, &'a str>;
type Variable<'a> = query::VariableDefinition<'a, &'a str>;

const TYPE_NAME: &str = "__typename";

/// A document that is well-formed, but not yet checked against the schema.
pub(super) struct Query<'a> {
    root: &'static str,
    declared: Vec<Variable<'a>>,
    call: Field<'a>,
}

impl<'a> Query<'a> {
    pub(super) fn parse(text: &'a str) -> Result<Self, String> {
        let document = query::parse_query(text).map_err(|error| error.to_string())?;
        let Ok([Definition::Operation(operation)]) = <[_; 1]>::try_from(document.definitions) else {
            return Err("the document must be one operation".into());
        };
        let (root, declared, selection) = match operation {
            OperationDefinition::SelectionSet(selection) => ("Query", Vec::new(), selection),
            OperationDefinition::Query(query) => ("Query", query.variable_definitions, query.selection_set),
            OperationDefinition::Mutation(change) => ("Mutation", change.variable_definitions, change.selection_set),
            OperationDefinition::Subscription(_) => return Err("there are no subscriptions".into()),
        };
        let Ok([Selection::Field(call)]) = <[_; 1]>::try_from(selection.items) else {
            return Err("the operation must make one call".into());
        };
        Ok(Self { root, declared, call })
    }

    pub(super) fn name(&self) -> &'a str {
        self.call.name
    }

    /// Checks the whole document, and gives the call's arguments as an object.
    pub(super) fn arguments(&self, variables: &Value) -> Result<Value, String> {
        let definition = check_field(self.root, &self.call)?;
        let mut binder = Binder { declared: &self.declared, variables, used: BTreeSet::new() };
        let given = self.call.arguments.iter().map(|(name, literal)| (name, literal));
        let arguments = binder.bind_fields(given, &definition.arguments)?;
        if let Some(unused) = self.declared.iter().find(|variable| !binder.used.contains(variable.name)) {
            return Err(format!("${} is never used", unused.name));
        }
        schema::check_fields(self.call.name, &arguments, &definition.arguments)?;
        Ok(arguments)
    }

    /// The `data` of the answer, given the call's whole result.
    pub(super) fn data(&self, result: &Value) -> Value {
        json!({key(&self.call): project(self.root, &self.call, result)})
    }
}

/// Turns literals into JSON, with the variables filled in.
struct Binder<'b, 'a> {
    declared: &'b [Variable<'a>],
    variables: &'b Value,
    used: BTreeSet<&'a str>,
}

impl<'b, 'a> Binder<'b, 'a> {
    fn bind_fields(
        &mut self,
        given: impl Iterator<Item = (&'b &'a str, &'b Literal<'a>)>,
        fields: &'static [Input],
    ) -> Result<Value, String> {
        let wanted = |name| fields.iter().find(|field| field.name == name).map(|field| &field.value_type);
        given.map(|(&name, literal)| Ok((name, self.bind(literal, wanted(name))?))).collect()
    }

    fn bind(&mut self, literal: &'b Literal<'a>, wanted: Option<&'static Type<'static>>) -> Result<Value, String> {
        Ok(match literal {
            Literal::Variable(name) => {
                let declared = self.declared.iter().find(|variable| variable.name == *name);
                let declared = declared.ok_or_else(|| format!("${name} is not declared"))?;
                if let Some(wanted) = wanted.filter(|wanted| !schema::fits(&declared.var_type, wanted)) {
                    return Err(format!("${name} is declared as {}, but used as {wanted}", declared.var_type));
                }
                if declared.default_value.is_some() {
                    return Err(format!("${name} may not have a default"));
                }
                self.used.insert(name);
                self.variables[name].clone()
            }
            Literal::Int(number) => number.as_i64().into(),
            Literal::Float(number) => (*number).into(),
            Literal::String(text) => text.as_str().into(),
            Literal::Boolean(flag) => (*flag).into(),
            Literal::Null => Value::Null,
            Literal::Enum(name) => return Err(format!("{name} is not a value of any input")),
            Literal::List(items) => {
                items.iter().map(|item| self.bind(item, wanted.and_then(item_type))).collect::<Result<_, _>>()?
            }
            Literal::Object(fields) => {
                self.bind_fields(fields.iter(), schema::input_fields(wanted.map_or("", schema::name)))?
            }
        })
    }
}

fn item_type(list: &'static Type<'static>) -> Option<&'static Type<'static>> {
    match list {
        Type::NonNullType(inner) => item_type(inner),
        Type::ListType(item) => Some(item),
        Type::NamedType(_) => None,
    }
}

fn check_field(parent: &str, field: &Field<'_>) -> Result<&'static schema::Field, String> {
    let name = field.name;
    let definition = schema::field(parent, name).ok_or_else(|| format!("{parent} has no field {name}"))?;
    let of = schema::name(&definition.field_type);
    if !field.directives.is_empty() || (definition.arguments.is_empty() && !field.arguments.is_empty()) {
        return Err(format!("{name} does not take that argument or directive"));
    }
    match (schema::possible_types(of).is_empty(), field.selection_set.items.is_empty()) {
        (true, false) => Err(format!("{name} has no fields to select")),
        (false, true) => Err(format!("{name} needs a selection of fields")),
        _ => check_selection(of, &field.selection_set).map(|()| definition),
    }
}

fn check_selection(parent: &str, selection: &SelectionSet<'_>) -> Result<(), String> {
    selection.items.iter().try_for_each(|item| match item {
        Selection::Field(field) if field.name == TYPE_NAME => Ok(()),
        Selection::Field(field) => check_field(parent, field).map(drop),
        Selection::InlineFragment(fragment) => match fragment.type_condition {
            Some(TypeCondition::On(on)) if schema::possible_types(parent).contains(&on) => {
                check_selection(on, &fragment.selection_set)
            }
            _ => Err(format!("a fragment in {parent} must name a type that it can have")),
        },
        Selection::FragmentSpread(spread) => Err(format!("the fragment {} is unknown", spread.fragment_name)),
    })
}

fn project(parent: &str, field: &Field<'_>, value: &Value) -> Value {
    match (value, schema::field(parent, field.name)) {
        (Value::Array(items), _) => items.iter().map(|item| project(parent, field, item)).collect(),
        (Value::Object(_), Some(definition)) => {
            // Only the member of a union says what it is.
            let of = value[TYPE_NAME].as_str().unwrap_or(schema::name(&definition.field_type));
            let mut selected = Map::new();
            select(of, &field.selection_set, value, &mut selected);
            selected.into()
        }
        _ => value.clone(),
    }
}

fn select(of: &str, selection: &SelectionSet<'_>, object: &Value, selected: &mut Map<String, Value>) {
    for item in &selection.items {
        match item {
            Selection::Field(field) => {
                let value = if field.name == TYPE_NAME { of.into() } else { project(of, field, &object[field.name]) };
                selected.insert(key(field).to_owned(), value);
            }
            Selection::InlineFragment(fragment) if matches!(fragment.type_condition, Some(TypeCondition::On(on)) if on == of) =>
            {
                select(of, &fragment.selection_set, object, selected);
            }
            _ => {}
        }
    }
}

fn key<'a>(field: &Field<'a>) -> &'a str {
    field.alias.unwrap_or(field.name)
}
