//! The rules of Weft's runs: their states and transitions, the gate, reuse, and the judgement of failures.
//!
//! Nothing here does I/O or reads a clock, so each rule can be tested by itself. The server loads a run, asks this
//! crate what becomes of it, and stores the answer.

pub mod benchmarks;
pub mod bisect;
pub mod deploy_order;
pub mod equivalence;
pub mod exit;
pub mod gate;
pub mod judge;
pub mod kernels;
pub mod outputs;
pub mod proof;
pub mod reuse;
pub mod rollup;
pub mod run;
pub mod schedule;
pub mod split;
pub mod standing;
pub mod steps;
pub mod summary;
pub mod text;

mod diagnosis;
mod ids;
mod likeness;
mod reason;
mod sha;
mod states;
mod tally;
mod words;

pub use diagnosis::{Cause, Diagnosis, ErrorKind};
pub use ids::*;
pub use reason::{CANNOT_PLAN, Cancellation, Problem, Reason, Refusal, Waiver};
pub use sha::{InvalidSha, Sha};
pub use states::*;
pub use tally::Tally;

/// Fields of API types spell this out, since utoipa knows a time only by the name `DateTime`.
pub type Timestamp = chrono::DateTime<chrono::Utc>;
