//! The retry policy for Redis commands.

use std::time::Duration;

const MIN_BACKOFF: Duration = Duration::from_millis(25);
const MAX_BACKOFF: Duration = Duration::from_millis(400);

#[derive(Debug, PartialEq)]
pub(super) enum RetryAction {
    Fail,
    /// Retry on the same connection.
    Retry,
    /// Retry on a new connection.
    Reconnect,
}

impl RetryAction {
    /// `code` is the first word of an error reply, and `None` for an I/O error or a timeout.
    pub fn for_error_code(code: Option<&str>) -> Self {
        match code {
            // `ASK` and `TRYAGAIN` mean that the slot is migrating. Afterwards the reply is
            // `MOVED`.
            Some("ASK" | "TRYAGAIN" | "LOADING" | "BUSY") => Self::Retry,
            // After a failover, the same host name resolves to another node.
            Some("MOVED" | "READONLY" | "CLUSTERDOWN" | "MASTERDOWN") | None => Self::Reconnect,
            // An IAM token may have expired.
            Some("NOAUTH" | "WRONGPASS") => Self::Reconnect,
            Some(_) => Self::Fail,
        }
    }
}

/// Exponential backoff. The first retry is immediate, since a dead connection is the usual cause.
#[derive(Default)]
pub(super) struct Backoff {
    max_delay: Duration,
}

impl Backoff {
    /// The upper bound of the next delay.
    pub fn max_delay(&self) -> Duration {
        self.max_delay
    }

    /// Returns 50% to 100% of `max_delay`, and then doubles `max_delay`. The jitter keeps the
    /// functions from all reconnecting at the same moment.
    pub fn next_delay(&mut self) -> Duration {
        let delay = self.max_delay.mul_f64(1.0 - fastrand::f64() / 2.0);
        self.max_delay = (self.max_delay * 2).clamp(MIN_BACKOFF, MAX_BACKOFF);
        delay
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn backoff_doubles_up_to_its_limit_with_jitter() {
        let mut backoff = Backoff::default();
        for expected_max in [0, 25, 50, 100, 200, 400, 400].map(Duration::from_millis) {
            assert_eq!(backoff.max_delay(), expected_max);
            let delay = backoff.next_delay();
            assert!((expected_max / 2..=expected_max).contains(&delay), "{delay:?}");
        }
    }

    #[test]
    fn only_transient_errors_are_retried() {
        for (code, expected_action) in [
            (None, RetryAction::Reconnect),
            (Some("READONLY"), RetryAction::Reconnect),
            (Some("WRONGPASS"), RetryAction::Reconnect),
            (Some("ASK"), RetryAction::Retry),
            (Some("LOADING"), RetryAction::Retry),
            (Some("OOM"), RetryAction::Fail),
            (Some("NOPERM"), RetryAction::Fail),
            (Some("ERR"), RetryAction::Fail),
        ] {
            assert_eq!(RetryAction::for_error_code(code), expected_action, "{code:?}");
        }
    }
}
