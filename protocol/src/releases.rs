//! Whether a release branch is ready, and what it was tested on.

use chrono::{DateTime, NaiveDate, Utc};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use weft_model::text::count;
use weft_model::words;
use weft_pipelines::text::some_of;
use weft_pipelines::{CellId, Os, Vendor, Version};

use crate::{AttemptId, CommitRef, FollowUp, FollowUpKind, PickReport, RepoName, RunId, Sha};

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

    RuleKind {
        Unsupported,
        /// A workaround that skips its cells.
        Skip,
        /// A workaround that lets tests fail.
        ExpectFailure,
        /// A workaround that only sets variables.
        Env,
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct ReleaseQuery {
    /// A branch, or where the route allows it a tag.
    pub branch: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct NotesQuery {
    /// The release's branch or tag.
    pub branch: String,
    /// The earlier release's branch or tag.
    pub since: String,
}

/// The decision to ship a pick although the default branch has reverted it.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct AcceptPick {
    pub branch: String,
    /// A pull request's number or URL, or a commit's id.
    pub pick: String,
    pub reason: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Release {
    pub repo: RepoName,
    /// The name of the branch, or of the tag.
    pub branch: String,
    /// The branch's tip, or the tag's commit.
    pub commit: Sha,
    /// Every required cell passed on the tip or was waived, no blocker is outstanding, and every reverted pick is accepted.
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
    /// Only for a tag.
    #[serde(default)]
    pub tag: Option<ReleaseTag>,
    /// A run of the tip that has not ended.
    #[serde(default)]
    pub running: Option<RunId>,
    /// Why it is not known whether a blocker is outstanding.
    #[serde(default)]
    pub blockers_unknown: Option<String>,
    /// The pull requests with the label that the branch had, and has reverted.
    #[serde(default)]
    pub reverted_here: Vec<ReleaseItem>,
    /// The branch's picks that the default branch has since reverted or fixed.
    #[serde(default)]
    pub followed_up: Vec<FollowedUp>,
    #[serde(default)]
    pub rules: Vec<ReleaseRule>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ReleaseTag {
    /// The branch that it was made on, whose runs and rules count for it.
    pub branch: Option<String>,
    /// When its board was put on record. Until then, the board follows the runs of its commit.
    pub recorded_at: Option<DateTime<Utc>>,
}

/// A pick on the branch, and its later fixes and reverts that the branch lacks.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct FollowedUp {
    #[serde(flatten)]
    pub pick: CommitRef,
    pub follow_ups: Vec<FollowUp>,
    /// Who chose to ship it in spite of those reverts.
    pub accepted: Option<Acceptance>,
}

impl FollowedUp {
    pub fn reverts(&self) -> impl Iterator<Item = &CommitRef> {
        let later = self.follow_ups.iter();
        later
            .filter(|later| later.kind == FollowUpKind::Revert)
            .map(|later| &later.source)
    }

    /// Whether it keeps the branch from being ready.
    pub fn is_holding_up(&self) -> bool {
        self.accepted.is_none() && self.reverts().next().is_some()
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Acceptance {
    pub actor: String,
    pub reason: String,
}

/// An entry of the pipeline's `unsupported` or `workarounds` that holds for a release.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ReleaseRule {
    pub kind: RuleKind,
    /// A selector.
    pub cells: String,
    /// Its reason, or a workaround's issue.
    pub reason: String,
    /// The tests that may fail.
    pub tests: Vec<String>,
    pub until: Option<NaiveDate>,
}

impl ReleaseRule {
    /// What it does to its cells, in a few words.
    pub fn effect(&self) -> String {
        match self.kind {
            RuleKind::Unsupported => "unsupported".to_owned(),
            RuleKind::Skip => "skipped by a workaround".to_owned(),
            RuleKind::ExpectFailure => format!("{} may fail", some_of(&self.tests)),
            RuleKind::Env => "run with a workaround".to_owned(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ReleaseCell {
    pub id: CellId,
    pub state: Readiness,
    pub why: String,
    /// The run that the state rests on.
    pub run: Option<RunId>,
    /// The attempt in which it passed, which holds its artifacts.
    #[serde(default)]
    pub attempt: Option<AttemptId>,
    /// Its job has `artifacts`.
    #[serde(default)]
    pub has_artifacts: bool,
    /// It has no result on the tip yet, and that run is to give one.
    #[serde(default)]
    pub running: bool,
}

impl Readiness {
    pub fn has_passed(self) -> bool {
        matches!(self, Self::Tested | Self::BuiltOnly)
    }

    /// Whether nothing is known of the tip.
    pub fn lacks_result(self) -> bool {
        matches!(self, Self::NeverRun | Self::Stale)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ArchSupport {
    pub vendor: Vendor,
    pub arch: String,
    /// Its results on another system have an entry of their own.
    #[serde(default)]
    pub os: Os,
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
    /// Why each other toolkit is not among `toolkits`, then what rules take from its jobs, and how many GPU tests were skipped.
    pub exclusions: Vec<Exclusion>,
    /// Only optional cells give it its state, so that it does not hold the release up.
    #[serde(default)]
    pub optional: bool,
    /// Its state is about to change, since a run of the tip is under way.
    #[serde(default)]
    pub running: bool,
}

impl ArchSupport {
    /// "sm_90", or "sm_90 on Windows".
    pub fn heading(&self) -> String {
        self.os.heading(&self.arch)
    }

    /// The exclusions that say more than its state and `why` do.
    pub fn not_covered(&self) -> impl Iterator<Item = &Exclusion> {
        let adds = |it: &&Exclusion| {
            !it.state
                .is_some_and(|state| state == self.state || state.lacks_result())
        };
        self.exclusions.iter().filter(adds)
    }

    /// "CUDA 12.8: rtx: Dropped in this release".
    pub fn exclusion_in_words(&self, exclusion: &Exclusion) -> String {
        let versions: Vec<&str> = exclusion.toolkits.iter().map(Version::as_str).collect();
        match versions.join(", ").as_str() {
            "" => exclusion.why.clone(),
            versions => format!(
                "{} {versions}: {}",
                self.vendor.toolkit_title(),
                exclusion.why
            ),
        }
    }

    /// The exclusions that take only some jobs or tests from it.
    pub fn gaps(&self) -> impl Iterator<Item = &Exclusion> {
        self.exclusions.iter().filter(|it| !it.jobs.is_empty())
    }

    /// "proved", or "unproved" for an architecture of which nothing else is known than that its build passed.
    pub fn proof(&self) -> Option<&'static str> {
        match self.state {
            Readiness::Tested | Readiness::BuiltOnly if self.proved => Some("proved"),
            Readiness::BuiltOnly => Some("unproved"),
            _ => None,
        }
    }
}

/// Toolkits with which an architecture is not tested, or not by every job, for one reason.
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
    /// The jobs that it is about; empty if it is about all.
    #[serde(default)]
    pub jobs: Vec<String>,
}

/// An issue or a pull request.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ReleaseItem {
    pub number: u64,
    pub title: String,
    pub url: String,
    pub state: ItemState,
    /// The commit by which the branch reverted it.
    #[serde(default)]
    pub reverted_by: Option<CommitRef>,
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

/// The newest commit of a branch on which every required cell passed.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Green {
    pub branch: String,
    pub commit: Option<Sha>,
    /// That commit, or with none the one that lacks the fewest passes. None if no commit has run.
    pub nearest: Option<TestedCommit>,
    /// How many commits with runs were looked at.
    pub searched: usize,
}

impl Green {
    /// The answer in a sentence or two.
    pub fn summary(&self) -> String {
        let branch = &self.branch;
        let Some(nearest) = &self.nearest else {
            return format!(
                "No commit of {branch} has a result for a required cell; `weft run {branch}` runs the matrix."
            );
        };
        let place = match nearest.behind {
            0 => "the tip".to_owned(),
            behind => format!("{} behind the tip", count(behind, "commit")),
        };
        let (commit, required) = (
            nearest.commit.short(),
            count(nearest.required, "required cell"),
        );
        match nearest.lacking.len() {
            0 => format!("{required} passed on {commit}, which is {place} of {branch}."),
            lacking => format!(
                "Weft looked at {} of {branch}, and none passed every required cell. The nearest is {commit}, {place}, where {lacking} of {required} did not pass.",
                count(self.searched, "tested commit")
            ),
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct TestedCommit {
    pub commit: Sha,
    pub subject: String,
    /// How many commits the branch has gained since.
    pub behind: usize,
    /// How many cells it requires.
    pub required: usize,
    /// The required cells that did not pass.
    pub lacking: Vec<ReleaseCell>,
    pub runs: Vec<RunId>,
}

/// How a release differs from an earlier one.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct ReleaseNotes {
    pub branch: String,
    pub commit: Sha,
    pub since: String,
    pub since_commit: Sha,
    /// The picks that only this release has, oldest first.
    pub picks: Vec<CommitRef>,
    /// The picks that only the earlier release has.
    pub lost_picks: Vec<CommitRef>,
    /// The commits that were made on the release's branch, and bring no pick.
    pub own_commits: Vec<CommitRef>,
    /// The default branch's commits that it has by being cut later.
    pub inherited_commits: Vec<CommitRef>,
    pub gained: Vec<SupportChange>,
    pub lost: Vec<SupportChange>,
    pub rules: Vec<ReleaseRule>,
    pub sizes: Vec<SizeChange>,
    /// The confirmed steps first.
    #[serde(default)]
    pub benchmarks: Vec<crate::ReleaseBenchmark>,
    /// What could not be compared.
    pub warnings: Vec<String>,
    /// All of that, and the support table.
    pub markdown: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct SupportChange {
    pub vendor: Vendor,
    pub arch: String,
    #[serde(default)]
    pub os: Os,
    pub toolkits: Vec<Version>,
    /// How it stood, in words.
    pub before: String,
    pub after: String,
}

/// What one cell built in two releases. A side is absent if that release has no such build.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct SizeChange {
    pub cell: CellId,
    pub before: Option<BuildSize>,
    pub after: Option<BuildSize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct BuildSize {
    /// Of the kernels in its `binaries`.
    pub code_bytes: Option<u64>,
    pub kernels: Option<u64>,
    /// Of its artifacts, compressed.
    pub artifact_bytes: Option<u64>,
}

/// A repository's releases, for the dashboard.
#[derive(Clone, Debug)]
pub struct ReleaseList {
    pub default_branch: String,
    /// Newest first, or what is wrong with the default branch's pipeline.
    pub branches: Result<Vec<ListedBranch>, String>,
    /// The newest tags, each with whether its board is ready, if that is on record.
    pub tags: Vec<(String, Option<bool>)>,
}

#[derive(Clone, Debug)]
pub struct ListedBranch {
    pub name: String,
    /// Only the newest few come with their board, or with why it cannot be made.
    pub board: Option<Result<Release, String>>,
}
