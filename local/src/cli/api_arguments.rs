//! The URL and the token of the commands that call a deployment's API.

use chat_rounds_shared::{
    Settings, SettingsError,
    http_client::{SECURE_URL_DESCRIPTION, Url, parse_secure_url},
};

/// The token is not a command-line option, since other users of a host can read a command line.
const TOKEN_SETTING: &str = "CHAT_ROUNDS_TOKEN";

/// Also accepts a URL that ends in `/v1`, as apps often configure it.
pub fn parse_base_url(text: &str) -> Result<Url, String> {
    let text = text.trim().trim_end_matches('/');
    parse_secure_url(text.strip_suffix("/v1").unwrap_or(text))
        .filter(|url| url.query().is_none() && url.fragment().is_none())
        .ok_or_else(|| format!("must be {SECURE_URL_DESCRIPTION}, with no query"))
}

pub fn read_token(settings: &Settings) -> Result<String, SettingsError> {
    settings
        .get(TOKEN_SETTING)
        .map(|text| text.trim_start_matches("Bearer "))
        .filter(|token| token.bytes().all(|byte| byte.is_ascii_graphic()))
        .map(Into::into)
        .ok_or_else(|| {
            SettingsError::new(TOKEN_SETTING, "must be an admin's token and nothing else")
        })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn base_url_drops_a_trailing_version() {
        for text in ["https://api.example/live", " https://api.example/live/v1/ "] {
            assert_eq!(parse_base_url(text).unwrap().as_str(), "https://api.example/live");
        }
    }

    #[test]
    fn base_url_must_be_secure_and_have_no_query() {
        for text in ["http://api.example", "https://api.example?a=b", "https://api.example#a"] {
            assert!(parse_base_url(text).is_err(), "{text}");
        }
    }

    #[test]
    fn token_may_have_a_bearer_prefix_but_no_other_text() {
        let read = |text| read_token(&Settings::default().with(TOKEN_SETTING, text)).ok();
        assert_eq!(read("Bearer a.b.c\n").as_deref(), Some("a.b.c"));
        assert_eq!(read(r#"{"access_token": "a.b.c"}"#), None);
        assert_eq!(read(""), None);
    }
}
