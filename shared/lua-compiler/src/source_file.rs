//! One Lua file: a script, or a library under `lib/`.
//!
//! Directives are lines of the form `-- @name item, item` in the file's leading comment block.
//!
//! | Directive | In | Meaning |
//! |---|---|---|
//! | `@include` | any file | Libraries whose functions, constants and keys the file may use. |
//! | `@keys` | any file | The fields of `keys` that the file reads. |
//! | `@transient` | any file | `record.field`: a field that Lua adds to a record and never stores. |
//! | `@each` | scripts | Keys that are repeated for each item; `get_item_keys(n)` returns them. |
//! | `@whole` | scripts | Stored records to write with every field, even the unused ones. |
//! | `@optimize` | scripts | Run the optimizer on this script. |

use std::collections::BTreeSet;

use chat_rounds_schema::keys::KeyKind;

use crate::{
    CompileError,
    syntax::{Kind, Op, Statement, parse_chunk, visit_expressions},
};

#[derive(Default)]
pub struct SourceFile<'a> {
    /// The path under `lua/`, without the extension.
    pub path: &'a str,
    /// A script's first line, which sets its flags in Redis. Empty for a library.
    pub shebang: &'a str,
    pub includes: Vec<&'a str>,
    pub keys: Vec<&'a str>,
    pub item_keys: Vec<&'a str>,
    pub whole_layouts: Vec<&'a str>,
    /// Pairs of a layout's name and a field's name.
    pub transient_fields: Vec<(&'a str, &'a str)>,
    pub should_optimize: bool,
    /// Each top-level statement, with its source text.
    pub statements: Vec<(Statement, &'a str)>,
}

pub fn is_library(path: &str) -> bool {
    path.starts_with("lib/")
}

impl<'a> SourceFile<'a> {
    pub fn parse(path: &'a str, text: &'a str) -> Result<Self, CompileError> {
        let mut file = Self { path, ..Self::default() };
        if !is_library(path) {
            let shebang = text.lines().next().filter(|line| line.starts_with("#!lua"));
            let error = || CompileError::new(path, 1, "a script must begin with `#!lua`");
            file.shebang = shebang.ok_or_else(error)?;
        }
        // The shebang's newline stays, so that line numbers match the file's.
        let code = &text[file.shebang.len()..];
        file.statements = parse_chunk(code)
            .map_err(|error| CompileError::new(path, error.line, error.message))?;

        let mut field_names = BTreeSet::new();
        for (statement, _) in &file.statements {
            if is_library(path) && !matches!(statement.kind, Kind::Function | Kind::Local) {
                let message = "a library's top level may only declare functions and constants";
                return Err(CompileError::new(path, statement.line, message));
            }
            visit_expressions(std::slice::from_ref(statement), &mut |expression| {
                if let Op::Field(name) = &expression.op {
                    field_names.insert(name.clone());
                }
            });
        }

        let first_code_line = file.statements.first().map_or(usize::MAX, |(first, _)| first.line);
        for (line, line_number) in code.lines().zip(1..) {
            let Some(directive) = line.strip_prefix("-- @") else { continue };
            let result = match line_number < first_code_line {
                true => file.apply_directive(directive, &field_names),
                false => Err("a directive must precede the file's first statement".into()),
            };
            result.map_err(|message| CompileError::new(path, line_number, message))?;
        }
        Ok(file)
    }

    /// `field_names` has the name of every field that the file accesses.
    fn apply_directive(
        &mut self,
        directive: &'a str,
        field_names: &BTreeSet<String>,
    ) -> Result<(), String> {
        let (name, items) = directive.split_once(' ').unwrap_or((directive, ""));
        let items = items.split(',').map(str::trim).filter(|item| !item.is_empty());
        match name {
            "each" | "whole" | "optimize" if is_library(self.path) => {
                return Err(format!("`@{name}` is not allowed in a library"));
            }
            "include" => self.includes.extend(items),
            "whole" => self.whole_layouts.extend(items),
            "optimize" => self.should_optimize = true,
            "keys" | "each" => {
                for key in items {
                    if KeyKind::from_lua_name(key).is_none() {
                        return Err(format!("`{key}` is not a key in the schema's `keys` module"));
                    }
                    if !field_names.contains(key) {
                        return Err(format!("key `{key}` is declared but not used in this file"));
                    }
                    if name == "keys" { &mut self.keys } else { &mut self.item_keys }.push(key);
                }
            }
            "transient" => {
                for item in items {
                    let error = || format!("expected `record.field`, found `{item}`");
                    self.transient_fields.push(item.split_once('.').ok_or_else(error)?);
                }
            }
            _ => return Err(format!("unknown directive `@{name}`")),
        }
        Ok(())
    }
}
