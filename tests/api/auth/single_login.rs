//! The policy field `single_login`.

use chat_rounds_tests::*;
use serde_json::json;

use crate::common::*;

/// The third result returns the patient with an `auth_time` that is offset from now by the given
/// seconds.
async fn start_with_single_login() -> (TestApp, TestUsers, impl Fn(i64) -> User) {
    let (app, users) = TestApp::with_conversation(json!({})).await;
    users.admin.update_policy(json!({"single_login": true})).await.assert_success();
    let (patient, now) = (users.patient.clone(), app.clock.now() as i64 / 1000);
    (app, users, move |seconds| patient.with_claim("auth_time", now + seconds))
}

#[tokio::test]
async fn latest_login_replaces_earlier_logins_on_every_route() {
    let (_app, users, log_in_at) = start_with_single_login().await;
    let routes = [SEND, READ, STATE, HISTORY, LIST, INBOX, CLOSE];
    for (offset, first_route) in (-100..).zip(routes) {
        call_route(&log_in_at(offset), first_route).await.assert_success();
        call_route(&log_in_at(offset).with_claim("jti", "same second"), STATE)
            .await
            .assert_success();
        for route in routes.into_iter().chain([GRANT]) {
            call_route(&log_in_at(offset - 1), route).await.assert_error(401, "login_replaced");
        }
    }

    log_in_at(-200).as_admin().get_conversation().await.assert_success();
    log_in_at(-200).with_id("doctor").get_conversation().await.assert_success();
    users.admin.update_policy(json!({"single_login": false})).await.assert_success();
    log_in_at(-200).get_conversation().await.assert_success();
}

#[tokio::test]
async fn missing_or_future_auth_time_is_unauthorized() {
    let (_app, users, log_in_at) = start_with_single_login().await;
    for user in [users.patient, log_in_at(600)] {
        assert!(
            user.get_conversation().await.assert_error(401, "unauthorized").contains("auth_time")
        );
    }
    log_in_at(0).get_conversation().await.assert_success();
}

#[tokio::test]
async fn rejected_request_does_not_replace_a_login() {
    let (_app, _users, log_in_at) = start_with_single_login().await;
    log_in_at(0)
        .with_recipient("stranger")
        .send_text("Hello")
        .await
        .assert_error(409, "wrong_recipient");
    log_in_at(0)
        .with_conversation("missing")
        .get_conversation()
        .await
        .assert_error(404, "not_found");
    log_in_at(-10).send_text("Hello").await.assert_success();
}

#[tokio::test]
async fn waiting_poll_of_a_replaced_login_fails_with_login_replaced() {
    let (app, TestUsers { admin, .. }, log_in_at) = start_with_single_login().await;
    for (offset, wait, should_write_event) in [(-20, 25, true), (-10, 3, false)] {
        let old_login = log_in_at(offset);
        old_login.drain_inbox().await;
        let (response, ()) = tokio::join!(old_login.poll_inbox(wait), async {
            app.redis.wait_for_blocked_clients(1).await;
            log_in_at(offset + 1).get_conversation().await.assert_success();
            if should_write_event {
                admin.close_conversation().await.assert_success();
            }
        });
        response.assert_error(401, "login_replaced");
    }
}
