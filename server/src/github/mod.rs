//! All that touches GitHub: webhooks in, checks and comments out, and the App.

mod client;
mod commands;
mod comments;
mod config;
mod credentials;
mod deliveries;
mod doctor;
mod error;
mod events;
mod inbox;
mod installations;
mod jobs;
pub(crate) mod markdown;
mod model;
mod pace;
mod pages;
mod people;
mod permissions;
mod pulls;
mod report;
mod repositories;
mod transport;
mod webhook;

use axum::Router;
use axum::routing::post;
use sha2::{Digest, Sha256};

pub(crate) use client::Client;
pub(crate) use comments::comment;
pub use config::GitHubConfig;
pub(crate) use credentials::{GitHub, forget_token, git_token};
pub(crate) use doctor::api_routes;
pub(crate) use error::{GitHubError, optional, settle};
pub(crate) use events::queue_target;
pub(crate) use jobs::{Job, resume};
pub(crate) use pages::{can_sign_in, page_routes};
pub(crate) use people::roles;
pub(crate) use pulls::{OldPulls, PullFacts, pull, reconcile};
pub(crate) use report::{report, until_gate_is_shut};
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
