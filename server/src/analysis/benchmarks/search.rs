//! Finds the commit of a branch that made each confirmed step.
//!
//! Each try compares one suspect with the run's own attempt, on all of the cell's benchmarks at once. So a try that one
//! benchmark's search asks for also serves the others.

use std::collections::HashMap;

use itertools::Itertools;
use weft_model::benchmarks::rounds::{Judged, Rounds};
use weft_model::bisect::{Decision, Observation, decide};
use weft_pipelines::CellId;
use weft_protocol::{
    AttemptId, BenchmarkChange, Benchmarks, Bisection, BisectionStatus, RunId, RunStatus, Sha,
};

use super::comparisons::{self, Child, Comparison};
use crate::analysis::bisect::{MAX_UNCLEAR, blame, suspects_since};
use crate::platform::Platform;
use crate::platform::error::Result;
use crate::platform::text::count;

/// The most commits that are tried for one cell.
const MAX_TRIES: usize = 16;

/// The search of one cell.
pub(super) struct Search<'a> {
    pub platform: &'a Platform,
    pub run: RunId,
    pub cell: &'a CellId,
    pub attempt: AttemptId,
    pub children: &'a [Child],
    /// Why no further commit may be tried.
    pub why_stopped: Option<&'a str>,
}

/// What the tries so far have given.
struct Tries {
    /// By their places among the suspects. One that gave no values has empty rounds.
    ended: Vec<(usize, Rounds)>,
    is_running: bool,
    was_cancelled: bool,
}

impl Search<'_> {
    /// Says in `report` how the search for each of its steps stands, and gives the commit to try next.
    pub(super) async fn advance(&self, report: &mut Benchmarks) -> Result<Option<Sha>> {
        let Some(base) = report
            .base
            .clone()
            .filter(|_| report.counts.confirmed() > 0)
        else {
            return Ok(None);
        };
        let mut db = self.platform.db.acquire().await?;
        let (_, suspects) = suspects_since(&mut db, self.run, &base).await?;
        drop(db);
        let tries = self.tries(&suspects).await?;
        let why_stopped = match tries.ended.len() {
            _ if tries.is_running => None,
            _ if tries.was_cancelled => Some("the search was cancelled"),
            MAX_TRIES.. => Some("the search has tried as many commits as it may"),
            _ => self.why_stopped,
        };
        let judged = tries.ended.iter().map(|(place, it)| (*place, it.judge()));
        let judged = judged.collect_vec();
        let (mut next, mut blamed) = (None, HashMap::new());
        for step in report.slower.iter_mut().chain(&mut report.faster) {
            let decision = decide(&seen(step, suspects.len(), &judged), MAX_UNCLEAR);
            step.bisection = Some(match (decision, why_stopped) {
                (Decision::Try(_), Some(why)) => inconclusive(why),
                (Decision::Try(places), None) => {
                    next = next.or(places.first().map(|place| suspects[*place].clone()));
                    let commits = count(suspects.len(), "commit");
                    running(format!("Bisecting {commits} since {}.", base.short()))
                }
                (Decision::Within(range), _) => match blamed.get(&range) {
                    Some(known) => Bisection::clone(known),
                    None => {
                        let found = self.conclude(&suspects[range.clone()]).await?;
                        blamed.entry(range).or_insert(found).clone()
                    }
                },
                (Decision::Flaky, _) => inconclusive("the step comes and goes"),
                (Decision::NoResult(why), _) => inconclusive(&why),
            });
        }
        Ok(next.filter(|_| !tries.is_running))
    }

    async fn tries(&self, suspects: &[Sha]) -> Result<Tries> {
        let mut tries = Tries {
            ended: Vec::new(),
            is_running: false,
            was_cancelled: false,
        };
        let of = (self.cell, self.attempt);
        for child in self.children.iter().filter(|it| it.compares(of.0, of.1)) {
            let Some(place) = suspects.iter().position(|it| *it == child.commit) else {
                continue;
            };
            tries.was_cancelled |= child.status == RunStatus::Cancelled;
            match comparisons::read(self.platform, self.children, of, &child.commit).await? {
                Comparison::Done(compared) => tries.ended.push((place, compared.rounds)),
                Comparison::Failed(..) => tries.ended.push((place, Rounds::default())),
                Comparison::Running(_) | Comparison::NotStarted => tries.is_running = true,
            }
        }
        Ok(tries)
    }

    /// The end of a search that has come down to these commits.
    async fn conclude(&self, commits: &[Sha]) -> Result<Bisection> {
        let commit = match commits {
            [commit] => commit,
            [] => return Ok(inconclusive("there is no commit to try")),
            [first, .., last] => {
                return Ok(inconclusive(&format!(
                    "it came between {} and {}, where the cell gave no clear result",
                    first.short(),
                    last.short()
                )));
            }
        };
        // The commit is this run's or a try's, and each such run has its subject as its title.
        let subject = sqlx::query_scalar!(
            "select title from runs where (id = $1 or parent_id = $1) and commit = $2 order by id limit 1",
            self.run.0,
            commit.as_str()
        );
        let subject = subject.fetch_optional(&self.platform.db).await?;
        let culprit = blame(commit, &subject.unwrap_or_default());
        Ok(Bisection {
            status: BisectionStatus::Found,
            why: format!("It came with {}: {}", commit.short(), culprit.subject),
            culprit: Some(culprit),
        })
    }
}

/// What each suspect has shown of a step, for the bisector.
fn seen(
    step: &BenchmarkChange,
    suspects: usize,
    tries: &[(usize, Vec<Judged>)],
) -> Vec<Vec<Observation>> {
    let mut seen = vec![Vec::new(); suspects];
    if let Some(tip) = seen.last_mut() {
        // The bisector believes what it has seen twice. The comparison has seen it in many rounds.
        tip.extend([Observation::Present, Observation::Present]);
    }
    let ratio = step
        .ratio
        .unwrap_or_else(|| weft_model::benchmarks::ratio(step.before, step.after));
    for (place, judged) in tries {
        let own = judged.iter().find(|it| *it.benchmark == step.benchmark);
        seen[*place].push(own.map_or(Observation::Hidden, |it| it.shows_step_in_base(ratio)));
    }
    seen
}

fn running(why: String) -> Bisection {
    Bisection {
        status: BisectionStatus::Running,
        why,
        culprit: None,
    }
}

pub(super) fn inconclusive(why: &str) -> Bisection {
    Bisection {
        status: BisectionStatus::Inconclusive,
        why: format!("No commit is blamed: {why}."),
        culprit: None,
    }
}

/// Whether the search for one of a report's steps goes on.
pub(super) fn is_running(step: &BenchmarkChange) -> bool {
    let status = step.bisection.as_ref().map(|it| it.status);
    status == Some(BisectionStatus::Running)
}
