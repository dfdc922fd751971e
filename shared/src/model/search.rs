//! The request and the response of a search.

use serde::{Deserialize, Deserializer, Serialize, de};
use utoipa::ToSchema;

use super::{ConversationId, Event, JsonItems, Limit, SizeLimits, Time, UserId};

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct SearchRequest {
    /// Up to 16 terms, separated by whitespace, all of which must match. A term in Chinese,
    /// Japanese, Korean or Thai matches as a substring, and any other at the start of a word.
    #[schema(min_length = 1, max_length = 256)]
    pub query: String,
    /// Only the conversations of this asker.
    pub asker: Option<UserId>,
    pub conversation: Option<ConversationId>,
    /// Only the events at or after this RFC 3339 time.
    #[serde(default, deserialize_with = "deserialize_time")]
    pub since: Option<Time>,
    /// Only the events before this RFC 3339 time.
    #[serde(default, deserialize_with = "deserialize_time")]
    pub until: Option<Time>,
    /// The default is 20. A page has at most 100 results.
    pub limit: Option<Limit>,
    /// The previous page's `next_page`.
    pub page: Option<String>,
}

impl SizeLimits for SearchRequest {}

impl SearchRequest {
    pub(crate) fn resolve_page_size(&self) -> usize {
        self.limit.map_or(20, |Limit(requested)| requested.min(100) as usize)
    }
}

/// Rounds up to a millisecond, the precision of an event's time, and clamps to the epoch.
fn deserialize_time<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Time>, D::Error> {
    let Some(text) = Option::<String>::deserialize(deserializer)? else { return Ok(None) };
    let time: jiff::Timestamp = text.parse().map_err(|_| {
        de::Error::custom("expected an RFC 3339 time with an offset, such as 2027-03-01T00:00:00Z")
    })?;
    Ok(Some(Time((time.as_nanosecond().max(0) as u128).div_ceil(1_000_000) as u64)))
}

#[derive(Default, Serialize, ToSchema)]
pub struct SearchPage {
    /// Newest first.
    #[schema(value_type = Vec<SearchResult>)]
    pub results: JsonItems,
    /// `null` on the last page.
    #[schema(required)]
    pub next_page: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub struct SearchResult<'a> {
    /// A message, a notice or a note, as the history returns it.
    pub event: Event<'a>,
    /// The text around the first match, in the body or else in a file name.
    pub snippet: Vec<SnippetPart>,
}

#[derive(Serialize, ToSchema)]
pub struct SnippetPart {
    /// Plain text.
    pub text: String,
    #[serde(rename = "match")]
    pub is_match: bool,
}
