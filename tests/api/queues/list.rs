//! `GET /v1/queues`, and `queue_position`.

use super::*;

#[tokio::test]
async fn user_gets_the_queues_of_their_token_and_an_admin_every_non_empty_one() {
    let (app, TestUsers { admin, doctor, .. }) = TestApp::with_conversation(json!({})).await;
    let oldest = app.clock.format_after(1);
    enqueue(&app, &admin, "skin", &["b", "a"]).await;
    enqueue(&app, &admin, "skin-2", &["c"]).await;
    enqueue(&app, &admin, "eyes", &["d"]).await;

    let skin = json!({"name": "skin", "waiting_count": 2, "oldest_waiting_since": oldest});
    let all_queues = json!([{"name": "eyes"}, skin, {"name": "skin-2", "waiting_count": 1}]);
    assert_json_includes(list_queues(&admin).await, all_queues);
    assert_eq!(list_queues(&admin.with_claim("tenant", "other")).await, json!([]));
    assert_eq!(list_queues(&doctor).await, json!([]));

    let empty = json!({"name": "ears", "waiting_count": 0, "oldest_waiting_since": null});
    for claim in [json!(["skin", "ears", "skin", "no such name!", {}]), json!("skin  ears")] {
        assert_eq!(list_queues(&doctor.with_claim("queues", claim)).await, json!([empty, skin]));
    }
}

#[tokio::test]
async fn more_queues_than_one_batch_are_all_listed() {
    let (app, TestUsers { admin, doctor, .. }) = TestApp::start().await;
    let names: Vec<_> = (0..105).map(|index| format!("q{index:03}")).collect();
    for name in &names {
        enqueue(&app, &admin, name, &[name]).await;
    }
    for user in [admin, doctor.with_claim("queues", json!(names))] {
        assert_eq!(pluck_field(list_queues(&user).await, "name"), json!(names));
    }
}

#[tokio::test]
async fn position_counts_from_one_and_falls_as_others_leave_the_queue() {
    let (app, TestUsers { admin, patient, doctor, .. }) = TestApp::start().await;
    enqueue(&app, &admin, "eyes", &["other"]).await;
    enqueue(&app, &admin, "skin", &["c", "b", "a"]).await;
    let get_positions = async || {
        let mut states = Vec::new();
        for id in ["c", "b", "a"] {
            states.push(patient.with_conversation(id).get_conversation().await.assert_success());
        }
        pluck_field(states, "queue_position")
    };

    assert_eq!(get_positions().await, json!([1, 2, 3]));
    claim_skin(&with_skin_queue(&doctor), "next").await.assert_status(200);
    assert_eq!(get_positions().await, json!([null, 1, 2]));
    patient.with_conversation("b").close_conversation().await.assert_success();
    assert_eq!(get_positions().await, json!([null, null, 1]));
}
