//! Request signatures, as defined by the Standard Webhooks specification.

use aws_lc_rs::hmac::{Context, HMAC_SHA256, Key};
use base64::{
    Engine,
    prelude::{BASE64_STANDARD, BASE64_STANDARD_NO_PAD},
};
use chat_rounds_shared::{Settings, SettingsError};

const SETTING_NAME: &str = "WEBHOOK_SECRET";
const MIN_SECRET_BYTES: usize = 24;

/// Holds more than one key while the operator rotates the secret.
pub struct SigningKeys(Vec<Key>);

impl SigningKeys {
    pub fn new(settings: &Settings) -> Result<Self, SettingsError> {
        let secrets = settings.get(SETTING_NAME);
        let keys =
            secrets.and_then(|secrets| secrets.split_whitespace().map(parse_secret).collect());
        keys.map(Self).ok_or_else(|| {
            let problem = format!(
                "must be whsec_ and the base64 of {MIN_SECRET_BYTES} or more random bytes, such as \
                 whsec_$(openssl rand -base64 32), or several such secrets separated by spaces"
            );
            SettingsError::new(SETTING_NAME, problem)
        })
    }

    /// Returns the value of the `webhook-signature` header: one signature for each key.
    pub fn sign_request(&self, webhook_id: &str, epoch_seconds: u64, body: &str) -> String {
        let sign_with_key = |key| {
            let mut hmac = Context::with_key(key);
            hmac.update(format!("{webhook_id}.{epoch_seconds}.").as_bytes());
            hmac.update(body.as_bytes());
            format!("v1,{}", BASE64_STANDARD.encode(hmac.sign()))
        };
        self.0.iter().map(sign_with_key).collect::<Vec<_>>().join(" ")
    }
}

/// The `whsec_` prefix and the padding are optional, as in the specification's libraries.
fn parse_secret(secret: &str) -> Option<Key> {
    let encoded = secret.strip_prefix("whsec_").unwrap_or(secret).trim_end_matches('=');
    let bytes = BASE64_STANDARD_NO_PAD.decode(encoded).ok()?;
    (bytes.len() >= MIN_SECRET_BYTES).then(|| Key::new(HMAC_SHA256, &bytes))
}
