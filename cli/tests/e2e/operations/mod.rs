//! What an operator relies on: several servers, retention, metrics, logs, backups, upgrades and recovery.

mod backup;
mod branches;
mod clocks;
mod connections;
mod losses;
mod monitoring;
mod restore;
mod retention;
mod s3;
mod several_servers;
mod upgrade;
