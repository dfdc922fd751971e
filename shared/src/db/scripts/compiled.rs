//! The table of scripts that `build.rs` generates.

use chat_rounds_schema::keys::KeyKind;

const SCRIPTS: &[&CompiledScript] = include!(concat!(env!("OUT_DIR"), "/scripts.rs"));

pub struct CompiledScript {
    /// The file's path under `lua/`, without the extension.
    pub path: &'static str,
    pub(super) keys: &'static [KeyKind],
    /// Repeated after `keys` for each id in `KeyScope::each`.
    pub(super) item_keys: &'static [KeyKind],
    /// Optimized if the script has the `@optimize` directive.
    pub source: ScriptSource,
    #[cfg(debug_assertions)]
    pub unoptimized_source: ScriptSource,
}

pub struct ScriptSource {
    /// The digest of `text` in hexadecimal, by which `EVALSHA` names the script.
    pub sha1: &'static str,
    pub text: &'static str,
}

impl CompiledScript {
    /// Returns the source to run. In a debug build, `CHAT_ROUNDS_UNOPTIMIZED_LUA=1` selects the
    /// unoptimized one, so that the tests can cover both forms without a second build.
    pub fn select_source(&self) -> &ScriptSource {
        #[cfg(debug_assertions)]
        if std::env::var_os("CHAT_ROUNDS_UNOPTIMIZED_LUA").is_some_and(|value| value == "1") {
            return &self.unoptimized_source;
        }
        &self.source
    }
}

/// Yields every script. Only tests call this, since it links all of them into the binary.
pub fn list_scripts() -> impl Iterator<Item = &'static CompiledScript> {
    SCRIPTS.iter().copied()
}

/// `build.rs` has compiled every declared script, so a declared `path` is always found.
pub(super) const fn find_script(path: &str) -> &'static CompiledScript {
    let mut index = 0;
    // `==` on strings is not available in a `const fn`.
    while !SCRIPTS[index].path.eq_ignore_ascii_case(path) {
        index += 1;
    }
    SCRIPTS[index]
}
