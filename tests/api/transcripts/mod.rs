//! `POST /v1/conversations/{id}/transcript`

mod access;
mod fhir;
mod html;

use chat_rounds_tests::*;
use serde_json::{Value, json};

use crate::common::*;

async fn request_transcript(user: &User, request: Value) -> TestResponse {
    user.call("POST", &user.conversation_path("/transcript"), request).await
}

async fn get_transcript(user: &User, request: Value) -> String {
    let response = request_transcript(user, request).await;
    assert_eq!(response.status, 200, "{response}");
    response.text
}

/// A test app with a bucket and an archive, in which `consult` has every kind of entry.
struct TranscriptFixture {
    app: TestApp,
    _postgres: Postgres,
    _bucket: Bucket,
}

impl TranscriptFixture {
    async fn start() -> (Self, TestUsers) {
        let (redis, postgres, bucket) =
            (Redis::start().await, Postgres::start().await, Bucket::start().await);
        let env = bucket.configure_env(redis.env().with("ARCHIVE_URL", postgres.url()));
        let app = TestApp { server: TestServer::start(&env).await, redis };
        // The first sweep creates the tables.
        app.run_sweep().await;
        let users = TestUsers::new(&app.url);
        let TestUsers { admin, patient, doctor, .. } = &users;
        let specialist = doctor.with_id("specialist");

        admin
            .open_conversation(json!({"rounds": 3, "metadata": {"order": 78}}))
            .await
            .assert_status(201);
        patient.send_text("孩子咳嗽三天，对青霉素过敏。\nWhat can I give?").await.assert_success(); // seq 2
        patient.send_file(&TestFile::new("化验单 <1>.pdf", "application/pdf", "Bytes")).await;
        app.clock.advance(60);
        doctor.send_text("Take 500 mg").await.assert_success(); // seq 4
        app.clock.advance(60);
        let correction =
            json!([{"id": "c", "body": "Take 50 mg", "data": {"mg": 50}, "replaces": 4}]);
        doctor.send_messages(correction).await.assert_success(); // seqs 5 and 6
        let note = json!({"id": "n", "body": "Suspect asthma"});
        doctor.call("POST", &doctor.conversation_path("/notes"), note).await.assert_success();
        admin.reassign("doctor", "specialist").await.assert_success();
        patient.send_text("هل يمكنني أخذ 2.5 ملغ من Ibuprofen؟ شكرا!").await.assert_success(); // seq 9
        specialist.send_text("For another patient").await.assert_success();
        let void = json!({"seq": 10, "void_round": true});
        specialist
            .call("POST", &specialist.conversation_path("/retract"), void)
            .await
            .assert_status(204);
        specialist.send_text("Yes\0 <script>alert(1)</script>").await.assert_success(); // seq 12
        admin
            .grant_rounds(json!({"id": "g", "rounds": 2, "extend_seconds": 5400}))
            .await
            .assert_success();
        let notice = json!({"id": "n", "author": "billing", "body": " ", "data": {"paid": true}});
        admin.post_notice(notice).await.assert_success(); // seq 14
        patient.mark_read(14).await.assert_success();
        patient.close_conversation().await.assert_success();
        (Self { app, _postgres: postgres, _bucket: bucket }, users)
    }
}

fn build_request(format: &str) -> Value {
    let names =
        json!({"patient": "张三", "doctor": "李医生", "specialist": "د. سلمى", "billing": " "});
    json!({"format": format, "time_zone": "Asia/Shanghai", "names": names})
}
