//! Decodes the claims that API Gateway has verified. It passes each one as a string in Go's default
//! format: `17`, `[a b]`, `map[a:1 b:2]`.

use std::collections::{BTreeMap, HashMap};

use jsonwebtoken::dangerous::insecure_decode_claims;
use serde_json::Value;

use super::claims::Claims;

/// That format has no quoting, so the structure of an array or object is taken from the unverified
/// `token`, but only where formatting that value reproduces the verified string.
pub(super) fn decode_gateway_claims(
    verified_claims: &HashMap<String, String>,
    token: Option<&str>,
) -> Claims {
    let has_structured_claim = verified_claims.values().any(|text| text.ends_with(']'));
    let mut unverified_claims: Claims = token
        .filter(|_| has_structured_claim)
        .and_then(|token| insecure_decode_claims(token).ok())
        .unwrap_or_default();
    let claims = verified_claims.iter().map(|(name, text)| {
        let matching =
            unverified_claims.0.remove(name).filter(|value| format_claim(value) == *text);
        (name.clone(), matching.unwrap_or_else(|| parse_claim(name, text)))
    });
    Claims(claims.collect())
}

/// Formats `value` as API Gateway does.
fn format_claim(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Null => "<nil>".into(),
        Value::Array(items) => {
            format!("[{}]", items.iter().map(format_claim).collect::<Vec<_>>().join(" "))
        }
        Value::Object(fields) => {
            let sorted_fields: BTreeMap<_, _> = fields.iter().collect();
            let pairs =
                sorted_fields.iter().map(|(name, value)| format!("{name}:{}", format_claim(value)));
            format!("map[{}]", pairs.collect::<Vec<_>>().join(" "))
        }
        Value::Bool(_) | Value::Number(_) => value.to_string(),
    }
}

/// Reads `[a b]` as an array, except in `sub`, which is always a string.
fn parse_claim(name: &str, text: &str) -> Value {
    match text.strip_circumfix('[', ']') {
        Some(items) if name != "sub" => items.split_whitespace().collect(),
        _ => text.into(),
    }
}
