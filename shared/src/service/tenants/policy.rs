//! Reads and changes a tenant's policy.

use chat_rounds_schema::{
    layout::Layout,
    records::TenantRecord,
    scripts::tenants::{PolicyChange, UpdatePolicy},
};
use serde_json::Value;

use crate::{
    Result,
    model::{Policy, UpdatePolicyRequest},
    service::RequestContext,
};

pub async fn get_policy(context: RequestContext<'_>) -> Result<Policy> {
    context.run_script(&UpdatePolicy { changes: Vec::new() }).await.map(render_policy)
}

/// Returns the whole policy, after the change.
pub async fn update_policy(
    context: RequestContext<'_>,
    request: UpdatePolicyRequest,
) -> Result<Policy> {
    context
        .run_script(&UpdatePolicy { changes: list_policy_changes(&request) })
        .await
        .map(render_policy)
}

/// Returns the fields that `policy` sets and that [`TenantRecord`] has.
pub(in crate::service) fn list_policy_changes(policy: &impl serde::Serialize) -> Vec<PolicyChange> {
    let Ok(Value::Object(fields)) = serde_json::to_value(policy) else { return Vec::new() };
    let build_change = |(field, value): (String, Value)| {
        let value = value.as_u64().or(value.as_bool().map(u64::from))?;
        let index = TenantRecord::DESCRIPTOR.fields.iter().position(|(name, _)| *name == field)?;
        Some(PolicyChange { field, value, mask: 1 << index })
    };
    fields.into_iter().filter_map(build_change).collect()
}

pub(in crate::service) fn render_policy(tenant: TenantRecord) -> Policy {
    Policy {
        rounds: tenant.rounds,
        ttl_seconds: tenant.ttl_seconds,
        answer_within_seconds: tenant.answer_within_seconds,
        messages_per_turn: tenant.messages_per_turn,
        remind_before_seconds: tenant.remind_before_seconds,
        share_presence: tenant.share_presence == 1,
        responder_grant_limit: tenant.responder_grant_limit,
        retention_seconds: tenant.retention_seconds,
        single_login: tenant.single_login == 1,
        messages_per_minute: tenant.messages_per_minute,
        bytes_per_day: tenant.bytes_per_day,
        file_bytes_per_day: tenant.file_bytes_per_day,
        read_bytes_per_minute: tenant.read_bytes_per_minute,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_policy_field_is_a_field_of_the_tenant_record() {
        let policy = serde_json::to_value(render_policy(TenantRecord::default())).unwrap();
        let request: UpdatePolicyRequest = serde_json::from_value(policy.clone()).unwrap();
        let changes = list_policy_changes(&request);
        assert_eq!(changes.len(), policy.as_object().unwrap().len());
    }
}
