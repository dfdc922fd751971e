//! Exponential backoff for failed deliveries.
//!
//! Each delay equals the time elapsed since the first attempt. That doubles the delay without
//! storing an attempt count.

use chat_rounds_shared::model::Time;

const HOUR_MS: u64 = 3_600_000;
const MIN_DELAY_MS: u64 = 5000;
const MAX_DELAY_MS: u64 = 4 * HOUR_MS;
/// The time from a delivery's first attempt to its last.
const MAX_RETRY_PERIOD_MS: u64 = 72 * HOUR_MS;

/// Returns when to retry a delivery that failed at `now`, or `None` if that was its last attempt.
pub fn schedule_retry(
    first_attempt_at: Time,
    now: Time,
    retry_after: Option<Time>,
) -> Option<Time> {
    let last_attempt_at = Time(first_attempt_at.0 + MAX_RETRY_PERIOD_MS);
    let delay_ms = now.0.saturating_sub(first_attempt_at.0).clamp(MIN_DELAY_MS, MAX_DELAY_MS);
    // Jitter spreads out the retries of deliveries that failed together.
    let jitter_ms = fastrand::u64(..=delay_ms / 5);
    let retry_at = Time(now.0 + delay_ms + jitter_ms).max(retry_after.unwrap_or(now));
    (now < last_attempt_at).then(|| retry_at.min(last_attempt_at))
}

/// Whether an attempt that starts at `now` is a retry rather than the first.
pub fn is_retry(first_attempt_at: Time, now: Time) -> bool {
    now.0 >= first_attempt_at.0 + MIN_DELAY_MS
}

#[cfg(test)]
mod tests {
    use super::*;

    const FIRST_ATTEMPT: Time = Time(1_800_000_000_000);

    fn time_after(elapsed_ms: u64) -> Time {
        Time(FIRST_ATTEMPT.0 + elapsed_ms)
    }

    /// Returns the shortest and the longest of many delays for a failure at `now`.
    fn sample_delay_range(now: Time) -> (u64, u64) {
        let delays = (0..1000).map(|_| schedule_retry(FIRST_ATTEMPT, now, None).unwrap().0 - now.0);
        delays.fold((u64::MAX, 0), |(min, max), delay| (min.min(delay), max.max(delay)))
    }

    #[test]
    fn delay_is_the_elapsed_time_within_bounds_plus_up_to_a_fifth_of_jitter() {
        for (elapsed_ms, expected_ms) in [
            (0, 5000),
            (4000, 5000),
            (60_000, 60_000),
            (3 * HOUR_MS, 3 * HOUR_MS),
            (50 * HOUR_MS, 4 * HOUR_MS),
        ] {
            let (min, max) = sample_delay_range(time_after(elapsed_ms));
            assert!(expected_ms <= min && max <= expected_ms * 6 / 5, "{elapsed_ms}: {min}..{max}");
            assert!(max - min > expected_ms / 10, "{elapsed_ms}: no jitter in {min}..{max}");
        }
    }

    #[test]
    fn clock_behind_the_first_attempt_gets_the_minimum_delay() {
        let (min, max) = sample_delay_range(Time(FIRST_ATTEMPT.0 - HOUR_MS));
        assert!(5000 <= min && max <= 6000, "{min}..{max}");
    }

    #[test]
    fn retry_after_only_lengthens_the_delay() {
        let schedule =
            |retry_after| schedule_retry(FIRST_ATTEMPT, FIRST_ATTEMPT, Some(retry_after));
        assert_eq!(schedule(time_after(5 * HOUR_MS)), Some(time_after(5 * HOUR_MS)));
        assert!(schedule(time_after(1000)) >= Some(time_after(5000)));
        assert_eq!(schedule(Time(u64::MAX)), Some(time_after(72 * HOUR_MS)));
    }

    #[test]
    fn last_attempt_is_exactly_72_hours_after_the_first() {
        let attempts: Vec<_> = std::iter::successors(Some(FIRST_ATTEMPT), |&now| {
            schedule_retry(FIRST_ATTEMPT, now, None)
        })
        .take(100)
        .collect();
        assert_eq!(attempts.last(), Some(&time_after(72 * HOUR_MS)));
        assert!((25..=32).contains(&attempts.len()), "{} attempts", attempts.len());
    }

    #[test]
    fn attempt_is_a_retry_from_the_minimum_delay_on() {
        assert!(!is_retry(FIRST_ATTEMPT, time_after(4999)));
        assert!(is_retry(FIRST_ATTEMPT, time_after(5000)));
    }
}
