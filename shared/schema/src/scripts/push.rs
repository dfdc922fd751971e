//! The scripts of `service::push`, and the typing indicator.

use crate::{
    records::{Account, SocketRecord, SocketSession},
    reply,
    script::Packed,
    scripts,
};

scripts! {
    /// Stores a socket ticket for the acting user.
    tenant "push/create_ticket": pub struct CreateTicket {
        pub ticket_hash: String,
        pub session: Packed<SocketSession>,
        pub expires_at: u64,
    } -> ();

    /// Deletes a ticket, and returns its session if the ticket is valid.
    tenant "push/redeem_ticket": pub struct RedeemTicket {
        pub ticket_hash: String,
        /// The socket that the ticket opens. With `None`, the ticket is only deleted.
        pub socket_id: Option<String>,
    } -> Option<SocketSession>;

    /// Adds a pending socket to the acting user's account, and returns the socket that it evicts.
    tenant "push/register_socket": pub struct RegisterSocket {
        pub socket: Packed<SocketRecord>,
    } -> Option<SocketRecord>;

    /// Charges a frame that failed validation to the acting user's read quota.
    tenant "push/charge_invalid_frame": pub struct ChargeInvalidFrame {} -> ();

    /// Subscribes a socket to the acting user's events.
    tenant "push/subscribe": pub struct Subscribe {
        pub socket: Packed<SocketRecord>,
    } -> SubscribeReply;

    /// Removes a socket from the acting user's account, and deletes its timer.
    tenant "push/unsubscribe": pub struct Unsubscribe {
        pub socket_id: String,
    } -> ();

    /// Makes the next sweep send `behind` to the acting user's sockets.
    tenant "push/schedule_resync": pub struct ScheduleResync {} -> ();

    /// Returns the acting user's sockets if they are to be sent `behind` at once.
    tenant "push/request_resync": pub struct RequestResync {} -> Option<Subscribers>;

    /// Claims the acting user's due resync timer until `lease_expires_at`, and returns their sockets.
    tenant "push/claim_resync": pub struct ClaimResync {
        pub lease_expires_at: u64,
    } -> Option<Subscribers>;

    /// Deletes the timer that [`ClaimResync`] claimed with the same `lease_expires_at`.
    tenant "push/complete_resync": pub struct CompleteResync {
        pub lease_expires_at: u64,
    } -> ();

    /// Returns the other participant, if they are to be sent a typing indicator.
    transaction "messages/typing": pub struct RecordTyping {} -> Option<TypingRecipient>;
}

reply! {
    /// One user's subscribed sockets, with the values that decide whether each is still authorized.
    "subscribers": pub struct Subscribers {
        /// The tenant's `single_login` policy.
        pub is_single_login: bool,
        pub account: Account,
    }
}

reply! {
    "subscribe_reply": pub struct SubscribeReply {
        pub subscribers: Subscribers,
        /// The oldest socket, if the new one took the user past the limit.
        pub evicted_socket: Option<SocketRecord>,
    }
}

reply! {
    "typing_recipient": pub struct TypingRecipient {
        pub user_id: String,
        pub subscribers: Subscribers,
    }
}
