//! Joins a script with the libraries that it includes.
//!
//! Redis runs a script from its first line on every call, and so creates every function anew.
//! Functions and constants that the script cannot reach are therefore dropped.

use std::{
    collections::{BTreeMap, BTreeSet},
    slice,
};

use crate::{
    CompileError,
    source_file::{SourceFile, is_library},
    syntax::{Kind, Op, Resolver, Statement, VariableId, list_statements},
};

/// The generated library of constants and member builders, which every file includes.
pub const PRELUDE_PATH: &str = "lib/(generated)";

pub struct Program<'a> {
    pub script: &'a SourceFile<'a>,
    /// Each library follows those that it includes, and the script is last.
    pub modules: Vec<Module<'a>>,
}

/// The part of one file that a script uses.
pub struct Module<'a> {
    pub file: &'a SourceFile<'a>,
    /// The paths of this file and of those that it includes, directly or not.
    pub visible_paths: BTreeSet<&'a str>,
    /// The reachable top-level statements, with resolved names, and their source text.
    pub statements: Vec<(Statement, &'a str)>,
}

type Files<'a> = BTreeMap<&'a str, SourceFile<'a>>;

pub fn link_script<'a>(path: &str, files: &'a Files<'a>) -> Result<Program<'a>, CompileError> {
    let error = || CompileError::new(path, 1, "this script is declared, but missing or invalid");
    let script = files.get(path).ok_or_else(error)?;
    let mut modules = Vec::new();
    for file in files.get(PRELUDE_PATH).into_iter().chain([script]) {
        add_module(file, files, &mut modules, &[])?;
    }
    resolve_names(&mut modules)?;
    remove_unreachable_statements(&mut modules);
    Ok(Program { script, modules })
}

/// Adds `file` after the libraries that it includes, unless it is in `modules` already. Returns its
/// `visible_paths`. `includers` is the chain of files whose includes led to this one.
fn add_module<'a>(
    file: &'a SourceFile<'a>,
    files: &'a Files<'a>,
    modules: &mut Vec<Module<'a>>,
    includers: &[&str],
) -> Result<BTreeSet<&'a str>, CompileError> {
    if let Some(module) = modules.iter().find(|module| module.file.path == file.path) {
        return Ok(module.visible_paths.clone());
    }
    let chain = [includers, &[file.path]].concat();
    let mut visible_paths = BTreeSet::from([PRELUDE_PATH, file.path]);
    for name in &file.includes {
        let error =
            |problem| CompileError::new(file.path, 1, format!("`@include {name}`: {problem}"));
        let library = files.get(&*format!("lib/{name}"));
        let library = library.ok_or_else(|| error("the library is missing or invalid"))?;
        if chain.contains(&library.path) {
            return Err(error("the includes form a cycle"));
        }
        visible_paths.extend(add_module(library, files, modules, &chain)?);
    }
    let statements = file.statements.clone();
    modules.push(Module { file, visible_paths: visible_paths.clone(), statements });
    Ok(visible_paths)
}

/// Resolves the modules as one chunk, and rejects a use of a library that the file does not include.
fn resolve_names(modules: &mut [Module<'_>]) -> Result<(), CompileError> {
    let mut resolver = Resolver::default();
    let mut declaring_paths = BTreeMap::new();
    for Module { file, visible_paths, statements } in modules {
        for (statement, _) in statements {
            resolver
                .resolve_top_level(statement)
                .map_err(|error| CompileError::new(file.path, error.line, error.message))?;
            for (id, line) in list_references(statement) {
                if let Some(path) = declaring_paths.get(&id)
                    && !visible_paths.contains(path)
                {
                    let name = resolver.variables.get_name(id);
                    let message =
                        format!("`{name}` is in {path}.lua, which this file does not include");
                    return Err(CompileError::new(file.path, line, message));
                }
            }
            declaring_paths.extend(statement.list_declared_variables().map(|id| (id, file.path)));
        }
    }
    Ok(())
}

/// Works backwards, since a declaration precedes all of its uses.
fn remove_unreachable_statements(modules: &mut [Module<'_>]) {
    let mut referenced = BTreeSet::new();
    for module in modules.iter_mut().rev() {
        for index in (0..module.statements.len()).rev() {
            let (statement, _) = &module.statements[index];
            let is_declaration = statement.kind == Kind::Function || is_library(module.file.path);
            let is_used = statement.list_declared_variables().any(|id| referenced.contains(&id));
            if is_declaration && !is_used {
                module.statements.remove(index);
            } else {
                referenced.extend(list_references(statement).into_iter().map(|(id, _)| id));
            }
        }
    }
}

/// Returns each variable and function that `statement` mentions, with the line that mentions it.
fn list_references(statement: &Statement) -> Vec<(VariableId, usize)> {
    let mut references = Vec::new();
    for Statement { targets, values, line, .. } in list_statements(slice::from_ref(statement)) {
        for expression in targets.iter().chain(values) {
            expression.visit(&mut |expression| {
                if let Op::Variable(id) | Op::LocalCall(id) = expression.op {
                    references.push((id, *line));
                }
            });
        }
    }
    references
}
