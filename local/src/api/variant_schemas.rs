//! Extracts a named schema for each event kind and frame type, such as `ClosedEvent`.
//!
//! Utoipa emits a tagged enum's variants as anonymous schemas, and a flattened enum as a sibling of
//! the other fields. Client generators need a `oneOf` of complete, named objects with a discriminator.

use std::collections::BTreeMap;

use utoipa::openapi::{
    AllOf, ObjectBuilder, OneOf, OpenApi, Ref, RefOr, Schema, Type, schema::Discriminator,
};

type Schemas = BTreeMap<String, RefOr<Schema>>;

pub fn extract_variant_schemas(document: &mut OpenApi) {
    let schemas = &mut document.components.get_or_insert_default().schemas;

    let Some(RefOr::T(Schema::AllOf(mut event))) = schemas.remove("Event") else {
        unreachable!("the `Event` schema is an `allOf` of `EventKind` and the common fields");
    };
    schemas.insert("EventBase".into(), event.items.pop().expect("the common fields come last"));
    let kinds =
        OneOf { description: event.description, ..remove_enum_schema(schemas, "EventKind") };
    insert_union(schemas, "Event", "kind", Some("EventBase"), kinds);

    let frames = remove_enum_schema(schemas, "Frame");
    insert_union(schemas, "Frame", "type", None, frames);
}

fn remove_enum_schema(schemas: &mut Schemas, name: &str) -> OneOf {
    match schemas.remove(name) {
        Some(RefOr::T(Schema::OneOf(variants))) => variants,
        _ => unreachable!("{name} is a tagged enum"),
    }
}

/// Inserts `union` as the schema `name`, each of its variants as `{TagValue}{name}`, and a fallback
/// variant as `Unknown{name}`. `tag` is the discriminator property, and `base` names a schema that
/// every variant extends.
fn insert_union(
    schemas: &mut Schemas,
    name: &str,
    tag: &str,
    base: Option<&str>,
    mut union: OneOf,
) {
    let mut discriminator = Discriminator::new(tag);
    for variant in &mut union.items {
        let value = find_tag_value(variant, tag).expect("each variant has the tag").to_owned();
        let variant_name = format!("{}{}{name}", value[..1].to_uppercase(), &value[1..]);
        let reference = Ref::from_schema_name(&variant_name);
        discriminator.mapping.insert(value, reference.ref_location.clone());
        let fields = std::mem::replace(variant, reference.into());
        schemas.insert(variant_name, extend_base(base, fields));
    }
    let unknown_name = format!("Unknown{name}");
    let unknown_fields = build_unknown_variant(tag, &discriminator);
    union.items.push(Ref::from_schema_name(&unknown_name).into());
    schemas.insert(unknown_name, extend_base(base, unknown_fields));
    union.discriminator = Some(discriminator);
    schemas.insert(name.into(), Schema::OneOf(union).into());
}

/// Returns a variant that matches every tag value except the known ones, so that a generated client
/// can parse what a newer server adds. It uses `pattern`, because generators ignore `not`.
fn build_unknown_variant(tag: &str, discriminator: &Discriminator) -> RefOr<Schema> {
    let known_values: Vec<_> = discriminator.mapping.keys().map(String::as_str).collect();
    let tag_schema = ObjectBuilder::new()
        .schema_type(Type::String)
        .pattern(Some(format!("^(?!({})$)", known_values.join("|"))));
    ObjectBuilder::new()
        .description(Some(format!("Has a `{tag}` that is newer than this document. Skip it.")))
        .property(tag, tag_schema)
        .required(tag)
        .into()
}

fn find_tag_value<'a>(variant: &'a RefOr<Schema>, tag: &str) -> Option<&'a str> {
    match variant {
        RefOr::T(Schema::AllOf(all)) => all.items.iter().find_map(|part| find_tag_value(part, tag)),
        RefOr::T(Schema::Object(object)) => match object.properties.get(tag)? {
            RefOr::T(Schema::Object(property)) => property.enum_values.as_ref()?.first()?.as_str(),
            _ => None,
        },
        _ => None,
    }
}

/// Returns an `allOf` of `base` and `fields`. It is flattened, since generators do not support an
/// inline `allOf` inside another.
fn extend_base(base: Option<&str>, fields: RefOr<Schema>) -> RefOr<Schema> {
    let Some(base) = base else { return fields };
    let mut all_of = match fields {
        RefOr::T(Schema::AllOf(parts)) => parts,
        object => AllOf { items: vec![object], ..AllOf::default() },
    };
    all_of.items.insert(0, Ref::from_schema_name(base).into());
    Schema::AllOf(all_of).into()
}
