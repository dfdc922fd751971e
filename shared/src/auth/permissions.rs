//! Roles, the scopes that select them and the permissions that they have.
//!
//! A route declares its permission by the extractor that it takes (`http/authorization.rs`). Checks
//! that depend on being a participant of a conversation run in `lua/lib/permissions.lua`, which
//! receives these permissions as arguments.

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Permission {
    /// Read the user's own inbox and conversations.
    Read,
    /// Write to the user's own conversations.
    Write,
    /// Send direct messages, which belong to no consultation.
    WriteDirect,
    /// Read all of the tenant's data, including actors, presence and retracted content.
    ReadAll,
    /// Modify all of the tenant's data.
    Manage,
    /// Be exempt from `single_login` and the quotas.
    BypassLimits,
}

impl Permission {
    /// Describes the token that has this permission, to complete "This route needs ...".
    pub(super) fn describe_required_token(self) -> &'static str {
        match self {
            Self::Read | Self::Write => "a token that is not read-only",
            Self::WriteDirect => {
                "the scope chat-rounds/direct. \
                 To write in a consultation, pass its id as `conversation`"
            }
            Self::ReadAll | Self::BypassLimits => "the scope chat-rounds/admin or chat-rounds/read",
            Self::Manage => "the scope chat-rounds/admin",
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    User,
    /// A user who may also send direct messages.
    DirectUser,
    /// Read-only access to the whole tenant.
    Reader,
    Admin,
}

/// Each scope and the role that it selects, in order of precedence.
const SCOPE_ROLES: [(&str, Role); 3] = [
    ("chat-rounds/admin", Role::Admin),
    ("chat-rounds/read", Role::Reader),
    ("chat-rounds/direct", Role::DirectUser),
];

/// Returns every scope that selects a role.
pub(super) fn list_scopes() -> [&'static str; 3] {
    SCOPE_ROLES.map(|(scope, _)| scope)
}

impl Role {
    pub(super) fn from_scopes(has_scope: impl Fn(&str) -> bool) -> Self {
        let matching = SCOPE_ROLES.into_iter().find(|(scope, _)| has_scope(scope));
        matching.map_or(Self::User, |(_, role)| role)
    }

    pub(super) fn permissions(self) -> &'static [Permission] {
        use Permission::*;
        match self {
            Self::User => &[Read, Write],
            Self::DirectUser => &[Read, Write, WriteDirect],
            Self::Reader => &[Read, ReadAll, BypassLimits],
            Self::Admin => &[Read, Write, WriteDirect, ReadAll, Manage, BypassLimits],
        }
    }
}
