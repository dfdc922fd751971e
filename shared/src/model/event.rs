//! Events, as the API returns them and the archive receives them.

use serde::Serialize;
use serde_json::value::RawValue;
use utoipa::ToSchema;

use super::{AppData, Attachment, CloseReason, ParticipantRole, Time};

/// One entry in a conversation's history. Clients must ignore unknown kinds and fields.
#[derive(Serialize, ToSchema)]
pub struct Event<'a> {
    pub conversation: &'a str,
    pub seq: u32,
    #[serde(flatten)]
    pub kind: EventKind<'a>,
    pub at: Time,
    /// The participant to whom the event is attributed.
    #[schema(required)]
    pub from: Option<&'a str>,
    /// The conversation's value after this event.
    #[schema(required)]
    pub rounds_left: Option<u32>,
    /// The conversation's value after this event.
    #[schema(required)]
    pub expires_at: Option<Time>,
    /// The conversation's value after this event.
    pub reply_invited: bool,
    /// Only for the archive. Always false in events stored in format 1.
    #[serde(skip)]
    pub spent_round: bool,
    /// The admin who caused the event, or whoever retracted a note. Only admins receive it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub actor: Option<&'a str>,
}

#[derive(Serialize, ToSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum EventKind<'a> {
    Opened {
        #[schema(required)]
        asker: Option<&'a str>,
        #[schema(required)]
        responder: Option<&'a str>,
        #[schema(required)]
        queue: Option<&'a str>,
        #[schema(value_type = Option<AppData>, required)]
        metadata: Option<&'a RawValue>,
    },
    Message {
        #[schema(required)]
        to: Option<&'a str>,
        id: &'a str,
        r#type: &'a str,
        #[serde(flatten)]
        content: MessageContent<'a>,
        free: bool,
        /// The `seq` of the message that this one corrects.
        #[schema(required)]
        replaces: Option<u32>,
    },
    Granted {
        id: &'a str,
        rounds: u64,
        extend_seconds: u64,
    },
    Read {
        up_to: u64,
    },
    Closed {
        /// One of `CloseReason`, or a reason that is newer than this document.
        #[schema(value_type = String)]
        reason: CloseReason,
        /// Whether a round was ever spent. Use it to decide on a refund.
        answered: bool,
        rounds_used: u32,
        #[schema(required)]
        waiting_on: Option<ParticipantRole>,
    },
    Erased,
    /// A user who is `replaces` and not `responder` has lost access to the conversation.
    Assigned {
        #[schema(required)]
        asker: Option<&'a str>,
        #[schema(required)]
        responder: Option<&'a str>,
        #[schema(required)]
        queue: Option<&'a str>,
        #[schema(required)]
        replaces: Option<&'a str>,
        #[schema(value_type = Option<AppData>, required)]
        metadata: Option<&'a RawValue>,
    },
    Retracted {
        /// The `seq` of the message, notice or note.
        target: u32,
        /// The round that the target spent has been returned.
        round_voided: bool,
    },
    Notice {
        id: &'a str,
        author: &'a str,
        #[serde(flatten)]
        content: MessageContent<'a>,
    },
    Expiring,
    /// For the responder, admins and readers. The asker's copy has no `id`, author or content, and
    /// apps show nothing for it.
    Note {
        #[schema(required)]
        id: Option<&'a str>,
        /// An admin's label. The responder's note has `from` instead.
        #[schema(required)]
        author: Option<&'a str>,
        #[serde(flatten)]
        content: MessageContent<'a>,
    },
}

impl EventKind<'_> {
    pub const NAMES: &'static [&'static str] = &[
        "opened",
        "message",
        "granted",
        "read",
        "closed",
        "erased",
        "assigned",
        "retracted",
        "notice",
        "expiring",
        "note",
    ];

    pub fn name(&self) -> &'static str {
        match self {
            Self::Opened { .. } => "opened",
            Self::Message { .. } => "message",
            Self::Granted { .. } => "granted",
            Self::Read { .. } => "read",
            Self::Closed { .. } => "closed",
            Self::Erased => "erased",
            Self::Assigned { .. } => "assigned",
            Self::Retracted { .. } => "retracted",
            Self::Notice { .. } => "notice",
            Self::Expiring => "expiring",
            Self::Note { .. } => "note",
        }
    }
}

/// The content of a message or a notice. It is empty after a retraction.
#[derive(Serialize, ToSchema)]
#[schema(as = Words)]
pub struct MessageContent<'a> {
    #[serde(flatten)]
    pub visible: ContentFields<'a>,
    pub retracted: bool,
    /// The retracted content. Only admins and readers receive it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub original: Option<ContentFields<'a>>,
}

/// The body, data and files of a message or a notice.
#[derive(Default, Serialize, ToSchema)]
#[schema(as = Original)]
pub struct ContentFields<'a> {
    pub body: &'a str,
    #[schema(value_type = Option<AppData>, required)]
    pub data: Option<&'a RawValue>,
    /// A notice has files only if it was imported.
    pub files: Vec<Attachment<'a>>,
}

impl<'a> Event<'a> {
    /// Returns the body and the file names that the recipient of this event may read.
    pub fn list_searchable_fields(&self) -> Vec<&'a str> {
        let (EventKind::Message { content, .. }
        | EventKind::Notice { content, .. }
        | EventKind::Note { content, .. }) = &self.kind
        else {
            return Vec::new();
        };
        let ContentFields { body, files, .. } =
            content.original.as_ref().unwrap_or(&content.visible);
        [*body].into_iter().chain(files.iter().map(|file| file.name)).collect()
    }

    /// The files that the recipient of this event may download.
    pub fn files(&self) -> &[Attachment<'a>] {
        match &self.kind {
            EventKind::Message { content, .. } | EventKind::Notice { content, .. } => {
                &content.original.as_ref().unwrap_or(&content.visible).files
            }
            _ => &[],
        }
    }
}

impl<'a> MessageContent<'a> {
    pub(crate) fn new(fields: ContentFields<'a>, retracted: bool, include_original: bool) -> Self {
        if retracted {
            Self {
                visible: ContentFields::default(),
                retracted,
                original: include_original.then_some(fields),
            }
        } else {
            Self { visible: fields, retracted, original: None }
        }
    }

    /// Returns the content as it was sent, or empty content if the recipient may not read that.
    pub fn into_original(self) -> ContentFields<'a> {
        self.original.unwrap_or(self.visible)
    }
}
