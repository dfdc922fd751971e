//! Behaviour that all routes share: input validation, limits, headers, logs and the Lambda adapter.

mod access_log;
mod audit_log;
mod client;
mod fuzz;
mod input;
mod lambda;
mod limits;
mod responses;
