//! The fields of Twilio's Conversations v1 resources that the export uses. Twilio's schema allows
//! `null` in nearly all of them.

use std::{fmt, str::FromStr};

use chat_rounds_shared::model::PreciseTime;
use serde::{Deserialize, Serialize};

/// The id of a Twilio resource. It is validated, because it becomes part of URLs and file names.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Sid(String);

impl TryFrom<String> for Sid {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let is_valid = text.len() == 34 && text.bytes().all(|byte| byte.is_ascii_alphanumeric());
        is_valid.then_some(Self(text)).ok_or("expected a SID of 34 letters and digits")
    }
}

impl FromStr for Sid {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        text.to_owned().try_into()
    }
}

impl fmt::Display for Sid {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Conversation {
    pub sid: Sid,
    pub chat_service_sid: Option<Sid>,
    pub unique_name: Option<String>,
    pub friendly_name: Option<String>,
    /// A string that holds JSON.
    pub attributes: Option<String>,
    pub state: Option<String>,
    pub date_created: Option<PreciseTime>,
    pub date_updated: Option<PreciseTime>,
}

impl Conversation {
    /// Twilio accepts no new messages in a closed conversation, and cannot reopen it.
    pub fn is_closed(&self) -> bool {
        self.state.as_deref() == Some("closed")
    }
}

#[derive(Serialize, Deserialize)]
pub struct Participant {
    pub sid: Option<Sid>,
    /// `None` for SMS and WhatsApp.
    pub identity: Option<String>,
    pub messaging_binding: Option<MessagingBinding>,
}

#[derive(Serialize, Deserialize)]
pub struct MessagingBinding {
    pub address: Option<String>,
}

impl Participant {
    pub fn user_id(&self) -> Option<&str> {
        self.identity.as_deref().or_else(|| self.messaging_binding.as_ref()?.address.as_deref())
    }
}

#[derive(Serialize, Deserialize)]
pub struct Message {
    pub sid: Sid,
    /// Increases with each message, with gaps.
    pub index: u64,
    pub author: Option<String>,
    /// `None` in a system message.
    pub participant_sid: Option<Sid>,
    pub body: Option<String>,
    media: Option<Vec<Media>>,
    /// A string that holds JSON.
    pub attributes: Option<String>,
    pub date_created: Option<PreciseTime>,
}

impl Message {
    pub fn media(&self) -> &[Media] {
        self.media.as_deref().unwrap_or_default()
    }
}

#[derive(Serialize, Deserialize)]
pub struct Media {
    pub sid: Sid,
    pub content_type: Option<String>,
    pub filename: Option<String>,
}

/// Everything that was downloaded for one conversation, except its media.
#[derive(Serialize, Deserialize)]
pub struct Snapshot {
    pub conversation: Conversation,
    pub participants: Vec<Participant>,
    pub messages: Vec<Message>,
}
