//! Parses `JWT_ISSUERS`, which configures several identity providers. It is validated so that no
//! provider can issue a token for another provider's user.

use serde::Deserialize;

use super::{
    claim_validator::{ClaimValidator, TenantSource},
    jwks_cache::JwksCache,
    keys::VerificationKey,
    permissions::list_scopes,
    provider::{KeySource, Provider},
};
use crate::{
    Clock, Settings, SettingsError,
    http_client::{HttpClient, SECURE_URL_DESCRIPTION, parse_secure_url},
    model::{JsonObject, QueueName, Tenant, UserId, redact_serde_message},
    pem::normalize_pem,
};

const SETTING_NAME: &str = "JWT_ISSUERS";
/// Rejected together with `JWT_ISSUERS`. They would have no effect, and the operator would rely on
/// a check that does not run.
const SINGLE_PROVIDER_SETTINGS: [&str; 5] =
    ["JWT_ISSUER", "JWT_AUDIENCE", "JWT_ALGORITHM", "SCOPE_CLAIM", "TENANT_CLAIM"];

/// One item of the `JWT_ISSUERS` array.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct IssuerConfig {
    issuer: String,
    audience: StringOrArray,
    jwks_url: Option<String>,
    public_key: Option<String>,
    scope_claim: Option<String>,
    scopes: Option<StringOrArray>,
    queues: Option<StringOrArray>,
    user_prefix: Option<UserId>,
    tenant: Option<Tenant>,
    tenant_claim: Option<String>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a string or an array of strings")]
enum StringOrArray {
    String(String),
    Array(Vec<String>),
}

impl StringOrArray {
    fn as_slice(&self) -> &[String] {
        match self {
            Self::String(item) => std::slice::from_ref(item),
            Self::Array(items) => items,
        }
    }
}

pub(super) fn parse_providers(
    json: &str,
    settings: &Settings,
    clock: &Clock,
) -> Result<Vec<Provider>, SettingsError> {
    let is_set = |name: &&str| settings.get(name).is_some();
    if let Some(name) = SINGLE_PROVIDER_SETTINGS.into_iter().find(is_set) {
        return Err(SettingsError::new(name, "does not apply to JWT_ISSUERS: unset it"));
    }
    let configs =
        parse_configs(json).map_err(|message| SettingsError::new(SETTING_NAME, message))?;
    let client = HttpClient::new(settings)?;
    let providers = configs.iter().enumerate().map(|(index, config)| {
        let other_configs: Vec<_> = configs[..index].iter().chain(&configs[index + 1..]).collect();
        config
            .build_provider(&other_configs, &client, clock)
            .map_err(|message| SettingsError::new(SETTING_NAME, format!("at [{index}] {message}")))
    });
    providers.collect()
}

fn parse_configs(json: &str) -> Result<Vec<IssuerConfig>, String> {
    // Windows tools write a byte order mark at the start of a file.
    let mut deserializer = serde_json::Deserializer::from_str(json.trim_start_matches('\u{feff}'));
    let configs: Vec<JsonObject<IssuerConfig>> =
        serde_path_to_error::deserialize(&mut deserializer).map_err(|error| {
            let message = redact_serde_message(&error.inner().to_string());
            format!("must be a JSON array of issuers; at {}: {message}", error.path())
        })?;
    if configs.is_empty() || deserializer.end().is_err() {
        return Err("must be one JSON array, with at least one issuer".into());
    }
    Ok(configs.into_iter().map(|JsonObject(config)| config).collect())
}

impl IssuerConfig {
    fn build_provider(
        &self,
        other_configs: &[&Self],
        client: &HttpClient,
        clock: &Clock,
    ) -> Result<Provider, String> {
        if self.issuer.is_empty() || other_configs.iter().any(|other| other.issuer == self.issuer) {
            return Err("needs an `issuer` that no other entry has".into());
        }
        let audiences = self.audience.as_slice();
        if audiences.is_empty() || audiences.iter().any(String::is_empty) {
            return Err("needs an `audience` that is not empty".into());
        }
        let validator = ClaimValidator {
            issuer: Some(self.issuer.clone()),
            audiences: Some(audiences.into()),
            tenant_source: self.parse_tenant_source()?,
            scope_claim: self.scope_claim.clone(),
            allowed_scopes: self.parse_scopes()?,
            allowed_queues: self.parse_queues()?,
            user_prefix: self.user_prefix().into(),
            reserved_prefixes: self.collect_reserved_prefixes(other_configs)?,
        };
        Ok(Provider { key_source: self.parse_key_source(client, clock)?, validator })
    }

    fn parse_key_source(&self, client: &HttpClient, clock: &Clock) -> Result<KeySource, String> {
        match (&self.jwks_url, &self.public_key) {
            (Some(url), None) => parse_secure_url(url)
                .map(|url| KeySource::Jwks(JwksCache::new(url, client.clone(), clock.clone())))
                .ok_or_else(|| format!("needs a `jwks_url` that is {SECURE_URL_DESCRIPTION}")),
            (None, Some(pem)) => VerificationKey::parse_pem(&normalize_pem(pem), None)
                .map(KeySource::Static)
                .ok_or_else(|| "needs a `public_key` that is the PEM text of public keys".into()),
            _ => Err("needs either `jwks_url` or `public_key`".into()),
        }
    }

    fn parse_tenant_source(&self) -> Result<TenantSource, String> {
        match (&self.tenant, &self.tenant_claim) {
            (tenant, None) => Ok(TenantSource::Fixed(tenant.clone().unwrap_or_default())),
            (None, Some(claim)) => Ok(TenantSource::RequiredClaim(claim.clone())),
            _ => Err("may have `tenant` or `tenant_claim`, not both".into()),
        }
    }

    fn parse_scopes(&self) -> Result<Vec<String>, String> {
        let items = self.scopes.iter().flat_map(StringOrArray::as_slice);
        let scopes: Vec<_> = items.flat_map(|item| item.split_whitespace()).collect();
        if !scopes.iter().all(|scope| list_scopes().contains(scope)) {
            return Err(format!("may have only these `scopes`: {}", list_scopes().join(", ")));
        }
        Ok(scopes.into_iter().map(Into::into).collect())
    }

    /// Returns `None` for `*`, which allows every queue.
    fn parse_queues(&self) -> Result<Option<Vec<QueueName>>, String> {
        let items = self.queues.iter().flat_map(StringOrArray::as_slice);
        let names: Vec<_> = items.flat_map(|item| item.split_whitespace()).collect();
        if names == ["*"] {
            return Ok(None);
        }
        let queues = names.into_iter().map(|name| serde_json::from_value(name.into()));
        queues.collect::<Result<_, _>>().map(Some).map_err(|_| {
            format!("needs `queues` that are \"*\", or each {}", QueueName::EXPECTED_FORMAT)
        })
    }

    fn user_prefix(&self) -> &str {
        self.user_prefix.as_deref().unwrap_or_default()
    }

    /// Returns the `user_prefix` of each provider that can share a tenant with this one. Fails if
    /// one of them could produce the same user id as this one.
    fn collect_reserved_prefixes(&self, other_configs: &[&Self]) -> Result<Vec<String>, String> {
        let mut reserved_prefixes = Vec::new();
        for other in other_configs.iter().filter(|other| self.can_share_tenant(other)) {
            let is_conflict = match other.user_prefix() {
                "" => self.user_prefix().is_empty(),
                other_prefix => self.user_prefix().starts_with(other_prefix),
            };
            if is_conflict {
                return Err("can share a tenant with another entry, so it needs a `user_prefix` \
                            that does not start with that entry's"
                    .into());
            }
            reserved_prefixes.push(other.user_prefix().into());
        }
        Ok(reserved_prefixes)
    }

    fn can_share_tenant(&self, other: &Self) -> bool {
        match (self.parse_tenant_source(), other.parse_tenant_source()) {
            (Ok(TenantSource::Fixed(tenant)), Ok(TenantSource::Fixed(other_tenant))) => {
                tenant == other_tenant
            }
            _ => true,
        }
    }
}
