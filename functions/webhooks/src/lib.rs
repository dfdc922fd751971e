//! Delivers every tenant's feed events to the operator's webhook endpoint, at least once.
//!
//! The delivery state is in Redis (`service::outbox`), so several processes can run at once and a
//! crash loses nothing.
//!
//! | Module | Responsibility |
//! |---|---|
//! | `dispatcher` | Discovers the active tenants and starts a `tenant_worker` for each |
//! | `tenant_worker` | Claims one tenant's deliveries, sends them and acknowledges the results |
//! | `config`, `run_state` | What the workers share: the settings, and the state of one run |
//! | `kind_filter`, `payload` | Which events are sent, and the request body |
//! | `signature`, `endpoint` | Signing and sending one request |
//! | `in_flight`, `isolation` | A tenant's running requests, and deferring the senders whose events fail |
//! | `retry_schedule` | When a failed delivery is retried |
//! | `concurrency_limit`, `permits` | How many requests may be in flight, per tenant and in total |

mod concurrency_limit;
mod config;
mod dispatcher;
mod endpoint;
mod in_flight;
mod isolation;
mod kind_filter;
mod payload;
mod permits;
mod report;
mod retry_schedule;
mod run_state;
mod signature;
mod tenant_worker;

use chat_rounds_shared::{Clock, Settings, SettingsError};

use self::{config::Config, report::SharedReport};
pub use self::{payload::openapi, report::Report};

pub struct Webhooks {
    config: Config,
    report: SharedReport,
}

impl Webhooks {
    /// Validates the settings without connecting. Returns `None` if `WEBHOOK_URL` is unset or `off`.
    pub fn new(settings: &Settings, clock: Clock) -> Result<Option<Self>, SettingsError> {
        Ok(Config::new(settings, clock)?
            .map(|config| Self { config, report: SharedReport::default() }))
    }

    /// Delivers events until `shutdown` completes, then waits for the requests in flight.
    pub async fn run(&self, shutdown: impl Future<Output = ()>) -> Report {
        dispatcher::dispatch_until(&self.config, &self.report, shutdown).await
    }

    /// Returns the statistics of a long run since the previous call, and resets them.
    pub fn take_report(&self) -> Report {
        let mut report = self.report.lock();
        // Retained, so that a lasting error is not logged again.
        let redis_error = report.redis_error.clone();
        std::mem::replace(&mut *report, Report { redis_error, ..Report::default() })
    }
}
