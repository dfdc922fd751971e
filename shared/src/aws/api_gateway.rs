//! The push transport of the Lambda functions: API Gateway's `@connections` API.
//!
//! A socket's id says which server holds it. API Gateway's ids are opaque, and requests for them are
//! signed. A harness serves the same API and uses the socket's URL in it as the id. That URL ends in
//! a secret, which takes the place of the signature.

use std::{
    error::Error,
    io,
    time::{Duration, SystemTime},
};

use bytes::Bytes;
use futures_util::future::BoxFuture;
use tokio::time::timeout;

use super::sigv4::{Signer, uri_encode};
use crate::{
    Settings, SettingsError,
    http_client::{
        HttpClient, HttpError, Method, RequestBuilder, StatusCode, Url, get_url_setting,
        send_with_retry,
    },
    push_transport::{DeliveryError, PushTransport, SocketUrl},
};

/// Timeout for one request, including its retry. It bounds how long a push delays a write's response.
const PUSH_TIMEOUT: Duration = Duration::from_secs(1);

pub struct ApiGatewayTransport {
    /// `None` without a stage URL, a region or credentials.
    stage: Option<Stage>,
    client: HttpClient,
}

struct Stage {
    url: Url,
    signer: Signer,
}

impl ApiGatewayTransport {
    pub fn new(settings: &Settings) -> Result<Self, SettingsError> {
        let default_url = SocketUrl::from_settings(settings)?.to_stage_url();
        let url = get_url_setting(settings, "SOCKET_POST_URL")?.or(default_url);
        let signer = Signer::from_settings("execute-api", settings);
        let stage = url.zip(signer).map(|(url, signer)| Stage { url, signer });
        Ok(Self { stage, client: HttpClient::new(settings)? })
    }

    async fn send_request(
        &self,
        method: Method,
        socket_id: &str,
        body: Bytes,
    ) -> Result<(), DeliveryError> {
        let request = self.build_request(method, socket_id, body)?;
        let result = timeout(PUSH_TIMEOUT, send_with_retry(request, |_| false)).await;
        match result.map(|response| response.map(|response| response.status())) {
            Ok(Ok(status)) if status.is_success() => Ok(()),
            Ok(Ok(StatusCode::GONE)) => Err(DeliveryError::Gone),
            Ok(Ok(status)) => {
                Err(DeliveryError::failed(format_args!("the @connections API returned {status}")))
            }
            // The harness has stopped, which closed its sockets.
            Ok(Err(error)) if is_harness_url(socket_id) && is_connection_refused(&error) => {
                Err(DeliveryError::Gone)
            }
            Ok(Err(error)) => Err(DeliveryError::failed(HttpError::from(error))),
            Err(_) => Err(DeliveryError::failed(format_args!(
                "the @connections API did not respond within {PUSH_TIMEOUT:?}"
            ))),
        }
    }

    fn build_request(
        &self,
        method: Method,
        socket_id: &str,
        body: Bytes,
    ) -> Result<RequestBuilder, DeliveryError> {
        if is_harness_url(socket_id) {
            return Ok(self.client.request(method, socket_id).body(body));
        }
        let Some(stage) = &self.stage else {
            return Err(DeliveryError::failed(
                "a push through API Gateway needs SOCKET_URL, AWS_REGION and AWS credentials",
            ));
        };
        let url = format_connection_url(&stage.url, socket_id);
        let signature = stage.signer.sign_headers(&method, &url, &body, SystemTime::now());
        let headers = signature.map_err(DeliveryError::failed)?;
        Ok(self.client.request(method, url).headers(headers).body(body))
    }
}

impl PushTransport for ApiGatewayTransport {
    fn send_frame<'a>(
        &'a self,
        socket_id: &'a str,
        frame: &'a Bytes,
    ) -> BoxFuture<'a, Result<(), DeliveryError>> {
        Box::pin(self.send_request(Method::POST, socket_id, frame.clone()))
    }

    fn close_socket<'a>(
        &'a self,
        socket_id: &'a str,
        last_frame: &'a Bytes,
    ) -> BoxFuture<'a, Result<(), DeliveryError>> {
        Box::pin(async move {
            self.send_frame(socket_id, last_frame).await?;
            self.send_request(Method::DELETE, socket_id, Bytes::new()).await
        })
    }
}

fn is_harness_url(socket_id: &str) -> bool {
    socket_id.contains("://")
}

fn format_connection_url(stage_url: &Url, socket_id: &str) -> String {
    format!("{}/@connections/{}", stage_url.as_str().trim_end_matches('/'), uri_encode(socket_id))
}

fn is_connection_refused(error: &(dyn Error + 'static)) -> bool {
    std::iter::successors(Some(error), |&error| error.source())
        .filter_map(|cause| cause.downcast_ref::<io::Error>())
        .any(|cause| cause.kind() == io::ErrorKind::ConnectionRefused)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn socket_id_is_one_encoded_path_segment() {
        let stage_url = Url::parse("https://api.example/live/").unwrap();
        assert_eq!(
            format_connection_url(&stage_url, "Qx7-b_/+="),
            "https://api.example/live/@connections/Qx7-b_%2F%2B%3D"
        );
    }

    #[test]
    fn only_requests_to_api_gateway_are_signed() {
        let settings = Settings::default()
            .with("SOCKET_URL", "wss://api.example/live")
            .with("AWS_REGION", "us-east-1")
            .with("AWS_ACCESS_KEY_ID", "key")
            .with("AWS_SECRET_ACCESS_KEY", "secret");
        let transport = ApiGatewayTransport::new(&settings).unwrap();
        let is_signed = |socket_id| {
            let request = transport.build_request(Method::POST, socket_id, Bytes::new()).unwrap();
            request.build().unwrap().headers().contains_key("authorization")
        };
        assert!(is_signed("Qx7="));
        assert!(!is_signed("http://127.0.0.1:8080/@connections/00ff"));
    }
}
