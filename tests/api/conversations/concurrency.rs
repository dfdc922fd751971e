//! Concurrent writes to one conversation.

use chat_rounds_tests::*;
use futures_util::future::{FutureExt, OptionFuture};
use serde_json::{Value, json};
use tokio::join;

use crate::common::*;

#[tokio::test]
async fn concurrent_retries_of_each_write_apply_once() {
    let (servers, TestUsers { admin, patient, doctor, .. }) = ServerPair::start().await;
    let open_responses =
        servers.send_concurrently(&admin, async |admin, _| call_route(&admin, OPEN).await).await;
    assert_eq!(
        (count_status(&open_responses, 201), count_status(&open_responses, 200)),
        (1, REQUEST_COUNT - 1)
    );

    let send_responses = servers
        .send_concurrently(&patient, async |patient, _| call_route(&patient, SEND).await)
        .await;
    let receipts = send_responses
        .into_iter()
        .map(|response| response.assert_json_includes(json!({"messages": [{"seq": 2}]})));
    assert_eq!(receipts.filter(|receipt| receipt["messages"][0]["duplicate"] == false).count(), 1);

    let read_responses =
        servers.send_concurrently(&doctor, async |doctor, _| doctor.mark_read(2).await).await;
    assert_eq!(count_status(&read_responses, 200), REQUEST_COUNT);
    for route in [GRANT, CLOSE] {
        let responses = servers
            .send_concurrently(&admin, async |admin, _| call_route(&admin, route).await)
            .await;
        assert_eq!(count_status(&responses, 200), REQUEST_COUNT);
    }
    let kinds = json!(["opened", "message", "read", "granted", "closed"]);
    assert_eq!(pluck_field(admin.get_feed_events().await, "kind"), kinds);

    assert_eq!(
        count_status(
            &servers
                .send_concurrently(&admin, async |admin, _| admin.erase_conversation().await)
                .await,
            204
        ),
        REQUEST_COUNT
    );
    assert_eq!(pluck_field(admin.get_feed_events().await, "seq"), json!([5, 6]));
}

#[tokio::test]
async fn concurrent_requests_do_not_exceed_limits() {
    let (servers, TestUsers { admin, patient, doctor, .. }) = ServerPair::start().await;
    admin
        .update_policy(json!({"responder_grant_limit": 5, "messages_per_turn": 3}))
        .await
        .assert_success();
    let open_responses = servers
        .send_concurrently(&admin, async |admin, index| {
            admin.open_conversation(json!({"rounds": index + 1})).await
        })
        .await;
    let send_responses = servers
        .send_concurrently(&patient, async |patient, _| patient.send_text("Hello").await)
        .await;
    let send_grant =
        async |doctor: User, index| doctor.grant_rounds(json!({"id": index, "rounds": 1})).await;
    let grant_responses = servers.send_concurrently(&doctor, send_grant).await;
    for (responses, status, success_count) in
        [(open_responses, 201, 1), (send_responses, 200, 3), (grant_responses, 200, 5)]
    {
        assert_eq!(
            (count_status(&responses, status), count_status(&responses, 409)),
            (success_count, REQUEST_COUNT - success_count)
        );
    }
}

#[tokio::test]
async fn concurrent_first_messages_create_one_direct_conversation() {
    let (servers, users) = ServerPair::start().await;
    let TestUsers { patient, doctor, .. } = users.map(User::with_direct_scope);
    let send_to_peer = async |user: User, _| user.send_direct(&user.recipient, "Hello").await;
    join!(
        servers.send_concurrently(&patient, send_to_peer),
        servers.send_concurrently(&doctor, send_to_peer)
    );
    assert_eq!(
        pluck_field(patient.get_inbox_events().await, "seq"),
        json!((1..=2 * REQUEST_COUNT).collect::<Vec<_>>())
    );
}

#[tokio::test]
async fn concurrent_claims_have_one_winner() {
    let (servers, TestUsers { admin, doctor, .. }) = ServerPair::start().await;
    admin.open_conversation(build_queue_terms("skin")).await.assert_status(201);
    let send_claim = async |admin: User, index| {
        admin.assign_conversation(json!({"id": index, "responder": index})).await
    };
    let responses = servers.send_concurrently(&admin, send_claim).await;
    assert_eq!(
        (count_status(&responses, 200), count_status(&responses, 409)),
        (1, REQUEST_COUNT - 1)
    );
    for (index, response) in responses.iter().enumerate() {
        assert_eq!(
            doctor.with_id(&index.to_string()).get_inbox_events().await.len(),
            usize::from(response.status == 200)
        );
    }
}

#[tokio::test]
async fn writes_concurrent_with_a_reassignment_do_not_reach_the_former_responder() {
    let (servers, users) = ServerPair::start().await;
    for index in 0..24 {
        let TestUsers { admin, patient, doctor, .. } = users.with_conversation(&index.to_string());
        admin.open_conversation(json!({})).await.assert_status(201);
        doctor.send_text("An early answer").await.assert_success();
        let other_write = async {
            match index % 3 {
                0 => doctor.close_conversation().await,
                1 => admin.erase_conversation().await,
                _ => doctor.retract_message(2).await,
            }
        };
        let second_server_admin = admin.with_url(&servers.harnesses[1].url);
        let (assign_response, question_response, answer_response, other_response) = join!(
            second_server_admin.reassign("doctor", "nurse"),
            patient.send_text("A question"),
            doctor.send_text("A late answer"),
            other_write,
        );
        for (response, allowed_errors) in [
            (&assign_response, [409, 409]),
            (&question_response, [409, 409]),
            (&answer_response, [404, 409]),
            (&other_response, [404, 404]),
        ] {
            assert!(
                response.status < 300 || allowed_errors.contains(&response.status),
                "{response}"
            );
        }

        let history = admin.get_history().await;
        let assigned_index =
            history.iter().position(|event| event["kind"] == "assigned").unwrap_or(history.len());
        for (events, excluded_user) in
            [(&history[..assigned_index], "nurse"), (&history[assigned_index..], "doctor")]
        {
            assert!(
                events
                    .iter()
                    .all(|event| event["from"] != excluded_user && event["to"] != excluded_user),
                "{history:?}"
            );
        }
        if assign_response.status == 200 {
            let mut doctor_events = doctor.get_inbox_events().await;
            doctor_events.retain(|event| event["conversation"] == doctor.conversation);
            assert_eq!(pluck_field(doctor_events, "kind"), json!(["assigned"]));
        }
    }
}

/// Two servers sweep at the deadline, while a third, whose clock is one second behind, serves the
/// writes.
#[tokio::test]
async fn concurrent_close_erase_grant_and_sweeps_write_one_closed_event() {
    let (app, users) = TestApp::start().await;
    let second_server = TestServer::with_clock(&app.redis.env(), app.clock.clone()).await;
    let lagging_server = TestServer::start(&app.redis.env()).await;
    let mut rng = fastrand::Rng::with_seed(1);

    for index in 100..164 {
        let TestUsers { admin, patient, .. } = users
            .with_conversation(&index.to_string())
            .map(|user| user.with_url(&lagging_server.url));
        lagging_server.clock.set(app.clock.now());
        admin.open_conversation(json!({"ttl_seconds": 60})).await.assert_status(201);
        lagging_server.clock.advance(59);
        app.clock.advance(60);

        let (should_close, should_erase) = (index % 2 == 1, index % 4 >= 2);
        let mut random_delay = || yield_repeatedly(rng.u8(..));
        let grant = json!({"id": "g", "extend_seconds": 30});
        let (grant_response, ..) = join!(
            random_delay().then(|()| admin.grant_rounds(grant)),
            random_delay().then(|()| app.run_sweep()),
            random_delay().then(|()| second_server.run_sweep()),
            OptionFuture::from(should_close.then(|| {
                random_delay().then(async |()| patient.close_conversation().await.assert_success())
            })),
            OptionFuture::from(should_erase.then(|| {
                random_delay().then(async |()| admin.erase_conversation().await.assert_success())
            })),
        );
        if !should_close && !should_erase {
            let stayed_open = filter_by_kind(admin.get_history().await, "closed").is_empty();
            assert_eq!(grant_response.code(), if stayed_open { "" } else { "conversation_closed" });
        }
    }

    app.clock.advance(60);
    app.run_sweep().await;
    let mut closed_events = filter_by_kind(users.admin.get_feed_events().await, "closed");
    closed_events.sort_by_key(|event| event["conversation"].to_string());
    assert_eq!(
        pluck_field(closed_events, "conversation"),
        (100..164).map(|index| index.to_string()).collect::<Value>()
    );
}

/// Delays a task by `yield_count` scheduler yields. Tokio's timers are too coarse to vary the
/// interleaving.
async fn yield_repeatedly(yield_count: u8) {
    for _ in 0..yield_count {
        tokio::task::yield_now().await;
    }
}
