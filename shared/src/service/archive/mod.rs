//! Reading the archive, for conversations and events that have left Redis.
//!
//! # Consistency
//!
//! The archive trails Redis by up to one sweep, so Redis is consulted first:
//!
//! - An incarnation that Redis holds is never served from the archive's row, so a reassignment, a
//!   retraction or an erase holds at once. Retention purges one only after the archive has all of it.
//! - `keys::TOMBSTONES` and `keys::ACTIVE_ERASURES` have the acknowledged erasures, of which the
//!   archive may know nothing yet. A session reads them before any row and applies them to the rows,
//!   with the result that the sweep will store. One that has left those keys is in the archive.
//!
//! # Isolation
//!
//! On Lambda, one function with a concurrency cap serves both live and archived conversations. A
//! request needs one of the permits in `keys::ARCHIVE_PERMITS` to use the archive, and there are fewer
//! permits than the cap, so a slow database cannot occupy every instance.

mod pending_erasures;
mod permit;
mod session;

pub(super) use self::pending_erasures::PendingErasures;
pub use self::session::ArchiveSession;
