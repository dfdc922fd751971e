//! Checks that a new message is pushed to a socket.

use base64::{Engine, prelude::BASE64_STANDARD};
use chat_rounds_shared::{
    http_client::{Method, StatusCode, header},
    random::generate_random_bytes,
};
use futures_util::{SinkExt, StreamExt};
use serde_json::{Value, json};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio_websockets::{ClientBuilder, Message, WebSocketStream};

use super::{
    client::{ApiClient, BufferedResponse, build_transport_error, get_required_string},
    consultation::Consultation,
    report::{StepError, StepResult},
};

const MESSAGE_ID: &str = "by socket";

pub async fn check_socket_delivery(consultation: &Consultation<'_>) -> StepResult {
    let client = consultation.client;
    let ticket = client
        .send_request(Method::POST, "/v1/sockets", None)
        .await?
        .into_json_if_deployed("Push is not deployed, so clients poll.")?;
    let mut socket = connect_socket(client, get_required_string(&ticket, "/url")?).await?;

    let sync_request = json!({"after": consultation.get_latest_cursor().await?});
    socket.send(Message::text(sync_request.to_string())).await.map_err(build_socket_error)?;
    let first_page = wait_for_page(&mut socket, |_| true);
    client.run_with_timeout("The socket returned no page", first_page).await?;

    consultation.send_question(MESSAGE_ID).await?;
    let pushed_page =
        wait_for_page(&mut socket, |page| consultation.is_message_in_page(MESSAGE_ID, page));
    client
        .run_with_timeout("The socket responds, but the message was not pushed", pushed_page)
        .await?;
    // The message has arrived, so an error while closing does not fail the step.
    let _ = tokio::time::timeout(client.timeout, socket.close()).await;
    Ok(())
}

/// Sends the handshake through the HTTP client, to use its TLS configuration and its timeout.
async fn connect_socket(
    client: &ApiClient,
    url: &str,
) -> StepResult<WebSocketStream<impl AsyncRead + AsyncWrite + Unpin + use<>>> {
    const REQUEST_LABEL: &str = "The WebSocket handshake";
    let map_error = |error| build_transport_error(REQUEST_LABEL, error);
    let request = client
        .build_unauthenticated_request(Method::GET, &url.replacen("ws", "http", 1))
        .header(header::CONNECTION, "upgrade")
        .header(header::UPGRADE, "websocket")
        .header(header::SEC_WEBSOCKET_VERSION, "13")
        .header(header::SEC_WEBSOCKET_KEY, BASE64_STANDARD.encode(generate_random_bytes::<16>()));
    let response = request.send().await.map_err(map_error)?;
    if response.status() != StatusCode::SWITCHING_PROTOCOLS {
        let response = BufferedResponse::read(REQUEST_LABEL, response).await?;
        return Err(StepError::failed(response.format_summary()));
    }
    let connection = response.upgrade().await.map_err(map_error)?;
    Ok(ClientBuilder::new().take_over(connection))
}

/// Reads frames until a page satisfies `is_expected`.
async fn wait_for_page(
    socket: &mut WebSocketStream<impl AsyncRead + AsyncWrite + Unpin>,
    is_expected: impl Fn(&Value) -> bool,
) -> StepResult {
    while let Some(message) = socket.next().await {
        let message = message.map_err(build_socket_error)?;
        let frame: Value = serde_json::from_slice(message.as_payload()).unwrap_or_default();
        if frame["type"] == "page" && is_expected(&frame) {
            return Ok(());
        }
        // API Gateway sends a frame with a `message` when the function fails.
        if frame["type"] == "error" || frame["type"] == "closing" || frame["message"].is_string() {
            return Err(StepError::failed(format!("The socket received {frame}")));
        }
    }
    Err(StepError::failed("The socket was closed."))
}

fn build_socket_error(error: tokio_websockets::Error) -> StepError {
    StepError::failed(format!("The socket failed: {error}."))
}
