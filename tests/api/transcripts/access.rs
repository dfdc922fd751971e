//! Permissions, stores and limits, for both formats.

use super::*;

const FORMATS: [&str; 2] = ["html", "fhir"];

#[tokio::test]
async fn transcript_shows_only_what_the_caller_may_see() {
    let (_fixture, TestUsers { admin, patient, doctor, stranger }) =
        TranscriptFixture::start().await;
    for format in FORMATS {
        for (user, has_original, has_note) in [
            (&patient, false, false),
            (&doctor.with_id("specialist"), false, true),
            (&admin, true, true),
            (&stranger.as_reader(), true, true),
        ] {
            let text = get_transcript(user, json!({"format": format})).await;
            let actual = ["Take 50 mg", "500 mg", "asthma"].map(|part| text.contains(part));
            assert_eq!(actual, [true, has_original, has_note], "{} {format}", user.id);
            assert_eq!(
                text.contains("Private note") || text.contains(r#""code":"note""#),
                has_note
            );
        }
        for user in [&doctor, &stranger, &admin.with_claim("tenant", "north")] {
            request_transcript(user, json!({"format": format}))
                .await
                .assert_error(404, "not_found");
        }
    }
}

#[tokio::test]
async fn transcript_from_the_archive_equals_the_one_from_redis() {
    let (fixture, TestUsers { admin, patient, doctor, .. }) = TranscriptFixture::start().await;
    let export_all = async || {
        let mut transcripts = Vec::new();
        for user in [&admin, &patient, &doctor.with_id("specialist")] {
            for format in FORMATS {
                transcripts.push(get_transcript(user, build_request(format)).await);
            }
        }
        transcripts
    };
    let expected = export_all().await;
    admin.update_policy(json!({"retention_seconds": HOUR})).await.assert_success();
    advance_and_sweep(&fixture.app, HOUR + 1).await;
    admin.get_conversation().await.assert_json_includes(json!({"archived": true}));
    for (actual, expected) in export_all().await.iter().zip(&expected) {
        assert_eq!(actual, expected);
    }
}

#[tokio::test]
async fn transcript_omits_erased_content_before_the_sweep_runs() {
    for (is_purged, erases_user) in [(false, false), (false, true), (true, false), (true, true)] {
        let (fixture, TestUsers { admin, .. }) = TranscriptFixture::start().await;
        if is_purged {
            admin.update_policy(json!({"retention_seconds": HOUR})).await.assert_success();
            advance_and_sweep(&fixture.app, HOUR + 1).await;
        }
        let response = match erases_user {
            true => admin.call("PUT", "/v1/erasures/e", json!({"user": "patient"})).await,
            false => admin.erase_conversation().await,
        };
        response.assert_success();
        for format in FORMATS {
            let text = get_transcript(&admin, build_request(format)).await;
            assert!(
                !text.contains("青霉素") && !text.contains("order&"),
                "{is_purged} {erases_user}: {text}"
            );
            assert_eq!(text.contains("张三"), !erases_user, "{is_purged} {format}");
        }
    }
}

#[tokio::test]
async fn invalid_option_is_rejected_by_name() {
    let (_app, TestUsers { patient, .. }) = TestApp::with_conversation(json!({})).await;
    for (field, value) in [
        ("format", json!("pdf")),
        ("language", json!("fr")),
        ("time_zone", json!("Beijing")),
        ("time_zone", json!("../../etc/passwd")),
        ("names", json!({"doctor": "a\nb"})),
        ("names", json!({"doctor": "x".repeat(257)})),
    ] {
        assert_invalid_request(request_transcript(&patient, json!({field: value})).await, field);
    }
    let defaults = json!({"format": null, "language": null, "time_zone": null, "names": []});
    assert_eq!(
        get_transcript(&patient, defaults).await,
        get_transcript(&patient, Value::Null).await
    );
}

/// Without an archive. The gateway mock fails a response that Lambda would not accept.
#[tokio::test]
async fn largest_transcript_fits_a_lambda_response_and_a_larger_one_is_413() {
    let redis = Redis::start().await;
    let gateway = Gateway::start(&redis.env()).await;
    let users = TestUsers::new(&gateway.url);
    // The envelope doubles each backslash, which FHIR's JSON has doubled already.
    for (format, batch_count) in [("html", 31), ("fhir", 15)] {
        let TestUsers { admin, patient, .. } = users.with_conversation(format);
        admin.open_conversation(json!({})).await.assert_status(201);
        let send_batch = async |index: usize| {
            let batch = build_batch(&format!("{index}-"), 3, &"\\".repeat(32_000));
            patient.send_messages(batch).await.assert_success();
        };
        for index in 0..batch_count {
            send_batch(index).await;
        }
        assert!(get_transcript(&patient, json!({"format": format})).await.len() > 2_850_000);
        send_batch(batch_count).await;
        let detail = request_transcript(&patient, json!({"format": format}))
            .await
            .assert_error(413, "too_large");
        assert!(detail.contains("3000000 bytes"), "{detail}");
    }
}
