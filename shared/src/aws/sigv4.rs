//! AWS Signature Version 4. Signing is local and makes no network request.

use std::{
    fmt::Display,
    time::{Duration, SystemTime},
};

use aws_credential_types::Credentials;
use aws_sigv4::{
    http_request::{
        PercentEncodingMode, SignableBody, SignableRequest, SignatureLocation, SigningInstructions,
        SigningSettings, UriPathNormalizationMode, sign,
    },
    sign::v4::SigningParams,
};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::{
    Error, Result, Settings,
    http_client::{
        Method, Url,
        header::{HeaderMap, HeaderName, HeaderValue},
    },
};

pub(super) const S3_SERVICE: &str = "s3";

/// Signs requests to one service in one region.
pub struct Signer {
    service: &'static str,
    region: String,
    credentials: Credentials,
}

impl Signer {
    pub(super) fn new(service: &'static str, region: &str, credentials: Credentials) -> Self {
        Self { service, region: region.into(), credentials }
    }

    pub fn for_s3(region: &str, access_key_id: &str, secret_access_key: &str) -> Self {
        let credentials = Credentials::new(access_key_id, secret_access_key, None, None, "static");
        Self::new(S3_SERVICE, region, credentials)
    }

    /// Uses the standard `AWS_*` variables. Returns `None` without a region or credentials.
    pub fn from_settings(service: &'static str, settings: &Settings) -> Option<Self> {
        Some(Self::new(service, get_region(settings)?, get_credentials(settings)?))
    }

    /// Returns the headers that authenticate a request with this `method`, `url` and `body`.
    pub fn sign_headers(
        &self,
        method: &Method,
        url: &str,
        body: &[u8],
        signed_at: SystemTime,
    ) -> Result<HeaderMap> {
        let body = SignableBody::Bytes(body);
        let signature = self.sign(method, url, &[], body, signed_at, SigningSettings::default())?;
        let headers = signature.headers().map(|(name, value)| {
            let name = HeaderName::try_from(name).map_err(convert_error)?;
            Ok((name, HeaderValue::try_from(value).map_err(convert_error)?))
        });
        headers.collect()
    }

    /// Returns `url` with a signature in its query. It is valid for `ttl` from `signed_at`, and
    /// only in a request that has these `headers`.
    pub fn presign(
        &self,
        method: &Method,
        mut url: Url,
        headers: &[(&str, &str)],
        signed_at: SystemTime,
        ttl: Duration,
    ) -> Result<Url> {
        let mut settings = SigningSettings::default();
        settings.signature_location = SignatureLocation::QueryParams;
        settings.expires_in = Some(ttl);
        // S3 signs the path exactly as it is sent, and leaves the body of a presigned URL unsigned.
        let body = if self.service == S3_SERVICE {
            settings.percent_encoding_mode = PercentEncodingMode::Single;
            settings.uri_path_normalization_mode = UriPathNormalizationMode::Disabled;
            SignableBody::UnsignedPayload
        } else {
            SignableBody::empty()
        };
        let signature = self.sign(method, url.as_str(), headers, body, signed_at, settings)?;
        for (name, value) in signature.params() {
            append_query_parameter(&mut url, name, value);
        }
        Ok(url)
    }

    fn sign(
        &self,
        method: &Method,
        url: &str,
        headers: &[(&str, &str)],
        body: SignableBody<'_>,
        signed_at: SystemTime,
        settings: SigningSettings,
    ) -> Result<SigningInstructions> {
        let identity = self.credentials.clone().into();
        let parameters = SigningParams::builder()
            .identity(&identity)
            .region(&self.region)
            .name(self.service)
            .time(signed_at)
            .settings(settings)
            .build()
            .expect("every required signing parameter is set");
        let output = SignableRequest::new(method.as_str(), url, headers.iter().copied(), body)
            .and_then(|request| sign(request, &parameters.into()));
        Ok(output.map_err(convert_error)?.into_parts().0)
    }
}

fn convert_error(cause: impl Display) -> Error {
    Error::unavailable("A request to AWS cannot be signed.", cause)
}

pub(super) fn get_region(settings: &Settings) -> Option<&str> {
    settings.get("AWS_REGION").or(settings.get("AWS_DEFAULT_REGION"))
}

/// Reads the variables in which Lambda provides the execution role's credentials.
pub(super) fn get_credentials(settings: &Settings) -> Option<Credentials> {
    Some(Credentials::new(
        settings.get("AWS_ACCESS_KEY_ID")?,
        settings.get("AWS_SECRET_ACCESS_KEY")?,
        settings.get("AWS_SESSION_TOKEN").map(Into::into),
        None,
        "environment",
    ))
}

/// Percent-encodes everything but RFC 3986's unreserved characters, as SigV4 does.
pub fn uri_encode(text: &str) -> impl Display {
    const RESERVED: &AsciiSet =
        &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');
    utf8_percent_encode(text, RESERVED)
}

/// Unlike `Url::query_pairs_mut`, this encodes a space as `%20`: servers disagree about `+`.
pub(super) fn append_query_parameter(url: &mut Url, name: &str, value: &str) {
    let existing_query = url.query().map(|query| format!("{query}&")).unwrap_or_default();
    url.set_query(Some(&format!("{existing_query}{name}={}", uri_encode(value))));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn query_parameters_are_encoded_as_they_are_signed() {
        let mut url = Url::parse("https://example.com/key").unwrap();
        append_query_parameter(&mut url, "first", "a b+c&d=é");
        append_query_parameter(&mut url, "second", "-_.~/");
        assert_eq!(url.query(), Some("first=a%20b%2Bc%26d%3D%C3%A9&second=-_.~%2F"));
    }
}
