//! The printable page. Askama escapes every value that `templates/transcript.html` prints.

use std::{io::Cursor, num::NonZero};

use askama::Template;
use chat_rounds_shared::model::{CloseReason, Time};

use super::{
    content::{Category, EntryKind, Transcript, replace_control_characters},
    labels::Labels,
    request::Language,
};

#[derive(Template)]
#[template(path = "transcript.html")]
struct Page<'a> {
    transcript: &'a Transcript<'a>,
    labels: &'static Labels,
}

/// Returns `None` if the page would exceed `max_bytes`.
pub fn render_html(
    transcript: &Transcript<'_>,
    language: Language,
    max_bytes: usize,
) -> Option<String> {
    // A fixed buffer stops the rendering early: escaping can multiply the size of the text by five.
    let mut buffer = Cursor::new(vec![0; max_bytes].into_boxed_slice());
    Page { transcript, labels: language.get_labels() }.write_into(&mut buffer).ok()?;
    let page = str::from_utf8(&buffer.get_ref()[..buffer.position() as usize]).ok()?;
    Some(replace_control_characters(page)).filter(|page| page.len() <= max_bytes)
}

impl Page<'_> {
    fn is_direct(&self) -> bool {
        self.transcript.conversation.expires_at.is_none()
    }

    fn get_title(&self) -> &'static str {
        if self.is_direct() { self.labels.direct_title } else { self.labels.consultation_title }
    }

    /// Includes the offset, because a local time occurs twice when daylight saving time ends.
    fn format_time(&self, time: &Time) -> String {
        self.transcript.to_zoned(*time).strftime("%Y-%m-%d %H:%M:%S %:z").to_string()
    }

    fn format_duration(&self, seconds: &NonZero<u64>) -> String {
        let seconds = seconds.get();
        format!("{}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60)
    }

    fn describe_outcome(&self) -> &'static str {
        match self.transcript.conversation.close_reason {
            None => self.labels.is_open,
            Some(CloseReason::Ended) => self.labels.ended,
            Some(CloseReason::Expired) => self.labels.expired,
            Some(CloseReason::Unanswered) => self.labels.unanswered,
        }
    }
}
