//! Tests whose failures are excused for a while, with no change to the pipeline.

use chrono::{DateTime, NaiveDate, Utc};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::{QuarantineId, RunId, WorkaroundStatus};

/// How long a quarantine lasts unless it is given an end.
pub const QUARANTINE_DAYS: u64 = 14;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct AddQuarantine {
    /// A test's name, in which `*` and `?` are wildcards, as in `expect_failure`.
    pub test: String,
    /// A selector.
    pub cells: String,
    pub reason: String,
    /// Its last day, in UTC. By default it is in 14 days.
    #[serde(default)]
    pub until: Option<NaiveDate>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct RemoveQuarantine {
    /// As it was given when the quarantine was added.
    pub test: String,
    /// Only the quarantine with this selector. Without it, all of that test's go.
    pub cells: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Quarantine {
    pub id: QuarantineId,
    pub test: String,
    /// A selector.
    pub cells: String,
    pub reason: String,
    /// Its last day, in UTC.
    pub until: NaiveDate,
    pub added_by: String,
    pub added_at: DateTime<Utc>,
}

impl Quarantine {
    /// "quarantined by alice until 2026-03-14: Under study".
    pub fn in_words(&self) -> String {
        format!(
            "quarantined by {} until {}: {}",
            self.added_by, self.until, self.reason
        )
    }

    /// What whoever has added it is told.
    pub fn as_added(&self) -> String {
        format!(
            "Quarantined `{}` on `{}` until {}.",
            self.test, self.cells, self.until
        )
    }

    /// What whoever has removed it is told.
    pub fn as_removed(&self) -> String {
        format!(
            "Ended the quarantine of `{}` on `{}`.",
            self.test, self.cells
        )
    }
}

/// A quarantine that is in force, and whether it can go.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct QuarantineReport {
    #[serde(flatten)]
    pub quarantine: Quarantine,
    pub status: WorkaroundStatus,
    /// One sentence.
    pub why: String,
    /// The latest run that bears on it.
    pub run: Option<RunId>,
}
