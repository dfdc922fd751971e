//! The extractors that authenticate a request and require a permission.

use std::time::Duration;

use axum::{
    extract::FromRequestParts,
    http::{header, request::Parts},
};

use super::{app::App, audit, invocation};
use crate::{
    Error, Result,
    auth::{Identity, Permission, Principal},
    db::REDIS_TIMEOUT,
    service::RequestContext,
};

/// The part of a Lambda invocation that a poll may not spend waiting. If Redis hangs, the wait ends
/// about a second late and the next read times out, and the 503 must precede Lambda's deadline.
const POLL_DEADLINE_MARGIN: Duration = REDIS_TIMEOUT.saturating_add(Duration::from_millis(1200));

/// A request whose token has the [`Permission`] with the discriminant `PERMISSION`. Handlers get
/// their [`RequestContext`] from it, so every route declares a permission.
///
/// A token with `ReadAll` is audited on every route. With `IS_AUDITED`, every token is.
pub struct Authorized<const PERMISSION: u8, const IS_AUDITED: bool> {
    app: App,
    identity: Identity,
    /// The longest that this request may wait for events.
    pub max_wait: Duration,
}

impl<const PERMISSION: u8, const IS_AUDITED: bool> Authorized<PERMISSION, IS_AUDITED> {
    /// Returns the context for service operations. [`REDIS_TIMEOUT`] runs from this call.
    pub fn context(&self) -> RequestContext<'_> {
        self.app.backend.request_context(&self.identity)
    }

    async fn authorize(permission: Permission, request: &mut Parts, app: &App) -> Result<Self> {
        let gateway_claims = invocation::get_gateway_claims(&request.extensions);
        let identity = app.verifier.authenticate(get_bearer_token(request), gateway_claims).await?;
        let principal = Principal::User(&identity);
        if IS_AUDITED || principal.has_permission(Permission::ReadAll) {
            audit::record_request(request, &identity).await;
        }
        principal.require(permission, "This route")?;

        let remaining_time = request.extensions.get().and_then(invocation::get_remaining_time);
        let available_time =
            remaining_time.unwrap_or(Duration::MAX).saturating_sub(POLL_DEADLINE_MARGIN);
        Ok(Self { app: app.clone(), identity, max_wait: app.max_wait.min(available_time) })
    }
}

macro_rules! define_extractor {
    ($(#[$attribute:meta])* $name:ident, $permission:ident, is_audited: $is_audited:literal) => {
        $(#[$attribute])*
        pub type $name = Authorized<{ Permission::$permission as u8 }, $is_audited>;

        impl FromRequestParts<App> for $name {
            type Rejection = Error;

            async fn from_request_parts(request: &mut Parts, app: &App) -> Result<Self> {
                Self::authorize(Permission::$permission, request, app).await
            }
        }
    };
}

define_extractor!(RequireRead, Read, is_audited: false);
define_extractor!(
    /// For a route that reads a medical record: a history, a file, a search or a transcript.
    RequireAuditedRead, Read, is_audited: true
);
define_extractor!(RequireWrite, Write, is_audited: false);
define_extractor!(RequireReadAll, ReadAll, is_audited: false);
define_extractor!(RequireManage, Manage, is_audited: false);

fn get_bearer_token(request: &Parts) -> Option<&str> {
    let value = request.headers.get(header::AUTHORIZATION)?.to_str().ok()?;
    let (scheme, token) = value.trim().split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then_some(token.trim())
}
