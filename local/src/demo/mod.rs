//! The demo pages, and the endpoint that issues tokens to them.
//!
//! Merge this router beside the API's, outside its CORS layer: no other origin may read a token.

mod assets;
mod token_issuer;

use axum::Router;

pub use self::{assets::build_library_router, token_issuer::TokenIssuer};

/// Serves the pages and their assets, and with a `token_issuer` also `POST /demo/token`. The pages'
/// Content Security Policy allows requests to `bucket_origin`.
pub fn build_router(token_issuer: Option<TokenIssuer>, bucket_origin: Option<&str>) -> Router {
    assets::build_router(bucket_origin.unwrap_or_default())
        .merge(token_issuer.map(TokenIssuer::into_router).unwrap_or_default())
}
