//! Checks a linked program, and reports what generated code it needs.
//!
//! In Lua a misspelt field reads as `nil`, and assigning one adds it. To catch both, this module
//! runs a flow-insensitive points-to analysis: it computes which tables each variable, parameter,
//! result and field may hold, by evaluating the program abstractly until nothing changes. A field
//! access is valid only if every table that it may reach declares that field.
//!
//! - `tables`: the abstract tables and their contents.
//! - `evaluate`: statements and expressions.
//! - `globals`: built-in and generated names.

mod evaluate;
mod globals;
mod tables;

use std::collections::{BTreeMap, BTreeSet};

use chat_rounds_schema::{
    layout::LayoutDescriptor,
    script::{ReplyDescriptor, ReplyType, ScriptDescriptor},
};

use self::{
    evaluate::Evaluator,
    tables::{Origin, Tables},
};
use crate::{CompileError, Declarations, link::Program};

/// The generated items that a program uses.
#[derive(Default)]
pub struct Usage {
    pub keys: Vec<String>,
    pub item_keys: Vec<String>,
    /// Every global or generated name that the program mentions.
    pub names: BTreeSet<String>,
    pub layouts: Vec<LayoutUsage>,
    pub replies: Vec<&'static ReplyDescriptor>,
}

pub struct LayoutUsage {
    pub layout: &'static LayoutDescriptor,
    pub is_unpacked: bool,
    pub used_fields: BTreeSet<String>,
}

pub fn check_program(
    program: &Program<'_>,
    script: &ScriptDescriptor,
    declarations: &Declarations,
) -> Result<Usage, Vec<CompileError>> {
    let mut evaluator = Evaluator::new(program, script, declarations);
    evaluator.evaluate_to_fixpoint();
    let Evaluator { tables, names, mut errors, .. } = evaluator;

    let script_errors = check_signature(script, &tables, &names).into_iter();
    errors.extend(script_errors.map(|message| CompileError::new(script.path, 1, message)));
    errors.extend(check_layout_directives(program, &declarations.layouts));
    if !errors.is_empty() {
        return Err(errors);
    }

    let get_layout_usage = |&layout: &&'static LayoutDescriptor| {
        let mut used_fields = tables.get_used_fields(Origin::Layout(layout.name));
        // `rest` holds what follows the last unpacked field, so its reader needs all unpacked.
        if program.script.whole_layouts.contains(&layout.name) || used_fields.contains("rest") {
            used_fields.extend(layout.fields.iter().map(|&(name, _)| name.into()));
        }
        let is_argument =
            script.arguments.iter().any(|(_, argument)| globals::is_unpacked(*argument, layout));
        let is_unpacked = is_argument
            || names.contains(&format!("unpack_{}", layout.name))
            || (names.contains(layout.name)
                && globals::find_leading_record(script, layout.name).is_some());
        LayoutUsage { layout, is_unpacked, used_fields }
    };
    Ok(Usage {
        keys: tables.get_used_fields(Origin::Keys).into_iter().collect(),
        item_keys: tables.get_used_fields(Origin::ItemKeys).into_iter().collect(),
        layouts: declarations.layouts.values().map(get_layout_usage).collect(),
        replies: declarations.replies.values().copied().collect(),
        names,
    })
}

/// Returns an error message for each argument that is never read, and for each reply struct that
/// is never built.
fn check_signature(
    script: &ScriptDescriptor,
    tables: &Tables,
    names: &BTreeSet<String>,
) -> Vec<String> {
    let mut messages = Vec::new();
    let used_arguments = tables.get_used_fields(Origin::Arguments);
    for (name, _) in script.arguments.iter().filter(|(name, _)| !used_arguments.contains(*name)) {
        messages.push(format!("`args.{name}` is declared in `{}` but not used", script.rust_name));
    }
    for reply_type in script.reply.flatten() {
        if let ReplyType::Struct(ReplyDescriptor { name, rust_name, .. }) = reply_type
            && !["encode", "append"].iter().any(|verb| names.contains(&format!("{verb}_{name}")))
        {
            messages
                .push(format!("the reply has a `{rust_name}`, but `encode_{name}` is not called"));
        }
    }
    messages
}

/// Returns an error for each `@whole` or `@transient` that names no layout.
fn check_layout_directives(
    program: &Program<'_>,
    layouts: &BTreeMap<&str, &LayoutDescriptor>,
) -> Vec<CompileError> {
    let mut errors = Vec::new();
    for file in program.modules.iter().map(|module| module.file) {
        let names = file.transient_fields.iter().map(|(name, _)| name).chain(&file.whole_layouts);
        for name in names.filter(|name| !layouts.contains_key(*name)) {
            errors.push(CompileError::new(file.path, 1, format!("`{name}` is not a layout")));
        }
    }
    errors
}
