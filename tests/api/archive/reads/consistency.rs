//! From its acknowledgement on, no read contradicts a write that the sweep has not archived yet.

use super::*;

/// Returns the admin's overview and history.
async fn read_conversation(admin: &User) -> (Value, Vec<Value>) {
    (admin.get_conversation().await.assert_success(), admin.get_history().await)
}

async fn request_patient_erasure(admin: &User) {
    admin.call("PUT", "/v1/erasures/1", json!({"user": "patient"})).await.assert_success();
}

#[tokio::test]
async fn erase_of_an_archived_conversation_reads_the_same_before_and_after_the_sweep() {
    let (_postgres, app, users) = start_with_archive().await;
    let TestUsers { admin, patient, .. } = &users;
    complete_round(&users).await;
    close_and_purge(&app, admin).await;

    for _retry in 0..2 {
        admin.erase_conversation().await.assert_status(204);
    }
    let before_sweep = read_conversation(admin).await;
    assert_json_includes(
        &before_sweep.0,
        json!({"metadata": null, "last_message": null, "last_seq": 5}),
    );
    assert_json_includes(
        &before_sweep.1,
        json!([{"kind": "closed"}, {"kind": "erased", "actor": "backend"}]),
    );
    assert_json_includes(
        list_all_pages(patient, "limit=9").await,
        json!([{"metadata": null, "last_message": null}]),
    );
    let last_page = patient.get(&patient.conversation_path("/events?before=9&limit=1")).await;
    last_page.assert_json_includes(json!({"events": [{"kind": "erased"}], "more": true}));

    app.run_sweep().await;
    assert_eq!(read_conversation(admin).await, before_sweep);
    expire_and_purge(&app).await;
}

#[tokio::test]
async fn erase_of_a_reused_id_hides_only_the_same_askers_earlier_conversation() {
    let (_postgres, app, TestUsers { admin, patient, doctor, stranger }) =
        start_with_archive().await;
    patient.send_text("The patient's first").await.assert_success();
    close_and_purge(&app, &admin).await;
    admin
        .open_conversation(json!({"asker": "stranger", "responder": "nurse"}))
        .await
        .assert_status(201);
    stranger.with_recipient("nurse").send_text("The stranger's").await.assert_success();
    close_and_purge(&app, &admin).await;
    admin.open_conversation(json!({"responder": "surgeon"})).await.assert_status(201);

    admin.erase_conversation().await.assert_status(204);
    for _before_and_after_the_sweep in 0..2 {
        assert_eq!(pluck_field(doctor.get_history().await, "kind"), json!(["closed", "erased"]));
        assert_eq!(stranger.get_history().await[1]["body"], "The stranger's");
        app.run_sweep().await;
    }
}

#[tokio::test]
async fn erasure_of_a_user_reads_the_same_before_and_after_the_sweep() {
    let (_postgres, app, users) = start_with_archive().await;
    let direct = start_direct_conversation(&users).await;
    complete_round(&users).await;
    users.patient.close_conversation().await.assert_success();
    expire_and_purge(&app).await;

    request_patient_erasure(&users.admin).await;
    let before_sweep =
        [read_conversation(&users.admin).await, read_conversation(&direct.admin).await];
    let visible_text =
        json!([before_sweep, list_all_pages(&users.doctor, "limit=9").await]).to_string();
    for erased_text in ["patient", "private", "A question", "Hello"] {
        assert!(!visible_text.contains(erased_text), "{erased_text} is in {visible_text}");
    }
    assert_unreadable(&users.patient).await;

    app.run_sweep().await;
    assert_eq!(
        [read_conversation(&users.admin).await, read_conversation(&direct.admin).await],
        before_sweep
    );
}

#[tokio::test]
async fn trimmed_direct_messages_are_hidden_by_an_erase_or_an_erasure() {
    for is_user_erasure in [false, true] {
        let (_postgres, app, users) = start_with_archive().await;
        let TestUsers { admin, patient, doctor, .. } = start_direct_conversation(&users).await;
        app.clock.advance(RETENTION - 60);
        patient.send_text("Recent").await.assert_success();
        advance_and_sweep(&app, 120).await;
        assert_eq!(doctor.get_history().await[0]["body"], "Hello");

        match is_user_erasure {
            true => request_patient_erasure(&admin).await,
            false => drop(admin.erase_conversation().await.assert_status(204)),
        }
        let history = json!(doctor.get_history().await).to_string();
        assert!(!history.contains("Hello"), "{history}");
    }
}

#[tokio::test]
async fn former_responder_cannot_read_the_archives_older_copy() {
    let (_postgres, app, TestUsers { admin, patient, doctor, .. }) = start_with_archive().await;
    patient.send_text("A question").await.assert_success();
    app.run_sweep().await;
    admin.reassign("doctor", "nurse").await.assert_success();
    assert_unreadable(&doctor).await;
}
