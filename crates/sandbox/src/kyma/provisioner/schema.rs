//! The Provisioner's types, and whether a JSON value is of one.

use std::collections::HashMap;
use std::sync::LazyLock;

use graphql_parser::schema::{self, Definition, TypeDefinition};
use serde_json::Value;

pub(super) type Type<'a> = schema::Type<'a, &'a str>;
pub(super) type Field = schema::Field<'static, &'static str>;
pub(super) type Input = schema::InputValue<'static, &'static str>;

static TYPES: LazyLock<HashMap<&str, TypeDefinition<'static, &'static str>>> = LazyLock::new(|| {
    let document = schema::parse_schema(include_str!("schema.graphql")).expect("the schema is valid GraphQL");
    let named = document.definitions.into_iter().filter_map(|definition| {
        let Definition::TypeDefinition(definition) = definition else { return None };
        let name = match &definition {
            TypeDefinition::Object(object) => object.name,
            TypeDefinition::InputObject(input) => input.name,
            TypeDefinition::Union(union) => union.name,
            _ => return None,
        };
        Some((name, definition))
    });
    named.collect()
});

/// The type's name without its list and non-null marks.
pub(super) fn name<'a>(of: &Type<'a>) -> &'a str {
    match of {
        Type::NamedType(name) => name,
        Type::ListType(inner) | Type::NonNullType(inner) => name(inner),
    }
}

pub(super) fn field(parent: &str, name: &str) -> Option<&'static Field> {
    match TYPES.get(parent)? {
        TypeDefinition::Object(object) => object.fields.iter().find(|field| field.name == name),
        _ => None,
    }
}

/// The object types that a value of this type can have. There are none for a scalar or an enum.
pub(super) fn possible_types(name: &str) -> &'static [&'static str] {
    match TYPES.get(name) {
        Some(TypeDefinition::Object(object)) => std::slice::from_ref(&object.name),
        Some(TypeDefinition::Union(union)) => &union.types,
        _ => &[],
    }
}

pub(super) fn input_fields(name: &str) -> &'static [Input] {
    match TYPES.get(name) {
        Some(TypeDefinition::InputObject(input)) => &input.fields,
        _ => &[],
    }
}

/// Whether a variable declared as `given` may stand where `wanted` is expected.
pub(super) fn fits(given: &Type<'_>, wanted: &Type<'_>) -> bool {
    match (given, wanted) {
        (Type::NonNullType(given), Type::NonNullType(wanted)) | (Type::ListType(given), Type::ListType(wanted)) => {
            fits(given, wanted)
        }
        (Type::NonNullType(given), wanted) => fits(given, wanted),
        (Type::NamedType(given), Type::NamedType(wanted)) => given == wanted,
        _ => false,
    }
}

/// Checks that `value` is an object with every required one of `fields`, and no other.
pub(super) fn check_fields(path: &str, value: &Value, fields: &[Input]) -> Result<(), String> {
    let object = value.as_object().ok_or_else(|| format!("{path} must be an object"))?;
    if let Some(unknown) = object.keys().find(|&key| fields.iter().all(|field| field.name != key)) {
        return Err(format!("{path}.{unknown} is unknown"));
    }
    fields.iter().try_for_each(|field| check(&format!("{path}.{}", field.name), &value[field.name], &field.value_type))
}

fn check(path: &str, value: &Value, wanted: &Type<'_>) -> Result<(), String> {
    let matches = match (wanted, value) {
        (Type::NonNullType(_), Value::Null) => return Err(format!("{path} is required")),
        (Type::NonNullType(inner), _) => return check(path, value, inner),
        (_, Value::Null) => true,
        (Type::ListType(inner), Value::Array(items)) => {
            return items.iter().enumerate().try_for_each(|(at, item)| check(&format!("{path}[{at}]"), item, inner));
        }
        (Type::ListType(_), _) => false,
        (Type::NamedType("String"), _) => value.is_string(),
        (Type::NamedType("Boolean"), _) => value.is_boolean(),
        (Type::NamedType("Int"), _) => value.as_i64().is_some_and(|number| i32::try_from(number).is_ok()),
        (Type::NamedType("Labels"), _) => value.is_object(),
        (Type::NamedType(name), _) => return check_fields(path, value, input_fields(name)),
    };
    if matches { Ok(()) } else { Err(format!("{path} must be of type {wanted}")) }
}
