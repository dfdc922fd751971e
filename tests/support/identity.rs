//! A mock identity provider: signing keys and a JWKS endpoint.

use std::sync::{Arc, Mutex};

use axum::Router;
use axum::extract::State;
use axum::http::StatusCode;
use axum::routing::get;
use jsonwebtoken::jwk::Jwk;
use jsonwebtoken::{EncodingKey, Header};
use serde_json::{Value, json};

use crate::{MockServer, User, run_openssl};

#[derive(Clone)]
pub struct SigningKey {
    pub header: Header,
    pub key: EncodingKey,
    pub public_pem: String,
    pub private_pem: String,
}

impl SigningKey {
    /// Generates a key pair for the JWT `algorithm`, with a random `kid`.
    pub fn generate(algorithm: &str) -> Self {
        let (options, parse_pem): (_, fn(&[u8]) -> _) = match algorithm {
            "ES256" => ("EC -pkeyopt ec_paramgen_curve:P-256", EncodingKey::from_ec_pem),
            "EdDSA" => ("ED25519", EncodingKey::from_ed_pem),
            _ => ("RSA", EncodingKey::from_rsa_pem),
        };
        let directory = tempfile::tempdir().unwrap();
        run_openssl(directory.path(), &format!("genpkey -out key.pem -algorithm {options}"));
        let private_pem = std::fs::read_to_string(directory.path().join("key.pem")).unwrap();
        let public_pem = run_openssl(directory.path(), "pkey -in key.pem -pubout");
        let mut header = Header::new(algorithm.parse().unwrap());
        header.kid = Some(format!("{:08x}", fastrand::u32(..)));
        Self { header, key: parse_pem(private_pem.as_bytes()).unwrap(), public_pem, private_pem }
    }

    /// Creates an HMAC key. Its PEM fields are empty.
    pub fn from_secret(algorithm: &str, secret: &str) -> Self {
        let key = EncodingKey::from_secret(secret.as_bytes()).unwrap();
        let header = Header::new(algorithm.parse().unwrap());
        Self { header, key, public_pem: String::new(), private_pem: String::new() }
    }

    /// Returns the same key with `kid` set to `key_id`.
    pub fn with_key_id(&self, key_id: Option<&str>) -> Self {
        let mut key = self.clone();
        key.header.kid = key_id.map(Into::into);
        key
    }

    /// Returns `user` with a token that this key signed.
    pub fn issue_token(&self, user: &User) -> User {
        user.with_token(Some(&self.sign_claims(&user.claims)))
    }

    pub fn sign_claims(&self, claims: &Value) -> String {
        jsonwebtoken::encode(&self.header, claims, &self.key).unwrap()
    }

    /// Returns the PEM of a self-signed certificate for this key.
    pub fn create_certificate(&self) -> String {
        let directory = tempfile::tempdir().unwrap();
        std::fs::write(directory.path().join("key.pem"), &self.private_pem).unwrap();
        run_openssl(directory.path(), "req -x509 -key key.pem -subj /CN=provider")
    }

    pub fn to_jwk(&self) -> Value {
        let mut jwk = Jwk::from_encoding_key(&self.key, self.header.alg).unwrap();
        jwk.common.key_id = self.header.kid.clone();
        json!(jwk)
    }
}

pub struct JwksServer {
    pub url: String,
    state: Arc<Mutex<JwksState>>,
    _server: MockServer,
}

#[derive(Default)]
struct JwksState {
    /// `None` makes requests hang.
    response: Option<(StatusCode, String)>,
    request_count: usize,
}

impl JwksServer {
    pub async fn start(jwks: &[Value]) -> Self {
        let state = Arc::<Mutex<JwksState>>::default();
        let router = Router::new().route("/keys", get(get_keys)).with_state(state.clone());
        let server = MockServer::start(router).await;
        let jwks_server = Self { url: format!("{}/keys", server.url), state, _server: server };
        jwks_server.publish_keys(jwks);
        jwks_server
    }

    pub fn publish_keys(&self, jwks: &[Value]) {
        self.set_response(200, &json!({"keys": jwks}).to_string());
    }

    pub fn set_response(&self, status: u16, body: &str) {
        self.state.lock().unwrap().response = Some((status.try_into().unwrap(), body.into()));
    }

    /// Makes further requests hang.
    pub fn stop_responding(&self) {
        self.state.lock().unwrap().response = None;
    }

    pub fn request_count(&self) -> usize {
        self.state.lock().unwrap().request_count
    }
}

async fn get_keys(State(state): State<Arc<Mutex<JwksState>>>) -> (StatusCode, String) {
    let response = {
        let mut state = state.lock().unwrap();
        state.request_count += 1;
        state.response.clone()
    };
    match response {
        Some(response) => response,
        None => std::future::pending().await,
    }
}
