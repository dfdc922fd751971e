//! A repair in progress, and its staged conversation.

use chat_rounds_schema::{
    ScriptError,
    keys::KeyScope,
    records::{ConversationState, WriteTarget},
    script::{Packed, Script},
    scripts::recovery::{RepairProgress, StageEvents},
};

use super::replayed_event::ReplayBatch;
use crate::{
    Error,
    db::scripts::{ScriptCall, ScriptReply},
    service::RequestContext,
};

/// The id in the staged conversation's keys. It is not a valid conversation id.
pub(super) const STAGED_ID: &str = "";

pub(super) enum RepairError {
    /// A request or another sweep has changed what the step relied on. The caller reads the progress
    /// again and continues from there.
    Conflict,
    Failed(Error),
}

impl From<Error> for RepairError {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

pub(super) struct Repair<'a> {
    context: RequestContext<'a>,
    /// As it was read, apart from `repair.step`.
    pub progress: RepairProgress,
}

/// Where a batch stands among those of one conversation.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum BatchKind {
    FirstRestored,
    Restored,
    Rebased,
}

impl<'a> Repair<'a> {
    pub fn new(context: RequestContext<'a>, progress: RepairProgress) -> Self {
        Self { context, progress }
    }

    /// Returns a context with a new deadline.
    pub fn context(&self) -> RequestContext<'a> {
        self.context.with_new_deadline()
    }

    /// Returns the `step` argument for the next script.
    pub fn take_step(&mut self) -> u64 {
        self.progress.repair.step += 1;
        self.progress.repair.step - 1
    }

    /// Runs a script whose conversation keys are the staged conversation's.
    pub async fn run_step<S: Script>(&self, script: &S) -> Result<S::Reply, RepairError> {
        let scope = KeyScope { conversation_id: STAGED_ID, ..KeyScope::default() };
        self.run_scoped_step(script, scope, None).await
    }

    pub async fn run_scoped_step<S: Script>(
        &self,
        script: &S,
        scope: KeyScope<'_>,
        target: Option<&WriteTarget>,
    ) -> Result<S::Reply, RepairError> {
        let context = self.context();
        let (call, mut tokens) = (ScriptCall::new(script), context.create_fencing_tokens());
        match context.call_with_retries(&call, &scope, target, &mut tokens).await? {
            ScriptReply::Error(ScriptError::RepairConflict) => Err(RepairError::Conflict),
            reply => Ok(reply.into_result()?),
        }
    }

    /// Appends `batch` to the staged conversation, which has `state`. Returns its new state.
    pub async fn stage_batch(
        &mut self,
        state: ConversationState,
        ReplayBatch { events, files }: ReplayBatch,
        kind: BatchKind,
    ) -> Result<ConversationState, RepairError> {
        self.progress.staged_state = None;
        let script = StageEvents {
            step: self.take_step(),
            is_first: kind == BatchKind::FirstRestored,
            is_resumable: kind != BatchKind::Rebased,
            state: Packed(state),
            events,
            files,
        };
        self.run_step(&script).await
    }
}
