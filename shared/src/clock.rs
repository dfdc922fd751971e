//! The injectable wall clock. Scripts receive the time as an argument, because some managed Redis
//! engines reject `TIME` inside a script.

use std::sync::Arc;

#[derive(Clone)]
pub struct Clock(Arc<dyn Fn() -> u64 + Send + Sync>);

impl Clock {
    pub fn system() -> Self {
        Self::new(|| jiff::Timestamp::now().as_millisecond().unsigned_abs())
    }

    pub fn new(get_epoch_ms: impl Fn() -> u64 + Send + Sync + 'static) -> Self {
        Self(Arc::new(get_epoch_ms))
    }

    /// Returns the time in milliseconds since the Unix epoch.
    pub fn now(&self) -> u64 {
        self.0()
    }
}
