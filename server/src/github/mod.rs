//! All that touches GitHub: webhooks in, checks and comments out, and the App. The modules below reach it only as a
//! [`crate::forge::Forge`].

mod access;
mod account;
mod client;
mod commands;
mod comments;
mod config;
mod credentials;
mod deliveries;
mod doctor;
mod error;
mod events;
mod forge;
mod inbox;
mod installations;
mod model;
mod pace;
mod pages;
mod people;
mod permissions;
mod replies;
mod report;
mod repositories;
mod tasks;
mod token;
mod transport;
mod webhook;

use axum::routing::post;
use axum::{Extension, Router};

pub use config::GitHubConfig;
pub(crate) use credentials::GitHub;
pub(crate) use report::{report, send_marks};
pub(crate) use tasks::{GitHubTask, resume};

use crate::http::ForgeRoutes;
use crate::platform::text::digest;

const WEBHOOK_PATH: &str = "/webhooks/github";
const SETUP_PATH: &str = "/github/setup";

pub(crate) fn routes(github: &GitHub) -> ForgeRoutes {
    let github = Extension(github.clone());
    ForgeRoutes {
        api: doctor::api_routes().layer(github.clone()),
        pages: pages::page_routes().layer(github.clone()),
        webhooks: Router::new()
            .route(WEBHOOK_PATH, post(webhook::receive))
            .layer(github),
    }
}
