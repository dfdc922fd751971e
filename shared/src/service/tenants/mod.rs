//! Operations on a whole tenant, or on all tenants.

mod check_health;
mod get_memory_ratio;
mod get_pending_work;
mod list_tenants;
mod policy;

pub(super) use self::policy::{list_policy_changes, render_policy};
pub use self::{
    check_health::check_health,
    get_memory_ratio::get_memory_ratio,
    get_pending_work::{PendingWork, get_pending_work},
    list_tenants::list_tenants,
    policy::{get_policy, update_policy},
};
