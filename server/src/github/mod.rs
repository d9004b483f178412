//! All that touches GitHub: webhooks in, checks and comments out, and the App.

mod client;
mod config;
mod credentials;
mod error;
mod events;
mod jobs;
mod model;
mod pace;
mod pulls;
mod report;
mod repositories;
mod webhook;

use axum::Router;
use axum::routing::post;
use sha2::{Digest, Sha256};

pub use config::GitHubConfig;
pub(crate) use credentials::{GitHub, git_token};
pub(crate) use jobs::Job;
pub(crate) use pulls::{OldPulls, PullFacts, pull, reconcile};
pub(crate) use report::report;
pub(crate) use repositories::{RepositoryFacts, repository, vacate};

use crate::app::App;

const WEBHOOK_PATH: &str = "/webhooks/github";
const SETUP_PATH: &str = "/github/setup";

pub(crate) fn routes() -> Router<App> {
    Router::new().route(WEBHOOK_PATH, post(webhook::receive))
}

/// A short stand-in for `value`, to tell later whether it has changed.
fn digest(value: &serde_json::Value) -> String {
    hex::encode(&Sha256::digest(value.to_string())[..16])
}
