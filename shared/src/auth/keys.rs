//! Signature verification. Each key is restricted to its own algorithms, so that a token's `alg`
//! cannot make it serve as a key of another type.

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use jsonwebtoken::{
    Algorithm, AlgorithmFamily, DecodingKey, Validation, errors::ErrorKind, jwk::Jwk,
};
use serde_json::Value;

use super::claims::Claims;
use crate::{Code, Error, Result};

const MIN_SECRET_BYTES: usize = 32;
pub(super) const PUBLIC_KEY_ALGORITHMS: &str =
    "RS256, RS384, RS512, PS256, PS384, PS512, ES256, ES384 or EdDSA";

pub(super) struct VerificationKey {
    /// The `kid` of a key from a key set.
    pub id: Option<String>,
    decoding_key: DecodingKey,
    validation: Validation,
}

impl VerificationKey {
    /// Without `algorithm`, the key accepts every algorithm of its type. Returns `None` if
    /// `algorithm` is for another type of key.
    fn new(decoding_key: DecodingKey, algorithm: Option<Algorithm>) -> Option<Self> {
        let mut algorithms = decoding_key.family().algorithms().to_vec();
        algorithms.retain(|&supported| algorithm.is_none_or(|required| required == supported));
        // The library checks only the signature. `ClaimValidator` checks the claims, so that claims
        // from API Gateway get the same validation.
        let mut validation = Validation::new(*algorithms.first()?);
        validation.algorithms = algorithms;
        validation.required_spec_claims.clear();
        (validation.validate_exp, validation.validate_aud) = (false, false);
        Some(Self { id: None, decoding_key, validation })
    }

    /// Returns `None` if `secret` is shorter than 32 bytes.
    pub fn from_secret(secret: &str) -> Option<Self> {
        if secret.len() < MIN_SECRET_BYTES {
            return None;
        }
        Self::new(DecodingKey::from_secret(secret.as_bytes()).ok()?, Some(Algorithm::HS256))
    }

    /// Returns `None` unless `pem` is one or more public keys that all support `algorithm`.
    pub fn parse_pem(pem: &str, algorithm: Option<Algorithm>) -> Option<Vec<Self>> {
        let parsers =
            [DecodingKey::from_rsa_pem, DecodingKey::from_ec_pem, DecodingKey::from_ed_pem];
        let keys = pem.match_indices("-----BEGIN").map(|(start, _)| {
            let block = &pem.as_bytes()[start..];
            Self::new(parsers.iter().find_map(|parse| parse(block).ok())?, algorithm)
        });
        let keys: Vec<_> = keys.collect::<Option<_>>()?;
        (!keys.is_empty() && !pem.contains("PRIVATE KEY")).then_some(keys)
    }

    /// Returns `None` unless `jwk` is a public key of a supported type.
    pub fn from_jwk(jwk: Jwk) -> Option<Self> {
        let decoding_key = DecodingKey::from_jwk(&jwk).ok()?;
        if decoding_key.family() == AlgorithmFamily::Hmac {
            return None;
        }
        let algorithm = jwk.common.key_algorithm.map(|name| name.to_string().parse());
        Some(Self {
            id: jwk.common.key_id,
            ..Self::new(decoding_key, algorithm.transpose().ok()?)?
        })
    }
}

/// Returns the claims of `token` if one of `keys` verifies its signature.
pub(super) fn verify_signature<'a>(
    token: &str,
    keys: impl IntoIterator<Item = &'a VerificationKey>,
) -> Result<Claims> {
    let mut detail = "The token is signed with an algorithm that this API's keys do not support.";
    for key in keys {
        let result = jsonwebtoken::decode(token, &key.decoding_key, &key.validation);
        match result.map_err(|error| error.into_kind()) {
            Ok(token_data) => return Ok(token_data.claims),
            Err(ErrorKind::InvalidAlgorithm) => {}
            Err(ErrorKind::InvalidSignature) => {
                detail = "The token's signature does not match this API's key.";
            }
            Err(_) => return Err(diagnose_malformed_token(token)),
        }
    }
    Err(Error::new(Code::Unauthorized, detail))
}

/// Explains why the JWT library could not parse `token`.
pub(super) fn diagnose_malformed_token(token: &str) -> Error {
    let header = BASE64_URL_SAFE_NO_PAD.decode(token.split('.').next().unwrap_or_default());
    let header: Value = serde_json::from_slice(&header.unwrap_or_default()).unwrap_or_default();
    // The name is client input, so it is quoted only if it looks like an algorithm's.
    let is_unsupported = |name: &&str| {
        name.parse::<Algorithm>().is_err()
            && name.len() <= 16
            && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
    };
    let detail = if header.get("enc").is_some() {
        "The bearer token is encrypted (JWE). Send a signed JWT.".into()
    } else if let Some(name) = header["alg"].as_str().filter(is_unsupported) {
        format!("The token's `alg`, {name}, is not supported. Use HS256, {PUBLIC_KEY_ALGORITHMS}.")
    } else {
        "The bearer token is not a well-formed, signed JWT.".into()
    };
    Error::new(Code::Unauthorized, detail)
}
