//! Parses the document in which an identity provider publishes its keys. Besides an RFC 7517 key
//! set, it accepts the deviations that providers' libraries produce.

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD_INDIFFERENT as BASE64_URL};
use serde_json::{Map, Value};

use super::keys::VerificationKey;
use crate::pem::normalize_pem;

/// Skips each key that is not a supported signature key, so that it does not fail the whole set.
pub(super) fn parse_key_set(body: &[u8]) -> Result<Vec<VerificationKey>, &'static str> {
    const NOT_A_KEY_SET: &str = "the key set is not a JSON object with `keys`";
    let json = body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(body);
    let mut document: Map<String, Value> =
        serde_json::from_slice(json).map_err(|_| NOT_A_KEY_SET)?;
    match document.remove("keys") {
        Some(Value::Array(keys)) => Ok(keys.into_iter().filter_map(parse_jwk).collect()),
        _ if document.contains_key("jwks_uri") => {
            Err("the key set URL is an OpenID discovery document; use its `jwks_uri` instead")
        }
        // Google also publishes its keys as an object that maps each `kid` to a PEM certificate.
        _ => {
            let keys: Vec<_> = document.into_iter().filter_map(parse_certificate_entry).collect();
            if keys.is_empty() { Err(NOT_A_KEY_SET) } else { Ok(keys) }
        }
    }
}

fn parse_certificate_entry((key_id, pem): (String, Value)) -> Option<VerificationKey> {
    let mut key = VerificationKey::parse_pem(&normalize_pem(pem.as_str()?), None)?.pop()?;
    key.id = Some(key_id);
    Some(key)
}

fn parse_jwk(mut jwk: Value) -> Option<VerificationKey> {
    if jwk.get("use").is_some_and(|key_use| !key_use.is_null() && key_use != "sig") {
        return None;
    }
    if jwk.get("n").or(jwk.get("x")).is_none_or(Value::is_null) {
        return parse_certificate_jwk(&jwk);
    }
    let coordinate_length = match jwk["crv"].as_str() {
        Some("P-256" | "Ed25519") => 32,
        Some("P-384") => 48,
        _ => 0,
    };
    for (name, length) in [("n", 0), ("e", 0), ("x", coordinate_length), ("y", coordinate_length)] {
        if let Some(Value::String(text)) = jwk.get_mut(name) {
            *text = normalize_integer(text, length)?;
        }
    }
    VerificationKey::from_jwk(serde_json::from_value(jwk).ok()?)
}

/// For a JWK whose key is only in `x5c`, in the first certificate.
fn parse_certificate_jwk(jwk: &Value) -> Option<VerificationKey> {
    let algorithm = jwk["alg"].as_str().map(str::parse).transpose().ok()?;
    let pem = normalize_pem(jwk["x5c"][0].as_str()?);
    let mut key = VerificationKey::parse_pem(&pem, algorithm)?.pop()?;
    key.id = jwk["kid"].as_str().map(Into::into);
    Some(key)
}

/// Re-encodes a big-endian integer as unpadded URL-safe Base64, with leading zero bytes only up to
/// `min_length`. Java's `BigInteger` adds a zero byte for the sign, and drops a coordinate's own.
fn normalize_integer(base64: &str, min_length: usize) -> Option<String> {
    let url_safe = base64.replace('+', "-").replace('/', "_");
    let bytes = BASE64_URL.decode(url_safe).ok()?;
    let digits = &bytes[bytes.iter().take_while(|&&byte| byte == 0).count()..];
    let padding = vec![0; min_length.saturating_sub(digits.len())];
    Some(BASE64_URL.encode([&padding, digits].concat()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn integer_is_stripped_or_padded_to_its_length() {
        // 00 FB FF in standard Base64, and FB FF with padding.
        for base64 in ["APv/", "-_8="] {
            assert_eq!(normalize_integer(base64, 0).unwrap(), "-_8");
            assert_eq!(normalize_integer(base64, 4).unwrap(), "AAD7_w");
        }
    }

    #[test]
    fn discovery_document_is_reported_as_such() {
        let document = br#"{"issuer": "a", "jwks_uri": "https://example.com/keys"}"#;
        assert!(parse_key_set(document).err().unwrap().contains("`jwks_uri`"));
    }
}
