//! Why things happened. Code branches on these types; their sentences are only for people.

use std::fmt;

use weft_pipelines::{CellId, Selector};

use crate::text::list;
use crate::{CellStatus, EndCause, RunId, Sha};

/// How the problem of a run starts when the infrastructure failed it. Released command lines look for this.
pub const CANNOT_PLAN: &str = "Cannot plan this run: ";

const RETRY_DEPLOY: &str =
    "a deploy does not start again by itself, so check what it did, then use `weft retry`";

/// Why a cell has its status.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reason {
    /// The words of its runner, or of whoever ended its attempt.
    Reported(String),
    NeedDidNotPass {
        need: CellId,
        status: CellStatus,
    },
    Waived(Waiver),
    Reused {
        run: RunId,
        declared: bool,
        /// It passed there on equivalent inputs, which need not be the same tree.
        by_inputs: bool,
    },
    Cancelled(Cancellation),
    /// A new plan no longer has it, or has it with other work.
    Dropped,
    RunHasNoPlan,
    AddedToCancelledRun,
    /// It is waiting for its needs to make their artifacts again.
    NeedsLost,
    NeedsKeptGettingLost {
        times: u32,
    },
    RunnerKeptFailing {
        times: u32,
        last: Option<String>,
    },
    LeftGpusSick {
        times: u32,
        last: Option<String>,
    },
    RunLeftGpusSick {
        times: u32,
    },
    /// `fail_fast` stopped it, for this cell.
    FailedFast(CellId),
    DeployInterrupted {
        last: Option<String>,
    },
    /// It had started under an earlier plan of its run.
    DeployNotRepeated,
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let or_nothing = |last: &Option<String>| {
            last.clone()
                .unwrap_or_else(|| "no reason was given".to_owned())
        };
        match self {
            Self::Reported(words) => f.write_str(words),
            Self::NeedDidNotPass { need, status } => {
                write!(f, "it needs {need} ({})", status.as_str().replace('_', " "))
            }
            Self::Waived(waiver) => waiver.fmt(f),
            Self::Reused {
                run,
                declared,
                by_inputs,
            } => {
                let hardware = if *declared {
                    ", on declared hardware"
                } else {
                    ""
                };
                let what = if *by_inputs {
                    "equivalent inputs"
                } else {
                    "the same tree"
                };
                write!(
                    f,
                    "reused from run {run}, where it passed on {what}{hardware}"
                )
            }
            Self::Cancelled(cancellation) => cancellation.fmt(f),
            Self::Dropped => f.write_str("a new plan dropped it"),
            Self::RunHasNoPlan => f.write_str("the run has no plan"),
            Self::AddedToCancelledRun => f.write_str("the run was cancelled"),
            Self::NeedsLost => {
                f.write_str("the artifacts that it needs were lost, and are being made again")
            }
            Self::NeedsKeptGettingLost { times } => {
                write!(
                    f,
                    "the artifacts that it needs were lost {times} times; give every server the same --blob-url"
                )
            }
            Self::RunnerKeptFailing { times, last } => {
                write!(
                    f,
                    "its runner failed {times} times; the last time, {}",
                    or_nothing(last)
                )
            }
            Self::LeftGpusSick { times, last } => {
                write!(
                    f,
                    "it left a healthy GPU sick {times} times; the last time, {}",
                    or_nothing(last)
                )
            }
            Self::FailedFast(cell) => {
                write!(f, "`fail_fast` stopped it, since {cell} did not pass")
            }
            Self::DeployInterrupted { last } => {
                write!(f, "{}; {RETRY_DEPLOY}", or_nothing(last))
            }
            Self::DeployNotRepeated => {
                write!(
                    f,
                    "it started under an earlier plan of this run; {RETRY_DEPLOY}"
                )
            }
            Self::RunLeftGpusSick { times } => {
                write!(
                    f,
                    "not started, because this run has left a healthy GPU sick {times} times"
                )
            }
        }
    }
}

/// Who lifted a required cell, and why.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Waiver {
    pub actor: String,
    pub reason: String,
}

impl fmt::Display for Waiver {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "waived by {}, not tested: {}", self.actor, self.reason)
    }
}

/// Why a run was cancelled.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Cancellation {
    By(String),
    NewHead(Sha),
    Retargeted(String),
    Reopened,
    Closed,
    LeftQueue,
    PushedBeforeStart(Sha),
    BranchDeleted,
    TagWithdrawn,
    RepositoryRemoved,
}

impl fmt::Display for Cancellation {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::By(actor) => write!(f, "{actor} cancelled it"),
            Self::NewHead(head) => write!(f, "{} was pushed after it", head.short()),
            Self::Retargeted(branch) => write!(f, "the pull request now targets {branch}"),
            Self::Reopened => f.write_str("the pull request was reopened"),
            Self::Closed => f.write_str("the pull request was closed"),
            Self::LeftQueue => f.write_str("the group left the merge queue"),
            Self::PushedBeforeStart(tip) => {
                write!(f, "{} was pushed before it started", tip.short())
            }
            Self::BranchDeleted => f.write_str("the branch was deleted"),
            Self::TagWithdrawn => f.write_str("the tag was moved or deleted"),
            Self::RepositoryRemoved => f.write_str("the repository was removed"),
        }
    }
}

/// Why a run has no plan.
#[derive(Clone, Debug, PartialEq)]
pub enum Problem {
    Conflict {
        branch: String,
        files: Vec<String>,
    },
    UnrelatedHistory {
        branch: String,
    },
    NoPipeline,
    /// The base has one, and the change takes it away.
    PipelineDeleted,
    /// One line that sums up, and then each problem at its place in the file.
    BadPipeline {
        summary: String,
        details: String,
    },
    NoCellMatches(Selector),
    /// Git, GitHub, the blob store or the server failed, in these words.
    Infrastructure(String),
}

impl Problem {
    pub fn cause(&self) -> EndCause {
        match self {
            Self::Infrastructure(_) => EndCause::Infrastructure,
            _ => EndCause::Change,
        }
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Conflict { branch, files } => {
                let place = if files.is_empty() {
                    String::new()
                } else {
                    format!(" in {}", list(files, 5))
                };
                write!(
                    f,
                    "Merge conflict with {branch}{place}; merge or rebase, then push."
                )
            }
            Self::UnrelatedHistory { branch } => {
                write!(
                    f,
                    "This change shares no history with {branch}; rebase it, then push."
                )
            }
            Self::NoPipeline => f.write_str("There is no .weft.yml; write one with `weft init`."),
            Self::PipelineDeleted => f.write_str("This change deletes .weft.yml, so nothing would test it. Put the file back, or have an admin use `weft repo remove`."),
Self::BadPipeline { summary, details } => write!(f, "{summary}\n\n{details}"),
            Self::NoCellMatches(selector) => {
                write!(
                    f,
                    "No cell matches `{selector}`; `weft plan --event manual` lists the cells."
                )
            }
            Self::Infrastructure(why) => write!(f, "{CANNOT_PLAN}{why}"),
        }
    }
}

/// Why a command cannot be carried out. The run stays as it was.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Refusal {
    #[error("run {0} was superseded; use the newest one in `weft runs`")]
    Superseded(RunId),
    #[error("run {0} was cancelled; retry it first")]
    Cancelled(RunId),
    #[error("run {0} is not from a fork, so it needs no approval")]
    NotAFork(RunId),
    #[error("run {0} has no plan, so it has no cells to waive")]
    NoPlan(RunId),
    #[error("run {0} has nothing to retry yet")]
    NothingToRetry(RunId),
    #[error("no finished cell of run {0} matches `{1}`")]
    NoFinishedMatch(RunId, String),
    #[error("`{1}` matches no required cell of run {0} that has not passed")]
    NoUnpassedMatch(RunId, String),
}
