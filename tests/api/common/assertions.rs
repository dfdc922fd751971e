//! Assertions on responses and on the contents of Redis.

use chat_rounds_tests::*;

/// Asserts a 400 `invalid_request` whose `detail` contains `expected`.
#[track_caller]
pub fn assert_invalid_request(response: TestResponse, expected: &str) {
    let detail = response.assert_error(400, "invalid_request");
    assert!(detail.contains(expected), "expected `{expected}` in detail: {detail}");
}

/// Asserts that Redis holds only the lists of tenants and consumers, and each tenant's permanent keys.
pub async fn assert_only_permanent_keys(redis: &Redis) {
    let permanent_suffixes =
        ["cr:tenants", "cr:consumers", "cr:active", "}:tenant", "}:feed", "}:due", "}:places"];
    let mut keys = redis.list_keys().await;
    keys.retain(|key| !permanent_suffixes.iter().any(|suffix| key.ends_with(suffix)));
    assert!(keys.is_empty(), "unexpected keys: {keys:?}");
}
