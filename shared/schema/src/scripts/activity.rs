//! The scripts in `lua/activity/`.

use crate::scripts;

scripts! {
    /// Adds a tenant to the active set, with a new version.
    global "activity/add_tenant": pub struct AddActiveTenant {
        pub name: String,
    } -> ();

    /// Removes a tenant from the active set, unless it has been added again since `version`.
    global "activity/remove_tenant": pub struct RemoveActiveTenant {
        pub name: String,
        pub version: u64,
    } -> ();

    /// Lets the tenant's writes proceed, unless its `activity_epoch` has changed from `epoch`.
    tenant "activity/mark_active": pub struct MarkTenantActive {
        pub epoch: u32,
    } -> ();

    /// Makes the tenant idle if it has no webhook to deliver. Returns whether it did.
    tenant "activity/mark_idle": pub struct MarkTenantIdle {} -> bool;
}
