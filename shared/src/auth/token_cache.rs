//! A bounded cache of verified tokens. Verifying an RSA or ECDSA signature takes about a third of a
//! request's CPU time, and a client sends the same token many times.

use std::sync::{Mutex, PoisonError};

use indexmap::IndexMap;

use super::principal::Identity;
use crate::digest::compute_digest;

/// About 2 MiB with typical ids.
const CAPACITY: usize = 10_000;

/// The SHA-256 of a token, so that an entry is small and contains no credential.
pub(super) type TokenDigest = [u8; 32];

pub(super) fn compute_token_digest(token: &str) -> TokenDigest {
    compute_digest(&[token.as_bytes()])
}

#[derive(Clone)]
pub(super) struct VerifiedToken {
    pub identity: Identity,
    pub verified_at_seconds: u64,
    pub provider_index: usize,
    /// The version of the provider's keys that verified the token.
    pub key_version: u64,
}

#[derive(Default)]
pub(super) struct TokenCache(Mutex<IndexMap<TokenDigest, VerifiedToken>>);

impl TokenCache {
    /// Returns the entry only between its verification and its `exp`. Outside that period, full
    /// validation applies the leeway or reports the error.
    pub fn get(&self, digest: &TokenDigest, now_seconds: u64) -> Option<VerifiedToken> {
        let entries = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let entry = entries.get(digest)?;
        let valid_period = entry.verified_at_seconds..entry.identity.expires_at;
        valid_period.contains(&now_seconds).then(|| entry.clone())
    }

    /// Evicts a random entry if the cache is full.
    pub fn insert(&self, digest: TokenDigest, token: VerifiedToken) {
        let mut entries = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if entries.len() == CAPACITY {
            entries.swap_remove_index(fastrand::usize(..CAPACITY));
        }
        entries.insert(digest, token);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        auth::Role,
        model::{Tenant, UserId},
    };

    fn build_token() -> VerifiedToken {
        let identity = Identity {
            tenant: Tenant::default(),
            user_id: UserId("user".into()),
            role: Role::User,
            queues: Vec::new(),
            auth_time: None,
            expires_at: 200,
        };
        VerifiedToken { identity, verified_at_seconds: 100, provider_index: 0, key_version: 0 }
    }

    #[test]
    fn entry_is_valid_only_from_verification_until_exp() {
        let (cache, digest) = (TokenCache::default(), compute_token_digest("token"));
        cache.insert(digest, build_token());
        let hits = [99, 100, 199, 200].map(|now_seconds| cache.get(&digest, now_seconds).is_some());
        assert_eq!(hits, [false, true, true, false]);
    }

    #[test]
    fn full_cache_evicts_an_entry_for_each_new_one() {
        let cache = TokenCache::default();
        for index in 0..CAPACITY + 100 {
            let digest = compute_token_digest(&index.to_string());
            cache.insert(digest, build_token());
            assert!(cache.get(&digest, 100).is_some());
        }
        assert_eq!(cache.0.lock().unwrap().len(), CAPACITY);
    }
}
