//! Timers: the members of a tenant's `keys::TIMERS`, each scored by the time at which it is due.
//! Firing a timer removes or reschedules it, and is idempotent.

mod fire_timer;

pub use self::fire_timer::{DueTimer, fire_timer};
