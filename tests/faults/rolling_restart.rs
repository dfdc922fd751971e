//! Two standalone servers behind a load balancer, restarted one after the other under load.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use chat_rounds_tests::{Env, Harness, Port, Postgres, Redis, Signal, TestUsers, User, wait_until};
use serde_json::json;
use tokio::io::copy_bidirectional;
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;

use crate::checker::{AllowedLoss, verify_workload};
use crate::sleep_ms;
use crate::workload::Workload;

struct Instance {
    harness: Harness,
    metrics_port: Port,
    /// The load balancer's latest result from `/readyz`.
    is_ready: Arc<AtomicBool>,
}

impl Instance {
    async fn start(env: &Env) -> Self {
        let metrics_port = Port::reserve();
        let env = env.clone().with("CHAT_ROUNDS_METRICS_LISTEN", metrics_port.address());
        Self { harness: Harness::start(&env).await, metrics_port, is_ready: Arc::default() }
    }

    async fn wait_until_ready(&self) {
        let check = async || self.is_ready.load(Ordering::SeqCst).then_some(());
        wait_until("the instance is ready", check).await;
    }
}

/// Forwards each TCP connection to the next ready instance, and retries nothing. Returns its URL.
async fn start_load_balancer(instances: &[Instance], tasks: &mut JoinSet<()>) -> String {
    for Instance { metrics_port, is_ready, .. } in instances {
        let probe = User::anonymous(&format!("http://{}", metrics_port.address()));
        let is_ready = is_ready.clone();
        tasks.spawn(async move {
            loop {
                let response = probe.build_request("GET", "/readyz").send().await;
                let is_success = response.is_ok_and(|response| response.status().is_success());
                is_ready.store(is_success, Ordering::SeqCst);
                sleep_ms(100).await;
            }
        });
    }
    let upstreams: Vec<_> = instances
        .iter()
        .map(|instance| (instance.harness.port.address(), instance.is_ready.clone()))
        .collect();
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    tasks.spawn(async move {
        let (mut rotation, mut connections) = (upstreams.iter().cycle(), JoinSet::new());
        loop {
            let (mut client, _) = listener.accept().await.unwrap();
            let (address, _) = (rotation.by_ref().take(upstreams.len()))
                .find(|(_, is_ready)| is_ready.load(Ordering::SeqCst))
                .expect("no instance is ready");
            let mut server = TcpStream::connect(address).await.expect("a ready instance is closed");
            for stream in [&client, &server] {
                stream.set_nodelay(true).unwrap();
            }
            connections
                .spawn(async move { _ = copy_bidirectional(&mut client, &mut server).await });
        }
    });
    url
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn rolling_restart_of_two_instances_loses_nothing_and_returns_no_error() {
    let (redis, archive) = tokio::join!(Redis::plain(), Postgres::start());
    let env = redis.env().with("ARCHIVE_URL", archive.url()).with("CHAT_ROUNDS_DRAIN_SECONDS", "2");
    let mut instances = [Instance::start(&env).await, Instance::start(&env).await];
    let mut load_balancer = JoinSet::new();
    let url = start_load_balancer(&instances, &mut load_balancer).await;
    for instance in &instances {
        instance.wait_until_ready().await;
    }
    let quotas = json!({"messages_per_minute": 1_000_000, "bytes_per_day": 1_000_000_000});
    TestUsers::new(&url).with_tenant("a").admin.update_policy(quotas).await.assert_success();
    let mut workload = Workload::start(&url, "a").await;
    workload.wait_for_progress().await;

    for instance in &mut instances {
        instance.harness.process.send_signal(Signal::TERM);
        assert!(instance.harness.process.wait_for_exit().await.success());
        assert!(!instance.harness.process.read_output().contains("unfinished"));

        let page_count = workload.journal.lock().socket_page_count;
        wait_until("sockets receive pages from the other instance", async || {
            (workload.journal.lock().socket_page_count > page_count + 5).then_some(())
        })
        .await;
        instance.harness.restart().await;
        instance.wait_until_ready().await;
        workload.wait_for_progress().await;
    }
    assert_eq!(workload.journal.count_failures(503), 0);
    assert_eq!(workload.journal.lock().duplicate_count, 0, "a write got no response");
    workload.stop_writers().await;
    verify_workload(&workload, &redis, Some(&archive), &AllowedLoss::None).await;
    assert!(load_balancer.try_join_next().is_none(), "the load balancer failed");
}
