//! The webhooks' delivery state. Any number of workers can share a tenant's outbox.
//!
//! # Data structures
//!
//! - `keys::OUTBOX` has the last feed entry that was claimed, and the tenant's [`ConcurrencyLimit`].
//! - A claim turns a feed entry into a [`PendingDelivery`], which holds a pointer and no content.
//!   Until it is delivered or given up, it is a member of two sorted sets: `keys::OUTBOX_SCHEDULE`,
//!   by the time of its next attempt, and `keys::OUTBOX_PENDING`, in feed order.
//! - A worker can defer a delivery, which moves it from the schedule to `keys::OUTBOX_DEFERRED`. It is
//!   then claimed only when nothing else is due.
//! - The consumer's offset is the last claimed entry. `keys::OUTBOX_CONVERSATIONS` indexes the pending
//!   deliveries by conversation, and retention keeps each conversation that has one.
//!
//! # Recovery
//!
//! A claim is a lease: it schedules the next attempt for the time at which the lease expires. If the
//! worker crashes before it acknowledges the result, another claims the delivery then. Delivery is
//! therefore at least once. An outbox from before webhooks were last enabled is reset by its next
//! claim.

mod acknowledge_deliveries;
mod activity;
mod claim_deliveries;
mod defer_deliveries;
mod registration;
mod render_deliveries;

pub use chat_rounds_schema::scripts::outbox::{Claim, ConcurrencyLimit, PendingDelivery};

pub use self::{
    acknowledge_deliveries::{Acknowledgement, acknowledge_deliveries},
    activity::{
        ActiveTenant, ActiveTenantPage, add_active_tenant, deactivate_tenant, list_active_tenants,
    },
    claim_deliveries::{ClaimRequest, claim_deliveries},
    defer_deliveries::{DeferredDelivery, defer_deliveries},
    registration::{disable_webhooks, enable_webhooks, get_webhooks_enabled_at},
    render_deliveries::{compute_delivery_digest, render_deliveries},
};
