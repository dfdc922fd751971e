//! Reads a token's claims, in the various forms that identity providers use.

use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Map, Value};

use crate::{Code, Error, Result, model::redact_serde_message};

#[derive(Default, Deserialize)]
pub(super) struct Claims(pub Map<String, Value>);

impl Claims {
    /// Returns the claim named `path`, or else the nested claim at that dotted path. `null` counts
    /// as absent.
    fn get(&self, path: &str) -> Option<&Value> {
        find_value(&self.0, path).filter(|value| !value.is_null())
    }

    pub fn get_str(&self, path: &str) -> Option<&str> {
        self.get(path)?.as_str()
    }

    /// Returns the items of an array. Any other value is treated as an array of one item.
    pub fn get_list(&self, path: &str) -> &[Value] {
        match self.get(path) {
            Some(Value::Array(items)) => items,
            value => value.map(std::slice::from_ref).unwrap_or_default(),
        }
    }

    /// Whether the claim, an array or a space-separated string, contains `scope`.
    pub fn contains_scope(&self, path: &str, scope: &str) -> bool {
        match self.get_str(path) {
            Some(scopes) => scopes.split(' ').any(|item| item == scope),
            None => self.get_list(path).iter().any(|item| item == scope),
        }
    }

    pub fn get_id<Id: DeserializeOwned>(&self, path: &str) -> Result<Option<Id>> {
        self.get(path).map(|value| parse_id(path, value)).transpose()
    }

    /// Reads a number or a numeric string, and discards its fraction.
    pub fn get_epoch_seconds(&self, name: &str) -> Result<Option<u64>> {
        let seconds = match self.get(name) {
            None => return Ok(None),
            Some(Value::String(text)) => text.parse().ok().filter(|time: &f64| time.is_finite()),
            Some(value) => value.as_f64(),
        };
        let seconds = seconds.ok_or_else(|| {
            Error::new(
                Code::Unauthorized,
                format!("The token's `{name}` is not a time in seconds."),
            )
        })?;
        Ok(Some(seconds as u64))
    }
}

/// Tries each dot as the separator, since a name can contain dots:
/// `https://example.com/app.tenant`.
fn find_value<'a>(object: &'a Map<String, Value>, path: &str) -> Option<&'a Value> {
    let find_nested = |(dot_index, _)| {
        find_value(object.get(&path[..dot_index])?.as_object()?, &path[dot_index + 1..])
    };
    object.get(path).or_else(|| path.match_indices('.').find_map(find_nested))
}

pub(super) fn parse_id<Id: DeserializeOwned>(claim_name: &str, value: &Value) -> Result<Id> {
    Id::deserialize(value).map_err(|error| {
        let message = redact_serde_message(&error.to_string());
        Error::new(Code::Unauthorized, format!("The token's `{claim_name}`: {message}."))
    })
}

pub(super) fn missing_claim_error(name: &str) -> Error {
    Error::new(Code::Unauthorized, format!("The token has no `{name}` claim."))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn build_claims(json: Value) -> Claims {
        serde_json::from_value(json).unwrap()
    }

    #[test]
    fn exact_name_takes_precedence_over_dotted_path() {
        let claims = build_claims(json!({
            "a.b": "exact",
            "a": {"b": "nested"},
            "https://example.com/app": {"tenant": "clinic"},
        }));
        assert_eq!(claims.get_str("a.b"), Some("exact"));
        assert_eq!(claims.get_str("https://example.com/app.tenant"), Some("clinic"));
        assert_eq!(claims.get_str("a.b.c"), None);
    }

    #[test]
    fn scope_must_match_a_whole_item() {
        let claims = build_claims(json!({"text": "read admin2", "array": ["read", "x admin"]}));
        for path in ["text", "array"] {
            assert!(claims.contains_scope(path, "read"), "{path}");
            assert!(!claims.contains_scope(path, "admin"), "{path}");
        }
    }

    #[test]
    fn time_is_a_finite_number_or_numeric_string() {
        let parse_time = |value| build_claims(json!({"exp": value})).get_epoch_seconds("exp");
        for value in [json!(1000), json!(1000.9), json!("1000"), json!("1e3")] {
            assert_eq!(parse_time(value).unwrap(), Some(1000));
        }
        for value in [json!("inf"), json!("NaN"), json!("soon"), json!(true)] {
            assert_eq!(parse_time(value).unwrap_err().code, Code::Unauthorized);
        }
    }
}
