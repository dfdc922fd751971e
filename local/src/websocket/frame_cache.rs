//! Deduplicates the frames that other processes push. They send a frame once for each of a user's
//! sockets, whose queues would otherwise each hold a copy.

use std::{
    collections::VecDeque,
    sync::{Mutex, PoisonError},
};

use axum::body::Bytes;

/// The copies of a frame arrive together, so only concurrent writes come between them.
const CAPACITY: usize = 32;

#[derive(Default)]
pub(super) struct FrameCache {
    /// Newest first.
    recent_frames: Mutex<VecDeque<Bytes>>,
}

impl FrameCache {
    /// Returns a recent frame that equals `frame`, or else a copy. The copy keeps a queue from
    /// retaining the connection's read buffer, of which `frame` may be a slice.
    pub fn intern(&self, frame: &[u8]) -> Bytes {
        let mut recent_frames = self.recent_frames.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(recent) = recent_frames.iter().find(|recent| *recent == frame) {
            return recent.clone();
        }
        let copy = Bytes::copy_from_slice(frame);
        recent_frames.truncate(CAPACITY - 1);
        recent_frames.push_front(copy.clone());
        copy
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn equal_frames_share_memory_until_evicted() {
        let cache = FrameCache::default();
        let first = cache.intern(b"frame");
        assert_eq!(cache.intern(b"other"), "other");
        assert_eq!(cache.intern(b"frame").as_ptr(), first.as_ptr());

        for index in 0..CAPACITY {
            cache.intern(&index.to_be_bytes());
        }
        assert_ne!(cache.intern(b"frame").as_ptr(), first.as_ptr());
    }
}
