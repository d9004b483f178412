//! Stories played on real servers, workers, Postgres and git, through the real `weft` binary, beside a stand-in GitHub.
#![expect(
    clippy::unwrap_used,
    reason = "a panic is how a test's helper fails the test"
)]

mod harness;

mod adoption;
mod api;
mod benchmarks;
mod binaries;
mod clusters;
mod commands;
mod dashboard;
mod demo;
mod earned;
mod faults;
mod gate;
mod github;
mod inspect;
mod limits;
mod main_job;
mod manual;
mod operations;
mod picks;
mod planning;
mod public;
mod releasing;
mod results;
mod runners;
mod systems;
mod together;
mod waits;
