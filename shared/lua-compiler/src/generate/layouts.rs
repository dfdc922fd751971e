//! Generates `unpack_NAME` and `pack_NAME`.
//!
//! A script decodes only the fields of a stored record that it uses. The others stay packed and are
//! written back unchanged: each run of them as `unused_N`, and everything after the last used
//! field as `rest`, which also preserves fields that a later version added.

use chat_rounds_schema::layout::{FieldType, LayoutDescriptor};

use super::text::{format_function, format_record, format_struct_codes};
use crate::check::LayoutUsage;

/// A used field, or a run of unused fields.
struct Segment {
    name: String,
    field_type: FieldType,
    is_used: bool,
}

pub fn generate_layout_functions(usage: &LayoutUsage, is_packed: bool) -> String {
    let segments = list_segments(usage);
    let unpack = usage.is_unpacked.then(|| generate_unpack(usage.layout, &segments));
    let pack = is_packed.then(|| generate_pack(usage.layout, &segments));
    unpack.into_iter().chain(pack).collect()
}

fn list_segments(LayoutUsage { layout, used_fields, .. }: &LayoutUsage) -> Vec<Segment> {
    let is_used = |name: &str| !layout.is_stored || used_fields.contains(name);
    let last_used = layout.fields.iter().rposition(|(name, _)| is_used(name));
    let mut segments = Vec::new();
    for &(name, field_type) in &layout.fields[..last_used.map_or(0, |index| index + 1)] {
        if is_used(name) {
            segments.push(Segment { name: name.into(), field_type, is_used: true });
        } else if let Some(size) = field_type.size()
            && let Some(Segment { field_type: FieldType::Bytes(run_size), is_used: false, .. }) =
                segments.last_mut()
        {
            *run_size += size;
        } else {
            let name = format!("unused_{}", segments.len());
            let field_type = field_type.size().map_or(field_type, FieldType::Bytes);
            segments.push(Segment { name, field_type, is_used: false });
        }
    }
    segments
}

fn generate_unpack(layout: &LayoutDescriptor, segments: &[Segment]) -> String {
    let (mut variables, mut fields) = (Vec::new(), Vec::new());
    for Segment { name, field_type, .. } in segments {
        let conversion = if *field_type == FieldType::Flag { " == 1" } else { "" };
        variables.push(format!("v_{name}"));
        fields.push((name.as_str(), format!("v_{name}{conversion}")));
    }
    if layout.is_stored {
        variables.push("offset".into());
        fields.push(("rest", "offset <= #packed and packed:sub(offset) or ''".into()));
    }
    let mut body = format_unpack_statements(layout, segments, &variables.join(", "));
    body.push(format!("return {}", format_record(fields.into_iter())));
    format_function(&format!("unpack_{}(packed)", layout.name), &body)
}

/// Returns the statements that declare `variables` from `packed`. A stored record that ends early is
/// first padded with the defaults of the fields that it lacks.
fn format_unpack_statements(
    layout: &LayoutDescriptor,
    segments: &[Segment],
    variables: &str,
) -> Vec<String> {
    let codes = format_struct_codes(segments.iter().map(|segment| segment.field_type));
    let declare_from = |input: &str| format!("local {variables} = struct.unpack({codes}, {input})");
    if !layout.is_stored {
        return vec![declare_from("packed")];
    }
    let defaults: String =
        (layout.pack_defaults)().iter().map(|byte| format!("\\{byte}")).collect();
    match segments.iter().map(|segment| segment.field_type.size()).sum::<Option<usize>>() {
        Some(size) => vec![declare_from(&format!(
            "#packed >= {size} and packed or packed .. ('{defaults}'):sub(#packed + 1)"
        ))],
        // Only a failed attempt shows that a record of variable size is too short, and padding every
        // one would copy and hash it. Its defaults are all zeros, so they can start at any field.
        None => vec![
            format!("local is_complete, {variables} = pcall(struct.unpack, {codes}, packed)"),
            format!(
                "if not is_complete then {variables} = struct.unpack({codes}, packed .. '{defaults}') end"
            ),
        ],
    }
}

fn generate_pack(layout: &LayoutDescriptor, segments: &[Segment]) -> String {
    let format_value = |Segment { name, field_type, .. }: &Segment| match field_type {
        FieldType::Flag => format!("record.{name} and 1 or 0"),
        FieldType::Blob(_) => format!("#record.{name}, record.{name}"),
        _ => format!("record.{name}"),
    };
    let mut values: Vec<_> = segments.iter().map(format_value).collect();
    let mut field_types: Vec<_> = segments.iter().map(|segment| segment.field_type).collect();
    if layout.is_stored {
        values.push("record.rest or ''".into());
        // To `struct.pack`, a size of 0 means the whole string.
        field_types.push(FieldType::Bytes(0));
    }
    let codes = format_struct_codes(field_types.into_iter());
    let body = format!("return struct.pack({codes}, {})", values.join(", "));
    format_function(&format!("pack_{}(record)", layout.name), &[body])
}
