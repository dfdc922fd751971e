//! The access log, which has one record for each request.

use std::{sync::Arc, time::Instant};

use axum::{
    extract::{MatchedPath, Request},
    http::{HeaderName, Method, StatusCode},
    response::Response,
};

use super::{audit::AuditFields, invocation};
use crate::{Error, logging::AUDIT_TARGET};

pub(super) const REQUEST_ID_HEADER: HeaderName = HeaderName::from_static("x-request-id");

/// Logged on drop, so that a request is audited even if the client disconnects before the response.
pub(super) struct AccessLogRecord {
    pub request_id: String,
    started_at: Instant,
    method: Method,
    /// The route's pattern, because the actual path and query are arbitrary client input.
    route: Option<MatchedPath>,
    audit: Arc<AuditFields>,
    /// `None` until there is a response.
    status: Option<StatusCode>,
    error: Option<Error>,
}

impl AccessLogRecord {
    /// Also adds the [`AuditFields`] to `request`, for the extractors to fill in.
    pub fn start(request: &mut Request) -> Self {
        let audit = Arc::<AuditFields>::default();
        request.extensions_mut().insert(audit.clone());
        Self {
            request_id: invocation::get_request_id(request.extensions())
                .map_or_else(|| format!("{:016x}", fastrand::u64(..)), Into::into),
            started_at: Instant::now(),
            method: request.method().clone(),
            route: request.extensions().get().cloned(),
            audit,
            status: None,
            error: None,
        }
    }

    pub fn finish(mut self, response: &mut Response) {
        self.status = Some(response.status());
        self.error = response.extensions_mut().remove();
    }
}

impl Drop for AccessLogRecord {
    fn drop(&mut self) {
        let (audit, error) = (&self.audit, self.error.as_ref());
        let identity = audit.identity.get();
        // A macro, because `tracing` requires the level and the target to be constants.
        macro_rules! log {
            ($level:ident, $target:expr) => {
                tracing::$level!(
                    target: $target,
                    request_id = self.request_id,
                    method = self.method.as_str(),
                    route = self.route.as_ref().map(MatchedPath::as_str),
                    status = self.status.map(|status| status.as_u16()),
                    code = error.map(|error| tracing::field::display(error.code)),
                    cause = error.and_then(Error::cause),
                    micros = self.started_at.elapsed().as_micros() as u64,
                    audit = identity.map(|_| true),
                    tenant = identity.map(|identity| &*identity.tenant),
                    caller = identity.map(|identity| &*identity.user_id),
                    conversation = audit.conversation_id.get().map(|id| &**id),
                    file = audit.file_id.get().map(|id| &**id),
                    user = audit.user_id.get().map(|id| &**id),
                    to = audit.recipient_id.get().map(|id| &**id),
                )
            };
        }
        match self.status {
            Some(status) if status.is_server_error() => log!(error, module_path!()),
            _ if identity.is_some() => log!(info, AUDIT_TARGET),
            Some(_) => log!(info, module_path!()),
            None => {}
        }
    }
}
