//! Fragments of Lua that the generators share.

use chat_rounds_schema::layout::FieldType;

/// Formats a `local function` with one line for each statement of `body`.
pub fn format_function(signature: &str, body: &[String]) -> String {
    format!("local function {signature}\n  {}\nend\n", body.join("\n  "))
}

/// Formats a table constructor from pairs of a field's name and its value.
pub fn format_record<'a>(fields: impl Iterator<Item = (&'a str, String)>) -> String {
    let fields: Vec<_> = fields.map(|(name, value)| format!("{name} = {value}")).collect();
    format!("{{ {} }}", fields.join(", "))
}

/// Returns the quoted format string with which Redis's `struct` library packs `fields`.
pub fn format_struct_codes(fields: impl Iterator<Item = FieldType>) -> String {
    let codes = fields.map(|field| match field {
        FieldType::Unsigned(1) | FieldType::Flag => "B".into(),
        FieldType::Unsigned(size) => format!("I{size}"),
        FieldType::Signed(size) => format!("i{size}"),
        FieldType::Bytes(size) => format!("c{size}"),
        FieldType::Text => "s".into(),
        FieldType::Blob(prefix_size) => format!("I{prefix_size}c0"),
    });
    format!("'>{}'", codes.collect::<String>())
}
