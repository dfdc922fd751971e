//! A valid sample request for each route.

use chat_rounds_tests::*;

#[derive(Clone, Copy, Debug)]
pub struct Route {
    pub method: &'static str,
    pub path: &'static str,
    pub body: &'static str,
}

impl Route {
    pub const fn new(method: &'static str, path: &'static str, body: &'static str) -> Self {
        Self { method, path, body }
    }
}

pub const OPEN: Route =
    Route::new("PUT", "/v1/conversations/consult", r#"{"asker":"patient","responder":"doctor"}"#);
pub const SEND: Route = Route::new(
    "POST",
    "/v1/messages",
    r#"{"to":"doctor","conversation":"consult","messages":[{"id":"m","body":"Hello"}]}"#,
);
pub const GRANT: Route =
    Route::new("POST", "/v1/conversations/consult/grants", r#"{"id":"g","rounds":1}"#);
pub const READ: Route = Route::new("POST", "/v1/conversations/consult/read", r#"{"up_to":1}"#);
pub const ASSIGN: Route = Route::new(
    "POST",
    "/v1/conversations/consult/assign",
    r#"{"id":"a","responder":"nurse","replaces":"doctor"}"#,
);
pub const NOTICE: Route = Route::new(
    "POST",
    "/v1/conversations/consult/notices",
    r#"{"id":"n","author":"bot","body":"Hello"}"#,
);
pub const NOTE: Route = Route::new(
    "POST",
    "/v1/conversations/consult/notes",
    r#"{"id":"note","author":"bot","body":"Hello"}"#,
);
pub const CLAIM: Route =
    Route::new("POST", "/v1/queues/skin/claim", r#"{"id":"c","responder":"nurse"}"#);
pub const LIST_QUEUES: Route = Route::new("GET", "/v1/queues", "");
pub const RETRACT: Route = Route::new("POST", "/v1/conversations/consult/retract", r#"{"seq":2}"#);
pub const CLOSE: Route = Route::new("POST", "/v1/conversations/consult/close", "");
pub const ERASE: Route = Route::new("DELETE", "/v1/conversations/consult", "");
pub const ERASE_USER: Route = Route::new("PUT", "/v1/erasures/e", r#"{"user":"nobody"}"#);
pub const SET_POLICY: Route = Route::new("PATCH", "/v1/policy", r#"{"rounds":6}"#);
pub const CREATE_UPLOAD: Route = Route::new(
    "POST",
    "/v1/conversations/consult/files",
    r#"{"id":"f","name":"a.txt","content_type":"text/plain","size":1,
        "sha256":"ca978112ca1bbdcafac231b39a23dc4da786eff8147c4e72b9807785afee48bb"}"#,
);
pub const DOWNLOAD: Route = Route::new("GET", "/v1/conversations/consult/files/f", "");
pub const TICKET: Route = Route::new("POST", "/v1/sockets", "");
pub const TYPING: Route = Route::new("POST", "/v1/conversations/consult/typing", "");
pub const IMPORT: Route = Route::new("POST", "/v1/imports", r#"{"conversations":[]}"#);
pub const IMPORT_PART: Route = Route::new(
    "POST",
    "/v1/imports/parts",
    r#"{"conversation":"consult","asker":"patient","index":0,"messages":[],
        "digest":"ca978112ca1bbdcafac231b39a23dc4da786eff8147c4e72b9807785afee48bb"}"#,
);
pub const POLICY: Route = Route::new("GET", "/v1/policy", "");
pub const INBOX: Route = Route::new("GET", "/v1/inbox", "");
pub const FEED: Route = Route::new("GET", "/v1/feed", "");
pub const LIST: Route = Route::new("GET", "/v1/conversations", "");
pub const STATE: Route = Route::new("GET", "/v1/conversations/consult", "");
pub const HISTORY: Route = Route::new("GET", "/v1/conversations/consult/events", "");
pub const SEARCH: Route = Route::new("POST", "/v1/search", r#"{"query":"cough"}"#);
pub const TRANSCRIPT: Route =
    Route::new("POST", "/v1/conversations/consult/transcript", r#"{"format":"fhir"}"#);

/// One request for each route that needs a token. A test in `http::responses` compares this list
/// with the routing table.
pub const ROUTES: &[Route] = &[
    OPEN,
    SEND,
    GRANT,
    READ,
    STATE,
    HISTORY,
    SEARCH,
    TRANSCRIPT,
    LIST,
    INBOX,
    FEED,
    POLICY,
    SET_POLICY,
    NOTICE,
    NOTE,
    CLAIM,
    LIST_QUEUES,
    TICKET,
    TYPING,
    RETRACT,
    ASSIGN,
    CREATE_UPLOAD,
    DOWNLOAD,
    IMPORT,
    IMPORT_PART,
    CLOSE,
    ERASE,
    ERASE_USER,
];

pub async fn call_route(user: &User, route: Route) -> TestResponse {
    user.call_raw(route.method, route.path, route.body).await
}
