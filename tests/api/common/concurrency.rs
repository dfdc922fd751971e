//! Concurrent requests to two server processes that share one Redis.

use chat_rounds_tests::*;
use futures_util::future::join_all;

/// The number of requests that [`ServerPair::send_concurrently`] sends.
pub const REQUEST_COUNT: usize = 16;

pub struct ServerPair {
    pub harnesses: [Harness; 2],
    _redis: Redis,
}

impl ServerPair {
    pub async fn start() -> (Self, TestUsers) {
        let redis = Redis::start().await;
        let harnesses = [Harness::start(&redis.env()).await, Harness::start(&redis.env()).await];
        let users = TestUsers::new(&harnesses[0].url);
        (Self { harnesses, _redis: redis }, users)
    }

    /// Sends [`REQUEST_COUNT`] concurrent requests as `user`, half to each process.
    /// `send_request` also receives the request's index.
    pub async fn send_concurrently(
        &self,
        user: &User,
        send_request: impl AsyncFn(User, usize) -> TestResponse,
    ) -> Vec<TestResponse> {
        join_all(
            (0..REQUEST_COUNT)
                .map(|index| send_request(user.with_url(&self.harnesses[index % 2].url), index)),
        )
        .await
    }
}

pub fn count_status(responses: &[TestResponse], status: u16) -> usize {
    responses.iter().filter(|response| response.status == status).count()
}
