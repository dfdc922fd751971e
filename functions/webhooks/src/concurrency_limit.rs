//! The adaptive limit on one tenant's requests in flight.
//!
//! A success raises the limit and a failure lowers it by one, so an endpoint that is down brings it
//! to zero within one set of concurrent requests. A tenant at zero sends only probes (see
//! `permits`), and honours `Retry-After` for all of its deliveries.

use chat_rounds_shared::{model::Time, service::outbox::ConcurrencyLimit};

pub const INITIAL_LIMIT: ConcurrencyLimit = ConcurrencyLimit { max_in_flight: 8, paused_until: 0 };
const MAX_IN_FLIGHT: u8 = 64;
/// Greater than the decrement, so that one success outweighs several failures.
const SUCCESS_INCREMENT: u8 = 8;
/// The longest that a `Retry-After` header pauses the tenant's other deliveries.
const MAX_PAUSE_MS: u64 = 3_600_000;

pub fn increase_limit(limit: &ConcurrencyLimit) -> ConcurrencyLimit {
    let max_in_flight = (limit.max_in_flight + SUCCESS_INCREMENT).min(MAX_IN_FLIGHT);
    ConcurrencyLimit { max_in_flight, paused_until: 0 }
}

pub fn decrease_limit(
    limit: &ConcurrencyLimit,
    retry_after: Option<Time>,
    now: Time,
) -> ConcurrencyLimit {
    let max_in_flight = limit.max_in_flight.saturating_sub(1);
    let paused_until = match retry_after {
        Some(retry_after) if max_in_flight == 0 => retry_after.0.min(now.0 + MAX_PAUSE_MS),
        _ => limit.paused_until,
    };
    ConcurrencyLimit { max_in_flight, paused_until }
}

/// Returns how many more requests may start. A limit of zero still allows one probe.
pub fn get_capacity(limit: &ConcurrencyLimit, in_flight_count: usize, now: Time) -> usize {
    let max_in_flight = if now.0 < limit.paused_until { 0 } else { limit.max_in_flight.max(1) };
    usize::from(max_in_flight).saturating_sub(in_flight_count)
}

#[cfg(test)]
mod tests {
    use std::iter::successors;

    use super::*;

    const NOW: Time = Time(1_000_000);
    const IN_ONE_MINUTE: Time = Time(NOW.0 + 60_000);

    fn create_limit(max_in_flight: u8, paused_until: Time) -> ConcurrencyLimit {
        ConcurrencyLimit { max_in_flight, paused_until: paused_until.0 }
    }

    #[test]
    fn successes_raise_the_limit_by_8_up_to_64() {
        let limits = successors(Some(INITIAL_LIMIT), |limit| Some(increase_limit(limit)));
        let limits: Vec<_> = limits.take(9).map(|limit| limit.max_in_flight).collect();
        assert_eq!(limits, [8, 16, 24, 32, 40, 48, 56, 64, 64]);
    }

    #[test]
    fn failures_lower_the_limit_by_1_down_to_0() {
        let limits =
            successors(Some(INITIAL_LIMIT), |limit| Some(decrease_limit(limit, None, NOW)));
        let limits: Vec<_> = limits.take(10).map(|limit| limit.max_in_flight).collect();
        assert_eq!(limits, [8, 7, 6, 5, 4, 3, 2, 1, 0, 0]);
    }

    #[test]
    fn retry_after_pauses_only_a_tenant_whose_limit_reaches_0() {
        let fail = |limit| decrease_limit(&create_limit(limit, Time(0)), Some(IN_ONE_MINUTE), NOW);
        assert_eq!(fail(2), create_limit(1, Time(0)));
        assert_eq!(fail(1), create_limit(0, IN_ONE_MINUTE));
    }

    #[test]
    fn pause_lasts_at_most_one_hour() {
        let limit = decrease_limit(&create_limit(0, Time(0)), Some(Time(u64::MAX)), NOW);
        assert_eq!(limit.paused_until, NOW.0 + 3_600_000);
    }

    #[test]
    fn pause_survives_a_failure_and_ends_with_a_success() {
        let paused = create_limit(0, IN_ONE_MINUTE);
        assert_eq!(decrease_limit(&paused, None, NOW), paused);
        assert_eq!(increase_limit(&paused), create_limit(8, Time(0)));
    }

    #[test]
    fn capacity_excludes_requests_in_flight() {
        assert_eq!(get_capacity(&INITIAL_LIMIT, 3, NOW), 5);
        assert_eq!(get_capacity(&INITIAL_LIMIT, 20, NOW), 0);
    }

    #[test]
    fn limit_of_0_allows_one_probe_after_the_pause() {
        let paused = create_limit(0, IN_ONE_MINUTE);
        assert_eq!(get_capacity(&paused, 0, NOW), 0);
        assert_eq!(get_capacity(&paused, 0, IN_ONE_MINUTE), 1);
        assert_eq!(get_capacity(&paused, 1, IN_ONE_MINUTE), 0);
    }
}
