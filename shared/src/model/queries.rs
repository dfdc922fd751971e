//! The query parameters of the read routes.

use serde::Deserialize;
use utoipa::{IntoParams, ToSchema};

use super::{ConversationStatus, Limit, QueueName, UserId, WholeNumber, validation::reject_if};
use crate::Result;

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct PollQuery {
    /// The `cursor` of the previous response. Without it, the page starts at the oldest retained
    /// event.
    pub after: Option<String>,
    /// Seconds to wait if there are no events. The server caps it at 25 or less.
    pub wait: Option<WholeNumber>,
    /// The page size: 100 by default, and capped at 500.
    pub limit: Option<Limit>,
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct HistoryQuery {
    /// Return only events with a higher `seq`.
    pub after: Option<WholeNumber>,
    /// Return only events with a lower `seq`, and the last page of those.
    pub before: Option<WholeNumber>,
    /// The page size: 100 by default, and capped at 500.
    pub limit: Option<Limit>,
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct ListConversationsQuery {
    pub status: Option<ConversationStatus>,
    /// The page size: 100 by default, and capped at 500.
    pub limit: Option<Limit>,
    /// The `next_page` of the previous response.
    pub page: Option<String>,
    /// For an admin: the user whose conversations to list.
    pub user: Option<UserId>,
    /// For an admin: list the tenant's open consultations, oldest first.
    #[param(value_type = Option<bool>)]
    pub all: Option<QueryBool>,
    /// The consultations that need an answer, longest wait first: the caller's own, or for an admin
    /// those of `user` or else the whole tenant's.
    #[param(inline)]
    pub waiting_on: Option<WaitingOnFilter>,
    /// For an admin: list the consultations in this queue that have no responder, longest wait
    /// first.
    pub queue: Option<QueueName>,
}

/// A boolean query parameter, in the spellings that common languages produce.
#[derive(Deserialize, PartialEq)]
pub enum QueryBool {
    #[serde(rename = "true", alias = "True", alias = "1")]
    True,
    #[serde(rename = "false", alias = "False", alias = "0")]
    False,
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum WaitingOnFilter {
    Responder,
}

impl ListConversationsQuery {
    pub(crate) fn is_tenant_wide(&self) -> bool {
        self.all == Some(QueryBool::True) || self.queue.is_some()
    }

    pub(crate) fn validate(&self) -> Result<()> {
        reject_if(
            self.waiting_on.is_some() && self.queue.is_some(),
            "Specify `waiting_on` or `queue`, not both.",
        )?;
        reject_if(
            self.is_tenant_wide() && self.user.is_some(),
            "`all` and `queue` list the whole tenant, so they cannot be combined with `user`.",
        )?;
        let lists_only_open = self.is_tenant_wide() || self.waiting_on.is_some();
        reject_if(
            lists_only_open && self.status == Some(ConversationStatus::Closed),
            "`all`, `waiting_on` and `queue` list open consultations, \
             so they cannot be combined with `status=closed`.",
        )
    }
}
