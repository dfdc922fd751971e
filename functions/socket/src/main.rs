use std::process::ExitCode;

use aws_lambda_events::apigw::{ApiGatewayProxyResponse, ApiGatewayWebsocketProxyRequest};
use chat_rounds_shared::{Clock, lambda, service::Backend};
use chat_rounds_socket::{SocketEvent, get_status_code, handle_event};
use lambda_runtime::{LambdaEvent, Runtime, service_fn};

fn main() -> ExitCode {
    lambda::run_function(async |settings| {
        let backend = &Backend::new(settings, Clock::system())?;
        let handler = |event: LambdaEvent<_>| handle_request(backend, event.payload);
        Runtime::new(service_fn(handler)).run().await
    })
}

async fn handle_request(
    backend: &Backend,
    request: ApiGatewayWebsocketProxyRequest,
) -> Result<ApiGatewayProxyResponse, &'static str> {
    let context = &request.request_context;
    let socket_id = context.connection_id.as_deref().ok_or("the event has no `connectionId`")?;
    let event = match context.event_type.as_deref() {
        Some("CONNECT") => SocketEvent::Connect {
            ticket: request.query_string_parameters.first("ticket").unwrap_or_default(),
        },
        Some("MESSAGE") => SocketEvent::Frame { text: request.body.as_deref().unwrap_or_default() },
        Some("DISCONNECT") => SocketEvent::Disconnect,
        _ => return Err("`eventType` must be CONNECT, MESSAGE or DISCONNECT"),
    };
    let result = handle_event(backend, socket_id, event).await;

    let mut response = ApiGatewayProxyResponse::default();
    response.status_code = match event {
        // The client has been sent any error. For another status API Gateway would send a second one.
        SocketEvent::Frame { .. } => 200,
        SocketEvent::Connect { .. } | SocketEvent::Disconnect => get_status_code(&result).into(),
    };
    Ok(response)
}
