//! Finds the open sockets that Redis does not list as subscribed, as after a restore from a snapshot.

use chat_rounds_schema::{keys, records::Account};

use crate::{Result, service::backend::Backend};

/// The number of accounts that one `MGET` reads.
const BATCH_SIZE: usize = 200;

/// A socket that was subscribed to its user's inbox.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Subscription {
    pub tenant: String,
    pub user_id: String,
    pub socket_id: String,
}

/// Returns those of `subscriptions` to which a write would push nothing. All must be in `tenant`.
pub async fn find_lost_subscriptions<'a>(
    backend: &Backend,
    tenant: &str,
    subscriptions: &[&'a Subscription],
) -> Result<Vec<&'a Subscription>> {
    let mut lost_subscriptions = Vec::new();
    for batch in subscriptions.chunks(BATCH_SIZE) {
        let context = backend.system_context(tenant);
        let mut command = redis::cmd("MGET");
        for subscription in batch {
            command.arg(context.build_key(keys::ACCOUNT, &subscription.user_id));
        }
        let accounts: Vec<Option<Account>> = context.query(&command).await?;
        for (&subscription, account) in batch.iter().zip(accounts) {
            let mut sockets = account.iter().flat_map(|account| &account.sockets.0);
            if !sockets.any(|socket| socket.id == subscription.socket_id && !socket.is_pending) {
                lost_subscriptions.push(subscription);
            }
        }
    }
    Ok(lost_subscriptions)
}
