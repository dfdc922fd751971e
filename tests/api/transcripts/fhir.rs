//! The FHIR bundle.

use std::collections::BTreeSet;

use super::*;

async fn get_bundle(user: &User) -> Value {
    let response = request_transcript(user, build_request("fhir")).await;
    assert_eq!(response.header("content-type"), "application/fhir+json; charset=utf-8");
    response.assert_success()
}

/// Returns bundles of a closed, a queued, a direct and an erased conversation.
async fn export_sample_bundles() -> Vec<Value> {
    let (fixture, users) = TranscriptFixture::start().await;
    let mut bundles = vec![get_bundle(&users.admin).await, get_bundle(&users.patient).await];
    let queued = users.admin.with_conversation("queued");
    queued.open_conversation(build_queue_terms("skin")).await.assert_status(201);
    bundles.push(get_bundle(&queued).await);
    let direct = start_direct_conversation(&users).await;
    for body in EDGE_CASE_BODIES {
        direct.doctor.send_text(body).await.assert_success();
    }
    bundles.push(get_bundle(&direct.patient).await);
    users.admin.call("PUT", "/v1/erasures/e", json!({"user": "patient"})).await.assert_success();
    fixture.app.run_sweep().await;
    bundles.push(get_bundle(&users.admin).await);
    bundles
}

#[tokio::test]
async fn bundle_has_an_encounter_a_thread_and_a_communication_for_each_message() {
    let (_fixture, TestUsers { admin, .. }) = TranscriptFixture::start().await;
    let bundle = get_bundle(&admin).await;
    assert_json_includes(&bundle, json!({"resourceType": "Bundle", "type": "collection"}));

    let refer_to = |index: usize| json!({"reference": bundle["entry"][index]["fullUrl"]});
    let user = |id| json!({"identifier": {"system": "urn:chat-rounds:default:user", "value": id}});
    let categories = |codes: &[&str]| {
        codes.iter().map(|code| json!({"coding": [{"code": code}]})).collect::<Value>()
    };
    let expected = json!([
        {"resourceType": "Encounter", "status": "finished", "class": {"code": "VR"},
         "identifier": [{"value": "consult"}], "subject": {"display": "张三"},
         "participant": [{"individual": user("specialist")}, {"individual": user("doctor")}]},
        {"resourceType": "Communication", "encounter": refer_to(0), "category": categories(&["thread"])},
        {"status": "completed", "partOf": [refer_to(1)], "sender": user("patient"), "recipient": [user("doctor")],
         "identifier": [{"value": "consult/2"}, {}], "subject": user("patient"),
         "payload": [{"contentString": "孩子咳嗽三天，对青霉素过敏。\nWhat can I give?"}]},
        {"payload": [{"contentAttachment": {"title": "化验单 <1>.pdf", "contentType": "application/pdf", "size": 5}}]},
        {"status": "entered-in-error", "category": categories(&["message", "round-spent"]),
         "note": [{"text": "Retracted"}], "payload": [{"contentString": "Take 500 mg"}]},
        {"inResponseTo": [refer_to(4)], "payload": [{}, {"contentAttachment": {"data": "eyJtZyI6NTB9"}}]},
        {"category": categories(&["note"]), "sender": user("doctor")},
        {"recipient": [user("specialist")]},
        {"status": "entered-in-error", "category": categories(&["message"])},
        {"category": categories(&["message", "round-spent"])},
        {"category": categories(&["notice"]), "sender": user("billing"), "payload": [{"contentAttachment": {}}]},
    ]);
    assert_json_includes(pluck_field(&bundle["entry"], "resource"), expected);
    assert!(bundle["entry"][1]["resource"].get("payload").is_none());
    assert!(bundle["entry"][2]["resource"]["sent"].as_str().unwrap().ends_with(".000+08:00"));
}

fn visit_values<'a>(name: &'a str, value: &'a Value, visit: &mut impl FnMut(&'a str, &'a Value)) {
    visit(name, value);
    match value {
        Value::Array(items) => items.iter().for_each(|item| visit_values(name, item, visit)),
        Value::Object(fields) => {
            fields.iter().for_each(|(name, field)| visit_values(name, field, visit))
        }
        _ => {}
    }
}

/// The validators accept an invalid status, a dangling reference and a duplicate `fullUrl`.
#[tokio::test]
async fn bundle_has_valid_statuses_unique_urls_resolvable_references_and_no_empty_value() {
    for bundle in export_sample_bundles().await {
        let entries = bundle["entry"].as_array().unwrap();
        let urls: BTreeSet<_> =
            entries.iter().map(|entry| entry["fullUrl"].as_str().unwrap()).collect();
        assert_eq!(urls.len(), entries.len());
        for entry in entries {
            let resource = &entry["resource"];
            let valid_statuses = match resource["resourceType"].as_str().unwrap() {
                "Encounter" => &["in-progress", "finished"][..],
                _ => &["in-progress", "completed", "entered-in-error"],
            };
            assert!(valid_statuses.contains(&resource["status"].as_str().unwrap()), "{resource}");
            assert_eq!(entry["fullUrl"], format!("urn:uuid:{}", resource["id"].as_str().unwrap()));
        }
        visit_values("", &bundle, &mut |name, value| {
            assert!(![json!(null), json!([]), json!({})].contains(value), "{name} is empty");
            if let Some(text) = value.as_str() {
                assert!(!text.trim().is_empty() && !text.contains('\0'), "{name} is {text:?}");
                assert!(name != "reference" || urls.contains(text), "{text} is not in the bundle");
            }
        });
    }
}

#[tokio::test]
#[ignore = "needs fhir.resources and fhirkit-rs from PyPI: `make check-fhir` runs it"]
async fn bundle_passes_both_validators() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, json!(export_sample_bundles().await).to_string()).unwrap();
    let root = get_repository_root();
    let mut python = create_isolated_command(root.join(".tools/fhir/bin/python"), &Env::default());
    let output = run_command(
        python.arg(root.join("tests/api/transcripts/validate_fhir.py")).arg(file.path()),
    );
    assert_eq!(output.trim(), "5 valid bundles");
}
