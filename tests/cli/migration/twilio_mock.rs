//! A mock of Twilio's Conversations, media and content hosts, which serves `twilio_account.json`.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
};

use axum::{
    Json, Router,
    extract::State,
    http::{StatusCode, request::Parts},
    response::{IntoResponse, Response},
};
use chat_rounds_tests::MockServer;
use serde_json::{Value, json};

/// Below the `PageSize` that the client requests, so that every list has several pages.
const PAGE_SIZE: usize = 2;
/// `account:token` in Base64.
const AUTHORIZATION: &str = "Basic YWNjb3VudDp0b2tlbg==";

pub struct TwilioMock {
    pub api: MockServer,
    pub media: MockServer,
    pub content: MockServer,
    pub state: Arc<Mutex<MockState>>,
}

#[derive(Default)]
pub struct MockState {
    /// `conversations`, and `participants` and `messages` by the conversation's SID.
    pub account: Value,
    /// The content of each file, by its SID.
    pub files: HashMap<String, Vec<u8>>,
    /// The paths of the requests so far.
    pub request_paths: Vec<String>,
    /// The next request whose path contains this text gets this status.
    pub next_fault: Option<(String, u16)>,
    /// The origin in `next_page_url`, if it is not the request's own.
    pub next_page_origin: Option<String>,
    content_origin: String,
}

impl TwilioMock {
    pub async fn start() -> Self {
        let account = serde_json::from_str(include_str!("twilio_account.json")).unwrap();
        let state = Arc::new(Mutex::new(MockState { account, ..MockState::default() }));
        let start_server =
            || MockServer::start(Router::new().fallback(respond).with_state(state.clone()));
        let (api, media, content) = tokio::join!(start_server(), start_server(), start_server());
        state.lock().unwrap().content_origin = content.url.clone();
        Self { api, media, content, state }
    }
}

async fn respond(State(state): State<Arc<Mutex<MockState>>>, request: Parts) -> Response {
    let (mut state, path) = (state.lock().unwrap(), request.uri.path());
    state.request_paths.push(path.into());
    let origin = format!("http://{}", request.headers["host"].to_str().unwrap());
    let expected_authorization = (origin != state.content_origin).then_some(AUTHORIZATION);
    if request.headers.get("authorization").map(|value| value.to_str().unwrap())
        != expected_authorization
    {
        return StatusCode::UNAUTHORIZED.into_response();
    }
    if let Some((_, status)) = state.next_fault.take_if(|(text, _)| path.contains(&*text)) {
        return StatusCode::from_u16(status).unwrap().into_response();
    }
    let query = request.uri.query().unwrap_or_default();
    let (key, items) = match path.split('/').skip(1).collect::<Vec<_>>()[..] {
        ["content", sid] => return state.files[sid].clone().into_response(),
        ["v1", "Services", _, "Media", sid] if state.files.contains_key(sid) => {
            let url = format!("{}/content/{sid}", state.content_origin);
            return Json(json!({"sid": sid, "links": {"content_direct_temporary": url}}))
                .into_response();
        }
        ["v1", "Conversations"] | ["v1", "Services", _, "Conversations"] => {
            ("conversations", &state.account["conversations"])
        }
        [.., "Conversations", sid, "Participants"] => {
            ("participants", &state.account["participants"][sid])
        }
        [.., "Conversations", sid, "Messages"] => ("messages", &state.account["messages"][sid]),
        _ => return StatusCode::NOT_FOUND.into_response(),
    };
    let parameters: HashMap<_, _> = form_urlencoded::parse(query.as_bytes()).collect();
    let state_filter =
        parameters.get("State").map_or(String::new(), |value| format!("&State={value}"));
    let matches_filter =
        |item: &&Value| parameters.get("State").is_none_or(|value| item["state"] == **value);
    let items: Vec<_> = items.as_array().unwrap().iter().filter(matches_filter).collect();
    let page: usize = parameters.get("Page").map_or(0, |page| page.parse().unwrap());
    let next_page_url = ((page + 1) * PAGE_SIZE < items.len()).then(|| {
        let origin = state.next_page_origin.as_ref().unwrap_or(&origin);
        format!("{origin}{path}?PageSize={PAGE_SIZE}&Page={}{state_filter}", page + 1)
    });
    let meta =
        json!({"page": page, "page_size": PAGE_SIZE, "key": key, "next_page_url": next_page_url});
    Json(json!({key: items.chunks(PAGE_SIZE).nth(page).unwrap_or_default(), "meta": meta}))
        .into_response()
}
