//! Authentication and authorization. Nothing here depends on how a token was transported.
//!
//! - `verifier`: turns a token into an [`Identity`], in the mode that the settings select.
//! - `provider`: one identity provider's keys and claim rules. `issuers` parses `JWT_ISSUERS`.
//! - `keys`: verifies a signature. `jwks_cache` and `jwks_document` fetch a provider's key set.
//! - `token_cache`: the tokens that have been verified already.
//! - `gateway_claims`: decodes the claims that API Gateway has verified.
//! - `claims` and `claim_validator`: read the claims, and validate them.
//! - `principal` and `permissions`: what an [`Identity`], or the system, is allowed to do.

mod claim_validator;
mod claims;
mod gateway_claims;
mod issuers;
mod jwks_cache;
mod jwks_document;
mod keys;
mod permissions;
mod principal;
mod provider;
mod token_cache;
mod verifier;

pub(crate) use self::verifier::Verifier;
pub use self::{
    permissions::{Permission, Role},
    principal::{Identity, Principal},
    verifier::VERIFICATION_SETTINGS,
};
