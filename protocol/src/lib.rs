//! The types of Weft's HTTP API, and a client for it.

mod admin;
mod client;
mod fleet;
mod github;
mod ids;
mod overview;
mod picks;
mod releases;
mod results;
mod runs;
mod states;
pub mod worker;

pub use admin::*;
pub use client::{Client, ClientError, ErrorBody};
pub use fleet::*;
pub use github::*;
pub use ids::*;
pub use overview::*;
pub use picks::*;
pub use releases::*;
pub use results::*;
pub use runs::*;
pub use states::*;
pub use weft_git::Sha;

/// Fields of API types spell this out, since utoipa knows a time only by the name `DateTime`.
pub type Timestamp = chrono::DateTime<chrono::Utc>;
