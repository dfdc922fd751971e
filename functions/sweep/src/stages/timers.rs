//! Fires the timers that are due, and reads each tenant's pending work for the later stages.

use std::time::Duration;

use chat_rounds_shared::{
    concurrency::map_concurrently,
    service::{
        tenants::{PendingWork, get_pending_work, list_tenants},
        timers::fire_timer,
    },
};
use futures_util::StreamExt;
use tokio::time::Instant;

use crate::run::{SweepRun, TENANT_CONCURRENCY, TenantWork};

/// Whether a tenant's timers must not fire yet.
type HoldCondition<'a> = &'a (dyn Fn(&PendingWork) -> bool + Sync);

#[derive(Clone, Copy, PartialEq)]
enum Step {
    FireTimers,
    /// Only reads the pending work, which the fired timers may have changed. It fires nothing,
    /// because a busy tenant always has a new timer and the stage would never end.
    Refresh,
}

/// Returns every tenant that the stage reached before its timeout.
///
/// Every tenant gets one step. Tenants with a backlog, such as a large erasure, get further steps for
/// `backlog_time`, so that a caller which runs periodically returns to the other tenants in time.
#[expect(clippy::filter_map_identity, reason = "`flatten` would not reuse the allocation")]
pub async fn fire_timers(
    run: &SweepRun<'_>,
    backlog_time: Duration,
    should_hold: HoldCondition<'_>,
) -> Vec<TenantWork> {
    let mut tenants = Vec::new();
    let visit_all = async {
        let mut names = match list_tenants(run.backend).await {
            Ok(names) => names,
            Err(error) => return run.record_error(error),
        };
        // Shuffled, so that runs which time out do not always skip the same tenants.
        fastrand::shuffle(&mut names);
        visit_tenants(run, &names, backlog_time, should_hold, &mut tenants).await;
    };
    run.run_stage(visit_all).await;
    tenants.into_iter().filter_map(|tenant| tenant).collect()
}

/// Fires the timers that [`fire_timers`] held, in the tenants that are verified now.
pub(super) async fn fire_held_timers(run: &SweepRun<'_>, tenants: &mut [TenantWork]) {
    let is_released =
        |tenant: &&mut TenantWork| tenant.has_held_timers && tenant.pending.is_verified;
    let tenants: Vec<_> = tenants.iter_mut().filter(is_released).collect();
    let names: Vec<_> = tenants.iter().map(|tenant| tenant.name.clone()).collect();
    let (should_hold, mut visited) = (|pending: &PendingWork| !pending.is_verified, Vec::new());
    run.run_stage(visit_tenants(run, &names, Duration::MAX, &should_hold, &mut visited)).await;
    for (tenant, visited) in tenants.into_iter().zip(visited) {
        if let Some(visited) = visited {
            *tenant = visited;
        }
    }
}

/// `tenants` is an output parameter, so that the results survive the stage's timeout.
async fn visit_tenants(
    run: &SweepRun<'_>,
    names: &[String],
    backlog_time: Duration,
    should_hold: HoldCondition<'_>,
    tenants: &mut Vec<Option<TenantWork>>,
) {
    tenants.resize(names.len(), None);
    let mut queue: Vec<_> = (0..names.len()).map(|index| (index, Step::FireTimers)).collect();
    let mut backlog_started_at = None;
    while !queue.is_empty() {
        let visit = |(index, step): (usize, Step)| async move {
            Some((index, run_step(run, &names[index], step, should_hold).await?))
        };
        let mut results = map_concurrently(std::mem::take(&mut queue), TENANT_CONCURRENCY, visit);
        while let Some(result) = results.next().await {
            let Some((index, (tenant, next_step))) = result else { continue };
            queue.extend(next_step.map(|step| (index, step)));
            tenants[index] = Some(tenant);
        }
        if backlog_started_at.get_or_insert_with(Instant::now).elapsed() > backlog_time {
            queue.iter_mut().for_each(|(_, step)| *step = Step::Refresh);
        }
    }
}

/// Returns the tenant, and its next step if it needs one.
async fn run_step(
    run: &SweepRun<'_>,
    name: &str,
    step: Step,
    should_hold: HoldCondition<'_>,
) -> Option<(TenantWork, Option<Step>)> {
    let create_context = || run.backend.system_context(name);
    let pending = run.check_result(name, get_pending_work(create_context(), None).await)?;
    let mut next_step = None;
    let has_due_timers = step == Step::FireTimers && !pending.due_timers.is_empty();
    let has_held_timers = has_due_timers && should_hold(&pending);
    if has_due_timers && !has_held_timers {
        let fire = |timer| fire_timer(create_context(), timer);
        run.run_steps(name, &pending.due_timers, fire, |report| &mut report.closed).await;
        next_step =
            Some(if pending.may_have_more_timers() { Step::FireTimers } else { Step::Refresh });
    }
    Some((TenantWork { name: name.into(), pending, has_held_timers }, next_step))
}
