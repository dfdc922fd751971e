//! `/metrics`, `/readyz` and the alert rules.

use std::fs::read_to_string;

use chat_rounds_tests::*;
use serde_json::json;

use crate::support::*;

struct MonitoredHarness {
    harness: Harness,
    monitor: User,
    _metrics_port: Port,
}

impl MonitoredHarness {
    async fn start(env: Env) -> (Self, TestUsers) {
        let port = Port::reserve();
        let (harness, users) =
            start_harness(&env.with("CHAT_ROUNDS_METRICS_LISTEN", port.address())).await;
        let monitor = User::anonymous(&format!("http://{}", port.address()));
        (Self { harness, monitor, _metrics_port: port }, users)
    }

    async fn scrape(&self) -> String {
        self.monitor.get("/metrics").await.text
    }

    /// `series` is a metric's name without its prefix, and its labels.
    async fn read_metric(&self, series: &str) -> f64 {
        let (text, prefix) = (self.scrape().await, format!("chat_rounds_{series} "));
        let value = text.lines().find_map(|line| line.strip_prefix(&prefix));
        value.unwrap_or_else(|| panic!("{series} is missing from:\n{text}")).parse().unwrap()
    }

    async fn wait_for_metric(&self, series: &str, is_expected: impl Fn(f64) -> bool) {
        let check = async || is_expected(self.read_metric(series).await).then_some(());
        wait_until(&format!("{series} has the expected value"), check).await;
    }

    async fn wait_for_readiness(&self, status: u16) {
        let check = async || (self.monitor.get("/readyz").await.status == status).then_some(());
        wait_until(&format!("/readyz returns {status}"), check).await;
    }
}

#[tokio::test]
async fn requests_and_sockets_are_counted_and_no_label_holds_client_input() {
    let redis = Redis::plain().await;
    let (server, users) = MonitoredHarness::start(redis.env()).await;
    let TestUsers { admin, patient, stranger, .. } =
        users.with_tenant("PRIVATE").with_conversation("PRIVATE");
    admin.open_conversation(json!({})).await.assert_status(201);
    for _ in 0..2 {
        stranger.get_conversation().await.assert_error(404, "not_found");
    }
    stranger.get("/PRIVATE?PRIVATE").await.assert_error(404, "not_found");
    stranger.call_raw("PRIVATE", "/v1/policy", "").await.assert_status(405);
    stranger.get("/metrics").await.assert_error(404, "not_found");
    let socket = patient.connect_socket().await;

    let labels = r#"method="GET",route="/v1/conversations/{id}""#;
    assert_eq!(
        server.read_metric(&format!(r#"requests_total{{{labels},status="404"}}"#)).await,
        2.0
    );
    assert_eq!(
        server.read_metric(&format!("request_duration_seconds_count{{{labels}}}")).await,
        2.0
    );
    let unmatched = r#"requests_total{method="GET",route="other",status="404"}"#;
    assert_eq!(server.read_metric(unmatched).await, 2.0);
    assert!(!server.scrape().await.contains("PRIVATE"));
    assert_eq!(server.read_metric("open_sockets").await, 1.0);
    drop(socket);
    server.wait_for_metric("open_sockets", |count| count == 0.0).await;
}

#[tokio::test]
async fn redis_outage_fails_readiness_and_is_counted() {
    let mut redis = Redis::with_config("maxmemory 100mb").await;
    let (server, TestUsers { patient, .. }) = MonitoredHarness::start(redis.env()).await;
    server.wait_for_readiness(200).await;
    server.wait_for_metric("sweep_successes_total", |count| count > 0.0).await;
    let memory_ratio = server.read_metric("redis_memory_ratio").await;
    assert!(0.001 < memory_ratio && memory_ratio < 0.1, "{memory_ratio}");
    let mut socket = patient.connect_socket().await;

    redis.kill();
    socket.request_sync().await;
    let (response, frame, ()) = tokio::join!(
        patient.get_conversation(),
        socket.expect_frame(),
        server.wait_for_readiness(503)
    );
    response.assert_error(503, "unavailable");
    assert_eq!(frame["code"], "unavailable");

    redis.restart().await;
    server.wait_for_readiness(200).await;
    assert_eq!(server.read_metric("server_errors_total").await, 1.0);
    assert_eq!(server.read_metric("socket_errors_total").await, 1.0);
}

#[tokio::test]
async fn archive_and_webhook_backlogs_rise_during_an_outage_and_clear_after_it() {
    let (redis, archive, receiver) =
        tokio::join!(Redis::plain(), Postgres::start(), WebhookReceiver::start());
    let proxy = Proxy::start(archive.port());
    let archive_url = archive.url().replace(&archive.port().address(), &proxy.address.to_string());
    let env = receiver.configure_env(redis.env()).with("ARCHIVE_URL", archive_url);
    let (server, TestUsers { admin, .. }) = MonitoredHarness::start(env).await;
    server.wait_for_metric("sweep_successes_total", |count| count > 0.0).await;
    // A new tenant's webhooks wait until a sweep has compared it with the archive.
    admin.with_conversation("first").open_conversation(json!({})).await.assert_status(201);
    receiver.wait_for_webhooks(1, |_| true).await;

    proxy.set_unreachable(true);
    proxy.close_connections();
    receiver.set_status_handler(|_| 500);
    admin.open_conversation(json!({})).await.assert_status(201);
    let backlogs = ["archive_lag_seconds", "webhook_backlog_seconds"];
    for series in backlogs.into_iter().chain(["sweep_failures_total", "webhook_failures_total"]) {
        server.wait_for_metric(series, |value| value > 0.0).await;
    }

    proxy.set_unreachable(false);
    receiver.set_status_handler(|_| 200);
    for series in backlogs {
        server.wait_for_metric(series, |value| value == 0.0).await;
    }
}

#[tokio::test]
async fn failed_push_is_counted() {
    let redis = Redis::plain().await;
    let gateway = SocketGateway::start(&redis.env()).await;
    let (server, TestUsers { admin, doctor, .. }) =
        MonitoredHarness::start(gateway.env.clone()).await;
    let _socket = doctor.connect_socket().await;
    assert_eq!(server.read_metric("push_failures_total").await, 0.0);
    gateway.set_push_behavior(0, PushBehavior::Reject(429));
    admin.open_conversation(json!({})).await.assert_status(201);
    assert!(server.read_metric("push_failures_total").await >= 1.0);
}

#[tokio::test]
async fn sigterm_fails_readiness_while_serving_and_a_second_signal_stops_at_once() {
    let redis = Redis::plain().await;
    let env = redis.env().with("CHAT_ROUNDS_DRAIN_SECONDS", "600");
    let (mut server, TestUsers { admin, doctor, .. }) = MonitoredHarness::start(env).await;
    let mut socket = doctor.connect_socket().await;
    server.wait_for_readiness(200).await;

    server.harness.process.send_signal(Signal::TERM);
    server.wait_for_readiness(503).await;
    admin.open_conversation(json!({})).await.assert_status(201);
    assert_eq!(socket.expect_events().await.len(), 1);

    server.harness.process.send_signal(Signal::TERM);
    assert_eq!(socket.expect_close().await, 1001);
    assert!(server.harness.process.wait_for_exit().await.success());
}

#[tokio::test]
async fn alert_rules_use_served_metrics_and_cover_every_alarm_of_the_stack() {
    let read_file = |path| read_to_string(get_repository_root().join(path)).unwrap();
    let (rules, template) = (read_file("local/alerts.yaml"), read_file("template.yaml"));
    let manual = read_file("docs/self-hosting.md");
    let redis = Redis::plain().await;
    let (server, TestUsers { admin, .. }) = MonitoredHarness::start(redis.env()).await;
    admin.get("/healthz").await.assert_success();
    let metrics = server.scrape().await;

    let words = rules.split(|character: char| !character.is_alphanumeric() && character != '_');
    let names: Vec<_> = words.filter(|word| word.starts_with("chat_rounds_")).collect();
    assert!(names.len() >= 8, "{names:?}");
    for name in names {
        assert!(metrics.contains(&format!("\n{name} ")), "{name} is not served");
    }
    for line in metrics.lines().filter_map(|line| line.strip_prefix("# TYPE chat_rounds_")) {
        let name = line.split(' ').next().unwrap();
        assert!(manual.contains(&format!("`{name}")), "{name} is not documented");
    }

    let lines: Vec<_> = template.lines().map(str::trim).collect();
    let alarms = lines.array_windows().filter(|[_, next]| *next == "Type: AWS::CloudWatch::Alarm");
    let alarms: Vec<_> = alarms.map(|[name, _]| name.trim_end_matches(':')).collect();
    assert!(alarms.len() >= 7, "{alarms:?}");
    for alarm in alarms {
        assert!(rules.contains(&format!(" {alarm}")), "no rule corresponds to {alarm}");
    }
}
