//! The scripts in `lua/timers/`.

use crate::scripts;

scripts! {
    /// Closes a consultation whose deadline has passed. Returns whether this call closed it.
    transaction "timers/close_expired": pub struct CloseExpired {
        /// The encoded content of the `closed` event.
        pub content: Vec<u8>,
    } -> bool;

    /// Appends the `expiring` event to a consultation whose reminder is due.
    transaction "timers/send_reminder": pub struct SendReminder {
        /// The encoded content of the `expiring` event.
        pub content: Vec<u8>,
    } -> ();

    /// Reschedules a timer to `delay_ms` from now.
    tenant "timers/postpone": pub struct PostponeTimer {
        pub member: String,
        pub delay_ms: u64,
    } -> ();

    /// Replaces a format 1 deadline with a deadline timer that is due `delay_ms` from now.
    tenant "timers/postpone_upgrade": pub struct PostponeUpgrade {
        pub conversation_id: String,
        pub delay_ms: u64,
    } -> ();
}
