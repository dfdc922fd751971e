//! The arguments that precede a script's own.

use crate::layout;

layout! {
    /// The first argument of every script that belongs to a tenant.
    passed "context": pub struct CallContext {
        /// The user whom the script acts as. Empty for the system acting as itself.
        pub user_id: String,
        pub can_read_all: bool,
        pub can_manage: bool,
        /// Exempts the call from `single_login` and the quotas.
        pub can_bypass_limits: bool,
        /// The token's `auth_time` in epoch seconds, or 0.
        pub auth_time: u64,
        /// The handler's clock. Scripts do not call `TIME`, which some managed engines forbid.
        pub now: u64,
        /// Orders this attempt among all others; see `lua/lib/fencing.lua`.
        pub fencing_token: u64,
        /// The `fencing_token` of an earlier attempt that got no reply, or 0.
        pub superseded_token: u64,
        /// A tenant whose `registered_at` is earlier than this must be registered again.
        pub min_registered_at: u64,
    }
}

layout! {
    /// The conversation that a transaction writes to, and the users whose keys the script is given.
    passed "target": pub struct WriteTarget {
        pub conversation_id: String,
        /// One participant: the acting user, if they are a participant.
        pub user_id: String,
        /// The other participant. Empty if there is none.
        pub peer_id: String,
        /// The incarnation that the caller read beforehand, or 0 to accept any.
        pub incarnation: u64,
        /// Whether any pending erasure of these two users has processed the conversation.
        pub are_erasures_applied: bool,
    }
}
