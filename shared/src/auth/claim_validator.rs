//! Validates the claims of one provider's tokens, and maps them to an [`Identity`].

use super::{
    claims::{Claims, missing_claim_error, parse_id},
    permissions::{Role, list_scopes},
    principal::Identity,
};
use crate::{
    Code, Error, Result, Settings,
    model::{QueueName, Tenant, UserId},
};

/// The tolerated clock skew between the provider and this server.
const LEEWAY_SECONDS: u64 = 60;

pub(super) struct ClaimValidator {
    pub issuer: Option<String>,
    /// `None` if API Gateway has checked the audience.
    pub audiences: Option<Vec<String>>,
    pub tenant_source: TenantSource,
    /// The claim to read instead of `scope` and `scp`.
    pub scope_claim: Option<String>,
    /// The scopes that this provider is trusted to grant.
    pub allowed_scopes: Vec<String>,
    /// The queues that this provider is trusted to grant. `None` for all.
    pub allowed_queues: Option<Vec<QueueName>>,
    /// Prepended to `sub` to form the user id.
    pub user_prefix: String,
    /// The `user_prefix` of each other provider that can share a tenant with this one.
    pub reserved_prefixes: Vec<String>,
}

pub(super) enum TenantSource {
    /// The `tenant` claim, or the tenant `default` if that is absent.
    OptionalClaim,
    RequiredClaim(String),
    Fixed(Tenant),
}

impl ClaimValidator {
    /// Creates the validator for a deployment with a single provider.
    pub fn from_settings(settings: &Settings, is_behind_gateway: bool) -> Self {
        let audiences: Vec<_> = settings.get_list("JWT_AUDIENCE").map(Into::into).collect();
        let is_checked_by_gateway = is_behind_gateway && audiences.is_empty();
        let tenant_claim = settings.get("TENANT_CLAIM").map(Into::into);
        Self {
            issuer: settings.get("JWT_ISSUER").map(Into::into),
            audiences: (!is_checked_by_gateway).then_some(audiences),
            tenant_source: tenant_claim
                .map_or(TenantSource::OptionalClaim, TenantSource::RequiredClaim),
            scope_claim: settings.get("SCOPE_CLAIM").map(Into::into),
            allowed_scopes: list_scopes().map(Into::into).into(),
            allowed_queues: None,
            user_prefix: String::new(),
            reserved_prefixes: Vec::new(),
        }
    }

    pub fn validate_claims(&self, claims: &Claims, now_seconds: u64) -> Result<Identity> {
        if !self.matches_issuer(claims) {
            let detail = "The token's `iss` is not this API's issuer.";
            return Err(Error::new(Code::Unauthorized, detail));
        }
        self.check_audience(claims)?;
        let expires_at = check_validity_period(claims, now_seconds)?;
        let auth_time = claims.get_epoch_seconds("auth_time").ok().flatten();
        Ok(Identity {
            tenant: self.resolve_tenant(claims)?,
            user_id: self.resolve_user_id(claims)?,
            role: Role::from_scopes(|scope| self.has_scope(claims, scope)),
            queues: self.resolve_queues(claims),
            auth_time: auth_time.filter(|&time| time <= now_seconds + LEEWAY_SECONDS),
            expires_at,
        })
    }

    pub fn matches_issuer(&self, claims: &Claims) -> bool {
        self.issuer.as_deref().is_none_or(|issuer| claims.get_str("iss") == Some(issuer))
    }

    /// One key may sign tokens for many services, so a token with any `aud` must name this one.
    fn check_audience(&self, claims: &Claims) -> Result<()> {
        let Some(expected) = &self.audiences else { return Ok(()) };
        let has_expected_audience = |claim_name| {
            let is_expected = |actual| expected.iter().any(|audience| actual == audience);
            claims.get_list(claim_name).iter().any(is_expected)
        };
        let detail = match claims.get_list("aud") {
            // Cognito's access tokens have no `aud`. API Gateway falls back to `client_id` too.
            [] if expected.is_empty() || has_expected_audience("client_id") => return Ok(()),
            _ if has_expected_audience("aud") => return Ok(()),
            _ if expected.is_empty() => {
                "The token has an `aud`, but this API's JWT_AUDIENCE is not set."
            }
            _ => "The token's `aud` is not this API's audience.",
        };
        Err(Error::new(Code::Unauthorized, detail))
    }

    fn resolve_tenant(&self, claims: &Claims) -> Result<Tenant> {
        match &self.tenant_source {
            TenantSource::OptionalClaim => Ok(claims.get_id("tenant")?.unwrap_or_default()),
            TenantSource::RequiredClaim(name) => {
                claims.get_id(name)?.ok_or_else(|| missing_claim_error(name))
            }
            TenantSource::Fixed(tenant) => Ok(tenant.clone()),
        }
    }

    fn resolve_user_id(&self, claims: &Claims) -> Result<UserId> {
        let subject: UserId = claims.get_id("sub")?.ok_or_else(|| missing_claim_error("sub"))?;
        if !self.user_prefix.is_empty() {
            return parse_id("sub", &format!("{}{}", self.user_prefix, &*subject).into());
        }
        if self.reserved_prefixes.iter().any(|prefix| subject.starts_with(prefix)) {
            let detail = "The token's `sub` starts with another issuer's `user_prefix`.";
            return Err(Error::new(Code::Unauthorized, detail));
        }
        Ok(subject)
    }

    /// Reads an array or a space-separated string. An item that is no queue's name is ignored, since
    /// another service may use a claim of this name.
    fn resolve_queues(&self, claims: &Claims) -> Vec<QueueName> {
        let items = match claims.get_str("queues") {
            Some(text) => text.split(' ').map(Into::into).collect(),
            None => claims.get_list("queues").to_vec(),
        };
        let mut queues: Vec<QueueName> = (items.iter())
            .filter_map(|item| parse_id("queues", item).ok())
            .filter(|name| {
                self.allowed_queues.as_ref().is_none_or(|allowed| allowed.contains(name))
            })
            .collect();
        queues.sort_unstable_by(|left, right| left.0.cmp(&right.0));
        queues.dedup();
        queues
    }

    fn has_scope(&self, claims: &Claims, scope: &str) -> bool {
        let is_claimed = match &self.scope_claim {
            Some(name) => claims.contains_scope(name, scope),
            None => claims.contains_scope("scope", scope) || claims.contains_scope("scp", scope),
        };
        is_claimed && self.allowed_scopes.iter().any(|allowed| allowed == scope)
    }
}

/// Checks `exp` and `nbf`, and returns `exp`.
fn check_validity_period(claims: &Claims, now_seconds: u64) -> Result<u64> {
    let expires_at = claims.get_epoch_seconds("exp")?.ok_or_else(|| missing_claim_error("exp"))?;
    if expires_at.saturating_add(LEEWAY_SECONDS) < now_seconds {
        return Err(Error::new(
            Code::TokenExpired,
            "The token's `exp` has passed. Get a new token.",
        ));
    }
    let not_before = claims.get_epoch_seconds("nbf")?;
    if not_before.is_some_and(|time| time > now_seconds + LEEWAY_SECONDS) {
        let detail = "The token's `nbf` is more than 60 s in the future.";
        return Err(Error::new(Code::Unauthorized, detail));
    }
    Ok(expires_at)
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    const NOW_SECONDS: u64 = 1000;

    fn build_validator(settings: &[(&str, &str)]) -> ClaimValidator {
        let add_setting = |settings: Settings, &(name, value)| settings.with(name, value);
        ClaimValidator::from_settings(
            &settings.iter().fold(Settings::default(), add_setting),
            false,
        )
    }

    /// Validates a minimal valid token with `extra_claims` added to it.
    fn validate_with(validator: &ClaimValidator, extra_claims: Value) -> Result<Identity, Code> {
        let mut claims: Claims = serde_json::from_value(extra_claims).unwrap();
        claims.0.entry("sub").or_insert("user".into());
        claims.0.entry("exp").or_insert(NOW_SECONDS.into());
        validator.validate_claims(&claims, NOW_SECONDS).map_err(|error| error.code)
    }

    #[test]
    fn validity_period_has_60_seconds_of_leeway() {
        let get_error = |claims| validate_with(&build_validator(&[]), claims).err();
        assert_eq!(get_error(json!({"exp": 940, "nbf": 1060})), None);
        assert_eq!(get_error(json!({"exp": 939})), Some(Code::TokenExpired));
        assert_eq!(get_error(json!({"nbf": 1061})), Some(Code::Unauthorized));
        assert_eq!(get_error(json!({"exp": null})), Some(Code::Unauthorized));
    }

    #[test]
    fn future_or_malformed_auth_time_is_ignored() {
        let get_auth_time = |value: Value| {
            validate_with(&build_validator(&[]), json!({"auth_time": value})).unwrap().auth_time
        };
        assert_eq!(get_auth_time(json!(1060)), Some(1060));
        assert_eq!(get_auth_time(json!(1061)), None);
        assert_eq!(get_auth_time(json!("yesterday")), None);
    }

    #[test]
    fn client_id_is_checked_only_without_aud() {
        let validator = build_validator(&[("JWT_AUDIENCE", "chat, app")]);
        for (claims, is_valid) in [
            (json!({"aud": ["other", "app"]}), true),
            (json!({"client_id": "chat"}), true),
            (json!({"aud": "other", "client_id": "chat"}), false),
            (json!({}), false),
        ] {
            assert_eq!(validate_with(&validator, claims.clone()).is_ok(), is_valid, "{claims}");
        }
    }

    #[test]
    fn role_comes_from_the_highest_allowed_scope() {
        let claims = json!({"scope": "chat-rounds/direct chat-rounds/read chat-rounds/admin"});
        let mut validator = build_validator(&[]);
        for expected_role in [Role::Admin, Role::Reader, Role::DirectUser] {
            assert_eq!(validate_with(&validator, claims.clone()).unwrap().role, expected_role);
            validator.allowed_scopes.remove(0);
        }
        assert_eq!(validate_with(&validator, claims).unwrap().role, Role::User);
    }

    #[test]
    fn subject_cannot_impersonate_another_providers_user() {
        let claims = json!({"sub": "staff:alice"});
        let mut validator = build_validator(&[]);
        validator.reserved_prefixes.push("staff:".into());
        assert_eq!(validate_with(&validator, claims.clone()).err(), Some(Code::Unauthorized));

        validator.user_prefix = "patient:".into();
        assert_eq!(&*validate_with(&validator, claims).unwrap().user_id, "patient:staff:alice");
    }
}
