//! IAM authentication to MemoryDB and ElastiCache, where the password is a presigned URL.

use std::time::{Duration, SystemTime};

use super::sigv4::{Signer, append_query_parameter, get_region};
use crate::{
    Settings, SettingsError,
    http_client::{Method, Url},
};

/// The maximum that AWS accepts.
const TOKEN_TTL: Duration = Duration::from_mins(15);

pub struct IamAuthenticator {
    /// `None` without AWS credentials, which is reported when a connection is opened.
    signer: Option<Signer>,
    /// The `connect` request to sign. Its host is the cluster's name, and it is never sent.
    connect_url: Url,
}

impl IamAuthenticator {
    /// `username` comes from `REDIS_URL`. Returns `None` if `REDIS_IAM` is unset.
    pub fn from_settings(
        settings: &Settings,
        username: Option<&str>,
    ) -> Result<Option<Self>, SettingsError> {
        let Some(engine) = settings.get("REDIS_IAM") else { return Ok(None) };
        let requirement_error =
            |requirement: &str| SettingsError::new("REDIS_IAM", format!("needs {requirement}"));
        // `Url` converts the name to lowercase, as AWS does when it creates the cluster.
        let mut connect_url = settings
            .get("REDIS_IAM_NAME")
            .filter(|name| name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-'))
            .and_then(|name| Url::parse(&format!("https://{name}/?Action=connect")).ok())
            .ok_or_else(|| {
                requirement_error("REDIS_IAM_NAME: the cluster's or cache's name, not its endpoint")
            })?;
        let username = username
            .ok_or_else(|| requirement_error("the user in REDIS_URL: rediss://USER@HOST:6379"))?;
        append_query_parameter(&mut connect_url, "User", username);
        get_region(settings).ok_or_else(|| requirement_error("AWS_REGION"))?;
        let service = match engine {
            "memorydb" => "memorydb",
            "elasticache" => "elasticache",
            "elasticache-serverless" => {
                append_query_parameter(&mut connect_url, "ResourceType", "ServerlessCache");
                "elasticache"
            }
            _ => {
                let engines = "to be memorydb, elasticache or elasticache-serverless";
                return Err(requirement_error(engines));
            }
        };
        Ok(Some(Self { signer: Signer::from_settings(service, settings), connect_url }))
    }

    /// Returns the password for a new connection: the presigned URL without its scheme.
    pub fn generate_token(&self) -> Option<String> {
        let (signer, url) = (self.signer.as_ref()?, self.connect_url.clone());
        let url = signer.presign(&Method::GET, url, &[], SystemTime::now(), TOKEN_TTL).ok()?;
        url.as_str().strip_prefix("https://").map(Into::into)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn build_settings() -> Settings {
        Settings::default()
            .with("REDIS_IAM", "elasticache-serverless")
            .with("REDIS_IAM_NAME", "Chat-1")
            .with("AWS_REGION", "eu-west-1")
            .with("AWS_ACCESS_KEY_ID", "key-id")
            .with("AWS_SECRET_ACCESS_KEY", "secret")
    }

    #[test]
    fn token_has_lowercase_name_encoded_user_and_no_scheme() {
        let authenticator = IamAuthenticator::from_settings(&build_settings(), Some("a&b"));
        let token = authenticator.unwrap().unwrap().generate_token().unwrap();
        let expected_prefix = "chat-1/?Action=connect&User=a%26b&ResourceType=ServerlessCache&";
        assert!(token.starts_with(expected_prefix), "{token}");
        assert!(token.contains("%2Feu-west-1%2Felasticache%2Faws4_request&"), "{token}");
    }

    #[test]
    fn invalid_setting_is_named_in_the_error() {
        for (name, value) in
            [("REDIS_IAM", "true"), ("REDIS_IAM_NAME", "chat.example.com"), ("AWS_REGION", "")]
        {
            let settings = build_settings().with(name, value);
            let error = IamAuthenticator::from_settings(&settings, Some("chat")).err().unwrap();
            assert!(error.to_string().contains(name), "{error}");
        }
    }
}
