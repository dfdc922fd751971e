//! The bucket's settings, and the keys and URLs of its objects.

use axum::http::{HeaderMap, header, uri::Authority};

use crate::{
    Code, Error, Result, Settings, SettingsError,
    aws::sigv4::{S3_SERVICE, Signer, get_credentials, get_region},
    http_client::{self, HttpClient, Url},
    random::generate_random_bytes,
};

pub struct Bucket {
    /// The endpoint for the server's own requests.
    url: Url,
    public_endpoint: PublicEndpoint,
    /// Empty, or path segments that each end in a slash.
    key_prefix: String,
    pub(super) signer: Signer,
    pub(super) client: HttpClient,
}

/// The endpoint in the URLs that clients receive.
enum PublicEndpoint {
    Absolute(Url),
    /// A path on the host to which the client sent its API request.
    Relative(String),
}

/// The origin to which a client sent an API request, against which a relative `FILES_PUBLIC_URL`
/// is resolved.
pub struct RequestHost {
    authority: Option<Authority>,
    is_https: bool,
}

impl Bucket {
    /// Returns `None` if `FILES_URL` is unset.
    pub fn new(settings: &Settings) -> Result<Option<Self>, SettingsError> {
        let Some(url) = parse_bucket_url(settings, "FILES_URL")? else { return Ok(None) };
        let public_endpoint = match settings.get("FILES_PUBLIC_URL") {
            Some(path) if path.starts_with('/') => PublicEndpoint::Relative(path.into()),
            _ => PublicEndpoint::Absolute(
                parse_bucket_url(settings, "FILES_PUBLIC_URL")?.unwrap_or(url.clone()),
            ),
        };
        Ok(Some(Self {
            url,
            public_endpoint,
            key_prefix: parse_key_prefix(settings)?,
            signer: create_signer(settings)?,
            client: HttpClient::new(settings)?,
        }))
    }

    /// The origin of the URLs that clients receive. `None` if it is the API's own origin.
    pub fn public_origin(&self) -> Option<String> {
        match &self.public_endpoint {
            PublicEndpoint::Absolute(url) => Some(url.origin().ascii_serialization()),
            PublicEndpoint::Relative(_) => None,
        }
    }

    /// Returns a random key, which reveals nothing about the file or its sender and is never
    /// reused.
    pub(crate) fn generate_object_key(&self, tenant: &str) -> String {
        let random_bytes = generate_random_bytes::<16>();
        // A tenant may be named `..`, so its name must not be a whole path segment.
        format!("{}tenant-{tenant}/{}", self.key_prefix, hex::encode(random_bytes))
    }

    pub(super) fn build_internal_url(&self, object_key: &str) -> Url {
        append_object_key(self.url.clone(), object_key)
    }

    pub(super) fn build_public_url(&self, host: &RequestHost, object_key: &str) -> Result<Url> {
        let bucket_url = match &self.public_endpoint {
            PublicEndpoint::Absolute(url) => url.clone(),
            PublicEndpoint::Relative(path) => host.resolve_path(path).ok_or_else(|| {
                Error::new(Code::InvalidRequest, "The `Host` header must name this server.")
            })?,
        };
        Ok(append_object_key(bucket_url, object_key))
    }
}

impl RequestHost {
    pub(crate) fn from_headers(headers: &HeaderMap) -> Self {
        let authority = headers.get(header::HOST).and_then(|host| host.as_bytes().try_into().ok());
        let is_https = headers.get("x-forwarded-proto").is_some_and(|scheme| scheme == "https");
        Self { authority, is_https }
    }

    fn resolve_path(&self, path: &str) -> Option<Url> {
        let scheme = if self.is_https { "https" } else { "http" };
        Url::parse(&format!("{scheme}://{}{path}", self.authority.as_ref()?)).ok()
    }
}

fn append_object_key(mut url: Url, object_key: &str) -> Url {
    url.set_path(&format!("{}/{object_key}", url.path().trim_end_matches('/')));
    url
}

fn parse_bucket_url(settings: &Settings, name: &'static str) -> Result<Option<Url>, SettingsError> {
    let url = http_client::get_url_setting(settings, name)?;
    if url.as_ref().is_some_and(|url| !url.username().is_empty() || url.query().is_some()) {
        return Err(SettingsError::new(name, "must be the bucket's URL, with no user or query"));
    }
    Ok(url)
}

fn parse_key_prefix(settings: &Settings) -> Result<String, SettingsError> {
    let prefix = settings.get("FILES_PREFIX").unwrap_or_default();
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"-_/".contains(&byte);
    if prefix.len() > 128 || !prefix.bytes().all(is_allowed) {
        return Err(SettingsError::new("FILES_PREFIX", "must be at most 128 of A-Z a-z 0-9 - _ /"));
    }
    let segments = prefix.split('/').filter(|segment| !segment.is_empty());
    Ok(segments.flat_map(|segment| [segment, "/"]).collect())
}

fn create_signer(settings: &Settings) -> Result<Signer, SettingsError> {
    let region = settings.get("FILES_REGION").or(get_region(settings)).unwrap_or("us-east-1");
    match (settings.get("FILES_ACCESS_KEY_ID"), settings.get("FILES_SECRET_ACCESS_KEY")) {
        (Some(access_key_id), Some(secret)) => Ok(Signer::for_s3(region, access_key_id, secret)),
        (None, None) if let Some(credentials) = get_credentials(settings) => {
            Ok(Signer::new(S3_SERVICE, region, credentials))
        }
        _ => Err(SettingsError::new(
            "FILES_URL",
            "needs both FILES_ACCESS_KEY_ID and FILES_SECRET_ACCESS_KEY, \
             or neither and AWS credentials in the environment",
        )),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn build_bucket(name: &str, value: &str) -> Result<Bucket, SettingsError> {
        let settings = Settings::default()
            .with("FILES_URL", "https://s3.example.com/bucket/")
            .with("FILES_ACCESS_KEY_ID", "key-id")
            .with("FILES_SECRET_ACCESS_KEY", "secret");
        Bucket::new(&settings.with(name, value)).map(Option::unwrap)
    }

    #[test]
    fn object_url_stays_under_the_prefix_for_any_tenant() {
        let bucket = build_bucket("FILES_PREFIX", "/chat//files").unwrap();
        let url = bucket.build_internal_url(&bucket.generate_object_key(".."));
        assert!(url.path().starts_with("/bucket/chat/files/tenant-../"), "{url}");
    }

    #[test]
    fn relative_public_url_uses_the_request_host() {
        let bucket = build_bucket("FILES_PUBLIC_URL", "/files").unwrap();
        let build_url = |host: Option<&'static str>| {
            let headers = host.into_iter().map(|host| (header::HOST, host.parse().unwrap()));
            bucket.build_public_url(&RequestHost::from_headers(&headers.collect()), "key")
        };
        assert_eq!(build_url(Some("api:8080")).unwrap().as_str(), "http://api:8080/files/key");
        for host in [None, Some("api/path")] {
            assert_eq!(build_url(host).unwrap_err().code, Code::InvalidRequest);
        }
    }

    #[test]
    fn invalid_setting_is_named_in_the_error() {
        for (name, value) in [
            ("FILES_URL", "https://user@s3.example.com/bucket"),
            ("FILES_PUBLIC_URL", "https://s3.example.com/bucket?acl"),
            ("FILES_PREFIX", "../other"),
            ("FILES_SECRET_ACCESS_KEY", ""),
        ] {
            let error = build_bucket(name, value).err().unwrap();
            assert!(error.to_string().contains(name), "{error}");
        }
    }
}
