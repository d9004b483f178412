//! What a run is asked to do.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use weft_pipelines::{CellId, Event, Selector};
use weft_protocol::{AttemptId, PullNumber, RepoId, RunEvent, RunId, Sha};

pub(crate) const MAX_TITLE: usize = 1024;

/// What a plan depends on besides the commits.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Inputs {
    pub labels: Vec<String>,
    pub draft: bool,
    /// Cells to add to the plan.
    pub requested: Vec<Selector>,
    /// Just these cells and their needs.
    pub cells: Option<Selector>,
    /// Just these cells, in all their shards, and their needs.
    pub only: Option<Vec<CellId>>,
    pub schedule: Option<String>,
    /// The trigger to plan by, where it is not the run's own.
    pub plan_as: Option<Event>,
    /// Reuse no earlier result.
    pub fresh: bool,
    /// For a merge group, the pull request that it ends with, whose waivers hold in it.
    pub queued_pull: Option<QueuedPull>,
    /// What a person gave for `triggers.manual.inputs`.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub given: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub detached: Option<Detached>,
    /// By its cell, each attempt whose benchmarks are to be compared with those of this run's commit.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub comparisons: BTreeMap<CellId, AttemptId>,
}

/// The id of the cell that compares the benchmarks of `cell`. It is an id of its own, so that its result never stands for
/// that cell's.
pub(crate) fn comparison_id(cell: &CellId) -> CellId {
    format!("{cell}/benchmarks=compared").into()
}

/// What a run is of, if not of a branch. Such a run's `branch` is the tag's full ref or the commit's id, which keeps it out
/// of every branch's history.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Detached {
    Tag(String),
    Commit,
}

impl Detached {
    pub(crate) fn tag(&self) -> Option<&str> {
        match self {
            Self::Tag(name) => Some(name),
            Self::Commit => None,
        }
    }
}

/// A pull request, with the head that it had when it entered a merge queue.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct QueuedPull {
    pub number: PullNumber,
    pub head: Sha,
}

pub(crate) struct NewRun {
    pub repo: RepoId,
    pub event: RunEvent,
    pub branch: String,
    pub commit: Sha,
    pub actor: String,
    /// If empty, the commit's subject.
    pub title: String,
    pub pr: Option<PullNumber>,
    /// The branch that the pull request comes from.
    pub head_branch: Option<String>,
    pub parent: Option<RunId>,
    /// For a pull request or a merge group, the branch's tip is used instead.
    pub base: Option<Sha>,
    pub fork: bool,
    pub inputs: Inputs,
}

impl NewRun {
    pub(crate) fn new(
        repo: RepoId,
        event: RunEvent,
        branch: impl Into<String>,
        commit: Sha,
        actor: &str,
    ) -> Self {
        Self {
            repo,
            event,
            branch: branch.into(),
            commit,
            actor: actor.to_owned(),
            title: String::new(),
            pr: None,
            head_branch: None,
            parent: None,
            base: None,
            fork: false,
            inputs: Inputs::default(),
        }
    }
}
