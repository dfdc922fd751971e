//! Compiles the scripts in `lua/` into a table that `src/db/scripts/compiled.rs` includes.

use std::{
    collections::BTreeMap,
    env,
    error::Error,
    fs, io,
    path::{Path, PathBuf},
};

use chat_rounds_lua_compiler::{CompiledScript, Declarations, compile_scripts};

const LUA_DIRECTORY: &str = "lua";

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed={LUA_DIRECTORY}");
    let mut sources = BTreeMap::new();
    read_sources(Path::new(LUA_DIRECTORY), "", &mut sources)?;

    let is_debug_build = env::var_os("CARGO_CFG_DEBUG_ASSERTIONS").is_some();
    match compile_scripts(&Declarations::from_schema()?, &sources) {
        Ok(scripts) => {
            let entries = scripts.iter().map(|script| format_script(script, is_debug_build));
            let table = format!("&[\n{}]\n", entries.collect::<String>());
            fs::write(PathBuf::from(env::var("OUT_DIR")?).join("scripts.rs"), table)?;
        }
        Err(errors) => errors.iter().for_each(|error| println!("cargo::error={error}")),
    }
    Ok(())
}

/// Adds each `.lua` file under `directory`, by `prefix` and its path without the extension.
fn read_sources(
    directory: &Path,
    prefix: &str,
    sources: &mut BTreeMap<String, String>,
) -> io::Result<()> {
    for entry in fs::read_dir(directory)? {
        let entry = entry?;
        let name = format!("{prefix}{}", entry.file_name().display());
        if entry.file_type()?.is_dir() {
            read_sources(&entry.path(), &format!("{name}/"), sources)?;
        } else if let Some(name) = name.strip_suffix(".lua") {
            sources.insert(name.into(), fs::read_to_string(entry.path())?);
        }
    }
    Ok(())
}

/// A release build embeds only the form of the script that it runs.
fn format_script(script: &CompiledScript, is_debug_build: bool) -> String {
    let CompiledScript { path, unoptimized_source, optimized_source, keys, item_keys } = script;
    let mut fields = vec![
        format!("path: {path:?}"),
        format!("keys: {}", format_keys(keys)),
        format!("item_keys: {}", format_keys(item_keys)),
        format!(
            "source: {}",
            format_source(optimized_source.as_ref().unwrap_or(unoptimized_source))
        ),
    ];
    if is_debug_build {
        fields.push(format!("unoptimized_source: {}", format_source(unoptimized_source)));
    }
    format!("&CompiledScript {{ {} }},\n", fields.join(", "))
}

fn format_keys(names: &[String]) -> String {
    let kinds = names.iter().map(|name| format!("KeyKind::from_lua_name({name:?}).unwrap(), "));
    format!("&[{}]", kinds.collect::<String>())
}

fn format_source(text: &str) -> String {
    let sha1 = sha1_smol::Sha1::from(text).digest();
    format!("ScriptSource {{ sha1: \"{sha1}\", text: {text:?} }}")
}
