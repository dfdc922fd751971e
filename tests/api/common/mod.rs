//! Helpers that several directories of the suite share.

mod assertions;
mod concurrency;
mod fixtures;
mod json;
mod property;
mod routes;
mod steps;

pub use assertions::*;
pub use concurrency::*;
pub use fixtures::*;
pub use json::*;
pub use property::*;
pub use routes::*;
pub use steps::*;
