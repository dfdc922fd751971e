//! Moves the events that were written after the loss behind the restored ones.
//!
//! They were written in ignorance of the restored events, which take precedence. What a user wrote is
//! retained unless it repeats a restored event or its consultation is erased. `lua/lib/replay.lua`
//! then applies the round rule to it again.

use std::collections::{HashMap, HashSet};

use chat_rounds_schema::{
    constants::{ASKER, CLOSE_REASON_ENDED, NO_ROLE, RESPONDER},
    keys,
    layout::Layout,
    records::{ConversationState, EventHeader, StoredReceipt},
    scripts::recovery::ReplayedEvent,
};

use super::{
    replayed_event::{ReplayBatch, build_replayed_event, get_sender},
    staging::STAGED_ID,
};
use crate::{
    Result,
    db::{
        idempotency::derive_void_key,
        stored_event::{EventContent, EventPayload, StoredEvent},
    },
    service::{RequestContext, history::look_up_events},
};

pub(super) struct Rebase<'a> {
    context: RequestContext<'a>,
    /// The staged state. Its participants follow the new events, and the scripts update the rest.
    pub state: ConversationState,
    pub batch: ReplayBatch,
    /// The last event from the archive.
    pub restored_seq: u32,
    /// A void's idempotency key derives from its answer's seq, which a restored answer may have now.
    pub stale_void_keys: Vec<Vec<u8>>,
    common_seq: u32,
    /// The last event of the live conversation that has been added.
    added_seq: u32,
    /// The seq that each new event has now, by its old one.
    new_seqs: HashMap<u32, u32>,
    responder: String,
    is_closed: bool,
    is_erased: bool,
    retracted_seqs: HashSet<u32>,
}

impl<'a> Rebase<'a> {
    pub fn new(context: RequestContext<'a>, state: ConversationState, common_seq: u32) -> Self {
        Self {
            context,
            batch: ReplayBatch::default(),
            restored_seq: state.last_seq,
            stale_void_keys: Vec::new(),
            common_seq,
            added_seq: common_seq,
            new_seqs: HashMap::new(),
            responder: state.responder.clone(),
            is_closed: state.closed_seq > 0,
            is_erased: state.erased_seq > 0,
            retracted_seqs: HashSet::new(),
            state,
        }
    }

    /// Adds an erasure, after `closed` if the consultation is open.
    pub fn add_erasure(&mut self, created_at: u64, actor: Option<&str>) -> Result<()> {
        let closing = (!self.state.is_direct() && !self.is_closed).then_some(EventPayload::Closed);
        for payload in closing.into_iter().chain([EventPayload::Erased]) {
            let header = EventHeader { created_at, ..EventHeader::default() };
            let event = StoredEvent { header, content: EventContent { actor, payload } };
            let replayed = build_replayed_event(&event, &self.state)?;
            self.append(replayed, event);
        }
        Ok(())
    }

    /// Adds the new events of the conversation that has the state `live`, apart from those that an
    /// earlier call added.
    pub async fn add_new_events(
        &mut self,
        conversation_id: &str,
        live: &ConversationState,
    ) -> Result<()> {
        while self.added_seq < live.last_seq {
            let (context, range) =
                (self.context.with_new_deadline(), (self.added_seq, live.last_seq + 1));
            let page = look_up_events(context, conversation_id, range, false).await?.events;
            let last_seq = page.last().and_then(|event| StoredEvent::decode_seq(event));
            self.added_seq = last_seq.unwrap_or(live.last_seq);
            for encoded in &page {
                self.add_event(StoredEvent::decode(encoded)?, live).await?;
            }
        }
        Ok(())
    }

    /// Adds a new event of the conversation that has the state `live`, unless it is to be dropped.
    async fn add_event(
        &mut self,
        mut event: StoredEvent<'_>,
        live: &ConversationState,
    ) -> Result<()> {
        let (old_seq, sender) = (event.header.seq, get_sender(&event, live));
        if let EventPayload::Retracted { target, round_voided: true } = event.content.payload
            && target > self.common_seq
        {
            self.stale_void_keys.push(derive_void_key(target).into());
        }
        if let EventPayload::Erased = event.content.payload {
            self.remove_erased_participants(live);
            return self.add_erasure(event.header.created_at, event.content.actor);
        }
        if (self.is_erased && !self.state.is_direct())
            || !self.update_payload(&mut event, live).await?
        {
            return Ok(());
        }
        // Built before the event is converted, so that a retry of its request is still a duplicate.
        let mut replayed = build_replayed_event(&event, live)?;
        if let Some(seq) = self.find_duplicate(&replayed).await? {
            self.new_seqs.insert(old_seq, seq);
            return Ok(());
        }
        if let EventPayload::Message { .. } = event.content.payload {
            self.restore_direct_participants(live);
        }
        let seq = self.get_next_seq();
        self.batch.add_files(&event, sender, seq);
        replayed.role = self.find_role(sender);
        if replayed.role == NO_ROLE && !sender.is_empty() {
            // The sender has lost their role. An event has only a role, which would now name the new
            // responder as its author.
            event.content.payload = match event.content.payload {
                EventPayload::Message { id, body, data, files, .. } => {
                    replayed.kind = "notice".into();
                    EventPayload::Notice { id, author: sender, body, data, files }
                }
                EventPayload::Note { id, body, data, .. } => {
                    EventPayload::Note { id, author: Some(sender), body, data }
                }
                EventPayload::Read { .. } => return Ok(()),
                payload => payload,
            };
        }
        self.new_seqs.insert(old_seq, seq);
        self.append(replayed, event);
        Ok(())
    }

    /// Updates the seqs that the payload refers to. Returns false if the event is to be dropped.
    async fn update_payload(
        &mut self,
        event: &mut StoredEvent<'_>,
        live: &ConversationState,
    ) -> Result<bool> {
        Ok(match &mut event.content.payload {
            EventPayload::Message { replaces, .. } => {
                *replaces = replaces.and_then(|seq| self.find_new_seq(seq));
                true
            }
            // A later mark would also cover restored messages that the reader has not seen.
            EventPayload::Read { up_to } => *up_to <= self.common_seq.into(),
            EventPayload::Retracted { target, round_voided } => {
                let Some(seq) = self.find_new_seq(*target) else { return Ok(false) };
                *target = seq;
                let is_repeated =
                    !self.retracted_seqs.insert(seq) || self.is_retracted(seq).await?;
                *round_voided || !is_repeated
            }
            EventPayload::Assigned { .. } => {
                !self.is_closed && live.get_responder_at(event.header.seq) != self.responder
            }
            // If the restored deadline has passed too, its timer closes the consultation.
            EventPayload::Closed => !self.is_closed && live.close_reason == CLOSE_REASON_ENDED,
            EventPayload::Opened { .. } | EventPayload::Expiring => false,
            _ => true,
        })
    }

    fn append(
        &mut self,
        mut replayed: ReplayedEvent,
        StoredEvent { mut content, .. }: StoredEvent<'_>,
    ) {
        replayed.is_restored = false;
        replayed.content = content.encode();
        match &mut content.payload {
            EventPayload::Message { free, .. } => *free = true,
            EventPayload::Retracted { round_voided, .. } => *round_voided = false,
            EventPayload::Closed => (self.is_closed, content.actor) = (true, None),
            EventPayload::Erased => self.is_erased = true,
            EventPayload::Assigned { .. } => self.responder.clone_from(&replayed.responder),
            _ => {}
        }
        replayed.fallback_content = content.encode();
        self.batch.events.push(replayed);
    }

    /// Returns the seq of the restored event that `event` repeats, which is 0 if it has no receipt.
    async fn find_duplicate(&self, event: &ReplayedEvent) -> Result<Option<u32>> {
        if event.idempotency_key.is_empty() {
            return Ok(None);
        }
        let mut command = redis::cmd("HGET");
        command
            .arg(self.context.build_key(keys::IDEMPOTENCY_KEYS, STAGED_ID))
            .arg(&event.idempotency_key);
        let value: Option<Vec<u8>> = self.context.with_new_deadline().query(&command).await?;
        if !event.has_receipt {
            return Ok(value.map(|_| 0));
        }
        let receipt = value.and_then(|packed| StoredReceipt::unpack(&packed));
        Ok(receipt
            .filter(|receipt| event.idempotency_value == receipt.digest)
            .map(|receipt| receipt.seq))
    }

    /// Whether a restored event has retracted the event `seq`.
    async fn is_retracted(&self, seq: u32) -> Result<bool> {
        if seq > self.restored_seq {
            return Ok(false);
        }
        let mut command = redis::cmd("LINDEX");
        let index = i64::from(seq) - i64::from(self.state.last_seq) - 1;
        command.arg(self.context.build_key(keys::EVENTS, STAGED_ID)).arg(index);
        let encoded: Option<Vec<u8>> = self.context.with_new_deadline().query(&command).await?;
        // A missing event has been erased or trimmed, so there is nothing left to retract.
        encoded.map_or(Ok(true), |encoded| Ok(StoredEvent::decode(&encoded)?.header.is_retracted))
    }

    fn find_new_seq(&self, old_seq: u32) -> Option<u32> {
        if old_seq <= self.common_seq {
            Some(old_seq)
        } else {
            self.new_seqs.get(&old_seq).copied()
        }
    }

    fn get_next_seq(&self) -> u32 {
        self.state.last_seq + self.batch.events.len() as u32 + 1
    }

    fn find_role(&self, user_id: &str) -> u8 {
        match user_id {
            "" => NO_ROLE,
            _ if user_id == self.state.asker => ASKER,
            _ if user_id == self.responder => RESPONDER,
            _ => NO_ROLE,
        }
    }

    /// Removes the users whose ids an erasure has removed from `live`.
    fn remove_erased_participants(&mut self, live: &ConversationState) {
        if !live.is_participant(&self.state.asker) {
            self.state.asker.clear();
        }
        if self.state.is_direct() && !live.is_participant(&self.responder) {
            self.state.responder.clear();
            self.responder.clear();
        }
    }

    /// As in a request, a new direct message makes an erased user a participant again.
    fn restore_direct_participants(&mut self, live: &ConversationState) {
        if !self.state.is_direct() {
            return;
        }
        for user_id in [&live.asker, &live.responder] {
            if !self.state.is_participant(user_id) {
                let ConversationState { asker, responder, .. } = &mut self.state;
                [asker, responder]
                    .into_iter()
                    .filter(|id| id.is_empty())
                    .take(1)
                    .for_each(|id| id.clone_from(user_id));
            }
        }
        self.responder.clone_from(&self.state.responder);
    }
}
