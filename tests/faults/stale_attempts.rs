//! A first attempt reaches Redis after its retry has completed. Fencing must reject it, so that
//! the response that the client received stays correct.

use chat_rounds_shared::db::scripts::list_scripts;
use chat_rounds_tests::{Proxy, Redis, TestUsers, User, pluck_field, wait_until};
use serde_json::json;

use crate::checker::AllowedLoss;
use crate::deployment::{Deployment, DeploymentKind};
use crate::scenario::Scenario;

test_each_deployment!(stale_attempts_have_no_effect, stale_attempts_under_load_lose_nothing);

/// Returns the digest by which `EVALSHA` names the script at `path` under `shared/lua`.
pub fn get_script_sha1(path: &str) -> &'static str {
    list_scripts().find(|script| script.path == path).expect(path).select_source().sha1
}

/// Makes `proxy` hold the next call of the script at `path`.
pub fn hold_script_call(proxy: &Proxy, path: &str) {
    proxy.hold_request_containing(get_script_sha1(path));
}

async fn stale_attempts_have_no_effect(kind: DeploymentKind) {
    let redis = Redis::plain().await;
    let proxy = Proxy::start(&redis.port);
    let deployment = Deployment::start(kind, &proxy.configure_env(redis.env())).await;
    let TestUsers { admin, patient, .. } = TestUsers::new(deployment.url()).map(User::with_retries);
    admin.open_conversation(json!({"rounds": 0})).await.assert_success();

    hold_script_call(&proxy, "messages/send");
    patient.send_text("Rejected").await.assert_error(409, "rounds_exhausted");
    admin.grant_rounds(json!({"id": "order", "rounds": 1})).await.assert_success();
    assert!(proxy.release_held_request());
    assert_eq!(pluck_field(admin.get_history().await, "kind"), json!(["opened", "granted"]));

    hold_script_call(&proxy, "tenants/update_policy");
    admin.update_policy(json!({"rounds": 1})).await.assert_success();
    admin.update_policy(json!({"rounds": 2})).await.assert_success();
    assert!(proxy.release_held_request());
    admin.get("/v1/policy").await.assert_json_includes(json!({"rounds": 2}));

    hold_script_call(&proxy, "conversations/assign");
    admin.reassign("second", "third").await.assert_error(409, "assignment_changed");
    admin.reassign("doctor", "second").await.assert_success();
    assert!(proxy.release_held_request());
    admin.get_conversation().await.assert_json_includes(json!({"responder": "second"}));

    let patient = patient.with_direct_scope();
    let direct = patient.send_direct("doctor", "Before").await.assert_success();
    let admin = admin.with_conversation(direct["conversation"].as_str().unwrap());
    hold_script_call(&proxy, "conversations/erase");
    admin.erase_conversation().await.assert_status(204);
    patient.send_direct("doctor", "Afterwards").await.assert_success();
    assert!(proxy.release_held_request());
    assert_eq!(pluck_field(admin.get_history().await, "body"), json!([null, "Afterwards"]));
}

async fn stale_attempts_under_load_lose_nothing(kind: DeploymentKind) {
    let mut scenario = Scenario::with_proxy(kind, Redis::plain().await).await;
    for script in ["messages/send", "conversations/open", "messages/send"] {
        hold_script_call(scenario.proxy(), script);
        scenario.wait_for_progress().await;
        wait_until("a held request is released", async || {
            scenario.proxy().release_held_request().then_some(())
        })
        .await;
    }
    scenario.verify(AllowedLoss::None).await;
}
