//! Environment variables for a server under test, in this process or in a child process.

use std::collections::BTreeMap;

use chat_rounds_shared::Settings;

/// The HS256 secret that signs the test users' tokens.
pub const JWT_SECRET: &str = "a-secret-for-tests-of-32-bytes-or-more";

#[derive(Clone, Debug, Default)]
pub struct Env(pub BTreeMap<String, String>);

impl Env {
    #[must_use]
    pub fn with(mut self, name: &str, value: impl Into<String>) -> Self {
        self.0.insert(name.into(), value.into());
        self
    }

    #[must_use]
    pub fn without(mut self, name: &str) -> Self {
        self.0.remove(name);
        self
    }

    pub fn settings(&self) -> Settings {
        let variables = self.0.iter();
        variables.fold(Settings::default(), |settings, (name, value)| settings.with(name, value))
    }
}
