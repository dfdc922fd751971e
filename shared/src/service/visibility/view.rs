//! Decides whether a reader may see a conversation's events, and in how much detail.

use chat_rounds_schema::records::ConversationState;

use crate::auth::{Permission, Principal};

/// How much of an event a reader sees.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum View {
    /// The asker's, in which a note has no content and no author. A former responder also has it.
    Participant,
    /// The current responder's, which shows notes.
    Responder,
    /// Also shows an event's actor, and the original of a retracted message.
    Privileged,
}

impl View {
    /// Returns `None` if `principal` may not read the conversation. `can_read` in
    /// `lua/lib/permissions.lua` applies the same rule first, so that Redis reads no events for an
    /// outsider.
    pub fn for_conversation(state: &ConversationState, principal: Principal<'_>) -> Option<Self> {
        if principal.has_permission(Permission::ReadAll) {
            return Some(Self::Privileged);
        }
        let user_id = principal.user_id()?;
        state.is_participant(user_id).then(|| Self::for_user(state, user_id))
    }

    /// Returns the view of a user who lacks [`Permission::ReadAll`], for events that they may read.
    pub fn for_user(state: &ConversationState, user_id: &str) -> Self {
        let is_responder = !user_id.is_empty() && state.responder == user_id;
        if is_responder { Self::Responder } else { Self::Participant }
    }

    pub fn can_read_notes(self) -> bool {
        self != Self::Participant
    }
}

/// What an inbox's owner gets for one of its entries.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum InboxVisibility {
    /// The event, if it is still stored.
    Visible,
    /// The `assigned` event that replaced the owner as the responder. They get it even after it is
    /// erased, because their clients drop the conversation on it.
    Unassignment,
    Hidden,
}

/// An inbox keeps its entries when its owner stops being a participant. Of those, the owner gets
/// only the events that removed them from the conversation.
pub fn get_inbox_visibility(
    state: &ConversationState,
    owner_id: &str,
    seq: u32,
) -> InboxVisibility {
    if state.is_participant(owner_id) || seq == state.erased_seq {
        InboxVisibility::Visible
    } else if state.find_unassignment_seqs(owner_id).any(|end_seq| end_seq == seq) {
        InboxVisibility::Unassignment
    } else {
        InboxVisibility::Hidden
    }
}

#[cfg(test)]
mod tests {
    use chat_rounds_schema::{layout::List, records::AssignmentRecord};

    use super::*;
    use crate::{
        auth::{Identity, Role},
        model::{Tenant, UserId},
    };

    /// `doctor` replaced `nurse` at seq 4, and the conversation was erased at seq 9.
    fn build_state() -> ConversationState {
        let nurse = AssignmentRecord { end_seq: 4, responder: "nurse".into(), queue: "".into() };
        ConversationState {
            asker: "patient".into(),
            responder: "doctor".into(),
            past_assignments: List(vec![nurse]),
            erased_seq: 9,
            ..ConversationState::default()
        }
    }

    fn get_view(user_id: &str, role: Role) -> Option<View> {
        let identity = Identity {
            tenant: Tenant("clinic".into()),
            user_id: UserId(user_id.into()),
            role,
            queues: Vec::new(),
            auth_time: None,
            expires_at: 0,
        };
        View::for_conversation(&build_state(), Principal::User(&identity))
    }

    #[test]
    fn only_current_participants_and_privileged_roles_may_read() {
        assert_eq!(get_view("patient", Role::User), Some(View::Participant));
        assert_eq!(get_view("doctor", Role::DirectUser), Some(View::Responder));
        assert_eq!(get_view("nurse", Role::User), None);
        assert_eq!(get_view("outsider", Role::DirectUser), None);
        assert_eq!(get_view("outsider", Role::Reader), Some(View::Privileged));
        assert_eq!(get_view("outsider", Role::Admin), Some(View::Privileged));
    }

    #[test]
    fn former_responder_sees_only_their_unassignment_and_the_erasure() {
        use InboxVisibility::*;
        let state = build_state();
        let visibilities = [3, 4, 5, 9].map(|seq| get_inbox_visibility(&state, "nurse", seq));
        assert_eq!(visibilities, [Hidden, Unassignment, Hidden, Visible]);
        assert_eq!(get_inbox_visibility(&state, "doctor", 3), Visible);
    }
}
