//! Unusual but realistic input in bodies, ids and queries.

use chat_rounds_tests::*;
use serde_json::json;

use crate::common::*;

#[tokio::test]
async fn body_data_and_metadata_round_trip_unchanged() {
    let (_app, TestUsers { admin, patient, doctor, .. }) = TestApp::start().await;
    let terms =
        format!(r#"{{"asker":"patient","responder":"doctor","metadata":{EDGE_CASE_DATA}}}"#);
    assert!(admin.call_raw("PUT", OPEN.path, terms).await.text.contains(EDGE_CASE_DATA));
    for body in EDGE_CASE_BODIES {
        patient.send_text(body).await.assert_success();
    }
    assert_eq!(pluck_field(&doctor.get_inbox_events().await[1..], "body"), json!(EDGE_CASE_BODIES));

    send_raw_message(&patient, "m", &format!(r#""data":{EDGE_CASE_DATA}"#)).await.assert_success();
    for route in [INBOX, FEED, HISTORY, STATE, LIST] {
        let response = call_route(&admin.with_id("doctor"), route).await;
        assert_eq!(response.text.matches(EDGE_CASE_DATA).count(), 2, "{response}");
    }
}

#[tokio::test]
async fn lone_surrogates_and_invalid_utf8_are_rejected() {
    let (_app, TestUsers { patient, .. }) = TestApp::with_conversation(json!({})).await;
    for fields in [r#""body":"a\ud800""#, r#""body":"\udc00a""#, r#""data":{"a":"\ud800"}"#] {
        send_raw_message(&patient, "m", fields).await.assert_error(400, "invalid_request");
    }
    let latin1: Vec<u8> = SEND.body.replace("Hello", "café").chars().map(|c| c as u8).collect();
    assert_invalid_request(patient.call_raw("POST", SEND.path, latin1).await, "UTF-8");
}

#[tokio::test]
async fn integer_id_is_equivalent_to_its_decimal_string() {
    let (_app, users) = TestApp::start().await;
    let TestUsers { admin, patient, doctor, .. } = users.with_conversation("1824192940134586001");
    admin
        .open_conversation(json!({"asker": u64::MAX, "responder": i64::MIN}))
        .await
        .assert_status(201);
    let request = json!({
        "to": i64::MIN, "conversation": 1_824_192_940_134_586_001_u64,
        "messages": [{"id": 7, "body": "Hello"}],
    });
    let patient = patient.with_claim("sub", u64::MAX).with_recipient(&i64::MIN.to_string());
    patient.call("POST", SEND.path, request).await.assert_success();
    let duplicate = json!({"messages": [{"id": "7", "duplicate": true}]});
    patient.send_messages(build_message("7", "Hello")).await.assert_json_includes(duplicate);
    admin.grant_rounds(json!({"id": 77, "rounds": 1})).await.assert_success();

    let message_event =
        json!({"conversation": admin.conversation, "from": u64::MAX.to_string(), "id": "7"});
    assert_json_includes(
        doctor.with_id(&patient.recipient).get_inbox_events().await,
        json!([{}, message_event, {"id": "77"}]),
    );
    for number in [json!(1.5), json!(1e30)] {
        assert_invalid_request(
            admin.with_conversation("other").open_conversation(json!({"asker": number})).await,
            "asker",
        );
    }
}

#[tokio::test]
async fn user_ids_with_special_characters_have_separate_inboxes() {
    let (app, TestUsers { admin, doctor, .. }) = TestApp::start().await;
    let ids = [
        "auth0|123",
        "a+b@example.com",
        "张三",
        "a:b",
        "a}{b",
        "{a}",
        "a/b",
        "50%",
        "a%7Cb",
        "a|b",
        "a",
        "A",
        "a ",
        "é",
        "e\u{301}",
        "a\"b\\",
        "*",
        "0",
        "00",
    ];
    for (index, id) in ids.iter().enumerate() {
        let TestUsers { admin, patient, .. } =
            TestUsers::new(&app.url).with_conversation(&format!("c{index}"));
        admin.open_conversation(json!({"asker": id})).await.assert_status(201);
        patient.with_id(id).send_messages(build_message(id, id)).await.assert_success();
        doctor.with_direct_scope().send_direct(id, id).await.assert_success();
    }
    for id in ids {
        let events = json!([{"asker": id}, {"from": id, "id": id}, {"to": id, "seq": 1}]);
        assert_json_includes(doctor.with_id(id).get_inbox_events().await, events);
        let list =
            admin.send_request(admin.build_request("GET", LIST.path).query(&[("user", id)])).await;
        let state = json!({"participants": {id: {}}});
        list.assert_json_includes(json!({"conversations": [state, state]}));
    }
    app.clock.advance(3 * DAY);
    assert_eq!(app.run_sweep().await.closed as usize, ids.len());
}

#[tokio::test]
async fn body_is_parsed_as_json_regardless_of_content_type_and_whitespace() {
    let (_app, TestUsers { admin, .. }) = TestApp::with_conversation(json!({})).await;
    let valid_body = OPEN.body;
    for (content_type, body) in [
        ("application/x-www-form-urlencoded", valid_body.into()),
        ("text/plain; charset=ISO-8859-1", valid_body.into()),
        ("application/json", format!("\u{feff}{valid_body}")),
        ("application/json", format!("\r\n{}\r\n", valid_body.replace(',', ",\r\n\t"))),
        (
            "application/json",
            valid_body.replace('}', r#","rounds":null,"metadata":null,"unlimited":null}"#),
        ),
    ] {
        let request = admin.build_request("PUT", OPEN.path).header("content-type", content_type);
        admin.send_request(request.body(body)).await.assert_status(200);
    }

    for (body, expected_detail) in [
        (String::new(), "asker"),
        (r#"["patient","doctor"]"#.into(), "object"),
        (json!(valid_body).to_string(), "object"),
        (valid_body.replace('}', ",}"), "body is not valid JSON: trailing comma at line 1 column"),
        (valid_body.replace('"', "'"), "column"),
        (valid_body.repeat(2), "column"),
        (valid_body.replace('}', r#","asker":"stranger"}"#), "asker"),
    ] {
        assert_invalid_request(admin.call_raw("PUT", OPEN.path, body).await, expected_detail);
    }
}

/// PHP's `json_encode` serialises an empty associative array as `[]`.
#[tokio::test]
async fn empty_array_is_accepted_as_an_empty_object() {
    let (_app, TestUsers { admin, patient, .. }) = TestApp::start().await;
    admin.open_conversation(json!({"metadata": []})).await.assert_status(201);
    assert_eq!(
        admin.open_conversation(json!({"metadata": {}})).await.assert_status(200)["metadata"],
        json!({})
    );
    assert_invalid_request(admin.open_conversation(json!({"metadata": [1]})).await, "object");

    send_raw_message(&patient, "m", r#""body":"Hello","data":[ ]"#).await.assert_success();
    let retry = send_raw_message(&patient, "m", r#""body":"Hello","data":{}"#).await;
    retry.assert_json_includes(json!({"messages": [{"duplicate": true}]}));

    assert_eq!(
        admin.update_policy(json!([])).await.assert_success(),
        call_route(&admin, POLICY).await.assert_success()
    );
    assert_invalid_request(admin.call("PUT", OPEN.path, json!([])).await, "asker");
    patient.call("POST", CLOSE.path, json!([])).await.assert_success();
}

#[tokio::test]
async fn unknown_field_or_parameter_is_rejected_by_name_on_every_route() {
    let (_app, users) = TestApp::with_conversation(json!({})).await;
    let caller = users.admin.with_id("patient");
    for &Route { method, path, body } in ROUTES {
        assert_invalid_request(
            caller.call_raw(method, &format!("{path}?colour=red"), body).await,
            "colour",
        );
        if !matches!(method, "GET" | "DELETE") {
            let body = merge_json(body.parse().unwrap_or(json!({})), json!({"colour": "red"}));
            assert_invalid_request(caller.call(method, path, body).await, "colour");
        }
    }
    assert_eq!(caller.get_feed_events().await.len(), 1);
}

#[tokio::test]
async fn query_values_are_validated_and_empty_values_are_ignored() {
    let (_app, TestUsers { patient, .. }) = TestApp::with_conversation(json!({})).await;
    for (Route { path, .. }, empty_query, invalid_queries) in [
        (
            INBOX,
            "after=&wait=&limit=",
            &["limit=0", "limit=-1", "wait=-1", "wait=20s", "wait=1&wait=2"][..],
        ),
        (HISTORY, "after=&before=&limit=", &["after=x", "after=-1", "before=1.5", "limit=0"]),
        (LIST, "status=&limit=&page=&user=", &["status=waiting", "limit=ten"]),
    ] {
        let with_empty_values =
            patient.get(&format!("{path}?{empty_query}")).await.assert_success();
        assert_eq!(with_empty_values, patient.get(path).await.assert_success());
        for query in invalid_queries {
            assert_invalid_request(
                patient.get(&format!("{path}?{query}")).await,
                query.split('=').next().unwrap(),
            );
        }
    }
}

#[tokio::test]
async fn conversation_id_accepts_only_its_character_set_plain_or_percent_encoded() {
    let (_app, TestUsers { admin, .. }) = TestApp::start().await;
    admin.with_conversation("0aZ-_.:@~").open_conversation(json!({})).await.assert_status(201);
    admin
        .with_conversation("0aZ-_.%3A%40%7E")
        .get_conversation()
        .await
        .assert_json_includes(json!({"id": "0aZ-_.:@~"}));
    for id in ["-a", ".a", "a%20b", "a%2Fb", "a%7Bb", "a%00", "%E5%BC%A0", "a%ff", "a+b"] {
        admin
            .with_conversation(id)
            .open_conversation(json!({}))
            .await
            .assert_error(400, "invalid_request");
    }
    for id in ["", "a\nb", "a\0", "a\u{7f}", "a\u{85}"] {
        assert_invalid_request(admin.open_conversation(json!({"asker": id})).await, "asker");
    }
}
