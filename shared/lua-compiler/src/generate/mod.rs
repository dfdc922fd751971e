//! Generates Lua from the Rust declarations, so that the two languages cannot disagree. A script
//! gets only the generated code that it uses.

mod arguments;
mod layouts;
mod text;

use chat_rounds_schema::script::{ReplyDescriptor, ReplyType, ScriptDescriptor};

use self::text::{format_function, format_record};
use crate::{check::Usage, link::Program, source_file::is_library};

/// Returns the script's complete code, without its shebang.
pub fn generate_script(program: &Program<'_>, script: &ScriptDescriptor, usage: &Usage) -> String {
    let mut code = String::new();
    for layout_usage in &usage.layouts {
        let is_packed = usage.names.contains(&format!("pack_{}", layout_usage.layout.name));
        code += &layouts::generate_layout_functions(layout_usage, is_packed);
    }
    code.extend(usage.replies.iter().map(|reply| generate_reply_functions(reply, usage)));
    code += &generate_keys(usage);
    for (layout, position) in script.leading_records.iter().zip(1..) {
        if usage.names.contains(layout.name) {
            code += &format!("local {0} = unpack_{0}(ARGV[{position}])\n", layout.name);
        }
    }
    for module in &program.modules {
        if !is_library(module.file.path) {
            code += &arguments::generate_arguments(script);
        }
        code.extend(module.statements.iter().flat_map(|&(_, text)| [text, "\n"]));
    }
    code
}

/// Generates `keys`, and `get_item_keys` and `ITEM_COUNT` for the keys that are repeated.
fn generate_keys(Usage { keys, item_keys, names, .. }: &Usage) -> String {
    let format_table = |keys: &[String], offset: &str| {
        let positions = (1..).map(|index| format!("KEYS[{offset}{index}]"));
        format_record(keys.iter().map(String::as_str).zip(positions))
    };
    let (key_count, keys_per_item) = (keys.len(), item_keys.len());
    let mut code = String::new();
    if names.contains("keys") {
        code += &format!("local keys = {}\n", format_table(keys, ""));
    }
    if names.contains("get_item_keys") {
        code += &format_function(
            "get_item_keys(item)",
            &[
                format!("local offset = {key_count} + {keys_per_item} * (item - 1)"),
                format!("return {}", format_table(item_keys, "offset + ")),
            ],
        );
    }
    if names.contains("ITEM_COUNT") {
        code += &format!("local ITEM_COUNT = (#KEYS - {key_count}) / {keys_per_item}\n");
    }
    code
}

/// Generates `encode_NAME`, which returns a list of the reply's fields, and `append_NAME`, which
/// adds them to a list.
fn generate_reply_functions(reply: &ReplyDescriptor, usage: &Usage) -> String {
    let format_value = |(name, reply_type): &(&str, ReplyType)| match reply_type {
        ReplyType::Flag => format!("reply.{name} and 1 or 0"),
        ReplyType::Optional(_) => format!("reply.{name} or false"),
        _ => format!("reply.{name}"),
    };
    let values: Vec<_> = reply.fields.iter().map(format_value).collect();
    let [encode, append] = ["encode", "append"].map(|verb| format!("{verb}_{}", reply.name));
    let mut code = String::new();
    if usage.names.contains(&encode) {
        let body = format!("return {{ {} }}", values.join(", "));
        code += &format_function(&format!("{encode}(reply)"), &[body]);
    }
    if usage.names.contains(&append) {
        let format_store = |(value, index)| format!("list[length + {index}] = {value}");
        let stores = values.iter().zip(1..).map(format_store);
        let body: Vec<_> = ["local length = #list".into()].into_iter().chain(stores).collect();
        code += &format_function(&format!("{append}(list, reply)"), &body);
    }
    code
}
