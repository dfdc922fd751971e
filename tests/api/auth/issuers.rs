//! `JWT_ISSUERS`: several identity providers at once.

use chat_rounds_shared::{App, Clock};
use chat_rounds_tests::*;
use serde_json::{Value, json};

use crate::common::*;

struct Issuer {
    name: &'static str,
    key: SigningKey,
}

impl Issuer {
    fn new(name: &'static str) -> Self {
        Self { name, key: SigningKey::generate("ES256") }
    }

    /// Builds this issuer's `JWT_ISSUERS` entry, with `fields` added or replaced.
    fn build_entry(&self, fields: Value) -> Value {
        let public_key = self.key.public_pem.replace('\n', " ");
        merge_json(
            json!({"issuer": self.name, "audience": "chat", "public_key": public_key}),
            fields,
        )
    }

    /// Returns `user` with a token from this issuer.
    fn authenticate(&self, user: &User) -> User {
        self.key.issue_token(&user.with_claim("iss", self.name).with_claim("aud", "chat"))
    }
}

async fn start_with_issuers(entries: &[Value]) -> (TestApp, TestUsers) {
    TestApp::with_settings(&[("JWT_SECRET", ""), ("JWT_ISSUERS", &json!(entries).to_string())])
        .await
}

#[tokio::test]
async fn issuer_cannot_authenticate_another_issuers_users_or_grant_unlisted_scopes() {
    let (public, staff) = (Issuer::new("public"), Issuer::new("staff"));
    let key_server = JwksServer::start(&[staff.key.to_jwk()]).await;
    let staff_fields = json!({
        "public_key": null, "jwks_url": key_server.url, "audience": ["portal", "chat"],
        "user_prefix": "staff:", "scope_claim": "roles", "scopes": ["chat-rounds/admin"],
    });
    let (_app, users) =
        start_with_issuers(&[public.build_entry(json!({})), staff.build_entry(staff_fields)]).await;
    let backend = users.admin.with_claim("roles", json!(["chat-rounds/admin"]));
    let patient = public.authenticate(&users.patient).with_recipient("staff:doctor");

    staff
        .authenticate(&backend)
        .open_conversation(json!({"responder": "staff:doctor"}))
        .await
        .assert_status(201);
    patient.send_text("A question").await.assert_success();
    staff.authenticate(&users.doctor).send_text("An answer").await.assert_success();
    assert_eq!(patient.get_history().await[2]["from"], "staff:doctor");

    // The same `sub` from another issuer is another user, and an issuer grants only the scopes in
    // its entry.
    for stranger in [
        staff.authenticate(&users.patient),
        public.authenticate(&users.doctor),
        public.authenticate(&backend),
        staff.authenticate(&users.admin),
    ] {
        stranger.get_conversation().await.assert_error(404, "not_found");
    }
    let direct_user = public.authenticate(&users.patient.with_direct_scope());
    direct_user.send_direct("someone", "Hello").await.assert_error(403, "forbidden");

    let build_backend = |iss, aud| backend.with_claim("iss", iss).with_claim("aud", aud);
    for rejected_user in [
        public.authenticate(&users.doctor.with_id("staff:doctor")),
        public.key.issue_token(&build_backend(json!("staff"), "chat")),
        staff.key.issue_token(&build_backend(json!("staff"), "billing")),
        staff.key.issue_token(&build_backend(json!("unknown"), "chat")),
        staff.key.issue_token(&build_backend(json!(["staff"]), "chat")),
        staff.key.issue_token(&build_backend(Value::Null, "chat")),
        staff.authenticate(&users.doctor.with_id(&"x".repeat(251))),
        users.doctor.with_token(Some("not.a.token")),
    ] {
        rejected_user.get_conversation().await.assert_error(401, "unauthorized");
    }
}

#[tokio::test]
async fn issuer_is_confined_to_its_tenant_unless_it_has_a_tenant_claim() {
    let [north, south, operator] = ["north", "south", "operator"].map(Issuer::new);
    let with_admin_scope = |fields| merge_json(json!({"scopes": "chat-rounds/admin"}), fields);
    let (_app, TestUsers { admin, .. }) = start_with_issuers(&[
        north.build_entry(with_admin_scope(json!({"tenant": "north"}))),
        south.build_entry(with_admin_scope(json!({"tenant": "south"}))),
        operator
            .build_entry(with_admin_scope(json!({"tenant_claim": "org.id", "user_prefix": "op:"}))),
    ])
    .await;
    north.authenticate(&admin).open_conversation(json!({})).await.assert_status(201);
    south
        .authenticate(&admin.with_claim("tenant", "north"))
        .get_conversation()
        .await
        .assert_error(404, "not_found");
    operator
        .authenticate(&admin.with_claim("org", json!({"id": "north"})))
        .get_conversation()
        .await
        .assert_success();
    operator.authenticate(&admin).get_conversation().await.assert_error(401, "unauthorized");
}

#[test]
fn invalid_issuer_list_fails_startup_with_the_error_location() {
    let (issuer_a, issuer_b, port) = (Issuer::new("a"), Issuer::new("b"), Port::reserve());
    let env = Env::default().with("REDIS_URL", format!("redis://{}", port.address()));
    let get_startup_error =
        |env: Env| App::new(&env.settings(), Clock::system()).err().unwrap().to_string();
    let one_entry = |fields| json!([issuer_a.build_entry(fields)]);
    let two_entries =
        |first, second| json!([issuer_a.build_entry(first), issuer_b.build_entry(second)]);
    let with_prefix = |prefix| json!({"user_prefix": prefix});

    for (list, expected) in [
        (json!([]), "at least one"),
        (issuer_a.build_entry(json!({})), "JSON array"),
        (json!([{"issuer": "a"}]), "audience"),
        (one_entry(json!({"audience": []})), "audience"),
        (one_entry(json!({"jwks_uri": "https://localhost"})), "[0].jwks_uri"),
        (one_entry(json!({"jwks_url": "https://localhost"})), "either"),
        (one_entry(json!({"jwks_url": "http://example.com", "public_key": null})), "https://"),
        (one_entry(json!({"public_key": "key.pem"})), "PEM"),
        (one_entry(json!({"scopes": ["admin"]})), "chat-rounds/admin"),
        (one_entry(json!({"tenant": "a/b"})), "[0].tenant"),
        (one_entry(json!({"tenant": "a", "tenant_claim": "org"})), "not both"),
        (two_entries(json!({}), json!({"issuer": "a", "tenant": "other"})), "`issuer`"),
        (two_entries(json!({}), json!({})), "user_prefix"),
        (two_entries(json!({"tenant": "north"}), json!({"tenant_claim": "org"})), "user_prefix"),
        (two_entries(with_prefix("staff"), with_prefix("staff")), "user_prefix"),
        (two_entries(with_prefix("staff"), with_prefix("staff2")), "at [1]"),
    ] {
        let error = get_startup_error(env.clone().with("JWT_ISSUERS", list.to_string()));
        assert!(error.starts_with("JWT_ISSUERS") && error.contains(expected), "{error}");
    }
    let env = env.with("JWT_ISSUERS", one_entry(json!({})).to_string()).with("TENANT_CLAIM", "org");
    assert!(get_startup_error(env).starts_with("TENANT_CLAIM"));
}

#[tokio::test]
async fn issuer_grants_only_the_queues_in_its_entry() {
    let issuers = ["public", "limited", "staff"].map(Issuer::new);
    let allowed_queues = [json!(null), json!(["skin"]), json!("*")];
    let entries: Vec<_> = (issuers.iter().zip(allowed_queues))
        .map(|(issuer, queues)| {
            issuer.build_entry(json!({"tenant": issuer.name, "queues": queues}))
        })
        .collect();
    let (_app, users) = start_with_issuers(&entries).await;
    let doctor = users.doctor.with_claim("queues", json!(["eyes", "skin"]));

    let expected = [(json!([]), 403), (json!(["skin"]), 403), (json!(["eyes", "skin"]), 204)];
    for (issuer, (expected_names, expected_status)) in issuers.iter().zip(expected) {
        let doctor = issuer.authenticate(&doctor);
        let queues = call_route(&doctor, LIST_QUEUES).await.assert_success()["queues"].take();
        assert_eq!(pluck_field(queues, "name"), expected_names, "{}", issuer.name);
        doctor.claim_from_queue("eyes", json!({"id": "c"})).await.assert_status(expected_status);
    }
}
