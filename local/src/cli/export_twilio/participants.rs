//! Decides who is the asker and who is the responder, which Twilio does not record.

use std::{collections::BTreeMap, path::Path};

use super::resources::{Message, Participant, Snapshot};
use crate::error::HarnessError;

/// The values of `--responder` and the lines of `--responders-file`.
pub struct ResponderPatterns(Vec<String>);

impl ResponderPatterns {
    pub fn load(mut patterns: Vec<String>, file: Option<&Path>) -> Result<Self, HarnessError> {
        if let Some(path) = file {
            let text = std::fs::read_to_string(path)
                .map_err(|error| HarnessError::ReadFile(path.into(), error))?;
            let lines = text.trim_start_matches('\u{feff}').lines().map(str::trim);
            patterns.extend(lines.filter(|line| !line.is_empty()).map(Into::into));
        }
        Ok(Self(patterns))
    }

    fn matches(&self, user_id: &str) -> bool {
        self.0.iter().any(|pattern| match pattern.strip_suffix('*') {
            Some(prefix) => user_id.starts_with(prefix),
            None => user_id == pattern,
        })
    }
}

/// Prefers the participant's id to `author`, which the sender of a message can set to any label.
pub fn get_author<'a>(snapshot: &'a Snapshot, message: &'a Message) -> &'a str {
    let is_sender = |participant: &&Participant| {
        participant.sid.is_some() && participant.sid == message.participant_sid
    };
    let sender_id = snapshot.participants.iter().find(is_sender).and_then(Participant::user_id);
    sender_id.or(message.author.as_deref()).filter(|id| !id.is_empty()).unwrap_or("system")
}

/// Returns the asker and the responder. The asker is the only current or former participant who is
/// not a responder. Of several responders, the one with the most messages is chosen.
pub fn assign_roles<'a>(
    snapshot: &'a Snapshot,
    patterns: &ResponderPatterns,
) -> Result<(&'a str, &'a str), String> {
    let participant_ids = snapshot.participants.iter().filter_map(Participant::user_id);
    let mut message_counts: BTreeMap<_, usize> = participant_ids.map(|id| (id, 0)).collect();
    for message in &snapshot.messages {
        // Twilio does not list a participant who has been removed, but their messages remain.
        let author = get_author(snapshot, message);
        if message.participant_sid.is_some() || patterns.matches(author) {
            *message_counts.entry(author).or_default() += 1;
        }
    }
    let (responders, askers): (Vec<&str>, Vec<&str>) =
        message_counts.keys().copied().partition(|id| patterns.matches(id));
    match (askers.as_slice(), responders.iter().max_by_key(|&id| message_counts[id])) {
        (&[asker], Some(&responder)) => Ok((asker, responder)),
        (_, None) => Err(format!("none of its participants matches --responder: {askers:?}")),
        ([], _) => Err(format!("all of its participants match --responder: {responders:?}")),
        _ => Err(format!("only one of {askers:?} can be the asker; add the rest to --responder")),
    }
}
