//! The scripts that register a tenant, change its policy and check the server.

use crate::{layout, records::TenantRecord, scripts};

scripts! {
    /// Adds a tenant to `keys::TENANTS`.
    global "tenants/add": pub struct AddTenant {
        pub name: String,
    } -> ();

    /// Creates or upgrades the tenant's record, and sets its `registered_at`.
    tenant "tenants/register": pub struct RegisterTenant {} -> ();

    /// Applies `changes`, which may be empty, and returns the resulting record.
    tenant "tenants/update_policy": pub struct UpdatePolicy {
        pub changes: Vec<PolicyChange>,
    } -> TenantRecord;

    /// Fails unless the server can run the other scripts.
    global "tenants/check_health": pub struct CheckHealth {} -> ();
}

layout! {
    passed "policy_change": pub struct PolicyChange {
        /// The name of a field of [`TenantRecord`].
        pub field: String,
        pub value: u64,
        /// Has one bit, at the field's index in `TenantRecord`.
        pub mask: u32,
    }
}
