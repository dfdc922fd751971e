//! Tenants share no data.

use chat_rounds_tests::*;
use serde_json::json;

use crate::common::*;

#[tokio::test]
async fn equal_ids_in_different_tenants_are_isolated() {
    let (_app, users) = TestApp::start().await;
    let tenants = ["default", "Default", "north", "north.1"];
    for (rounds, tenant) in (1..).zip(tenants) {
        let TestUsers { admin, patient, .. } = users.with_tenant(tenant);
        admin.open_conversation(json!({"rounds": rounds})).await.assert_status(201);
        patient
            .send_messages(build_message("m", tenant))
            .await
            .assert_json_includes(json!({"rounds_left": rounds}));
    }
    users.with_tenant("south").admin.erase_conversation().await.assert_status(204);

    for tenant in tenants {
        let TestUsers { admin, doctor, .. } = users.with_tenant(tenant);
        for events in [
            doctor.get_inbox_events().await,
            admin.get_feed_events().await,
            doctor.get_history().await,
        ] {
            assert_eq!(pluck_field(events, "body"), json!([null, tenant]));
        }
    }
    users
        .doctor
        .get_conversation()
        .await
        .assert_json_includes(json!({"last_message": {"body": "default"}}));
}
