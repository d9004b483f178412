//! What an operator relies on: several servers, retention, metrics, logs, backups and upgrades.

mod backup;
mod monitoring;
mod retention;
mod s3;
mod several_servers;
mod upgrade;
