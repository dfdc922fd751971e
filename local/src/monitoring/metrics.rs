//! Every metric. No label holds an id or any other value that a client chooses.

use std::sync::atomic::AtomicU64;

use prometheus_client::{
    encoding::{EncodeLabelSet, text},
    metrics::{counter::Counter, family::Family, gauge::Gauge, histogram::Histogram},
    registry::{Metric, Registry},
};

use crate::server::ACCEPT_FAILURES;

/// From a cached read to the longest wait of a poll.
const DURATION_BUCKETS_SECONDS: [f64; 13] =
    [0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 30.0];

#[derive(Debug, Clone, PartialEq, Eq, Hash, EncodeLabelSet)]
pub(super) struct RouteLabels {
    pub method: &'static str,
    /// The route's pattern, such as `/v1/conversations/{id}`.
    pub route: String,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, EncodeLabelSet)]
pub(super) struct ResponseLabels {
    pub method: &'static str,
    pub route: String,
    pub status: u16,
}

pub struct Metrics {
    pub(super) requests: Family<ResponseLabels, Counter>,
    pub(super) request_duration: Family<RouteLabels, Histogram>,
    /// Unlike a series of `requests`, it exists before the first error, so `increase()` counts that.
    pub(super) server_errors: Counter,
    pub(super) open_sockets: Gauge,
    pub(super) redis_memory_ratio: Gauge<f64, AtomicU64>,
    pub socket_errors: Counter,
    pub push_failures: Counter,
    sweep_successes: Counter,
    sweep_failures: Counter,
    archive_lag: Gauge,
    webhook_backlog: Gauge,
    webhook_failures: Counter,
    dropped_webhooks: Counter,
    registry: Registry,
}

impl Default for Metrics {
    fn default() -> Self {
        fn register<M: Metric + Clone + Default>(
            registry: &mut Registry,
            name: &str,
            help: &str,
        ) -> M {
            let metric = M::default();
            registry.register(name, help, metric.clone());
            metric
        }
        let mut owned_registry = Registry::with_prefix("chat_rounds");
        let registry = &mut owned_registry;
        let request_duration: Family<RouteLabels, Histogram> =
            Family::new_with_constructor(|| Histogram::new(DURATION_BUCKETS_SECONDS));
        registry.register(
            "request_duration_seconds",
            "Time until the response's head",
            request_duration.clone(),
        );
        registry.register(
            "accept_failures",
            "Failures to accept a connection",
            ACCEPT_FAILURES.clone(),
        );
        Self {
            requests: register(registry, "requests", "HTTP responses"),
            request_duration,
            server_errors: register(registry, "server_errors", "HTTP responses with a 5xx status"),
            open_sockets: register(registry, "open_sockets", "Open WebSockets"),
            redis_memory_ratio: register(registry, "redis_memory_ratio", "Used share of maxmemory"),
            socket_errors: register(registry, "socket_errors", "Socket events that ended in 5xx"),
            push_failures: register(registry, "push_failures", "Frames that could not be pushed"),
            sweep_successes: register(registry, "sweep_successes", "Sweeps without an error"),
            sweep_failures: register(registry, "sweep_failures", "Sweeps with an error"),
            archive_lag: register(
                registry,
                "archive_lag_seconds",
                "Age of the oldest unarchived event",
            ),
            webhook_backlog: register(
                registry,
                "webhook_backlog_seconds",
                "Age of the oldest undelivered webhook",
            ),
            webhook_failures: register(registry, "webhook_failures", "Failed webhook requests"),
            dropped_webhooks: register(
                registry,
                "dropped_webhooks",
                "Webhooks dropped after their last attempt",
            ),
            registry: owned_registry,
        }
    }
}

impl Metrics {
    pub fn record_sweep(&self, report: &chat_rounds_sweep::Report, has_failed: bool) {
        let counter = if has_failed { &self.sweep_failures } else { &self.sweep_successes };
        counter.inc();
        // A failed sweep reports 0 if it could not measure the lag.
        if !has_failed || report.unarchived_seconds > 0 {
            self.archive_lag.set(report.unarchived_seconds as i64);
        }
    }

    /// `report` covers the time since the previous call.
    pub fn record_webhooks(&self, report: &chat_rounds_webhooks::Report) {
        self.webhook_backlog.set(report.longest_wait_seconds as i64);
        self.webhook_failures.inc_by(report.failed);
        self.dropped_webhooks.inc_by(report.given_up);
    }

    /// Returns the OpenMetrics text format.
    pub(super) fn encode(&self) -> String {
        let mut output = String::new();
        text::encode(&mut output, &self.registry).expect("writing to a `String` cannot fail");
        output
    }
}
