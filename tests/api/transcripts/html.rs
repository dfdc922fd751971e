//! The printable page.

use super::*;

/// Returns the text of each list item or definition, without markup.
fn extract_lines(page: &str) -> Vec<String> {
    let body = page.split_once("<body>").unwrap().1.replace("<dt>", "<li>").replace("<dd>", " ");
    let strip_tags = |item: &str| {
        let text: String =
            item.split('<').filter_map(|part| Some(part.split_once('>')?.1)).collect();
        text.split_whitespace().collect::<Vec<_>>().join(" ")
    };
    body.split("<li").skip(1).map(strip_tags).collect()
}

#[tokio::test]
async fn page_has_the_participants_terms_outcome_and_every_entry() {
    let (fixture, TestUsers { admin, .. }) = TranscriptFixture::start().await;
    let response = request_transcript(&admin, build_request("html")).await;
    assert_eq!(response.header("content-type"), "text/html; charset=utf-8");

    let opened_at = fixture.app.clock.now() / 1000 - 120;
    let [start, answer, end, deadline] = [0, 60, 120, 48 * HOUR + 5400].map(|offset| {
        let local = jiff::Timestamp::from_second((opened_at + offset + 8 * HOUR) as i64).unwrap();
        format!("{} +08:00", local.strftime("%Y-%m-%d %H:%M:%S"))
    });
    let expected = format!(
        "Conversation consult
        Asker 张三 (patient)
        Responder د. سلمى (specialist)
        Rounds used 2 / 5
        Opened {start}
        First answer {answer}
        Deadline {deadline}
        Closed {end}
        Outcome Ended before the deadline
        Metadata {{&#34;order&#34;:78}}
        Time zone Asia/Shanghai
        #2 张三 (patient) {start} 孩子咳嗽三天，对青霉素过敏。 What can I give?
        #3 张三 (patient) {start} File: 化验单 &#60;1&#62;.pdf (application/pdf, 5 B)
        #4 李医生 (doctor) {answer} Spent round 1 Retracted {end} Take 500 mg
        #6 李医生 (doctor) {end} Corrects #4 Take 50 mg Data: {{&#34;mg&#34;:50}}
        #7 李医生 (doctor) {end} Private note Suspect asthma
        #8 {end} Assigned to د. سلمى (specialist)
        #9 张三 (patient) {end} هل يمكنني أخذ 2.5 ملغ من Ibuprofen؟ شكرا!
        #10 د. سلمى (specialist) {end} Round returned Retracted {end} For another patient
        #12 د. سلمى (specialist) {end} Spent round 2 Yes\u{fffd} &#60;script&#62;alert(1)&#60;/script&#62;
        #13 {end} Rounds added: 2 Time added: 1:30:00
        #14 billing {end} Notice Data: {{&#34;paid&#34;:true}}
        #16 {end} Ended before the deadline End of transcript"
    );
    assert_eq!(extract_lines(&response.text), expected.lines().map(str::trim).collect::<Vec<_>>());
}

#[tokio::test]
async fn users_text_is_escaped_and_isolated_and_the_page_loads_nothing() {
    const MARKUP: &str = "\u{202e}\"><img src=x>";
    let (_app, users) = TestApp::start().await;
    let terms = json!({"asker": MARKUP, "metadata": {MARKUP: MARKUP}});
    users.admin.open_conversation(terms).await.assert_status(201);
    let messages = json!([{"id": MARKUP, "body": MARKUP, "data": {MARKUP: 1}}]);
    users.patient.with_id(MARKUP).send_messages(messages).await.assert_success();
    users
        .admin
        .post_notice(json!({"id": 1, "author": MARKUP, "body": MARKUP}))
        .await
        .assert_success();

    let page = get_transcript(&users.admin, json!({"names": {"doctor": MARKUP}})).await;
    for forbidden in ["<img", "<script", "<link", "href=", "url("] {
        assert!(!page.contains(forbidden), "{forbidden} in {page}");
    }
    assert!(page.contains("default-src 'none'"));
    for (index, _) in page.match_indices('\u{202e}') {
        let tag = page[..index].rsplit('<').next().unwrap();
        assert!(tag.starts_with("bdi") || tag.contains(" dir="), "not isolated: <{tag}");
    }
}

#[tokio::test]
async fn chinese_page_has_chinese_labels_and_a_direct_conversation_has_no_terms() {
    let (_app, users) = TestApp::with_conversation(json!({})).await;
    let page = get_transcript(&users.patient, json!({"language": "zh-CN"})).await;
    assert!(page.contains(r#"<html lang="zh-Hans">"#) && page.contains("<h1>问诊记录</h1>"));
    assert_eq!(extract_lines(&page)[1..4], ["咨询人 patient", "接诊人 doctor", "已用回合 0 / 6"]);

    let direct = start_direct_conversation(&users).await;
    let page = get_transcript(&direct.doctor, json!({})).await;
    assert!(
        page.contains("Participants") && page.contains("Hello") && !page.contains("Rounds used")
    );
}

#[tokio::test]
async fn conversation_longer_than_one_read_is_complete() {
    let (_app, TestUsers { admin, patient, .. }) = TestApp::with_conversation(json!({})).await;
    admin.update_policy(json!({"messages_per_minute": 2000})).await.assert_success();
    for index in 0..11 {
        patient
            .send_messages(build_batch(&format!("{index}-"), 100, "Cough"))
            .await
            .assert_success();
    }
    assert_eq!(get_transcript(&patient, json!({})).await.matches("Cough").count(), 1100);
}
