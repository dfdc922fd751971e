//! `retention_seconds`: what the sweep deletes, and when.

mod data_loss;
mod eviction;
mod purge;
mod time_budget;
