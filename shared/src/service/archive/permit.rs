//! A semaphore in Redis, shared by all processes, that limits the requests waiting on PostgreSQL.

use chat_rounds_schema::{keys, scripts::archive::AcquireArchivePermit};

use crate::{Error, Result, service::RequestContext};

/// Longer than a request's reads of the archive may take.
const PERMIT_TTL_MS: u64 = 10_000;

pub(super) struct Permit {
    id: u64,
}

impl Permit {
    /// Fails with 503 at once if `max_permits` are taken: waiting would occupy this instance too.
    pub async fn acquire(context: RequestContext<'_>, max_permits: usize) -> Result<Self> {
        // Below 10^14, so that Lua formats the id with the same digits as Rust.
        let (permit_id, now) = (fastrand::u64(..1 << 46), context.now());
        let script =
            AcquireArchivePermit { permit_id, max_permits, now, expires_at: now + PERMIT_TTL_MS };
        if context.backend.redis.run_global_script(&script, context.deadline).await? {
            return Ok(Self { id: permit_id });
        }
        let cause = format!("all {max_permits} of ARCHIVE_CONNECTIONS are in use");
        Err(Error::unavailable("The archive is busy. Retry the request.", cause))
    }

    /// An error is ignored, because the permit expires anyway.
    pub async fn release(self, context: RequestContext<'_>) {
        let mut command = redis::cmd("ZREM");
        command.arg(context.build_key(keys::ARCHIVE_PERMITS, "")).arg(self.id);
        _ = context.query::<()>(&command).await;
    }
}
