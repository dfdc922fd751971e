//! Who finds what. Each change is checked before the sweep archives it, and after.

use super::*;

/// Asserts the bodies that each user finds, first from a stale archive and then from a current one.
async fn assert_found(fixture: &SearchFixture, query: &str, cases: &[(&User, Value)]) {
    for stage in ["before the sweep", "after the sweep"] {
        for (user, expected) in cases {
            assert_eq!(find_bodies(user, query).await, *expected, "{} {stage}", user.id);
        }
        fixture.app.run_sweep().await;
    }
}

#[tokio::test]
async fn user_finds_their_own_conversations_and_an_admin_or_reader_the_tenant() {
    let (fixture, users) = SearchFixture::start().await;
    let TestUsers { admin, patient, doctor, stranger } = &users;
    patient.send_text("Rash one").await.assert_success();
    fixture.app.clock.advance(1);
    stranger.with_direct_scope().send_direct("doctor", "Rash two").await.assert_success();
    let north = users.with_tenant("north");
    north.admin.send_direct("patient", "Rash three").await.assert_success();
    fixture.app.run_sweep().await;

    let both = json!(["Rash two", "Rash one"]);
    let cases = [
        (patient, json!(["Rash one"])),
        (stranger, json!(["Rash two"])),
        (doctor, both.clone()),
        (admin, both.clone()),
        (&stranger.as_reader(), both),
        (&doctor.with_id("nurse"), json!([])),
        (&north.admin, json!(["Rash three"])),
        (&north.doctor, json!([])),
    ];
    assert_found(&fixture, "rash", &cases).await;
    for filter in [json!({"asker": "patient"}), json!({"conversation": "consult"})] {
        let request = merge_json(json!({"query": "rash"}), filter);
        assert_json_includes(find_events(stranger, request).await, json!([]));
    }
}

#[tokio::test]
async fn reassignment_moves_the_results_to_the_new_responder() {
    let (fixture, TestUsers { admin, patient, doctor, .. }) = SearchFixture::start().await;
    doctor.send_text("Penicillin").await.assert_success();
    fixture.app.run_sweep().await;
    admin.reassign("doctor", "nurse").await.assert_success();

    let nurse = doctor.with_id("nurse");
    assert_eq!(find_events(&nurse, json!({"query": "penicillin"})).await[0]["from"], "doctor");
    let found = json!(["Penicillin"]);
    assert_found(
        &fixture,
        "penicillin",
        &[(&doctor, json!([])), (&nurse, found.clone()), (&patient, found)],
    )
    .await;
}

#[tokio::test]
async fn retracted_original_is_found_only_by_admins_and_readers() {
    let (fixture, TestUsers { admin, patient, doctor, .. }) = SearchFixture::start().await;
    doctor.send_text("Take 500 mg").await.assert_success();
    admin
        .post_notice(json!({"id": "n", "author": "bot", "body": "Pay 500"}))
        .await
        .assert_success();
    fixture.app.run_sweep().await;
    doctor.retract_message(2).await.assert_status(204);
    admin.retract_message(3).await.assert_status(204);

    let event = json!({"retracted": true, "original": {"body": "Take 500 mg"}});
    let results = json!([{"event": {"retracted": true}}, {"event": event, "snippet": [{}, {"text": "500"}, {}]}]);
    search(&admin, json!({"query": "500"})).await.assert_json_includes(json!({"results": results}));
    let cases =
        [(&patient, json!([])), (&doctor, json!([])), (&admin.as_reader(), json!(["", ""]))];
    assert_found(&fixture, "500", &cases).await;
}

#[tokio::test]
async fn note_is_found_by_the_current_responder_and_never_by_the_asker() {
    let (fixture, TestUsers { admin, patient, doctor, .. }) = SearchFixture::start().await;
    let note = json!({"id": "n", "body": "Suspect lymphoma"});
    doctor.call("POST", &doctor.conversation_path("/notes"), note).await.assert_success();
    fixture.app.run_sweep().await;

    let found = json!(["Suspect lymphoma"]);
    let cases = [(&patient, json!([])), (&doctor, found.clone()), (&admin, found)];
    assert_found(&fixture, "lymphoma", &cases).await;
    fixture.purge_conversation(&admin).await;
    assert_found(&fixture, "lymphoma", &cases).await;
}

#[tokio::test]
async fn erased_text_is_found_by_nobody_and_its_documents_are_deleted() {
    for (is_purged, erases_user) in [(false, false), (false, true), (true, false), (true, true)] {
        let (fixture, TestUsers { admin, patient, doctor, .. }) = SearchFixture::start().await;
        patient.send_text("Private").await.assert_success();
        fixture.app.run_sweep().await;
        if is_purged {
            fixture.purge_conversation(&admin).await;
        }
        assert_eq!(fixture.count_documents().await, 1);
        let response = match erases_user {
            true => admin.call("PUT", "/v1/erasures/e", json!({"user": "patient"})).await,
            false => admin.erase_conversation().await,
        };
        response.assert_success();

        assert_found(
            &fixture,
            "private",
            &[&patient, &doctor, &admin].map(|user| (user, json!([]))),
        )
        .await;
        assert_eq!(fixture.count_documents().await, 0, "{is_purged} {erases_user}");
    }
}

#[tokio::test]
async fn direct_message_after_an_erase_is_found_and_earlier_ones_are_not() {
    let (fixture, users) = SearchFixture::start().await;
    let TestUsers { admin, patient, .. } = start_direct_conversation(&users).await;
    fixture.app.run_sweep().await;
    admin.erase_conversation().await.assert_status(204);
    patient.send_text("Hello again").await.assert_success();
    assert_eq!(find_bodies(&patient, "hello").await, json!([]));
    fixture.app.run_sweep().await;
    assert_eq!(find_bodies(&patient, "hello").await, json!(["Hello again"]));
}

#[tokio::test]
async fn reused_id_is_searched_as_its_history_is_read() {
    let (fixture, TestUsers { admin, patient, doctor, stranger }) = SearchFixture::start().await;
    patient.send_text("Rash one").await.assert_success();
    fixture.purge_conversation(&admin).await;
    admin.open_conversation(json!({"asker": "stranger"})).await.assert_status(201);
    stranger.send_text("Rash two").await.assert_success();
    fixture.app.run_sweep().await;

    let cases = [
        (&patient, json!(["Rash one"])),
        (&stranger, json!(["Rash two"])),
        (&doctor, json!(["Rash two"])),
        (&admin, json!(["Rash two", "Rash one"])),
    ];
    assert_found(&fixture, "rash", &cases).await;
}

#[tokio::test]
async fn retracted_notice_is_hidden_before_the_sweep_if_no_message_is_retracted() {
    let (fixture, TestUsers { admin, patient, .. }) = SearchFixture::start().await;
    admin
        .post_notice(json!({"id": "n", "author": "bot", "body": "Pay 500"}))
        .await
        .assert_success();
    fixture.app.run_sweep().await;
    admin.retract_message(2).await.assert_status(204);
    assert_found(&fixture, "500", &[(&patient, json!([]))]).await;
}
