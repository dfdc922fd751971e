//! An identity provider: the keys that sign its tokens, and the rules for their claims.

use std::sync::Arc;

use super::{
    claim_validator::ClaimValidator,
    claims::Claims,
    jwks_cache::JwksCache,
    keys::{VerificationKey, verify_signature},
};
use crate::Result;

pub(super) struct Provider {
    pub key_source: KeySource,
    pub validator: ClaimValidator,
}

pub(super) enum KeySource {
    /// Keys from the settings.
    Static(Vec<VerificationKey>),
    Jwks(Arc<JwksCache>),
}

impl KeySource {
    /// A token that these keys verified stays verified while this returns the same version.
    pub fn get_key_version(&self) -> Option<u64> {
        match self {
            Self::Static(_) => Some(0),
            Self::Jwks(cache) => cache.get_key_version(),
        }
    }

    pub async fn verify_signature(&self, token: &str) -> Result<Claims> {
        match self {
            Self::Static(keys) => verify_signature(token, keys),
            // Boxed, so that this large future does not add to the size of every request's future.
            Self::Jwks(cache) => Box::pin(cache.verify_signature(token)).await,
        }
    }
}
