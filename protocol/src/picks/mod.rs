//! Batches of cherry-picks, and how they fare on a release branch.

mod next;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use weft_git::pick::Batch;
pub use weft_git::pick::{Beyond, CommitRef, FollowUp, FollowUpKind, Pick, PickStatus};
use weft_model::text::count;
use weft_model::words;
use weft_pipelines::CellId;

use crate::{PickId, PullNumber, RepoName, RunId, Sha};

words! {
    PickVerdict {
        /// The best that is known before the matrix has answered.
        Applies,
        Conflict,
        /// Nothing fails that passes on the untouched branch.
        Passed,
        Regression,
        /// A result was flaky or missing, or the picks could not be tested.
        Inconclusive,
    }

    NextAction {
        /// Run the matrix on the batch.
        Validate,
        /// Add the earlier commits that remove a conflict.
        AddLacking,
        /// Add the later fixes of the picks.
        AddFixes,
        DropConflicting,
        DropCulprit,
        /// Open the pull request.
        Land,
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct StartPick {
    /// Numbers or URLs of pull requests, or commits.
    #[serde(default)]
    pub picks: Vec<String>,
    /// Adds the merged pull requests that have one of these labels.
    #[serde(default)]
    pub labels: Vec<String>,
    /// Pull requests that those labels are not to add.
    #[serde(default)]
    pub except: Vec<String>,
    pub onto: String,
    /// The default branch, unless given.
    pub from: Option<String>,
    /// A branch that holds the picks, resolved by hand.
    pub head: Option<String>,
    #[serde(default)]
    pub open_pr: bool,
    /// Diagnose the batch, and neither run nor record anything.
    #[serde(default)]
    pub dry_run: bool,
    /// Take the picks back off the branch.
    #[serde(default)]
    pub revert: bool,
}

/// One batch for several branches.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct StartPicks {
    #[serde(flatten)]
    pub batch: StartPick,
    /// The branches besides `onto`.
    pub also_onto: Vec<String>,
}

/// A validation of the same batch on another branch.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct SiblingPick {
    pub id: PickId,
    pub onto: String,
    pub verdict: PickVerdict,
    pub finished: bool,
    pub summary: String,
}

/// What can be done with a result.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct NextStep {
    pub action: NextAction,
    /// What it adds or drops.
    pub commits: Vec<CommitRef>,
    /// The request that does it.
    pub request: StartPick,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct PickReport {
    /// None for a dry run.
    pub id: Option<PickId>,
    pub repo: Option<RepoName>,
    pub onto: String,
    pub from: String,
    /// The tip of the untouched branch.
    pub base: Sha,
    /// The picked tree; none if a pick conflicts.
    pub tree: Option<Sha>,
    /// The run of the picked tree; none if a pick conflicts, or the branch has them all.
    pub run: Option<RunId>,
    pub verdict: PickVerdict,
    /// False while the verdict may change, or the pull request is still to be opened.
    pub finished: bool,
    /// Where it stands, in one sentence.
    pub summary: String,
    /// The batch takes its picks back off the branch.
    #[serde(default)]
    pub revert: bool,
    /// In merge order, or newest first if they are taken back.
    pub picks: Vec<Pick>,
    /// The branch that was resolved by hand.
    pub head: Option<String>,
    /// What that branch, or a pull request, holds besides the picks.
    pub beyond: Option<Beyond>,
    #[serde(flatten)]
    pub comparison: Comparison,
    /// The pull request that was opened for the batch, or that the batch is.
    pub pull_request: Option<PullLink>,
    /// Why no pull request could be opened.
    pub problem: Option<String>,
    pub warnings: Vec<String>,
    pub actor: Option<String>,
    pub created_at: Option<DateTime<Utc>>,
    #[serde(default)]
    pub siblings: Vec<SiblingPick>,
    /// The likeliest first.
    #[serde(default)]
    pub next: Vec<NextStep>,
}

/// The picked tree's required cells against the untouched branch's.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct Comparison {
    pub regressions: Vec<Regression>,
    /// They fail in the same way on the untouched branch.
    pub preexisting: Vec<CellId>,
    /// Their result was flaky or missing, so nobody is blamed.
    pub inconclusive: Vec<CellNote>,
    /// What the validation says nothing about.
    pub untested: Vec<CellNote>,
    /// They passed, but not at the first try.
    pub flaky: Vec<CellId>,
    /// The cells whose kernels the picks change, each with its first few changes.
    pub kernels: Vec<crate::CellKernels>,
    /// The cells whose benchmarks the picks change, or may. They can settle after the verdict, which they do not decide.
    pub benchmarks: Vec<crate::CellBenchmarks>,
    /// The runs of the untouched branch and of parts of the batch, oldest first.
    pub further_runs: Vec<RunId>,
    /// Some of the GPUs were declared by their runner, not detected.
    pub declared: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Regression {
    pub cell: CellId,
    /// The first hundred tests that fail only with the picks. Empty if it fails outside any test.
    pub tests: Vec<String>,
    pub culprit: Option<CommitRef>,
    pub why: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct CellNote {
    pub cell: CellId,
    pub why: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct PullLink {
    pub number: PullNumber,
    pub url: String,
}

impl PickReport {
    /// What is known of a batch before anything has run.
    pub fn diagnosed(onto: &str, from: &str, batch: &Batch) -> Self {
        let with = |status| {
            batch
                .picks
                .iter()
                .filter(|pick| pick.status == status)
                .count()
        };
        let counts = [
            (with(PickStatus::Applied), "applies", "apply"),
            (
                with(PickStatus::Resolved),
                "was resolved by hand",
                "were resolved by hand",
            ),
            (
                with(PickStatus::AlreadyPicked),
                "is already picked",
                "are already picked",
            ),
            (with(PickStatus::Conflict), "conflicts", "conflict"),
        ];
        let phrase = |(count, one, many)| {
            (count > 0).then(|| format!("{count} {}", if count == 1 { one } else { many }))
        };
        let phrases: Vec<String> = counts.into_iter().filter_map(phrase).collect();
        let picks = if batch.picks.len() == 1 {
            "pick"
        } else {
            "picks"
        };
        Self {
            id: None,
            repo: None,
            onto: onto.to_owned(),
            from: from.to_owned(),
            base: batch.base.clone(),
            tree: batch.tree.clone(),
            run: None,
            verdict: if batch.tree.is_some() {
                PickVerdict::Applies
            } else {
                PickVerdict::Conflict
            },
            finished: true,
            summary: format!("Of {} {picks}, {}.", batch.picks.len(), phrases.join(", ")),
            picks: batch.picks.clone(),
            head: None,
            beyond: batch.beyond.clone(),
            comparison: Comparison::default(),
            pull_request: None,
            problem: None,
            warnings: batch.picks.iter().filter_map(brought_back).collect(),
            actor: None,
            created_at: None,
            revert: false,
            siblings: Vec::new(),
            next: Vec::new(),
        }
    }

    /// The same for a batch that takes its picks back.
    pub fn taken_back(onto: &str, from: &str, batch: &Batch) -> Self {
        let picks = &batch.picks;
        let summary = match picks.iter().filter(|it| !it.status.is_added()).count() {
            0 => format!("{} can be taken back.", count(picks.len(), "pick")),
            stuck => format!(
                "Of {}, {stuck} cannot be taken back without a conflict.",
                count(picks.len(), "pick")
            ),
        };
        Self {
            summary,
            revert: true,
            ..Self::diagnosed(onto, from, batch)
        }
    }

    /// Whether the branch has every pick, so that there is nothing to run or to land.
    pub fn changes_nothing(&self) -> bool {
        self.verdict == PickVerdict::Applies
            && self.run.is_none()
            && !self.picks.iter().any(|pick| pick.status.is_added())
            && self.beyond.as_ref().is_none_or(Beyond::is_empty)
    }
}

fn brought_back(pick: &Pick) -> Option<String> {
    let revert = pick.reverted_by.as_ref()?;
    Some(format!(
        "{} was reverted here by {revert}, and this batch brings it back",
        pick.source
    ))
}
