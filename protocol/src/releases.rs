//! Whether a release branch is ready, and what it was tested on.

use chrono::NaiveDate;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use weft_model::words;
use weft_pipelines::{CellId, Vendor, Version};

use crate::{PickReport, RepoName, RunId, Sha};

words! {
    /// Worst first: an architecture stands as its worst required cell does.
    Readiness {
        Failing,
        NeverRun,
        /// It has a result only on an earlier commit of the branch.
        Stale,
        Waived,
        /// It passed on a GPU.
        Tested,
        /// It passed without a GPU.
        BuiltOnly,
        Unsupported,
    }

    ItemState {
        /// An open issue, or a pull request that is not merged.
        Open,
        /// Merged, not picked, and it applies.
        Applies,
        /// Merged, not picked, and by itself it conflicts.
        Conflicts,
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct ReleaseQuery {
    pub branch: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Release {
    pub repo: RepoName,
    pub branch: String,
    /// The branch's tip.
    pub commit: Sha,
    /// Every required cell passed on the tip or was waived, and no blocker is outstanding.
    pub ready: bool,
    /// Why it is or is not ready, a sentence for each reason.
    pub reasons: Vec<String>,
    pub archs: Vec<ArchSupport>,
    /// The required cells.
    pub cells: Vec<ReleaseCell>,
    /// The label that asks for a pick onto this branch.
    pub label: Option<String>,
    /// The pull requests with that label that the branch lacks.
    pub unpicked: Vec<ReleaseItem>,
    pub blockers: Vec<ReleaseItem>,
    pub expired_workarounds: Vec<ExpiredWorkaround>,
    /// The latest twenty, newest first.
    pub validations: Vec<PickReport>,
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ReleaseCell {
    pub id: CellId,
    pub state: Readiness,
    pub why: String,
    /// The run that the state rests on.
    pub run: Option<RunId>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ArchSupport {
    pub vendor: Vendor,
    pub arch: String,
    pub state: Readiness,
    pub why: String,
    pub run: Option<RunId>,
    /// The toolkits with which all its required cells passed on the tip, at least one of them on a GPU.
    pub toolkits: Vec<Version>,
    /// The oldest of `toolkits`.
    pub minimum: Option<Version>,
    /// Some of the GPUs were declared by their runner, not detected.
    pub declared: bool,
    /// With every toolkit that built it on the tip, a job's `binaries` showed kernels for it.
    #[serde(default)]
    pub proved: bool,
    /// For a family target such as `gfx11-generic`, the chips that its tests ran on.
    #[serde(default)]
    pub ran_on: Vec<String>,
    /// Why each other toolkit is not among `toolkits`.
    pub exclusions: Vec<Exclusion>,
}

impl ArchSupport {
    /// "proved", or "unproved" for an architecture of which nothing else is known than that its build passed.
    pub fn proof(&self) -> Option<&'static str> {
        match self.state {
            Readiness::Tested | Readiness::BuiltOnly if self.proved => Some("proved"),
            Readiness::BuiltOnly => Some("unproved"),
            _ => None,
        }
    }
}

/// Toolkits with which an architecture is not tested, for one reason.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Exclusion {
    pub toolkits: Vec<Version>,
    /// The reason, led by the state where the reason does not say it: "failing: ...".
    pub why: String,
    #[serde(default)]
    pub state: Option<Readiness>,
    /// The reason alone.
    #[serde(default)]
    pub reason: String,
}

/// An issue or a pull request.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ReleaseItem {
    pub number: u64,
    pub title: String,
    pub url: String,
    pub state: ItemState,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ExpiredWorkaround {
    pub issue: String,
    /// A selector.
    pub cells: String,
    pub until: NaiveDate,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Support {
    pub branch: String,
    pub commit: Sha,
    pub archs: Vec<ArchSupport>,
    /// The table for release notes.
    pub markdown: String,
}
