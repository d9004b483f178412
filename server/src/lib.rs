//! The server of Weft: webhooks, runs, scheduling, results and the API.
//!
//! The modules are listed from the bottom up: each uses only those before it, and `tests/layers.rs` keeps that so.
//! The blank lines keep rustfmt from sorting them.

mod platform;

mod audit;

mod repos;

mod notify;

mod forge;

mod mirrors;

mod services;

mod fleet;

mod auth;

mod runs;

mod quarantine;

mod planning;

mod dispatch;

mod source;

mod caches;

mod analysis;

mod split;

mod sync;

mod picks;

mod releases;

mod announce;

mod retention;

mod http;

mod github;

mod config;

mod wiring;

mod server;

pub use config::Config;
pub use github::GitHubConfig;
pub use platform::Clock;
pub use platform::postgres::{Durability, PrivatePostgres};
pub use server::Server;
