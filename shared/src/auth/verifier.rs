//! Verifies tokens, in the mode that the settings select.

use std::collections::HashMap;

use jsonwebtoken::{Algorithm, AlgorithmFamily, dangerous::insecure_decode_claims};

use super::{
    claim_validator::ClaimValidator,
    gateway_claims::decode_gateway_claims,
    issuers::parse_providers,
    jwks_cache::JwksCache,
    keys::{PUBLIC_KEY_ALGORITHMS, VerificationKey, diagnose_malformed_token},
    principal::Identity,
    provider::{KeySource, Provider},
    token_cache::{TokenCache, VerifiedToken, compute_token_digest},
};
use crate::{
    Clock, Code, Error, Result, Settings, SettingsError,
    http_client::{self, HttpClient},
};

/// Exactly one of these settings must be set.
pub const VERIFICATION_SETTINGS: [&str; 5] =
    ["JWT_SECRET", "JWT_PUBLIC_KEY", "JWT_JWKS_URL", "JWT_FROM_GATEWAY", "JWT_ISSUERS"];

pub(crate) struct Verifier {
    mode: VerificationMode,
    token_cache: TokenCache,
    clock: Clock,
}

enum VerificationMode {
    /// API Gateway has verified the signature.
    Gateway(Box<ClaimValidator>),
    Signature(Vec<Provider>),
}

impl Verifier {
    pub fn new(settings: &Settings, clock: Clock) -> Result<Self, SettingsError> {
        let mode = VerificationMode::from_settings(settings, &clock)?;
        Ok(Self { mode, token_cache: TokenCache::default(), clock })
    }

    /// `gateway_claims` are the claims that API Gateway verified, if the request passed its
    /// authorizer.
    pub async fn authenticate(
        &self,
        token: Option<&str>,
        gateway_claims: Option<&HashMap<String, String>>,
    ) -> Result<Identity> {
        match &self.mode {
            VerificationMode::Signature(providers) => {
                let detail = "Send the header `Authorization: Bearer <JWT>`.";
                let token = token.ok_or_else(|| Error::new(Code::Unauthorized, detail))?;
                self.verify_token(token, providers).await
            }
            VerificationMode::Gateway(validator) => {
                let detail = "The request did not pass the gateway's JWT authorizer.";
                let claims =
                    gateway_claims.ok_or_else(|| Error::new(Code::Unauthorized, detail))?;
                validator.validate_claims(&decode_gateway_claims(claims, token), self.now_seconds())
            }
        }
    }

    async fn verify_token(&self, token: &str, providers: &[Provider]) -> Result<Identity> {
        let digest = compute_token_digest(token);
        if let Some(cached) = self.token_cache.get(&digest, self.now_seconds())
            && providers[cached.provider_index].key_source.get_key_version()
                == Some(cached.key_version)
        {
            return Ok(cached.identity);
        }
        let provider_index = select_provider(token, providers)?;
        let Provider { key_source, validator } = &providers[provider_index];
        // Read before verifying, so that a concurrent refresh invalidates the new entry.
        let key_version = key_source.get_key_version();
        let claims = key_source.verify_signature(token).await?;
        let verified_at_seconds = self.now_seconds();
        let identity = validator.validate_claims(&claims, verified_at_seconds)?;

        // An `auth_time` that is ignored because it is in the future counts once that time comes.
        let is_final = identity.auth_time.is_some() || !claims.0.contains_key("auth_time");
        if let Some(key_version) = key_version.filter(|_| is_final) {
            let identity = identity.clone();
            let entry =
                VerifiedToken { identity, verified_at_seconds, provider_index, key_version };
            self.token_cache.insert(digest, entry);
        }
        Ok(identity)
    }

    fn now_seconds(&self) -> u64 {
        self.clock.now() / 1000
    }
}

impl VerificationMode {
    fn from_settings(settings: &Settings, clock: &Clock) -> Result<Self, SettingsError> {
        let key_source = match (
            settings.get("JWT_SECRET"),
            settings.get_pem("JWT_PUBLIC_KEY"),
            http_client::get_url_setting(settings, "JWT_JWKS_URL")?,
            settings.get_flag("JWT_FROM_GATEWAY")?,
            settings.get("JWT_ISSUERS"),
        ) {
            (Some(secret), None, None, false, None) => parse_secret(secret)?,
            (None, Some(pem), None, false, None) => parse_public_keys(&pem, settings)?,
            (None, None, Some(url), false, None) => {
                if settings.get("JWT_ISSUER").is_none() {
                    let message = "must be set with JWT_JWKS_URL, because a provider can sign all \
                                   its customers' tokens with the same keys";
                    return Err(SettingsError::new("JWT_ISSUER", message));
                }
                KeySource::Jwks(JwksCache::new(url, HttpClient::new(settings)?, clock.clone()))
            }
            (None, None, None, true, None) => {
                return Ok(Self::Gateway(ClaimValidator::from_settings(settings, true).into()));
            }
            (None, None, None, false, Some(json)) => {
                return parse_providers(json, settings, clock).map(Self::Signature);
            }
            _ => {
                let names = "JWT_SECRET, JWT_PUBLIC_KEY, JWT_JWKS_URL, JWT_FROM_GATEWAY=true \
                             and JWT_ISSUERS";
                return Err(SettingsError::new(names, "each verify tokens: set exactly one"));
            }
        };
        let validator = ClaimValidator::from_settings(settings, false);
        Ok(Self::Signature(vec![Provider { key_source, validator }]))
    }
}

/// Returns the index of the provider that the unverified `iss` names. That is safe, because only
/// this provider's keys are then used to verify the token.
fn select_provider(token: &str, providers: &[Provider]) -> Result<usize> {
    if providers.len() == 1 {
        return Ok(0);
    }
    let claims = insecure_decode_claims(token).map_err(|_| diagnose_malformed_token(token))?;
    providers.iter().position(|provider| provider.validator.matches_issuer(&claims)).ok_or_else(
        || Error::new(Code::Unauthorized, "The token's `iss` is none of this API's issuers."),
    )
}

fn parse_secret(secret: &str) -> Result<KeySource, SettingsError> {
    let message = "must be 32 bytes or more; generate one with `openssl rand -hex 32`";
    let key = VerificationKey::from_secret(secret);
    Ok(KeySource::Static(vec![key.ok_or_else(|| SettingsError::new("JWT_SECRET", message))?]))
}

fn parse_public_keys(pem: &str, settings: &Settings) -> Result<KeySource, SettingsError> {
    let algorithm = match settings.get("JWT_ALGORITHM").map(str::parse::<Algorithm>) {
        None => None,
        Some(Ok(algorithm)) if algorithm.family() != AlgorithmFamily::Hmac => Some(algorithm),
        Some(_) => {
            let message = format!("must be {PUBLIC_KEY_ALGORITHMS}");
            return Err(SettingsError::new("JWT_ALGORITHM", message));
        }
    };
    let message = "must be the PEM text of public keys, all for JWT_ALGORITHM if that is set";
    let keys = VerificationKey::parse_pem(pem, algorithm);
    keys.map(KeySource::Static).ok_or_else(|| SettingsError::new("JWT_PUBLIC_KEY", message))
}
