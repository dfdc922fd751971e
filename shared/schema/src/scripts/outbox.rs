//! The scripts in `lua/outbox/`, and the records that they store.

use crate::{layout, reply, script::Packed, scripts};

scripts! {
    /// Leases deliveries to a worker.
    tenant "outbox/claim": pub struct ClaimDeliveries {
        /// When webhooks were enabled. Only later events are delivered.
        pub enabled_at: u64,
        pub count: usize,
        pub lease_ms: u64,
        /// A deferred delivery with a higher rank is not claimed.
        pub max_deferred_rank: u32,
        /// If so, nothing is claimed until a sweep has compared the tenant with the archive.
        pub has_archive: bool,
    } -> Claim;

    /// Returns claimed deliveries to the outbox without an attempt, at the lowest priority.
    tenant "outbox/defer": pub struct DeferDeliveries {
        pub deferrals: Vec<Deferral>,
    } -> ();

    /// Records the results of delivery attempts, and advances the consumer's offset.
    tenant "outbox/acknowledge": pub struct AcknowledgeDeliveries {
        pub consumer: String,
        pub concurrency_limit: Packed<ConcurrencyLimit>,
        pub results: Vec<AttemptResult>,
    } -> ();
}

reply! {
    "claim": pub struct Claim {
        pub deliveries: Vec<PendingDelivery>,
        /// How many deliveries at the end of `deliveries` had been deferred.
        pub deferred_count: usize,
        /// Whether further deliveries are due.
        pub has_more: bool,
        /// When the oldest undelivered event was written.
        pub oldest_event_at: Option<u64>,
        /// The limit that the latest acknowledgement stored.
        pub concurrency_limit: Option<ConcurrencyLimit>,
    }
}

layout! {
    /// The limit on a tenant's webhook requests. It is stored so that a new run continues with it.
    #[derive(Debug)]
    stored "concurrency_limit": pub struct ConcurrencyLimit {
        pub max_in_flight: u8,
        /// No request starts before this time.
        pub paused_until: u64,
    }
}

layout! {
    /// An event that is claimed and not yet delivered. Its packed bytes are its member in the
    /// outbox's sorted sets, so it cannot gain a field.
    passed "pending_delivery": pub struct PendingDelivery {
        /// 0 while a delivery that has had no attempt is deferred.
        pub first_attempt_at: u64,
        /// The id of the event's feed entry.
        pub entry_id: String,
        /// A packed `EventPointer`.
        pub pointer: Vec<u8>,
    }
}

layout! {
    passed "attempt_result": pub struct AttemptResult {
        /// When the delivery is due again, or 0 to remove it from the outbox.
        pub retry_at: u64,
        /// A packed [`PendingDelivery`].
        pub delivery: Vec<u8>,
    }
}

layout! {
    passed "deferral": pub struct Deferral {
        /// Deferred deliveries are claimed in ascending order of this.
        pub rank: u32,
        /// If so, its retry period starts only when it is claimed again.
        pub is_first_attempt: bool,
        /// A packed [`PendingDelivery`].
        pub delivery: Vec<u8>,
    }
}
