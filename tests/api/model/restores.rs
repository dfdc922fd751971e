//! Restores and wipes at random points of a sequence with retention. The model knows nothing of
//! them, so it matches only if the repair brings back every state and history.

use super::*;

#[derive(Clone, Copy, Debug)]
enum Fault {
    TakeSnapshot,
    Restore,
    Wipe,
}

#[test]
fn restores_and_wipes_change_no_state_or_history() {
    let faults =
        [Fault::TakeSnapshot, Fault::TakeSnapshot, Fault::Restore, Fault::Restore, Fault::Wipe];
    let any_fault = proptest::option::weighted(0.1, proptest::sample::select(faults.to_vec()));
    run_property_test(12, vec((any_step(), any_fault), 60..150), async |_, _, steps| {
        let (redis, postgres) = tokio::join!(Redis::plain(), Postgres::start());
        let server = TestServer::start(&redis.env().with("ARCHIVE_URL", postgres.url())).await;
        run_steps_with_faults(TestApp { server, redis }, steps).await;
    });
}

async fn run_steps_with_faults(mut app: TestApp, steps: Vec<(Step, Option<Fault>)>) {
    let users = TestUsers::new(&app.url).map(User::with_retries);
    let direct = users.admin.with_id("patient").send_direct("doctor", "What is our id?").await;
    app.redis.run_on_all_nodes("FLUSHALL").await;
    let mut model =
        Tenant::new(app.clock.now(), direct.assert_success()["conversation"].as_str().unwrap());
    users.admin.update_policy(model.policy.clone()).await.assert_success();

    let mut archive = Archive::default();
    let (mut snapshot, mut loss_count) = (app.redis.take_snapshot().await, 0);
    for (step, fault) in steps {
        match step {
            Step::Call(mut call) => {
                // The archive lacks some ids, such as those of assignments and erased messages.
                append_to_ids(&mut call.body, loss_count);
                apply_call(&call, &mut model, Some(&mut archive), &users).await;
            }
            Step::SetPolicy(fields) => apply_policy(fields, &mut model, &users).await,
            Step::Wait(seconds) => {
                app.clock.advance(seconds);
                model.write_time.now = app.clock.now();
            }
            Step::Sweep | Step::Compare => run_sweep(&app, &mut model, &mut archive, &users).await,
        }
        match fault {
            None => continue,
            Some(Fault::TakeSnapshot) => {
                snapshot = app.redis.take_snapshot().await;
                continue;
            }
            Some(Fault::Restore) => {
                run_sweep(&app, &mut model, &mut archive, &users).await;
                app.redis.restore_snapshot(&snapshot).await;
            }
            Some(Fault::Wipe) => {
                run_sweep(&app, &mut model, &mut archive, &users).await;
                app.redis.run_on_all_nodes("FLUSHALL").await;
            }
        }
        loss_count += 1;
        // The first sweep repairs, and the second purges what the snapshot has brought back.
        for _ in 0..2 {
            assert_eq!(app.run_sweep().await.closed, 0);
        }
        apply_policy(json!({}), &mut model, &users).await;
        assert_conversations_match(&model, Some(&archive), &users).await;
    }
    assert_conversations_match(&model, Some(&archive), &users).await;
}

async fn run_sweep(app: &TestApp, model: &mut Tenant, archive: &mut Archive, users: &TestUsers) {
    let closed_count = app.run_sweep().await.closed as usize;
    assert_eq!(closed_count, archive.apply_sweep(model, &users.admin.get_feed_events().await));
}

fn append_to_ids(body: &mut Value, suffix: u32) {
    match body {
        Value::Array(items) => items.iter_mut().for_each(|item| append_to_ids(item, suffix)),
        Value::Object(fields) => {
            for (name, value) in fields {
                match (name.as_str(), value) {
                    ("id" | "replaces_id" | "message_id", Value::String(id)) => {
                        *id += &suffix.to_string()
                    }
                    (_, value) => append_to_ids(value, suffix),
                }
            }
        }
        _ => {}
    }
}
