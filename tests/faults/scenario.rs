//! The fixture of a fault test: Redis, the archive, the product and its workloads, all running.

use std::time::Instant;

use chat_rounds_tests::{Env, Postgres, Proxy, Redis, TestUsers, wait_until};
use futures_util::future::join_all;
use serde_json::json;
use tokio::sync::{Semaphore, SemaphorePermit};

use crate::checker::{AllowedLoss, verify_workload};
use crate::deployment::{Deployment, DeploymentKind};
use crate::workload::Workload;

/// In a cluster, these tenants hash to the first, second and third shard.
pub const TENANTS: [&str; 3] = ["b", "c", "a"];

/// Limits concurrent workloads across tests. With more on two cores, polls would never block and
/// failovers would time out.
static WORKLOAD_PERMITS: Semaphore = Semaphore::const_new(TENANTS.len());

pub struct Scenario {
    pub workloads: Vec<Workload>,
    pub deployment: Deployment,
    proxy: Option<Proxy>,
    pub archive: Postgres,
    /// False if the product is not told of `archive`.
    has_archive: bool,
    pub redis: Redis,
    _permit: SemaphorePermit<'static>,
}

impl Scenario {
    /// Starts one workload, or one for each shard if `redis` is a cluster.
    pub async fn start(kind: DeploymentKind, redis: Redis) -> Self {
        Self::with_env(kind, redis, Env::default()).await
    }

    /// Adds the settings in `env`, or overrides the scenario's own with them.
    pub async fn with_env(kind: DeploymentKind, redis: Redis, env: Env) -> Self {
        Self::new(kind, redis, Postgres::start().await, None, env).await
    }

    pub async fn without_archive(kind: DeploymentKind, redis: Redis) -> Self {
        Self::with_env(kind, redis, Env::default().with("ARCHIVE_URL", "off")).await
    }

    /// Puts a proxy between the product and Redis.
    pub async fn with_proxy(kind: DeploymentKind, redis: Redis) -> Self {
        let proxy = Proxy::start(&redis.port);
        Self::new(kind, redis, Postgres::start().await, Some(proxy), Env::default()).await
    }

    /// Like [`Self::with_proxy`], but each connection starts with an `AUTH` round trip.
    pub async fn with_authentication(kind: DeploymentKind, redis: Redis) -> Self {
        let proxy = Proxy::start(&redis.port);
        // The default user has no password, so it accepts any.
        let env =
            Env::default().with("REDIS_URL", format!("redis://default:any@{}", proxy.address));
        Self::new(kind, redis, Postgres::start().await, Some(proxy), env).await
    }

    /// Like [`Self::with_proxy`], with a PostgreSQL server that the test may stop or reconfigure.
    pub async fn with_dedicated_archive(kind: DeploymentKind, redis: Redis) -> Self {
        let proxy = Proxy::start(&redis.port);
        Self::new(kind, redis, Postgres::dedicated().await, Some(proxy), Env::default()).await
    }

    async fn new(
        kind: DeploymentKind,
        redis: Redis,
        archive: Postgres,
        proxy: Option<Proxy>,
        extra_env: Env,
    ) -> Self {
        let tenants = &TENANTS[..redis.nodes.len().min(TENANTS.len())];
        let _permit = WORKLOAD_PERMITS.acquire_many(tenants.len() as u32).await.unwrap();
        let env = proxy.iter().fold(redis.env(), |env, proxy| proxy.configure_env(env));
        let mut env = env.with("ARCHIVE_URL", archive.url());
        env.0.extend(extra_env.0);
        let has_archive = env.0["ARCHIVE_URL"] != "off";
        let deployment = Deployment::start(kind, &env).await;
        let mut scenario =
            Self { workloads: Vec::new(), deployment, proxy, archive, has_archive, redis, _permit };
        for tenant in tenants {
            scenario.raise_quotas(tenant).await;
            scenario.workloads.push(Workload::start(scenario.deployment.url(), tenant).await);
        }
        if has_archive {
            let query = "SELECT 1 FROM pg_tables WHERE tablename = 'events'";
            scenario.wait_for_archive_row("the archive is migrated", query).await;
        }
        scenario.wait_for_progress().await;
        scenario
    }

    pub async fn raise_quotas(&self, tenant: &str) {
        let quotas = json!({"messages_per_minute": 1_000_000, "bytes_per_day": 1_000_000_000});
        self.create_users(tenant).admin.with_retries().update_policy(quotas).await.assert_success();
    }

    /// Creates users for a test's own requests. The checker rejects writes that it has no record
    /// of, so `tenant` must have no workload.
    pub fn create_users(&self, tenant: &str) -> TestUsers {
        TestUsers::new(self.deployment.url()).with_tenant(tenant)
    }

    pub fn proxy(&self) -> &Proxy {
        self.proxy.as_ref().expect("the scenario was started without a proxy")
    }

    pub async fn wait_for_progress(&self) {
        join_all(self.workloads.iter().map(Workload::wait_for_progress)).await;
    }

    pub async fn wait_for_writes(&self) {
        join_all(self.workloads.iter().map(Workload::wait_for_writes)).await;
    }

    /// Waits until the archive has a later event of each workload, and so any repair has finished and
    /// every write before this call is archived. Returns the time of the call.
    pub async fn wait_until_archived(&self) -> Instant {
        let (called_at, now) = (Instant::now(), jiff::Timestamp::now());
        for Workload { tenant, .. } in &self.workloads {
            let query = format!(
                "SELECT FROM chat_rounds.events WHERE tenant = '{tenant}' AND at > '{now}' LIMIT 1"
            );
            self.wait_for_archive_row("a new event is archived", &query).await;
        }
        called_at
    }

    /// Waits until the workload at `index` has received `count` more 503 responses.
    pub async fn wait_for_503s(&self, index: usize, count: usize) {
        let count_503s = || self.workloads[index].journal.count_failures(503);
        let target = count_503s() + count;
        wait_until("clients receive 503", async || (count_503s() >= target).then_some(())).await;
    }

    /// Waits until `query` returns a row, and returns the last one.
    pub async fn wait_for_archive_row(&self, condition: &str, query: &str) -> serde_json::Value {
        wait_until(condition, async || self.archive.query_rows(query).await.pop()).await
    }

    /// Waits for every workload to recover, then stops its writers and runs the checker.
    pub async fn verify(&mut self, loss: AllowedLoss) {
        if matches!(loss, AllowedLoss::Unarchived(_)) {
            self.wait_until_archived().await;
        }
        self.wait_for_progress().await;
        join_all(self.workloads.iter_mut().map(Workload::stop_writers)).await;
        let archive = self.has_archive.then_some(&self.archive);
        join_all(
            self.workloads
                .iter()
                .map(|workload| verify_workload(workload, &self.redis, archive, &loss)),
        )
        .await;
    }
}
