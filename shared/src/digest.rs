//! Truncated SHA-256 digests. They are stored in Redis and in cursors, so the input encoding is
//! part of the stored format.

use aws_lc_rs::digest::{Context, SHA256};

/// Returns the first `LENGTH` bytes of a SHA-256 over `parts`. Each part is prefixed with its
/// length, so that `["ab", "c"]` and `["a", "bc"]` have different digests.
pub fn compute_digest<const LENGTH: usize>(parts: &[&[u8]]) -> [u8; LENGTH] {
    let mut hasher = Context::new(&SHA256);
    for part in parts {
        hasher.update(&(part.len() as u32).to_be_bytes());
        hasher.update(part);
    }
    *hasher.finish().as_ref().first_chunk().expect("LENGTH is at most 32")
}
