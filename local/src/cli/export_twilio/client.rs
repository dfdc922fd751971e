//! Requests to Twilio. The credentials are sent only to the two configured origins.

use std::{fmt::Display, io::Write, time::Duration};

use chat_rounds_shared::{
    Settings, SettingsError,
    http_client::{HttpClient, HttpError, Response, StatusCode, Url, parse_secure_url, read_body},
};
use serde::{Deserialize, de::DeserializeOwned};

use super::resources::{Conversation, Sid};
use crate::{cli::retry::send_with_backoff, error::HarnessError};

const API_TIMEOUT: Duration = Duration::from_mins(1);
const MEDIA_TIMEOUT: Duration = Duration::from_mins(30);
const MAX_RESPONSE_BYTES: usize = 32 * 1024 * 1024;

pub struct TwilioClient {
    http_client: HttpClient,
    username: String,
    password: String,
    conversations_url: Url,
    media_url: Url,
    service_sid: Option<Sid>,
}

#[derive(Deserialize)]
struct Page<T> {
    #[serde(rename = "conversations", alias = "participants", alias = "messages")]
    items: Vec<T>,
    meta: PageMeta,
}

#[derive(Deserialize)]
struct PageMeta {
    next_page_url: Option<String>,
}

#[derive(Deserialize)]
struct MediaResource {
    links: MediaLinks,
}

#[derive(Deserialize)]
struct MediaLinks {
    content_direct_temporary: String,
}

impl TwilioClient {
    pub fn new(
        settings: &Settings,
        conversations_url: Url,
        media_url: Url,
        service_sid: Option<Sid>,
    ) -> Result<Self, SettingsError> {
        let get_pair = |username, password| settings.get(username).zip(settings.get(password));
        let (username, password) = get_pair("TWILIO_API_KEY", "TWILIO_API_SECRET")
            .or(get_pair("TWILIO_ACCOUNT_SID", "TWILIO_AUTH_TOKEN"))
            .ok_or_else(|| {
                let message =
                    "and TWILIO_AUTH_TOKEN, or TWILIO_API_KEY and TWILIO_API_SECRET, must be set";
                SettingsError::new("TWILIO_ACCOUNT_SID", message)
            })?;
        Ok(Self {
            http_client: HttpClient::new(settings)?,
            username: username.into(),
            password: password.into(),
            conversations_url,
            media_url,
            service_sid,
        })
    }

    pub fn build_conversations_url(&self, closed_only: bool) -> Url {
        let mut url = self.build_list_url("Conversations");
        if closed_only {
            url.query_pairs_mut().append_pair("State", "closed");
        }
        url
    }

    /// Fetches every page of a conversation's `Participants` or `Messages`.
    pub async fn fetch_children<T: DeserializeOwned>(
        &self,
        conversation_sid: &Sid,
        resource_name: &str,
    ) -> Result<Vec<T>, HarnessError> {
        let path = format!("Conversations/{conversation_sid}/{resource_name}");
        let (mut items, mut page_url) = (Vec::new(), Some(self.build_list_url(&path)));
        while let Some(url) = page_url {
            let (page_items, next_url) = self.fetch_page::<T>(url).await?;
            items.extend(page_items);
            page_url = next_url;
        }
        Ok(items)
    }

    /// Returns a page's items and the URL of the next page.
    pub async fn fetch_page<T: DeserializeOwned>(
        &self,
        url: Url,
    ) -> Result<(Vec<T>, Option<Url>), HarnessError> {
        let response = self.send_authenticated(&url).await?;
        let Page { items, meta } = parse_response(&url, response).await?;
        let next_url = meta.next_page_url.map(|text| {
            Url::parse(&text)
                .ok()
                .filter(|next_url| next_url.origin() == self.conversations_url.origin())
                .ok_or_else(|| create_error(&url, "`next_page_url` is not on --conversations-url"))
        });
        Ok((items, next_url.transpose()?))
    }

    /// Writes the media's content to `output`. Returns false if Twilio does not have it.
    pub async fn download_media(
        &self,
        conversation: &Conversation,
        media_sid: &Sid,
        output: &mut (impl Write + Send),
    ) -> Result<bool, HarnessError> {
        let service_sid = conversation.chat_service_sid.as_ref().or(self.service_sid.as_ref());
        let Some(service_sid) = service_sid else { return Ok(false) };
        let path = format!("v1/Services/{service_sid}/Media/{media_sid}");
        let url = append_path(&self.media_url, &path);
        let response = self.send_authenticated(&url).await?;
        if response.status() == StatusCode::NOT_FOUND {
            return Ok(false);
        }
        let MediaResource { links } = parse_response(&url, response).await?;
        let content_url = parse_secure_url(&links.content_direct_temporary)
            .ok_or_else(|| create_error(&url, "the content's URL is not HTTPS"))?;

        // The content's URL is presigned and on another host, so it gets no credentials.
        let build_request = || self.http_client.get(content_url.clone()).timeout(MEDIA_TIMEOUT);
        let convert_error =
            |error: HttpError| create_error(&url, format!("download failed: {error}"));
        let mut response = send_with_backoff(build_request).await.map_err(convert_error)?;
        if response.status() != StatusCode::OK {
            return Err(create_error(&url, format!("the download returned {}", response.status())));
        }
        while let Some(chunk) =
            response.chunk().await.map_err(|error| convert_error(error.into()))?
        {
            output.write_all(&chunk)?;
        }
        Ok(true)
    }

    fn build_list_url(&self, path: &str) -> Url {
        let path = match &self.service_sid {
            Some(service_sid) => format!("v1/Services/{service_sid}/{path}"),
            None => format!("v1/{path}"),
        };
        let mut url = append_path(&self.conversations_url, &path);
        url.set_query(Some("PageSize=100"));
        url
    }

    async fn send_authenticated(&self, url: &Url) -> Result<Response, HarnessError> {
        let build_request = || {
            let request = self.http_client.get(url.clone()).timeout(API_TIMEOUT);
            request.basic_auth(&self.username, Some(&self.password))
        };
        send_with_backoff(build_request).await.map_err(|error| create_error(url, error))
    }
}

fn append_path(base_url: &Url, path: &str) -> Url {
    let mut url = base_url.clone();
    url.set_path(&format!("{}/{path}", base_url.path().trim_end_matches('/')));
    url
}

async fn parse_response<T: DeserializeOwned>(
    url: &Url,
    response: Response,
) -> Result<T, HarnessError> {
    match response.status() {
        StatusCode::OK => {}
        StatusCode::UNAUTHORIZED => return Err(create_error(url, "401; check the credentials")),
        status => return Err(create_error(url, status)),
    }
    let body = read_body(response, MAX_RESPONSE_BYTES).await;
    serde_json::from_slice(&body.map_err(|error| create_error(url, error))?).map_err(|error| {
        // serde's own message could quote message text.
        let (line, column) = (error.line(), error.column());
        create_error(url, format!("unexpected JSON at line {line}, column {column}"))
    })
}

fn create_error(url: &Url, cause: impl Display) -> HarnessError {
    HarnessError::Export(format!("GET {}: {cause}", url.path()))
}
