//! Compiles the files in `lua/` into self-contained Redis scripts. Only `build.rs` calls it.
//!
//! The stages for one script, each a module:
//! 1. `source_file` reads a file's directives, and `syntax` parses its code.
//! 2. `link` joins the script with the libraries that it includes, and drops unreachable code.
//! 3. `check` verifies every field access and error tag, and reports which keys, record fields and
//!    generated functions the script uses.
//! 4. `generate` writes Lua for exactly those from the `schema` crate's declarations.
//! 5. `optimize` rewrites the result, if the script has the `@optimize` directive.

mod check;
mod declarations;
mod error;
mod generate;
mod link;
mod optimize;
mod source_file;
mod syntax;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};

use chat_rounds_schema::script::ScriptDescriptor;

use self::source_file::SourceFile;
pub use self::{declarations::Declarations, error::CompileError};

/// A script as Redis receives it, and the keys that a call must pass.
pub struct CompiledScript {
    /// The script's path under `lua/`, without the extension.
    pub path: &'static str,
    /// The code as it was written, after the generated code and the included functions.
    pub unoptimized_source: String,
    /// Present if the script has the `@optimize` directive.
    pub optimized_source: Option<String>,
    /// The Lua names of the keys, in the order of `KEYS`.
    pub keys: Vec<String>,
    /// The Lua names of the keys that follow once for each item of the call.
    pub item_keys: Vec<String>,
}

/// Compiles every declared script. `sources` maps each file's path under `lua/`, without the
/// extension, to its text.
pub fn compile_scripts(
    declarations: &Declarations,
    sources: &BTreeMap<String, String>,
) -> Result<Vec<CompiledScript>, BTreeSet<CompileError>> {
    let mut errors = BTreeSet::new();
    let mut files = BTreeMap::new();
    let prelude = (link::PRELUDE_PATH, declarations.prelude.as_str());
    for (path, text) in sources.iter().map(|(path, text)| (&**path, &**text)).chain([prelude]) {
        let is_declared = declarations.scripts.iter().any(|script| script.path == path);
        if !is_declared && !source_file::is_library(path) {
            errors.insert(CompileError::new(path, 1, "no `scripts!` block declares this script"));
        }
        match SourceFile::parse(path, text) {
            Ok(file) => _ = files.insert(path, file),
            Err(error) => _ = errors.insert(error),
        }
    }

    let mut scripts = Vec::new();
    for script in &declarations.scripts {
        match compile_script(script, declarations, &files) {
            Ok(compiled) => scripts.push(compiled),
            // Scripts that share a library report the same errors, which the set merges.
            Err(script_errors) => errors.extend(script_errors),
        }
    }
    if errors.is_empty() { Ok(scripts) } else { Err(errors) }
}

fn compile_script(
    script: &ScriptDescriptor,
    declarations: &Declarations,
    files: &BTreeMap<&str, SourceFile<'_>>,
) -> Result<CompiledScript, Vec<CompileError>> {
    let program = link::link_script(script.path, files).map_err(|error| vec![error])?;
    let usage = check::check_program(&program, script, declarations)?;

    let shebang = program.script.shebang;
    let code = generate::generate_script(&program, script, &usage);
    let optimized_code = program.script.should_optimize.then(|| optimize::optimize_code(&code));
    let optimized_code = optimized_code.transpose().map_err(|message| {
        vec![CompileError::new(script.path, 1, format!("cannot optimize: {message}"))]
    })?;
    Ok(CompiledScript {
        path: script.path,
        unoptimized_source: format!("{shebang}\n{code}"),
        optimized_source: optimized_code.map(|code| format!("{shebang}\n{code}")),
        keys: usage.keys,
        item_keys: usage.item_keys,
    })
}
