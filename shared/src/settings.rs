//! Configuration from environment variables. Each module reads and validates its own settings.

use std::collections::BTreeMap;

use rustls::pki_types::{CertificateDer, pem::PemObject};

use crate::pem::normalize_pem;

/// Does not implement `Debug`, because it contains secrets.
#[derive(Clone, Default)]
pub struct Settings(BTreeMap<String, String>);

/// Names the setting and the expected value. It never includes the actual value, which may be a
/// secret.
#[derive(Debug, thiserror::Error)]
#[error("{name} {message}")]
pub struct SettingsError {
    name: &'static str,
    message: String,
}

impl SettingsError {
    /// `message` continues a sentence that starts with `name`, such as "must be true or false".
    pub fn new(name: &'static str, message: impl Into<String>) -> Self {
        Self { name, message: message.into() }
    }
}

impl Settings {
    pub fn from_env() -> Self {
        let variables = std::env::vars_os().map(|(name, value)| {
            (name.to_string_lossy().into_owned(), value.to_string_lossy().into_owned())
        });
        Self(variables.collect())
    }

    #[must_use]
    pub fn with(mut self, name: &str, value: &str) -> Self {
        self.0.insert(name.into(), value.into());
        self
    }

    /// Returns the trimmed value. An empty value counts as unset, because the CloudFormation
    /// template passes an empty string for a parameter that was omitted.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(|value| value.trim()).filter(|value| !value.is_empty())
    }

    /// Whether the value is `off`. Used where a setting that is merely unset could be a mistake.
    pub fn is_off(&self, name: &str) -> bool {
        self.get(name).is_some_and(|value| value.eq_ignore_ascii_case("off"))
    }

    /// Parses a boolean, which is false if unset.
    pub fn get_flag(&self, name: &'static str) -> Result<bool, SettingsError> {
        match self.get(name).map(str::to_ascii_lowercase).as_deref() {
            Some("true" | "1") => Ok(true),
            Some("false" | "0") | None => Ok(false),
            Some(_) => Err(SettingsError::new(name, "must be true or false")),
        }
    }

    /// Returns the non-empty items of a comma-separated value.
    pub fn get_list(&self, name: &str) -> impl Iterator<Item = &str> {
        self.get(name).unwrap_or_default().split(',').map(str::trim).filter(|item| !item.is_empty())
    }

    /// Returns PEM text with its line breaks, and its `BEGIN` and `END` lines, restored.
    pub fn get_pem(&self, name: &str) -> Option<String> {
        self.get(name).map(normalize_pem)
    }

    /// Reads the PEM file of CA certificates that `SSL_CERT_FILE` names. Returns `None` if it is
    /// unset.
    pub(crate) fn read_ca_file(&self) -> Result<Option<Vec<u8>>, SettingsError> {
        const NAME: &str = "SSL_CERT_FILE";
        let Some(path) = self.get(NAME) else { return Ok(None) };
        let content = std::fs::read(path).unwrap_or_default();
        let pem = content.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&content);
        match CertificateDer::pem_slice_iter(pem).next() {
            Some(Ok(_)) => Ok(Some(pem.into())),
            _ => Err(SettingsError::new(NAME, "must name a PEM file of CA certificates")),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blank_value_is_unset() {
        assert_eq!(Settings::default().with("NAME", " \n").get("NAME"), None);
    }

    #[test]
    fn list_skips_empty_items() {
        let settings = Settings::default().with("NAME", "a, b,,");
        assert_eq!(settings.get_list("NAME").collect::<Vec<_>>(), ["a", "b"]);
    }

    #[test]
    fn flag_rejects_non_boolean_value() {
        let parse_flag = |value| Settings::default().with("NAME", value).get_flag("NAME");
        assert!(parse_flag("True").unwrap());
        assert!(!parse_flag("").unwrap());
        assert_eq!(parse_flag("yes").unwrap_err().to_string(), "NAME must be true or false");
    }
}
