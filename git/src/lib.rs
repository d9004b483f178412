//! Mirrors, changes, merges and cherry-pick analysis for Weft.

mod branch_name;
mod change;
mod command;
mod error;
mod history;
mod history_store;
mod include_cache;
mod locks;
mod merge;
mod objects;
mod pack;
pub mod pick;
mod pipeline_file;
mod plan;
mod platform;
mod remote;
mod remote_failure;
mod repository;
mod snapshot;
mod snapshot_store;
mod soundness;
mod survey;
#[cfg(test)]
mod tests;
mod tree;
mod upkeep;
mod whereabouts;
mod words;
mod work_tree;

pub use branch_name::is_branch_name;
pub use error::{Error, Result};
pub use history::History;
pub use history_store::{HistoryStore, Received};
pub use merge::Merge;
pub use pipeline_file::PipelineFile;
pub use plan::{PlanError, PlanRequest, Planned, plan};
pub use remote::Remote;
pub use repository::Repository;
pub use snapshot::{LfsPointer, Submodule};
pub use snapshot_store::{SnapshotStore, Tracked};
pub use weft_model::{InvalidSha, Sha};
pub use whereabouts::Whereabouts;
