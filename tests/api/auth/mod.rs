//! Token verification and permissions.

mod claims;
mod gateway_authorizer;
mod issuers;
mod jwks;
mod key_formats;
mod permissions;
mod providers;
mod read_scope;
mod single_login;
mod static_keys;
mod token_cache;
