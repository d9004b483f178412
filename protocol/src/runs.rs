//! Runs, cells and attempts.

use std::collections::BTreeMap;

use chrono::{DateTime, TimeDelta, Utc};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use weft_model::run::choice::{self, Candidate};
use weft_pipelines::text::some_of;
use weft_pipelines::{Cell, CellId, Code, InvalidSelector, Names, Selector, Skipped, Version};

use crate::{
    AttemptId, AttemptStatus, CellStatus, Finding, Gpu, PickVerdict, PullNumber, RepoName,
    RunEvent, RunId, RunStatus, Sha,
};

/// A run without its cells.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct RunSummary {
    pub id: RunId,
    pub repo: RepoName,
    pub event: RunEvent,
    pub pr: Option<PullNumber>,
    /// The run that this one helps to explain.
    pub parent: Option<RunId>,
    /// The branch merged into, or pushed to. For a tag it is `refs/tags/NAME`, and for a run of a commit, that commit.
    pub branch: String,
    /// The branch that its pull request comes from.
    #[serde(default)]
    pub head_branch: Option<String>,
    /// The tag that it is a run of.
    #[serde(default)]
    pub tag: Option<String>,
    /// The head commit.
    pub commit: Sha,
    /// The commit that the change is measured from.
    pub base: Option<Sha>,
    /// The commit that jobs check out: for a pull request, its merge into the base.
    pub tested: Option<Sha>,
    pub title: String,
    pub actor: String,
    pub fork: bool,
    pub status: RunStatus,
    /// Why it ended as it did, where its cells do not say.
    #[serde(default)]
    pub cause: Option<crate::EndCause>,
    /// Where it stands, in one sentence.
    pub summary: String,
    /// For the run of a pick, the verdict, which is `applies` until there is one. Go by this and not by `status`: the run
    /// can pass while the picks stay untested, and fail in what the branch was already failing in.
    #[serde(default)]
    pub pick_verdict: Option<PickVerdict>,
    /// That verdict in one sentence, once the ended run has been compared with the branch.
    #[serde(default)]
    pub pick_summary: Option<String>,
    pub counts: BTreeMap<CellStatus, u32>,
    pub created_at: DateTime<Utc>,
    pub finished_at: Option<DateTime<Utc>>,
    /// Of the time since `created_at`, the part in which it waited for approval, or had ended before it went on again.
    #[serde(default)]
    pub idle_ms: u64,
    /// Somebody has moved it to the front of the queue, and it has not ended since.
    #[serde(default)]
    pub at_front: bool,
}

impl RunSummary {
    /// How long it took, or has taken by `now`, less its idle time.
    pub fn duration(&self, now: DateTime<Utc>) -> TimeDelta {
        let idle = i64::try_from(self.idle_ms)
            .ok()
            .and_then(TimeDelta::try_milliseconds);
        let whole = self.finished_at.unwrap_or(now) - self.created_at;
        whole - idle.unwrap_or_default().min(whole)
    }

    /// Its tag or its branch, or for a run of a commit, the start of that.
    pub fn shown_name(&self) -> &str {
        match &self.tag {
            Some(tag) => tag,
            None if self.branch == self.commit.as_str() => self.commit.short(),
            None => &self.branch,
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Run {
    #[serde(flatten)]
    pub head: RunSummary,
    /// In full, why it has no plan or was cancelled.
    pub problem: Option<String>,
    /// A newer run has taken its place, so it can no longer be retried, approved or waived.
    pub superseded: bool,
    pub approved_by: Option<String>,
    pub planner_version: Option<String>,
    /// The values that a person gave for the pipeline's inputs.
    #[serde(default)]
    pub inputs: BTreeMap<String, String>,
    /// When it should end, by its cells' usual times and the queue as it is now. None if it has ended, one of its jobs
    /// has never passed, or no runner can take one of its cells.
    #[serde(default)]
    pub expected_end: Option<DateTime<Utc>>,
    pub cells: Vec<RunCell>,
    #[serde(flatten)]
    pub notes: PlanNotes,
}

impl Run {
    /// How `problem` starts when git or the server failed, and not the change or its pipeline.
    pub const CANNOT_PLAN: &str = weft_model::CANNOT_PLAN;

    /// The names of its jobs and axes, skipped ones too.
    pub fn names(&self) -> Names {
        let planned = self.cells.iter().map(|cell| &cell.cell.id);
        Names::of_cells(planned.chain(self.notes.skipped.iter().map(|cell| &cell.id)))
    }

    /// Reads a selector of its cells, which may name a job bare, and use `status=` and `finding=`.
    pub fn selector(&self, text: &str) -> Result<Selector, InvalidSelector> {
        choice::read_selector(text, &self.names())
    }

    /// What `problem` says beyond the summary. For a broken pipeline, that is each error at its place in the file.
    pub fn problem_in_detail(&self) -> Option<&str> {
        let problem = self.problem.as_deref()?.trim();
        match problem.split_once("\n\n") {
            Some((first, details)) if first == self.head.summary => Some(details),
            _ => Some(problem).filter(|problem| !self.head.summary.contains(problem)),
        }
    }
}

/// All of a plan but its planned cells.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct PlanNotes {
    pub code: Code,
    pub skipped: Vec<Skipped>,
    pub warnings: Vec<String>,
    /// One of the warnings is about the guards, so a reviewer should see it even if the run passes.
    #[serde(default)]
    pub guard_warning: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct RunCell {
    /// The cell as planned, except that `why` explains its status.
    #[serde(flatten)]
    pub cell: Cell,
    /// Why it is in the plan.
    pub why_planned: String,
    pub status: CellStatus,
    /// For a queued cell, its place among those of any run that ask the same of a runner. The next to start has 1.
    #[serde(default)]
    pub queue_place: Option<u32>,
    pub finding: Option<Finding>,
    /// Oldest first.
    pub attempts: Vec<Attempt>,
    /// The attempt that holds its log, tests and artifacts: its latest, or the one that it reuses.
    pub result: Option<AttemptId>,
    /// The run in which it passed on the same tree or on equivalent inputs, if it did not run again.
    pub reused_from: Option<RunId>,
    /// Why it had to run in spite of `reuse: inputs`.
    #[serde(default)]
    pub not_reused: Option<String>,
    /// For a build that passed: whether its `binaries` showed a kernel for each of its architectures.
    #[serde(default)]
    pub proved: Option<bool>,
    /// For a cell with `binaries` that passed, once its run has ended: what became of its kernels.
    #[serde(default)]
    pub binaries: Option<crate::Binaries>,
    /// For a cell with `benchmarks`: which of them a change made slower or faster.
    #[serde(default)]
    pub benchmarks: Option<crate::Benchmarks>,
    /// That result came from GPUs that were declared, not detected.
    pub declared_gpu: bool,
    /// Less the expected failures. A very long list is cut short; `tests` has the count.
    pub failed_tests: Vec<String>,
    /// The start of the message of its first few failed tests, new ones first. Only a run's first 100 failed cells have it.
    #[serde(default)]
    pub failure_messages: BTreeMap<String, String>,
    pub tests: Option<crate::TestCounts>,
    /// Its log's last lines, where no first error or failed test says why it failed. Only the first 100 such cells have it.
    #[serde(default)]
    pub log_end: Option<String>,
    /// What may make its result mean less than it seems to.
    #[serde(default)]
    pub warnings: Vec<String>,
    /// What it wrote to `$WEFT_OUTPUT`, if it passed.
    #[serde(default)]
    pub outputs: BTreeMap<String, String>,
    /// For a family target such as `gfx11-generic`, the chips that gave its result.
    #[serde(default)]
    pub ran_on: Vec<String>,
    /// The first error in its latest log.
    pub diagnosis: Option<crate::Diagnosis>,
    pub evidence: Option<crate::Evidence>,
    pub bisection: Option<crate::Bisection>,
}

/// Whose skipped tests a view tells of. A cell that did not pass has a worse thing to tell.
#[derive(Clone, Copy, Debug)]
pub enum SkipsOf {
    /// For those who look into a run: the terminal and the dashboard.
    AnyPass,
    /// For those who rely on its verdict: GitHub and a release's board. A test that finds no GPU often skips itself, and
    /// its cell then passes on the tests that need none.
    GpuPass,
}

impl SkipsOf {
    pub fn includes(self, cell: &Cell, status: CellStatus) -> bool {
        status == CellStatus::Passed
            && match self {
                Self::AnyPass => true,
                Self::GpuPass => cell.spec.gpus > 0,
            }
    }
}

impl RunCell {
    /// For a selector from [`Run::selector`].
    pub fn matches(&self, selector: &Selector) -> bool {
        let candidate = Candidate {
            cell: &self.cell,
            status: self.status,
            finding: self.finding,
        };
        candidate.matches(selector)
    }

    /// Its failed tests, starting with those that did not fail on the base.
    pub fn failed_tests_new_first(&self) -> impl Iterator<Item = &String> {
        let new = self
            .evidence
            .as_ref()
            .map_or(&[][..], |evidence| &evidence.new_tests);
        new.iter()
            .chain(self.failed_tests.iter().filter(|test| !new.contains(test)))
    }

    /// `why`, with its place if it is queued.
    pub fn why_with_place(&self) -> String {
        match self.queue_place {
            Some(place) => format!("{}; it is number {place} in the queue", self.cell.why),
            None => self.cell.why.clone(),
        }
    }

    /// How the `why` of a cell that passed ends, after a semicolon, if it has `not_reused`.
    pub fn not_reused_remark(not_reused: &str) -> String {
        format!("not reused: {not_reused}")
    }

    /// [`Self::why_with_place`] without that remark, for a view that shows `not_reused` apart.
    pub fn why_less_not_reused(&self) -> String {
        let why = self.why_with_place();
        let Some(not_reused) = &self.not_reused else {
            return why;
        };
        let ending = format!("; {}", Self::not_reused_remark(not_reused));
        why.strip_suffix(ending.as_str()).unwrap_or(&why).to_owned()
    }

    /// The counts of its tests, if it passed with some of them skipped.
    pub fn passed_with_skips(&self, of: SkipsOf) -> Option<crate::TestCounts> {
        self.tests
            .filter(|tests| tests.skipped > 0 && of.includes(&self.cell, self.status))
    }

    /// "proved" or "unproved", for a build that passed.
    pub fn proof(&self) -> Option<&'static str> {
        self.proved
            .map(|is_proved| if is_proved { "proved" } else { "unproved" })
    }

    /// What the cell says of its architectures.
    pub fn outcome(&self) -> weft_model::rollup::CellOutcome {
        weft_model::rollup::CellOutcome {
            required: self.cell.required,
            status: self.status,
            uses_gpus: self.cell.spec.gpus > 0,
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Attempt {
    pub id: AttemptId,
    pub runner: String,
    pub status: AttemptStatus,
    pub why: Option<String>,
    pub exit_code: Option<i32>,
    pub diagnosis: Option<crate::Diagnosis>,
    pub gpus: Vec<Gpu>,
    /// The version that the runner has.
    pub toolkit: Option<Version>,
    /// The runner's GPUs and toolkits were declared, not detected.
    pub declared: bool,
    pub log_bytes: u64,
    pub artifacts_bytes: Option<u64>,
    pub queued_at: DateTime<Utc>,
    pub started_at: DateTime<Utc>,
    pub finished_at: Option<DateTime<Utc>>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct RunFilter {
    pub repo: Option<RepoName>,
    pub pr: Option<PullNumber>,
    pub branch: Option<String>,
    pub status: Option<RunStatus>,
    /// Only runs of this commit, or of a merge with this id. Its first 4 digits or more will do.
    pub commit: Option<String>,
    /// Up to 10 words, in 200 characters. Each must be the start of the commit, the number of the pull request or of the
    /// run, the day on which it began (`2026-03-14`, in UTC), or a part of its title or of one of its branches.
    pub q: Option<String>,
    /// Only runs older than this one.
    pub before: Option<RunId>,
    /// 50 by default, 500 at most.
    #[param(maximum = 500)]
    pub limit: Option<u32>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct StartRun {
    pub repo: RepoName,
    /// A branch, a tag, a schedule or a commit, looked for in that order. With `schedule`, it may be left out.
    #[serde(default)]
    pub branch: String,
    /// A selector.
    pub cells: Option<String>,
    /// Runs the branch as the schedule of this name does.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub schedule: Option<String>,
    /// Values for `triggers.manual.inputs`.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub inputs: BTreeMap<String, String>,
}

impl StartRun {
    /// A whole run of `branch`, with the defaults of its inputs.
    pub fn new(repo: RepoName, branch: impl Into<String>) -> Self {
        Self {
            repo,
            branch: branch.into(),
            cells: None,
            schedule: None,
            inputs: BTreeMap::new(),
        }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct Retry {
    /// A selector, which may use `status=` and `finding=`. Without one, every cell that did not pass runs again. A waived
    /// cell among others keeps its waiver, unless the selector has its id or `status=waived`.
    pub cells: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Waive {
    /// A selector, which may use `status=` and `finding=`.
    pub cells: String,
    pub reason: String,
}

/// The cells that a retry or a waiver changed.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Changed {
    pub run: RunId,
    pub cells: Vec<CellId>,
    /// Those of them whose waivers a retry took back.
    #[serde(default)]
    pub unwaived: Vec<CellId>,
    /// The waived cells that a retry's selector matched, and left as they were.
    #[serde(default)]
    pub still_waived: Vec<CellId>,
}

impl Changed {
    /// What a retry did to waivers, in sentences.
    pub fn about_waivers(&self) -> Vec<String> {
        let taken_back = (!self.unwaived.is_empty())
            .then(|| format!("Took back the waiver of {}.", some_of(&self.unwaived)));
        let kept = (!self.still_waived.is_empty()).then(|| {
            format!(
                "Kept the waiver of {}; to take it back, add `status=waived` to the selector.",
                some_of(&self.still_waived)
            )
        });
        taken_back.into_iter().chain(kept).collect()
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Wait {
    /// Seconds to wait for the run to end, 30 at most.
    pub wait: Option<u32>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct LogRange {
    /// The first byte to send.
    pub offset: Option<u64>,
    /// The most bytes to send.
    pub length: Option<u64>,
    /// Keep sending until the attempt ends.
    pub follow: Option<bool>,
}
