//! The context of one operation, and the call of a tenant's script.

use std::time::Duration;

use chat_rounds_schema::{
    ScriptError,
    keys::{self, Key, KeyKind, KeyScope},
    records::{CallContext, ConversationState, WriteTarget},
    script::TenantScript,
    scripts::{
        activity::{AddActiveTenant, MarkTenantActive},
        tenants::{AddTenant, RegisterTenant},
    },
};
use redis::{Cmd, FromRedisValue};
use tokio::time::Instant;

use super::backend::Backend;
use crate::{
    Result,
    auth::{Identity, Permission, Principal},
    db::{
        REDIS_TIMEOUT,
        scripts::{ScriptCall, ScriptReply},
        stored_event::{EventContent, EventPayload},
    },
};

/// A request registers its tenant again after this long, in case `keys::TENANTS`, which may be on
/// another shard, has been lost. The system does so after half of it, so that requests rarely do.
const REGISTRATION_TTL_MS: u64 = 3_600_000;

/// A write waits this long for `keys::ACTIVE_TENANTS`, which may be on a shard that is down.
const ACTIVATION_TIMEOUT: Duration = Duration::from_millis(500);

/// The limit on calls of one script, while it returns errors whose cause the service can resolve.
pub(super) const MAX_SCRIPT_CALLS: usize = 8;

/// Who performs an operation, on which backend, and by when.
#[derive(Clone, Copy)]
pub struct RequestContext<'a> {
    pub(super) backend: &'a Backend,
    /// Determines the tenant and the permissions.
    pub(super) principal: Principal<'a>,
    /// The acting user, whose keys and role the scripts use: the principal's own id unless
    /// [`Self::act_as`] changed it. Empty, as in a stored record, if there is none.
    pub(super) user_id: &'a str,
    /// For all of the operation's Redis commands.
    pub(super) deadline: Instant,
}

/// The fencing tokens of one operation's attempts. `lua/lib/fencing.lua` describes the protocol.
pub(super) struct FencingTokens {
    current: u64,
    /// That of the latest attempt that got no reply, or 0.
    superseded: u64,
}

impl FencingTokens {
    fn supersede_current(&mut self) {
        self.superseded = self.current;
        self.current += 1;
    }
}

impl Backend {
    /// Returns the context of a request with a token. [`REDIS_TIMEOUT`] runs from this call.
    pub(crate) fn request_context<'a>(&'a self, identity: &'a Identity) -> RequestContext<'a> {
        RequestContext::new(self, Principal::User(identity))
    }

    /// Returns the context of background work in `tenant`. [`REDIS_TIMEOUT`] runs from this call.
    pub fn system_context<'a>(&'a self, tenant: &'a str) -> RequestContext<'a> {
        RequestContext::new(self, Principal::System { tenant })
    }
}

impl<'a> RequestContext<'a> {
    fn new(backend: &'a Backend, principal: Principal<'a>) -> Self {
        let user_id = principal.user_id().map_or("", |user_id| user_id);
        Self { backend, principal, user_id, deadline: Instant::now() + REDIS_TIMEOUT }
    }

    /// Changes the acting user and keeps the principal. The caller must have authorized that.
    pub(super) fn act_as(self, user_id: &'a str) -> Self {
        Self { user_id, ..self }
    }

    /// Changes the principal to the system, for work that the caller triggers but that is not
    /// subject to their permissions, login or quotas. The tenant and the deadline stay.
    pub(super) fn as_system(self) -> Self {
        Self { principal: Principal::System { tenant: self.tenant() }, user_id: "", ..self }
    }

    /// Restarts [`REDIS_TIMEOUT`].
    #[must_use]
    pub fn with_new_deadline(self) -> Self {
        self.with_timeout(REDIS_TIMEOUT)
    }

    pub(super) fn with_timeout(self, timeout: Duration) -> Self {
        Self { deadline: Instant::now() + timeout, ..self }
    }

    pub fn tenant(self) -> &'a str {
        self.principal.tenant()
    }

    /// The current time in epoch milliseconds.
    pub fn now(self) -> u64 {
        self.backend.clock.now()
    }

    /// `owner_id` is a conversation's or a user's id, or empty for a key of the tenant itself.
    pub(super) fn build_key(self, kind: KeyKind, owner_id: &'a str) -> Key<'a> {
        kind.build_key(self.tenant(), owner_id)
    }

    /// The scope of the tenant's keys and the acting user's.
    pub(super) fn key_scope(self) -> KeyScope<'a> {
        KeyScope { user_id: self.user_id, ..KeyScope::default() }
    }

    /// Returns the `actor` of the events that this operation writes: the principal, if an admin.
    pub fn get_actor(self) -> Option<&'a str> {
        let user_id = self.principal.user_id()?;
        self.principal.has_permission(Permission::Manage).then_some(user_id)
    }

    /// Encodes the content of an event that this operation writes.
    pub(super) fn encode_content(self, payload: EventPayload<'_>) -> Vec<u8> {
        EventContent { actor: self.get_actor(), payload }.encode()
    }

    /// Runs a plain command, which must be safe to repeat.
    pub(super) async fn query<T: FromRedisValue>(self, command: &Cmd) -> Result<T> {
        self.backend.redis.query(command, self.deadline).await
    }

    /// Runs `script` on the tenant's keys and the acting user's.
    pub(super) async fn run_script<S: TenantScript>(self, script: &S) -> Result<S::Reply> {
        self.run_scoped_script(script, self.key_scope()).await
    }

    /// Runs `script` on the keys of `scope`.
    pub(super) async fn run_scoped_script<S: TenantScript>(
        self,
        script: &S,
        scope: KeyScope<'_>,
    ) -> Result<S::Reply> {
        let (call, mut tokens) = (ScriptCall::new(script), self.create_fencing_tokens());
        self.call_with_retries(&call, &scope, None, &mut tokens).await?.into_result()
    }

    /// Returns the state that Redis holds for each of `conversation_ids`. It checks no permission.
    pub(super) async fn get_states(
        self,
        conversation_ids: &[&str],
    ) -> Result<Vec<Option<ConversationState>>> {
        if conversation_ids.is_empty() {
            return Ok(Vec::new());
        }
        let state_keys: Vec<_> =
            conversation_ids.iter().map(|id| self.build_key(keys::STATE, id)).collect();
        self.query(redis::cmd("MGET").arg(state_keys)).await
    }

    pub(super) fn create_fencing_tokens(self) -> FencingTokens {
        FencingTokens { current: self.now(), superseded: 0 }
    }

    /// Calls a script, and calls it again after registering or activating the tenant, or raising the fencing token
    /// if it asks for that.
    pub(super) async fn call_with_retries(
        self,
        call: &ScriptCall,
        scope: &KeyScope<'_>,
        target: Option<&WriteTarget>,
        tokens: &mut FencingTokens,
    ) -> Result<ScriptReply> {
        let mut call_count = 0;
        loop {
            let reply = self.call_script(call, scope, target, tokens).await?;
            call_count += 1;
            match reply {
                _ if call_count == MAX_SCRIPT_CALLS => return Ok(reply),
                ScriptReply::Error(ScriptError::TenantUnregistered) => {
                    // Boxed, so that this rare step does not enlarge every operation's future.
                    Box::pin(self.register_tenant()).await?;
                }
                ScriptReply::Error(ScriptError::TenantIdle { epoch }) => {
                    Box::pin(self.as_system().activate_tenant(epoch)).await?;
                }
                ScriptReply::Error(ScriptError::StaleAttempt { latest_token }) => {
                    tokens.current = latest_token + 1;
                }
                _ => return Ok(reply),
            }
        }
    }

    /// `keys::TENANTS` is in another slot, so this takes two scripts. In this order, a failure
    /// between them only causes the next request to repeat both.
    async fn register_tenant(self) -> Result<()> {
        let add_tenant = AddTenant { name: self.tenant().into() };
        self.backend.redis.run_global_script(&add_tenant, self.deadline).await?;

        let (call, mut tokens) =
            (ScriptCall::new(&RegisterTenant {}), self.create_fencing_tokens());
        self.call_script(&call, &self.key_scope(), None, &mut tokens).await?.into_result()
    }

    /// Tells the webhook dispatcher that this tenant is about to get an event. `outbox::activity`
    /// describes the protocol.
    async fn activate_tenant(self, epoch: u32) -> Result<()> {
        let add_tenant = AddActiveTenant { name: self.tenant().into() };
        let deadline = self.deadline.min(Instant::now() + ACTIVATION_TIMEOUT);
        // A write must not depend on another shard. After a failure, the sweep adds the tenant.
        _ = self.backend.redis.run_global_script(&add_tenant, deadline).await;

        let call = ScriptCall::new(&MarkTenantActive { epoch });
        let mut tokens = self.create_fencing_tokens();
        // The retry of the caller's own script gets any error that this one has returned.
        self.call_script(&call, &self.key_scope(), None, &mut tokens).await.map(drop)
    }

    /// The Redis client repeats an attempt that gets no reply. Each repeat supersedes the last.
    async fn call_script(
        self,
        call: &ScriptCall,
        scope: &KeyScope<'_>,
        target: Option<&WriteTarget>,
        tokens: &mut FencingTokens,
    ) -> Result<ScriptReply> {
        let mut is_retry = false;
        let build_leading_records = || {
            if is_retry {
                tokens.supersede_current();
            }
            is_retry = true;
            (self.build_call_context(tokens), target)
        };
        let redis = &self.backend.redis;
        redis.run_script(call, self.tenant(), scope, build_leading_records, self.deadline).await
    }

    fn build_call_context(self, tokens: &FencingTokens) -> CallContext {
        let (principal, now) = (self.principal, self.now());
        let registration_ttl_ms = match principal {
            Principal::User(_) => REGISTRATION_TTL_MS,
            Principal::System { .. } => REGISTRATION_TTL_MS / 2,
        };
        CallContext {
            user_id: self.user_id.into(),
            can_read_all: principal.has_permission(Permission::ReadAll),
            can_manage: principal.has_permission(Permission::Manage),
            can_bypass_limits: principal.has_permission(Permission::BypassLimits),
            auth_time: principal.auth_time().unwrap_or(0),
            now,
            fencing_token: tokens.current,
            superseded_token: tokens.superseded,
            min_registered_at: now.saturating_sub(registration_ttl_ms),
        }
    }
}
