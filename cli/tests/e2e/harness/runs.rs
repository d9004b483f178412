//! Reading runs and gates, and waiting for them.

use std::collections::BTreeMap;

use weft_demo::github::State;
use weft_protocol::{
    CellStatus, LogRange, PullNumber, Run, RunCell, RunFilter, RunId, RunSummary, Sha, StartRun,
};

use super::{REPO, Weft, until};

impl Weft {
    /// What GitHub shows now.
    pub(crate) fn gate(&self, commit: &Sha) -> Option<State> {
        self.repo.gate(commit.as_str()).map(|gate| gate.state)
    }

    /// Waits for the gate to answer; true if it passed.
    pub(crate) async fn verdict(&self, commit: &Sha) -> bool {
        let answer = async || {
            self.gate(commit)
                .filter(|state| !matches!(state, State::Pending))
        };
        matches!(until("the gate's verdict", answer).await, State::Passed)
    }

    /// For a gate that has given another answer before. Gives its description.
    pub(crate) async fn until_gate(&self, commit: &Sha, state: State) -> String {
        let shown = async || {
            self.repo
                .gate(commit.as_str())
                .filter(|gate| gate.state == state)
        };
        until(&format!("the gate to be {state:?}"), shown)
            .await
            .title
    }

    /// Newest first.
    pub(crate) async fn runs(&self) -> Vec<RunSummary> {
        self.client.runs(&RunFilter::default()).await.unwrap()
    }

    /// The runs that gate a pull request, newest first.
    pub(crate) async fn runs_of(&self, pull: i64) -> Vec<RunSummary> {
        let runs = self
            .client
            .runs(&RunFilter {
                pr: Some(PullNumber(pull)),
                ..RunFilter::default()
            })
            .await;
        runs.unwrap()
            .into_iter()
            .filter(|run| run.parent.is_none())
            .collect()
    }

    /// The newest run of a pull request, once it has one.
    pub(crate) async fn latest(&self, pull: i64) -> Run {
        let id = until("a run", async || {
            self.runs_of(pull).await.first().map(|run| run.id)
        })
        .await;
        self.client.run(id).await.unwrap()
    }

    pub(crate) async fn finished(&self, run: RunId) -> Run {
        let ended = async || {
            self.client
                .run_summary(run, 5)
                .await
                .unwrap()
                .status
                .is_finished()
        };
        until(&format!("run {run} to end"), ended).await;
        self.client.run(run).await.unwrap()
    }

    /// Starts a manual run.
    pub(crate) async fn start_run(&self, branch: &str) -> RunId {
        let start = StartRun::new(REPO.parse().unwrap(), branch);
        self.client.start_run(&start).await.unwrap().id
    }

    /// A manual run, to its end.
    pub(crate) async fn run(&self, branch: &str) -> Run {
        self.finished(self.start_run(branch).await).await
    }

    /// The run, once that cell has that status.
    pub(crate) async fn until_cell(&self, run: RunId, id: &str, status: CellStatus) -> Run {
        let reached = async || {
            Some(self.client.run(run).await.unwrap())
                .filter(|run| statuses(run).get(id) == Some(&status))
        };
        until(&format!("{id} of run {run} to be {status}"), reached).await
    }

    pub(crate) async fn log(&self, run: &Run, id: &str) -> String {
        let attempt = cell(run, id)
            .result
            .unwrap_or_else(|| panic!("{id} has not run"));
        self.client
            .log(attempt, &LogRange::default())
            .await
            .unwrap()
            .text()
            .await
            .unwrap()
    }
}

pub(crate) fn statuses(run: &Run) -> BTreeMap<&str, CellStatus> {
    run.cells
        .iter()
        .map(|cell| (cell.cell.id.as_str(), cell.status))
        .collect()
}

#[track_caller]
pub(crate) fn cell<'a>(run: &'a Run, id: &str) -> &'a RunCell {
    match run.cells.iter().find(|cell| cell.cell.id.as_str() == id) {
        Some(cell) => cell,
        None => panic!(
            "run {} ({}) has no cell {id}: {:?}",
            run.head.id,
            run.head.summary,
            statuses(run)
        ),
    }
}
