//! Results gathered over many runs: the health of branches, and what the fleet's time went on.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use weft_pipelines::{CellId, Os, Vendor};

use crate::{Health, RunId, Sha};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ArchHealth {
    pub vendor: Option<Vendor>,
    /// None for the cells that have no architecture.
    pub arch: Option<String>,
    /// Its results on another system have an entry of their own.
    #[serde(default)]
    pub os: Os,
    pub health: Health,
    /// One of its cells ran on GPUs that were declared, not detected.
    pub declared: bool,
    pub cells: u32,
    pub failed: u32,
    /// The run that best shows why.
    pub run: RunId,
}

/// The latest result of each cell on one commit of a branch.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct CommitHealth {
    pub commit: Sha,
    pub title: String,
    /// Its latest run.
    pub run: RunId,
    /// When its first run began.
    pub at: DateTime<Utc>,
    /// By vendor, then architecture. Empty if it has no plan.
    pub archs: Vec<ArchHealth>,
    /// Only a bisection ran on it, which tries no more than the cells that it traces.
    #[serde(default)]
    pub only_bisected: bool,
    /// The cells whose failure a bisection blames on it. Only the heat map has these.
    #[serde(default)]
    pub broke: Vec<CellId>,
}

/// A branch's latest commit with a run.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct BranchHealth {
    pub branch: String,
    #[serde(flatten)]
    pub latest: CommitHealth,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct HeatMap {
    pub branch: String,
    /// In the branch's order, newest first. Those that a forced push removed are left out.
    pub commits: Vec<CommitHealth>,
}

/// How far back the fleet's usage can be asked for.
pub const MAX_USAGE_DAYS: u32 = 90;

#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct UsageQuery {
    /// How far to look back: 7 by default, 90 at most.
    #[param(minimum = 1, maximum = 90)]
    pub days: Option<u32>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct FleetUsage {
    pub days: u32,
    /// The length of each period: an hour for up to 2 days, six hours for up to 14, else a day.
    pub period_hours: u32,
    pub gpu_hours_used: f64,
    /// Of those used, the hours on GPUs that were declared, not detected.
    pub gpu_hours_declared: f64,
    pub gpu_hours_saved: SavedHours,
    pub archs: Vec<ArchUsage>,
}

/// GPU hours that running every cell of every plan would have taken as well.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct SavedHours {
    /// An estimate: the cells that changes did not need, each at its usual length.
    pub not_needed: f64,
    /// The cells that had already passed on the same code.
    pub reused: f64,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct ArchUsage {
    pub vendor: Option<Vendor>,
    pub arch: String,
    /// The GPUs of the runners that were online in that time.
    pub gpus: u32,
    #[serde(flatten)]
    pub total: Usage,
    /// Oldest first, with no gaps.
    pub periods: Vec<UsagePeriod>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct UsagePeriod {
    pub start: DateTime<Utc>,
    #[serde(flatten)]
    pub usage: Usage,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Usage {
    /// Those that started.
    pub attempts: u32,
    /// The cells that are still queued, or left the queue without starting. Their waits count too.
    #[serde(default)]
    pub unstarted: u32,
    pub gpu_hours: f64,
    /// From 0 to 1. None if no such GPU is known.
    pub utilisation: Option<f64>,
    /// None if no cell was queued.
    pub mean_queue_secs: Option<f64>,
    pub longest_queue_secs: Option<f64>,
}
