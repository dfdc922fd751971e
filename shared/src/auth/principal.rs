//! The principal on whose authority an operation runs, and the authorization checks that need no
//! stored state.

use super::permissions::{Permission, Role};
use crate::{
    Code, Error, Result,
    model::{
        Event, EventKind, ListConversationsQuery, QueueName, SendMessagesRequest, Tenant, UserId,
    },
};

/// The subject of a verified token.
#[derive(Debug, Clone)]
pub struct Identity {
    pub tenant: Tenant,
    pub user_id: UserId,
    pub role: Role,
    /// The queues from which the user may claim consultations, without duplicates.
    pub queues: Vec<QueueName>,
    /// The `auth_time` claim in epoch seconds. `None` if it is missing or in the future.
    pub auth_time: Option<u64>,
    /// The `exp` claim in epoch seconds.
    pub expires_at: u64,
}

#[derive(Debug, Clone, Copy)]
pub enum Principal<'a> {
    /// A request with a token, whatever its role.
    User(&'a Identity),
    /// Background work, such as the sweep. It has an admin's permissions and no user id.
    System { tenant: &'a str },
}

impl<'a> Principal<'a> {
    pub fn tenant(self) -> &'a str {
        match self {
            Self::User(identity) => &identity.tenant,
            Self::System { tenant } => tenant,
        }
    }

    pub fn identity(self) -> Option<&'a Identity> {
        match self {
            Self::User(identity) => Some(identity),
            Self::System { .. } => None,
        }
    }

    pub fn user_id(self) -> Option<&'a UserId> {
        self.identity().map(|identity| &identity.user_id)
    }

    pub fn auth_time(self) -> Option<u64> {
        self.identity()?.auth_time
    }

    pub fn has_permission(self, permission: Permission) -> bool {
        let role = self.identity().map_or(Role::Admin, |identity| identity.role);
        role.permissions().contains(&permission)
    }

    /// Fails with 403 without `permission`. `action` is the subject of the error's sentence, such
    /// as "This route".
    pub fn require(self, permission: Permission, action: &str) -> Result<()> {
        if self.has_permission(permission) {
            return Ok(());
        }
        let required_token = permission.describe_required_token();
        Err(Error::new(Code::Forbidden, format!("{action} needs {required_token}.")))
    }

    /// Fails with 403 for the system, in an operation that only a user can perform.
    pub fn require_identity(self) -> Result<&'a Identity> {
        self.identity().ok_or_else(|| Error::new(Code::Forbidden, "This operation needs a token."))
    }

    pub(crate) fn authorize_send(self, request: &SendMessagesRequest) -> Result<()> {
        if request.from.is_some() {
            self.require(Permission::Manage, "`from`")?;
        }
        if request.is_direct() {
            self.require(Permission::WriteDirect, "A direct message")?;
            if request.messages.iter().any(|message| message.free == Some(true)) {
                self.require(Permission::Manage, "Marking a direct message `free`")?;
            }
        }
        Ok(())
    }

    pub(crate) fn authorize_list(self, query: &ListConversationsQuery) -> Result<()> {
        if query.user.is_none() && !query.is_tenant_wide() {
            return Ok(());
        }
        self.require(Permission::ReadAll, "Listing other users' conversations")
    }

    /// Returns the user who becomes the responder: an admin's `responder`, or else the caller.
    pub(crate) fn authorize_claim(
        self,
        queue: &QueueName,
        responder: Option<&'a UserId>,
    ) -> Result<&'a str> {
        if let Some(responder) = responder {
            self.require(Permission::Manage, "`responder`")?;
            return Ok(responder);
        }
        if self.has_permission(Permission::Manage) {
            return Err(Error::new(Code::InvalidRequest, "An admin's claim needs `responder`."));
        }
        let identity = self.require_identity()?;
        if !identity.queues.contains(queue) {
            let detail = "Claiming from a queue needs its name in the token's `queues` claim.";
            return Err(Error::new(Code::Forbidden, detail));
        }
        Ok(&identity.user_id)
    }

    pub(crate) fn authorize_retraction(self, event: &Event<'_>) -> Result<()> {
        let is_sender = self.user_id().is_some_and(|user_id| event.from == Some(user_id));
        match event.kind {
            EventKind::Message { .. } | EventKind::Note { .. } if is_sender => Ok(()),
            _ => self.require(
                Permission::Manage,
                "Retracting a notice, or another user's message or note",
            ),
        }
    }
}
