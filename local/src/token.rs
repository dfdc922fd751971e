//! Signs HS256 tokens that the API accepts under the same settings.

use chat_rounds_shared::Settings;
use jsonwebtoken::{EncodingKey, Header};
use serde_json::{Value, json};

/// The user, tenant and scopes of a token.
#[derive(Debug, Default, Clone, Copy)]
pub struct TokenSubject<'a> {
    pub user_id: &'a str,
    /// `None` means the tenant `default`.
    pub tenant: Option<&'a str>,
    pub has_admin_scope: bool,
    pub has_read_scope: bool,
    pub has_direct_scope: bool,
    /// The queues from which the user may claim.
    pub queues: &'a [String],
}

#[derive(Clone)]
pub struct TokenSigner {
    key: EncodingKey,
    settings: Settings,
}

impl TokenSigner {
    /// Returns `None` without `JWT_SECRET`: the other verification modes have no signing key.
    pub fn new(settings: &Settings) -> Option<Self> {
        let key = EncodingKey::from_secret(settings.get("JWT_SECRET")?.as_bytes()).ok()?;
        Some(Self { key, settings: settings.clone() })
    }

    /// Signs a token whose `auth_time` is the current time.
    pub fn sign_token(&self, subject: TokenSubject<'_>, ttl_seconds: u32) -> String {
        let now = jsonwebtoken::get_current_timestamp();
        let claims = build_claims(&self.settings, subject, now, ttl_seconds);
        jsonwebtoken::encode(&Header::default(), &claims, &self.key).expect("HS256 signs any JSON")
    }
}

fn build_claims(
    settings: &Settings,
    subject: TokenSubject<'_>,
    now_seconds: u64,
    ttl_seconds: u32,
) -> Value {
    let scopes = [
        subject.has_admin_scope.then_some("chat-rounds/admin"),
        subject.has_read_scope.then_some("chat-rounds/read"),
        subject.has_direct_scope.then_some("chat-rounds/direct"),
    ];
    let scopes: Vec<_> = scopes.into_iter().flatten().collect();
    let mut claims = json!({
        "sub": subject.user_id,
        "auth_time": now_seconds,
        "exp": now_seconds + u64::from(ttl_seconds),
    });
    claims[settings.get("SCOPE_CLAIM").unwrap_or("scope")] = scopes.join(" ").into();
    claims[settings.get("TENANT_CLAIM").unwrap_or("tenant")] =
        subject.tenant.unwrap_or("default").into();
    if !subject.queues.is_empty() {
        claims["queues"] = subject.queues.into();
    }
    if let Some(issuer) = settings.get("JWT_ISSUER") {
        claims["iss"] = issuer.into();
    }
    if let Some(audience) = settings.get_list("JWT_AUDIENCE").next() {
        claims["aud"] = audience.into();
    }
    claims
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn claims_default_to_no_scope_and_the_default_tenant() {
        let subject = TokenSubject { user_id: "patient", ..TokenSubject::default() };
        assert_eq!(
            build_claims(&Settings::default(), subject, 1000, 60),
            json!({"sub": "patient", "auth_time": 1000, "exp": 1060, "scope": "", "tenant": "default"})
        );
    }

    #[test]
    fn claims_follow_the_verification_settings() {
        let settings = Settings::default()
            .with("SCOPE_CLAIM", "roles")
            .with("TENANT_CLAIM", "clinic")
            .with("JWT_ISSUER", "issuer")
            .with("JWT_AUDIENCE", "first, second");
        let subject = TokenSubject {
            user_id: "backend",
            tenant: Some("north"),
            has_admin_scope: true,
            has_read_scope: false,
            has_direct_scope: true,
            queues: &[],
        };
        assert_eq!(
            build_claims(&settings, subject, 1000, 60),
            json!({
                "sub": "backend", "auth_time": 1000, "exp": 1060, "iss": "issuer", "aud": "first",
                "roles": "chat-rounds/admin chat-rounds/direct", "clinic": "north",
            })
        );
    }
}
