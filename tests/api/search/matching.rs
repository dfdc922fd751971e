//! Which text a query matches.

use super::*;

#[tokio::test]
async fn result_has_the_history_event_and_a_snippet() {
    let (fixture, TestUsers { admin, patient, doctor, .. }) = SearchFixture::start().await;
    patient.send_text("对青霉素过敏, allergic").await.assert_success();
    assert_eq!(find_bodies(&doctor, "青霉素").await, json!([]));
    fixture.app.run_sweep().await;

    let snippet = json!([
        {"text": "对", "match": false}, {"text": "青霉素", "match": true},
        {"text": "过敏, ", "match": false}, {"text": "allerg", "match": true}, {"text": "ic", "match": false},
    ]);
    let results = [json!({"event": doctor.get_history().await[1], "snippet": snippet})];
    let expected = json!({"results": results, "next_page": null});
    let request = json!({"query": "青霉素 allerg"});
    assert_eq!(search(&doctor, request.clone()).await.assert_success(), expected);
    fixture.purge_conversation(&admin).await;
    assert_eq!(search(&doctor, request).await.assert_success(), expected);
}

#[tokio::test]
async fn unspaced_scripts_match_as_substrings_and_others_as_word_prefixes() {
    let (fixture, TestUsers { patient, .. }) = SearchFixture::start().await;
    let bodies = [
        "孩子咳嗽有痰",
        "No fever since the Café",
        "Take 2.5 mg",
        "Take 25 mg",
        "ｱﾚﾙｷﾞｰがあります",
        "두통이 심해요",
        "ปวดหัวมาก",
        "做个B超 🤕",
    ];
    for body in bodies {
        patient.send_text(body).await.assert_success();
    }
    fixture.app.run_sweep().await;

    for (query, indexes) in [
        ("咳嗽", &[0][..]),
        ("痰", &[0]),
        ("嗽有", &[0]),
        ("咳痰", &[]),
        ("no FEV", &[1]),
        ("ever", &[]),
        ("the ＣＡＦＥ", &[1]),
        ("fever 咳嗽", &[]),
        ("2.5", &[2]),
        ("25", &[3]),
        ("take", &[3, 2]),
        ("レルギ", &[4]),
        ("두통", &[5]),
        ("หัว", &[6]),
        ("b超", &[7]),
        ("🤕", &[7]),
    ] {
        let expected: Vec<_> = indexes.iter().map(|&index| bodies[index]).collect();
        assert_eq!(find_bodies(&patient, query).await, json!(expected), "{query}");
    }
}

#[tokio::test]
async fn file_names_and_notices_are_searched_and_data_is_not() {
    let (fixture, TestUsers { admin, patient, doctor, .. }) = SearchFixture::start().await;
    patient.send_file(&TestFile::new("血常规 blood_test.pdf", "application/pdf", "Bytes")).await;
    let notice =
        json!({"id": "n", "author": "lab", "body": "Blood drawn", "data": {"a": "hidden"}});
    admin.post_notice(notice).await.assert_success();
    fixture.app.run_sweep().await;

    let file_snippet =
        json!([{"text": "血常规 "}, {"text": "blood", "match": true}, {"text": "_test.pdf"}]);
    search(&doctor, json!({"query": "blood"})).await.assert_json_includes(json!({"results": [
        {"event": {"kind": "notice", "author": "lab"}},
        {"event": {"kind": "message", "files": [{"size": 5}]}, "snippet": file_snippet},
    ]}));
    assert_eq!(find_bodies(&doctor, "hidden").await, json!([]));
}

#[tokio::test]
async fn extreme_text_and_query_syntax_are_indexed_and_searched() {
    let (fixture, TestUsers { patient, .. }) = SearchFixture::start().await;
    let distinct_han: String = ('\u{4e00}'..).take(10_922).collect();
    let cases = [
        (distinct_han.clone(), distinct_han.chars().skip(10_900).collect::<String>()),
        (format!("{}咳嗽", "咳了".repeat(5400)), "了咳嗽".into()),
        (format!("{} ending", "ab ".repeat(10_900)), "ending".into()),
        ("z".repeat(3000), "z".repeat(256)),
        ("\u{fdfa}".repeat(10_922), "\u{fdfa}".into()),
        ("before\0after".into(), "before\0after".into()),
        (r"it's 100% <-> a_b & !(c|d):* \ 'q'".into(), r"it's 100% a_b !(c|d):* \ 'q'".into()),
    ];
    for (body, _) in &cases {
        patient.send_text(body).await.assert_success();
    }
    fixture.app.run_sweep().await;
    add_filler_documents(&fixture).await;

    let reader = patient.as_reader();
    for (body, query) in &cases {
        for user in [&patient, &reader] {
            assert!(find_bodies(user, query).await == json!([body]), "{query}");
        }
    }
    for query in ["%", "_", "\\", "'", "&|!", ":*", "\0", "z%z"] {
        assert_eq!(find_bodies(&reader, query).await, json!([]), "{query}");
    }
}

/// Makes the tenant large enough for a search to use the inverted index.
async fn add_filler_documents(fixture: &SearchFixture) {
    let insert = "INSERT INTO chat_rounds.search_documents \
        SELECT 'default', 'filler', 1, seq, '2100-01-01', ' filler', '' FROM generate_series(1, 2000) AS seq";
    fixture.postgres.execute_sql(insert).await;
}
