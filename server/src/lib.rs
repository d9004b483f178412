//! The server of Weft: webhooks, runs, scheduling, results and the API.

mod api;
mod app;
mod artifacts;
mod attempts;
mod audit;
mod auth;
mod batch;
mod blobs;
mod body;
mod clock;
mod config;
mod connections;
mod dashboard;
mod database;
mod dispatch;
mod error;
mod fleet;
mod github;
mod keys;
mod logs;
mod metrics;
mod mirrors;
mod picks;
mod postgres;
mod releases;
mod repos;
mod results;
mod retention;
mod runs;
mod secrets;
mod server;
mod signals;
mod source;
mod sync;
mod tasks;
mod text;
mod turns;

pub use clock::Clock;
pub use config::Config;
pub use github::GitHubConfig;
pub use postgres::{Durability, PrivatePostgres};
pub use server::Server;

/// A panic in one request must not fail all later ones.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
