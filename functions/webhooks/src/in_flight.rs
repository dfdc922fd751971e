//! One tenant's requests in flight.

use std::{sync::Arc, time::Duration};

use chat_rounds_shared::service::outbox::PendingDelivery;
use tokio::{
    task::{Id, JoinError, JoinSet},
    time::Instant,
};

use crate::{
    endpoint::{DeliveryError, Endpoint},
    isolation::Source,
    payload::{LogFields, WebhookRequest},
    permits::Permit,
};

/// A request that has had no response for this long counts as stalled.
const STALL_THRESHOLD: Duration = Duration::from_secs(1);

pub struct Attempt {
    pub delivery: PendingDelivery,
    pub is_retry: bool,
    pub source: Source,
    pub log_fields: LogFields,
    started_at: Instant,
}

pub type CompletedAttempt = (Attempt, Result<(), DeliveryError>);

#[derive(Default)]
pub struct InFlightRequests {
    tasks: JoinSet<Result<(), DeliveryError>>,
    /// Oldest first.
    attempts: Vec<(Id, Attempt)>,
}

impl InFlightRequests {
    pub fn len(&self) -> usize {
        self.tasks.len()
    }

    pub fn is_empty(&self) -> bool {
        self.tasks.is_empty()
    }

    pub fn spawn_request(
        &mut self,
        endpoint: Arc<Endpoint>,
        permit: Permit,
        delivery: PendingDelivery,
        is_retry: bool,
        WebhookRequest { source, log_fields, body }: WebhookRequest,
    ) {
        let webhook_id = log_fields.webhook_id.clone();
        let task = self.tasks.spawn(async move {
            permit.run_request(endpoint.send_request(&webhook_id, body)).await
        });
        let attempt =
            Attempt { delivery, is_retry, source, log_fields, started_at: Instant::now() };
        self.attempts.push((task.id(), attempt));
    }

    /// Returns the source that has all of the requests, if the oldest of them has stalled.
    pub fn find_stalled_source(&self) -> Option<&Source> {
        let (_, oldest) = self.attempts.first()?;
        let is_only_source = self.attempts.iter().all(|(_, other)| other.source == oldest.source);
        (is_only_source && oldest.started_at.elapsed() >= STALL_THRESHOLD).then_some(&oldest.source)
    }

    /// Waits for a request to complete. Returns `None` if there is none.
    pub async fn join_next(&mut self) -> Option<CompletedAttempt> {
        let joined = self.tasks.join_next_with_id().await?;
        self.complete_attempt(joined)
    }

    pub fn try_join_next(&mut self) -> Option<CompletedAttempt> {
        let joined = self.tasks.try_join_next_with_id()?;
        self.complete_attempt(joined)
    }

    /// Returns `None` for a task that panicked. Its delivery is retried when the lease expires.
    fn complete_attempt(
        &mut self,
        joined: Result<(Id, Result<(), DeliveryError>), JoinError>,
    ) -> Option<CompletedAttempt> {
        let id = joined.as_ref().map_or_else(JoinError::id, |(id, _)| *id);
        let index = self.attempts.iter().position(|(task_id, _)| *task_id == id)?;
        let (_, attempt) = self.attempts.remove(index);
        Some((attempt, joined.ok()?.1))
    }
}
