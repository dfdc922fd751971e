//! The default fixture: an empty Redis, the API, and the users of one consultation.

use serde_json::Value;

use crate::{Redis, TestServer, User};

/// The users of the conversation `consult`.
#[derive(Clone)]
pub struct TestUsers {
    /// Has the id `backend` and the admin scope.
    pub admin: User,
    /// The asker.
    pub patient: User,
    /// The responder.
    pub doctor: User,
    /// Not a participant.
    pub stranger: User,
}

impl TestUsers {
    /// Creates users that send their requests to the server at `url`.
    pub fn new(url: &str) -> Self {
        let stranger = User::new(url, "stranger").with_recipient("doctor");
        Self {
            admin: stranger.with_id("backend").as_admin(),
            patient: stranger.with_id("patient"),
            doctor: stranger.with_id("doctor").with_recipient("patient"),
            stranger,
        }
    }

    pub fn with_conversation(&self, conversation: &str) -> Self {
        self.map(|user| user.with_conversation(conversation))
    }

    pub fn with_tenant(&self, tenant: &str) -> Self {
        self.map(|user| user.with_claim("tenant", tenant))
    }

    pub fn map(&self, transform: impl Fn(&User) -> User) -> Self {
        let [admin, patient, doctor, stranger] =
            [&self.admin, &self.patient, &self.doctor, &self.stranger].map(transform);
        Self { admin, patient, doctor, stranger }
    }
}

/// An in-process API server with a Redis that no other test uses. Dereferences to the server.
pub struct TestApp {
    pub server: TestServer,
    pub redis: Redis,
}

impl TestApp {
    pub async fn start() -> (Self, TestUsers) {
        Self::with_settings(&[]).await
    }

    pub async fn with_settings(settings: &[(&str, &str)]) -> (Self, TestUsers) {
        let redis = Redis::start().await;
        let env = settings.iter().fold(redis.env(), |env, (name, value)| env.with(name, *value));
        let server = TestServer::start(&env).await;
        let users = TestUsers::new(&server.url);
        (Self { server, redis }, users)
    }

    /// Starts the app and opens the conversation `consult` with `terms`.
    pub async fn with_conversation(terms: Value) -> (Self, TestUsers) {
        let (app, users) = Self::start().await;
        users.admin.open_conversation(terms).await.assert_status(201);
        (app, users)
    }
}

impl std::ops::Deref for TestApp {
    type Target = TestServer;

    fn deref(&self) -> &TestServer {
        &self.server
    }
}
