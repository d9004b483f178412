//! How the shards of a job with `split` get their shares, and report on them.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
pub use weft_model::split::ItemOutcome;

use crate::AttemptId;

/// All that a job's `split` command printed.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct ItemList {
    pub items: Vec<String>,
}

/// What one attempt is to run.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Share {
    /// Recent failures come first.
    pub items: Vec<String>,
    /// For a retry that runs only a part, the attempt whose other results it keeps.
    pub kept_from: Option<AttemptId>,
    /// The items that failed there, each of which must now have a result.
    pub failed_before: Vec<String>,
}

/// What became of a share. Sent after the attempt's tests.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct ShareResults {
    /// Of the items that have a test in the reports. A file that has shown to hold none counts as skipped.
    pub items: Vec<ItemResult>,
    /// The only items that a retry need run. If it is empty, a retry runs all of the shard's.
    pub to_retry: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct ItemResult {
    pub item: String,
    pub outcome: ItemOutcome,
    pub duration_ms: u32,
}
