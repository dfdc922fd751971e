//! Compares a tenant's version in Redis with the archive's, and starts a repair.

use chat_rounds_schema::scripts::recovery::{AdvanceArchiveVersion, BeginRepair, VerifyTenant};
use serde_json::Value;

use crate::{
    Result,
    db::archive::{ARCHIVE_CONSUMER, ArchiveReader},
    model::EntryId,
    service::{
        RequestContext,
        tenants::{list_policy_changes, render_policy},
    },
};

/// The field that [`ArchivedPolicy`] has beside those of the API's policy.
const CHANGED_AT_FIELD: &str = "changed_at";

/// How much of a tenant the archive has.
#[derive(Clone, Copy, Default)]
pub struct ArchiveVersion {
    /// 0 if the tenant has not been archived since migration 3.
    pub version: u64,
    /// The last feed entry that has been copied.
    pub entry_id: EntryId,
}

/// The policy as a JSON object.
pub struct ArchivedPolicy(pub Value);

impl ArchiveVersion {
    /// Returns the version that Redis must have. A version is never below the time of a copied entry.
    pub fn get_required_version(self) -> u64 {
        self.version.max(self.entry_id.0)
    }
}

/// Returns the version and the policy to store with the next commit to the archive. Fails if the
/// tenant is not verified, or if its version is below `archived_version`.
pub async fn advance_archive_version(
    context: RequestContext<'_>,
    archived_version: u64,
) -> Result<(u64, ArchivedPolicy)> {
    let tenant = context.run_script(&AdvanceArchiveVersion { version: archived_version }).await?;
    let (version, changed_at) = (tenant.archive_version, tenant.policy_changed_at);
    let mut policy = serde_json::json!(render_policy(tenant));
    policy[CHANGED_AT_FIELD] = changed_at.into();
    Ok((version, ArchivedPolicy(policy)))
}

/// Returns whether Redis has everything that the archive has. If so, the tenant's timers and webhooks
/// are released, and otherwise they are held.
pub async fn verify_tenant(context: RequestContext<'_>, archived: ArchiveVersion) -> Result<bool> {
    let script = VerifyTenant {
        version: archived.get_required_version(),
        legacy_entry: (archived.version == 0).then(|| archived.entry_id.to_string()),
        consumer: ARCHIVE_CONSUMER.into(),
    };
    context.run_script(&script).await
}

/// Starts a repair, unless one is in progress.
pub(super) async fn begin_repair(
    context: RequestContext<'_>,
    reader: &dyn ArchiveReader,
    archived: ArchiveVersion,
) -> Result<()> {
    let policy = reader.load_policy(context.tenant()).await?.unwrap_or_default();
    let script = BeginRepair {
        version: archived.get_required_version(),
        policy_changed_at: policy[CHANGED_AT_FIELD].as_u64().unwrap_or_default(),
        policy: list_policy_changes(&policy),
    };
    if context.with_new_deadline().run_script(&script).await? {
        tracing::warn!(
            tenant = context.tenant(),
            error_type = "data_loss",
            "Redis lacks data that the archive has; restoring it"
        );
    }
    Ok(())
}
