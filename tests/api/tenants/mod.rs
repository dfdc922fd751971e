//! The tenant's policy, its quotas, and isolation between tenants.

mod isolation;
mod policy;
mod quotas;
