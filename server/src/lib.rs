//! The server of Weft: webhooks, runs, scheduling, results and the API.

mod api;
mod app;
mod artifacts;
mod attempts;
mod audit;
mod auth;
mod blobs;
mod clock;
mod config;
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
mod postgres;
mod repos;
mod retention;
mod results;
mod runs;
mod secrets;
mod server;
mod signals;
mod source;
mod sync;
mod tasks;
mod text;

pub use clock::Clock;
pub use config::Config;
pub use github::GitHubConfig;
pub use postgres::{Durability, PrivatePostgres};
pub use server::Server;
