//! An error in a Lua file.

use std::fmt;

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct CompileError {
    /// The file's path under `lua/`, without the extension.
    pub path: String,
    pub line: usize,
    pub message: String,
}

impl CompileError {
    pub(crate) fn new(path: &str, line: usize, message: impl Into<String>) -> Self {
        Self { path: path.into(), line, message: message.into() }
    }
}

impl fmt::Display for CompileError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "lua/{}.lua:{}: {}", self.path, self.line, self.message)
    }
}

impl std::error::Error for CompileError {}
