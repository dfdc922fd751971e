//! The extractor for a query string.

use axum::{extract::FromRequestParts, http::request::Parts};
use serde::de::DeserializeOwned;

use super::{
    body::NoFields,
    serde_errors::{format_field_path, invalid_value_error},
};
use crate::{Error, Result};

/// A parameter with an empty value is treated as absent.
pub struct Query<T>(pub T);

/// Rejects every query parameter.
pub type NoQuery = Query<NoFields>;

impl<T: DeserializeOwned, S: Sync> FromRequestParts<S> for Query<T> {
    type Rejection = Error;

    async fn from_request_parts(request: &mut Parts, _: &S) -> Result<Self> {
        let has_value =
            |pair: &&str| pair.split_once('=').is_some_and(|(_, value)| !value.is_empty());
        let pairs = request.uri.query().unwrap_or_default().split('&');
        let query = pairs.filter(has_value).collect::<Vec<_>>().join("&");
        let deserializer =
            serde_urlencoded::Deserializer::new(form_urlencoded::parse(query.as_bytes()));
        serde_path_to_error::deserialize(deserializer).map(Self).map_err(|error| {
            let location = format_field_path(error.path())
                .map_or_else(|| "The query".into(), |path| format!("The query's `{path}`"));
            // Integers are parsed as floats, so that `6.0` is accepted.
            let message = error.inner().to_string();
            let message = message.replace("invalid float literal", "expected a whole number");
            invalid_value_error(&location, &message)
        })
    }
}
