//! The semaphores that limit requests across all tenants.
//!
//! A tenant whose concurrency limit is zero needs the single probe permit, so an endpoint that is
//! down receives one request per second, however many tenants there are.

use std::{sync::Arc, time::Duration};

use chat_rounds_shared::service::outbox::ConcurrencyLimit;
use tokio::{
    sync::{OwnedSemaphorePermit, Semaphore},
    time::sleep,
};

/// Each request needs a socket, and Lambda allows 1,024 file descriptors.
const REQUEST_CONCURRENCY: usize = 256;
const PROBE_INTERVAL: Duration = Duration::from_secs(1);

/// Grants permits in FIFO order.
pub struct PermitPool {
    requests: Arc<Semaphore>,
    probes: Arc<Semaphore>,
}

/// Allows one webhook request.
pub enum Permit {
    Request(OwnedSemaphorePermit),
    Probe(OwnedSemaphorePermit),
}

impl Default for PermitPool {
    fn default() -> Self {
        Self {
            requests: Semaphore::new(REQUEST_CONCURRENCY).into(),
            probes: Semaphore::new(1).into(),
        }
    }
}

impl PermitPool {
    pub async fn acquire(&self, limit: &ConcurrencyLimit) -> Permit {
        let (semaphore, into_permit) = self.select_semaphore(limit);
        into_permit(semaphore.acquire_owned().await.expect("the semaphores are never closed"))
    }

    pub fn try_acquire(&self, limit: &ConcurrencyLimit) -> Option<Permit> {
        let (semaphore, into_permit) = self.select_semaphore(limit);
        semaphore.try_acquire_owned().ok().map(into_permit)
    }

    fn select_semaphore(
        &self,
        limit: &ConcurrencyLimit,
    ) -> (Arc<Semaphore>, fn(OwnedSemaphorePermit) -> Permit) {
        match limit.max_in_flight {
            0 => (self.probes.clone(), Permit::Probe),
            _ => (self.requests.clone(), Permit::Request),
        }
    }
}

impl Permit {
    /// Runs the request and releases the permit. A probe permit is released after
    /// `PROBE_INTERVAL`, or as soon as the probe succeeds, so that the next tenant need not wait.
    pub async fn run_request<E>(
        self,
        request: impl Future<Output = Result<(), E>>,
    ) -> Result<(), E> {
        match self {
            Self::Request(_permit) => request.await,
            Self::Probe(permit) => {
                let delayed_release = tokio::spawn(async move {
                    sleep(PROBE_INTERVAL).await;
                    drop(permit);
                });
                request.await.inspect(|()| delayed_release.abort())
            }
        }
    }
}
