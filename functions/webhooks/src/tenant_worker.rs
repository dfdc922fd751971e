//! One tenant's loop: claim the deliveries that are due, send them, and acknowledge the results.

use std::time::Duration;

use chat_rounds_shared::{
    Result,
    model::Time,
    service::{
        RequestContext,
        outbox::{
            Acknowledgement, ActiveTenant, Claim, ClaimRequest, ConcurrencyLimit, DeferredDelivery,
            PendingDelivery, acknowledge_deliveries, claim_deliveries, deactivate_tenant,
            defer_deliveries, render_deliveries,
        },
    },
};
use tokio::{
    sync::OwnedSemaphorePermit,
    time::{Instant, sleep},
};

use crate::{
    concurrency_limit::{INITIAL_LIMIT, decrease_limit, get_capacity, increase_limit},
    endpoint::{DeliveryError, REQUEST_TIMEOUT},
    in_flight::{CompletedAttempt, InFlightRequests},
    isolation::FailingSources,
    payload::{LogFields, WebhookRequest},
    permits::Permit,
    retry_schedule::{is_retry, schedule_retry},
    run_state::RunState,
};

/// A claimed delivery that is not acknowledged within this time, as after a crash, is due again.
const LEASE_DURATION: Duration = REQUEST_TIMEOUT.saturating_mul(2);
/// A tenant is polled at `BUSY_POLL_INTERVAL` for `BUSY_PERIOD` after each claimed delivery.
const BUSY_POLL_INTERVAL: Duration = Duration::from_millis(100);
const BUSY_PERIOD: Duration = Duration::from_secs(2);
/// A tenant stays active for this long after a delivery, because the write that activates it again
/// takes three more round trips.
const LINGER_PERIOD: Duration = Duration::from_secs(30);
/// The claim size while a worker skips over a failing source's deliveries, and the most such claims
/// for one permit.
const LOOKAHEAD_COUNT: usize = 32;
const MAX_LOOKAHEAD_CLAIMS: usize = 100;

pub struct TenantWorker<'a> {
    run: &'a RunState<'a>,
    tenant: &'a str,
    /// `None` until a claim returns the limit that an earlier run stored, or a request completes.
    limit: Option<ConcurrencyLimit>,
    /// Whether the last claim left deliveries that are due.
    has_backlog: bool,
    /// Whether the last claim found no undelivered event at all.
    is_outbox_empty: bool,
    last_delivery_at: Option<Instant>,
    in_flight: InFlightRequests,
    failing_sources: FailingSources,
    /// Results that have not been written to Redis yet.
    acknowledgements: Vec<Acknowledgement>,
}

impl TenantWorker<'_> {
    /// Runs until the tenant is idle, or until shutdown and the end of the requests in flight.
    /// Releases `start_permit` after its first claims.
    pub async fn run(
        run: &RunState<'_>,
        tenant: ActiveTenant,
        mut start_permit: Option<OwnedSemaphorePermit>,
    ) -> ActiveTenant {
        let mut worker = TenantWorker {
            run,
            tenant: &tenant.name,
            limit: None,
            has_backlog: false,
            is_outbox_empty: false,
            last_delivery_at: None,
            in_flight: InFlightRequests::default(),
            failing_sources: FailingSources::default(),
            acknowledgements: Vec::new(),
        };
        while !run.shutdown.is_cancelled() {
            // Boxed, or an idle tenant's future would be as large as a busy one's.
            let can_claim_more = Box::pin(worker.claim_and_send()).await;
            if worker.should_deactivate() {
                match Box::pin(deactivate_tenant(&run.config.backend, &tenant)).await {
                    Ok(true) => break,
                    Ok(false) => {}
                    Err(error) => run.record_redis_error(&error),
                }
            }
            // A first claim only detects a backlog, so the start continues with the next one. A
            // probe, however, may have to wait for seconds.
            let is_starting =
                matches!(can_claim_more, Ok(true)) && worker.last_delivery_at.is_none();
            start_permit.take_if(|_| !is_starting || worker.get_limit().max_in_flight == 0);
            if !can_claim_more.inspect_err(|error| run.record_redis_error(error)).unwrap_or(false) {
                run.shutdown.run_until_cancelled(worker.wait_for_response_or_poll()).await;
            }
            worker.flush_acknowledgements().await;
        }
        while !worker.in_flight.is_empty() {
            worker.wait_for_response_or_poll().await;
            worker.flush_acknowledgements().await;
        }
        tenant
    }

    fn has_delivered_within(&self, period: Duration) -> bool {
        self.last_delivery_at.is_some_and(|time| time.elapsed() < period)
    }

    fn should_deactivate(&self) -> bool {
        let should_linger =
            self.has_delivered_within(LINGER_PERIOD) && !self.run.has_too_many_workers();
        self.is_outbox_empty && !should_linger
    }

    fn get_limit(&self) -> &ConcurrencyLimit {
        self.limit.as_ref().unwrap_or(&INITIAL_LIMIT)
    }

    fn create_context(&self) -> RequestContext<'_> {
        self.run.config.backend.system_context(self.tenant)
    }

    fn get_capacity(&self) -> usize {
        get_capacity(self.get_limit(), self.in_flight.len(), self.run.now())
    }

    /// Returns whether more deliveries can be claimed immediately. Without a known backlog it
    /// claims none, and only checks whether any are due.
    async fn claim_and_send(&mut self) -> Result<bool> {
        self.is_outbox_empty = false;
        let had_backlog = std::mem::take(&mut self.has_backlog);
        let (mut capacity, mut max_deferred_rank) = (self.get_capacity(), u32::MAX);
        let mut is_constrained = self.get_limit().max_in_flight == 0;
        // If one source's stalled requests use up the limit, the other sources get one more.
        if capacity == 0
            && self.run.now().0 >= self.get_limit().paused_until
            && let Some(source) = self.in_flight.find_stalled_source()
        {
            self.failing_sources.record_failure(source);
            (capacity, max_deferred_rank, is_constrained) = (1, 0, true);
        }
        // Permits are acquired first, so that no message text waits in memory, where an erasure
        // would not reach it.
        let mut permits =
            if had_backlog { self.acquire_permits(capacity).await } else { Vec::new() };
        let (mut count, mut made_progress) = (permits.len(), !had_backlog);
        for _ in 0..MAX_LOOKAHEAD_CLAIMS {
            let claim = self.claim_deliveries(count, max_deferred_rank).await?;
            made_progress |= !claim.deliveries.is_empty();
            let has_deferred = self.send_or_defer(claim, &mut permits, is_constrained).await?;
            if !has_deferred || permits.is_empty() || self.run.shutdown.is_cancelled() {
                break;
            }
            count = LOOKAHEAD_COUNT;
        }
        Ok(self.has_backlog && made_progress && self.get_capacity() > 0)
    }

    /// Waits for a permit only if no request is in flight, because that request's lease could
    /// expire during the wait.
    async fn acquire_permits(&self, capacity: usize) -> Vec<Permit> {
        let (RunState { permits, shutdown, .. }, limit) = (self.run, self.get_limit());
        let awaited_permit = match capacity > 0 && self.in_flight.is_empty() {
            true => shutdown.run_until_cancelled(permits.acquire(limit)).await,
            false => None,
        };
        let capacity = if shutdown.is_cancelled() { 0 } else { capacity };
        let free_permits = std::iter::from_fn(|| permits.try_acquire(limit));
        awaited_permit.into_iter().chain(free_permits).take(capacity).collect()
    }

    async fn claim_deliveries(&mut self, count: usize, max_deferred_rank: u32) -> Result<Claim> {
        let enabled_at = self.run.get_enabled_at();
        let request = ClaimRequest {
            enabled_at,
            count,
            lease: LEASE_DURATION,
            max_deferred_rank,
            has_archive: self.run.config.has_archive,
        };
        let mut claim = claim_deliveries(self.create_context(), request).await?;
        self.limit = self.limit.take().or(claim.concurrency_limit.take());
        self.has_backlog = claim.has_more;
        self.is_outbox_empty = !claim.has_more && claim.oldest_event_at.is_none();
        self.record_wait_time(claim.oldest_event_at);
        Ok(claim)
    }

    /// Sends as many deliveries as there are permits, and defers the others. If `is_constrained`,
    /// it also defers those of failing sources, unless they had been deferred before. Returns
    /// whether it deferred any.
    async fn send_or_defer(
        &mut self,
        Claim { deliveries, deferred_count, .. }: Claim,
        permits: &mut Vec<Permit>,
        is_constrained: bool,
    ) -> Result<bool> {
        let requests = self.build_requests(&deliveries).await?;
        let (first_deferred_index, mut deferrals) = (deliveries.len() - deferred_count, Vec::new());
        for (index, (delivery, request)) in deliveries.into_iter().zip(requests).enumerate() {
            self.last_delivery_at = Some(Instant::now());
            let Some(request) = request else {
                self.acknowledgements.push(Acknowledgement { delivery, retry_at: None });
                continue;
            };
            let is_retry = is_retry(Time(delivery.first_attempt_at), self.run.now());
            let should_yield = permits.is_empty() || is_constrained && index < first_deferred_index;
            let WebhookRequest { source, log_fields, .. } = &request;
            let rank = should_yield
                .then(|| self.failing_sources.assign_rank(source, &log_fields.conversation))
                .flatten();
            if rank.is_none()
                && let Some(permit) = permits.pop()
            {
                let endpoint = self.run.config.endpoint.clone();
                self.in_flight.spawn_request(endpoint, permit, delivery, is_retry, request);
            } else {
                let (rank, is_first_attempt) = (rank.unwrap_or(0), !is_retry);
                deferrals.push(DeferredDelivery { delivery, rank, is_first_attempt });
            }
        }
        if deferrals.is_empty() {
            return Ok(false);
        }
        self.has_backlog = true;
        defer_deliveries(self.create_context(), deferrals).await?;
        Ok(true)
    }

    /// Returns `None` for each delivery whose event is deleted or excluded by `WEBHOOK_KINDS`.
    async fn build_requests(
        &self,
        deliveries: &[PendingDelivery],
    ) -> Result<Vec<Option<WebhookRequest>>> {
        render_deliveries(
            self.create_context(),
            deliveries,
            |event| self.run.config.kind_filter.matches(&event.kind),
            |delivery, event, summary| WebhookRequest::new(self.tenant, delivery, event, summary),
        )
        .await
    }

    /// Returns when a request completes or the poll interval elapses.
    async fn wait_for_response_or_poll(&mut self) {
        let is_busy = self.has_delivered_within(BUSY_PERIOD);
        let interval = if is_busy { BUSY_POLL_INTERVAL } else { self.run.get_idle_poll_interval() };
        tokio::select! {
            Some(attempt) = self.in_flight.join_next() => self.record_attempt(attempt),
            () = sleep(interval) => {}
        }
    }

    /// If the write fails, the leases expire and the events are delivered again.
    async fn flush_acknowledgements(&mut self) {
        while let Some(attempt) = self.in_flight.try_join_next() {
            self.record_attempt(attempt);
        }
        let acknowledgements = std::mem::take(&mut self.acknowledgements);
        if acknowledgements.is_empty() {
            return;
        }
        let context = self.create_context();
        let write = Box::pin(acknowledge_deliveries(context, acknowledgements, self.get_limit()));
        write.await.unwrap_or_else(|error| self.run.record_redis_error(&error));
    }

    fn record_attempt(&mut self, (attempt, result): CompletedAttempt) {
        let now = self.run.now();
        match result {
            Ok(()) => self.failing_sources.record_success(&attempt.source),
            Err(_) => self.failing_sources.record_failure(&attempt.source),
        }
        match &result {
            Ok(()) | Err(DeliveryError { is_event_rejection: true, .. }) => {
                self.limit = Some(increase_limit(self.get_limit()));
            }
            // An isolated event that keeps failing is no evidence that the endpoint is down.
            Err(_) if attempt.is_retry && !self.has_backlog => {}
            Err(error) => {
                // One source's events alone must not pause the tenant's others.
                let pause_until = error.retry_after.filter(|_| self.failing_sources.has_several());
                self.limit = Some(decrease_limit(self.get_limit(), pause_until, now));
            }
        }
        let retry_at = match &result {
            Ok(()) => {
                self.run.lock_report().taken += 1;
                None
            }
            Err(error) => {
                let first_attempt_at = Time(attempt.delivery.first_attempt_at);
                let retry_at = schedule_retry(first_attempt_at, now, error.retry_after);
                self.record_failure(&attempt.log_fields, &error.cause, retry_at.is_none());
                retry_at
            }
        };
        self.acknowledgements.push(Acknowledgement { delivery: attempt.delivery, retry_at });
    }

    fn record_failure(&self, log_fields: &LogFields, cause: &str, is_last_attempt: bool) {
        let (tenant, LogFields { webhook_id, conversation, seq }) = (self.tenant, log_fields);
        if is_last_attempt {
            tracing::error!(tenant, conversation, seq, webhook_id, cause, "a webhook was given up");
        } else {
            tracing::warn!(tenant, webhook_id, cause, "a webhook failed");
        }
        let mut report = self.run.lock_report();
        report.failed += 1;
        report.given_up += u64::from(is_last_attempt);
    }

    fn record_wait_time(&self, oldest_event_at: Option<u64>) {
        let wait_ms = oldest_event_at.map_or(0, |time| self.run.now().0.saturating_sub(time));
        let mut report = self.run.lock_report();
        report.longest_wait_seconds = report.longest_wait_seconds.max(wait_ms / 1000);
    }
}
