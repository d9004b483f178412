//! The types of Weft's HTTP API, and a client for it.

mod admin;
mod benchmarks;
pub mod caches;
mod client;
mod fleet;
mod github;
mod kernels;
mod notify;
mod overview;
mod picks;
mod quarantine;
mod releases;
mod results;
mod runs;
pub mod split;
pub mod worker;

pub use admin::*;
pub use benchmarks::*;
pub use client::{Client, ClientError, ErrorBody, client_builder};
pub use fleet::*;
pub use github::*;
pub use kernels::*;
pub use notify::*;
pub use overview::*;
pub use picks::*;
pub use quarantine::*;
pub use releases::*;
pub use results::*;
pub use runs::*;
pub use weft_model::{
    AttemptId, AttemptStatus, Cause, CellStatus, Diagnosis, EndCause, ErrorKind, Finding, Health,
    PickId, PullNumber, QuarantineId, ReceiverId, RepoId, RepoName, Role, RunEvent, RunId,
    RunStatus, RunnerId, Sha, Timestamp, TokenId,
};
