//! Fault injection: no acknowledged write is lost. `docs/guarantees.md` states the guarantees.
//!
//! Most tests start a [`scenario`] and inject a fault while a [`workload`] of concurrent clients
//! writes, polls and receives pushes. The clients record every response in a [`journal`], which the
//! [`checker`] then compares with Redis and the archive.
//!
//! `FAULTS_SEED` determines what the clients send and their delays, but not thread scheduling.

/// Declares two tests for each `async fn(DeploymentKind)`: `NAME::harness` and `NAME::functions`.
macro_rules! test_each_deployment {
    ($($test:ident),+ $(,)?) => {$(
        mod $test {
            #[tokio::test(flavor = "multi_thread", worker_threads = 2)]
            async fn harness() {
                super::$test(crate::deployment::DeploymentKind::Harness).await;
            }

            #[tokio::test(flavor = "multi_thread", worker_threads = 2)]
            async fn functions() {
                super::$test(crate::deployment::DeploymentKind::Functions).await;
            }
        }
    )+};
}

mod checker;
mod deployment;
mod erasure_client;
mod journal;
mod scenario;
mod socket_client;
mod workload;

mod archive;
mod clock_skew;
mod cluster;
mod connections;
mod crashes;
mod data_loss;
mod out_of_memory;
mod outages;
mod recovery;
mod rolling_restart;
mod soak;
mod stale_attempts;
mod webhooks;

fn read_env_number(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |text| text.parse().expect(name))
}

fn create_seeded_rng() -> fastrand::Rng {
    fastrand::Rng::with_seed(read_env_number("FAULTS_SEED", 1))
}

async fn sleep_ms(milliseconds: u64) {
    tokio::time::sleep(std::time::Duration::from_millis(milliseconds)).await;
}
