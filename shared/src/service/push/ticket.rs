//! Socket tickets. A browser can pass a secret in a WebSocket handshake only in the URL, and URLs
//! get logged. So the URL has a single-use ticket instead of the token.

use std::fmt;

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use chat_rounds_schema::scripts::push::RedeemTicket;

use crate::{
    Result, digest::compute_digest, model::Tenant, random::generate_random_bytes,
    service::context::RequestContext,
};

/// Its text form is `TENANT.SECRET`.
pub(super) struct Ticket {
    pub tenant: Tenant,
    secret: String,
}

impl Ticket {
    pub fn generate(tenant: Tenant) -> Self {
        Self { tenant, secret: BASE64_URL_SAFE_NO_PAD.encode(generate_random_bytes::<16>()) }
    }

    /// Returns `None` unless `text` starts with a valid tenant name, which becomes part of keys.
    pub fn parse(text: &str) -> Option<Self> {
        let (tenant, secret) = text.rsplit_once('.')?;
        Some(Self { tenant: serde_json::from_value(tenant.into()).ok()?, secret: secret.into() })
    }

    /// Redis stores only this hash, so that read access to Redis is not enough to open a socket.
    pub fn compute_hash(&self) -> String {
        BASE64_URL_SAFE_NO_PAD.encode(compute_digest::<18>(&[self.secret.as_bytes()]))
    }
}

impl fmt::Display for Ticket {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}.{}", &*self.tenant, self.secret)
    }
}

/// Deletes an unused ticket and its timer.
pub async fn delete_ticket(context: RequestContext<'_>, ticket_hash: &str) -> Result<()> {
    let script = RedeemTicket { ticket_hash: ticket_hash.into(), socket_id: None };
    context.run_script(&script).await.map(drop)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ticket_round_trips_with_a_dot_in_its_tenant() {
        let ticket = Ticket::generate(Tenant("clinic.north".into()));
        let parsed = Ticket::parse(&ticket.to_string()).unwrap();
        assert_eq!(&*parsed.tenant, "clinic.north");
        assert_eq!(parsed.compute_hash(), ticket.compute_hash());
        assert!(!ticket.to_string().contains(&ticket.compute_hash()));
    }

    #[test]
    fn ticket_without_a_valid_tenant_is_rejected() {
        for text in ["", "secret", ".secret", "{clinic}.secret"] {
            assert!(Ticket::parse(text).is_none(), "{text}");
        }
    }
}
