//! Compares the picked tree with the untouched branch, and says what must still run.

use std::collections::{BTreeMap, HashMap, HashSet};

use itertools::Itertools;
use weft_git::pick::Step;
use weft_model::bisect::{Decision, Observation, decide};
use weft_pipelines::{CellId, Skipped};
use weft_protocol::{
    CellKernels, CellNote, CellStatus, CommitRef, Comparison, Finding, Regression, Run, RunCell,
    RunEvent, RunId, Sha,
};

use super::store::Validation;
use crate::analysis::{self, Change};
use crate::platform::error::Result;
use crate::platform::text;
use crate::services::Services;

#[derive(Default)]
pub(super) struct Assessment {
    pub comparison: Comparison,
    /// Cells to run on the untouched branch.
    pub baseline: Vec<CellId>,
    /// Cells to run on steps of the batch.
    pub trials: BTreeMap<usize, Vec<CellId>>,
    /// The cells that fail as on the untouched branch, but only in some of their tests.
    pub partly_tested: HashSet<CellId>,
}

/// A finished run that was started for the validation.
pub(super) struct Child {
    pub run: Run,
    /// Less their shards.
    pub asked: Vec<CellId>,
}

pub(super) struct ValidationRuns<'a> {
    pub services: &'a Services,
    pub validation: &'a Validation,
    pub run: &'a Run,
    pub children: &'a [Child],
}

impl Assessment {
    fn doubt(&mut self, cell: &CellId, why: impl Into<String>) {
        self.comparison.inconclusive.push(CellNote {
            cell: cell.clone(),
            why: why.into(),
        });
    }

    fn leave_untested(&mut self, cell: &CellId, why: impl Into<String>) {
        self.comparison.untested.push(CellNote {
            cell: cell.clone(),
            why: why.into(),
        });
    }
}

fn shards<'a>(run: &'a Run, cell: &CellId) -> impl Iterator<Item = &'a RunCell> + Clone + use<'a> {
    let cell = cell.without_shard();
    run.cells
        .iter()
        .filter(move |shard| shard.cell.id.without_shard() == cell)
}

/// Whether the pipeline of that run's commit has no such cell, or rules it out.
fn lacks(run: &Run, cell: &CellId) -> bool {
    let is_held_back = |skipped: &Skipped| {
        !skipped.kind.is_ruled_out() && skipped.id.without_shard() == cell.without_shard()
    };
    run.planner_version.is_some()
        && run.problem.is_none()
        && shards(run, cell).next().is_none()
        && !run.notes.skipped.iter().any(is_held_back)
}

fn why_no_result(run: &Run, cell: &CellId) -> String {
    shards(run, cell)
        .find(|shard| shard.status != CellStatus::Passed)
        .map_or(&run.head.summary, |shard| &shard.cell.why)
        .clone()
}

impl ValidationRuns<'_> {
    pub(super) async fn standing(&self) -> Result<Assessment> {
        let mut changes = self.changes().await?;
        let mut standing = Assessment::default();
        let mut searched = HashSet::new();
        for cell in self.run.cells.iter().filter(|cell| cell.cell.required) {
            let id = &cell.cell.id;
            match (cell.status, changes.remove(id).unwrap_or(Change::NoResult)) {
                (CellStatus::Waived | CellStatus::Blocked, _) => {
                    standing.leave_untested(id, &cell.cell.why)
                }
                (CellStatus::Passed, Change::Flaky) => standing.comparison.flaky.push(id.clone()),
                (CellStatus::Passed, _) => {}
                (_, Change::Flaky) => standing.doubt(
                    id,
                    "it has both failed and passed on the same code, so it is flaky",
                ),
                (_, Change::Preexisting { base, tests }) => {
                    standing.comparison.preexisting.push(id.clone());
                    standing
                        .partly_tested
                        .extend((!tests.is_empty()).then(|| id.clone()));
                    standing.leave_untested(id, self.what_is_hidden(base, &tests));
                }
                (_, Change::Regressed { tests, .. }) if searched.insert(id.without_shard()) => {
                    self.search(&mut standing, cell, tests).await?;
                }
                (_, Change::NoBaseline) if searched.insert(id.without_shard()) => {
                    self.without_baseline(&mut standing, cell).await?;
                }
                (_, Change::Regressed { .. } | Change::NoBaseline) => {}
                (_, Change::Undecided { base }) => {
                    let onto = &self.validation.report.onto;
                    standing.doubt(id, format!("it fails on {onto} too (run {base}), but nothing shows that it is the same failure; `weft retry {base}` tries it there again"));
                }
                _ => standing.doubt(id, format!("it has no result: {}", cell.cell.why)),
            }
        }
        let declared = sqlx::query_scalar!(
            "select c.id from cells c join attempts a on a.id = c.attempt_id
             where c.run_id = $1 and c.gpus > 0 and a.declared limit 1",
            self.run.head.id.0
        );
        standing.comparison.declared = declared.fetch_optional(&self.services.db).await?.is_some();
        standing.comparison.kernels = CellKernels::of_changed(&self.run.cells);
        standing.comparison.further_runs = self
            .children
            .iter()
            .map(|child| child.run.head.id)
            .collect();
        Ok(standing)
    }

    /// How each cell compares with the untouched branch. A cell that has ever passed there is held against that pass, so
    /// that a flake on the branch excuses nothing.
    async fn changes(&self) -> Result<HashMap<CellId, Change>> {
        let (id, report) = (self.run.head.id, &self.validation.report);
        let mut db = self.services.db.acquire().await?;
        let base = analysis::runs_on(&mut db, self.validation.repo, &report.base).await?;
        let compared = analysis::compare(&mut db, id, &base).await?.into_iter();
        let mut changes: HashMap<_, _> = compared.map(|it| (it.cell, it.change)).collect();
        let is_excused = |change: &Change| {
            matches!(
                change,
                Change::Preexisting { .. } | Change::Undecided { .. }
            )
        };
        let excused = changes.iter().filter(|(_, change)| is_excused(change));
        let passes = sqlx::query!(
            r#"select run_id as "run: RunId", array_agg(key) as "cells!" from cells
               where run_id = any($1) and planned and key = any($2) and status = 'passed'
               group by run_id order by run_id desc"#,
            &base.iter().map(|run| run.0).collect_vec(),
            &excused.map(|(cell, _)| cell.to_string()).collect_vec()
        );
        for pass in passes.fetch_all(&mut db).await? {
            for again in analysis::compare(&mut db, id, &[pass.run]).await? {
                if pass.cells.iter().any(|cell| cell == again.cell.as_str())
                    && matches!(again.change, Change::Regressed { .. })
                    && changes.get(&again.cell).is_some_and(is_excused)
                {
                    changes.insert(again.cell, again.change);
                }
            }
        }
        Ok(changes)
    }

    fn what_is_hidden(&self, base: RunId, tests: &[String]) -> String {
        let onto = &self.validation.report.onto;
        match tests {
            [] => {
                format!("it fails on {onto} too (run {base}), so it says nothing about the picks")
            }
            [test] => format!(
                "{test} fails on {onto} too (run {base}), so it says nothing about the picks"
            ),
            _ => {
                format!(
                    "{} fail on {onto} too (run {base}), so they say nothing about the picks",
                    text::list(tests, 3)
                )
            }
        }
    }

    fn asked_for<'a>(
        &'a self,
        cell: &CellId,
    ) -> impl DoubleEndedIterator<Item = &'a Run> + use<'a> {
        let cell = cell.without_shard();
        self.children
            .iter()
            .filter(move |child| child.asked.contains(&cell))
            .map(|child| &child.run)
    }

    /// Whether `child` was started after the validated run last ended. Older ones do not count as
    /// tries, so that a retry gives every missing result another chance.
    fn is_since_last_end(&self, child: &Run) -> bool {
        Some(child.head.created_at) >= self.run.head.finished_at
    }

    async fn without_baseline(&self, standing: &mut Assessment, cell: &RunCell) -> Result<()> {
        let id = &cell.cell.id;
        let onto = &self.validation.report.onto;
        match self
            .asked_for(id)
            .rfind(|child| child.head.event == RunEvent::Baseline)
        {
            Some(child) if lacks(child, id) => {
                return self.search(standing, cell, Vec::new()).await;
            }
            Some(child) if self.is_since_last_end(child) => {
                standing.doubt(
                    id,
                    format!(
                        "it fails, and {onto} gave nothing to compare it with: {}",
                        why_no_result(child, id)
                    ),
                );
            }
            _ => standing.baseline.push(id.without_shard()),
        }
        Ok(())
    }

    async fn search(
        &self,
        standing: &mut Assessment,
        cell: &RunCell,
        tests: Vec<String>,
    ) -> Result<()> {
        let id = &cell.cell.id;
        let steps = &self.validation.steps;
        let (culprit, why) = match self.decision(id, &tests).await? {
            None => (None, "no single commit of it can be tried".to_owned()),
            Some(Decision::Try(trials)) => {
                trials.into_iter().for_each(|step| {
                    standing
                        .trials
                        .entry(step)
                        .or_default()
                        .push(id.without_shard())
                });
                (None, "the search for its culprit goes on".to_owned())
            }
            Some(Decision::Within(range)) => blame(&steps[range], self.validation.report.revert),
            Some(Decision::Flaky) => {
                standing.doubt(id, "its failure comes and goes, so it may be flaky");
                return Ok(());
            }
            Some(Decision::NoResult(why)) => {
                standing.doubt(
                    id,
                    format!("it fails, and the search for the cause got no result: {why}"),
                );
                return Ok(());
            }
        };
        standing.comparison.regressions.push(Regression {
            cell: id.clone(),
            tests,
            culprit,
            why,
        });
        Ok(())
    }

    /// What the bisector makes of the runs so far, for one failure. `None` if there are no steps to
    /// search.
    async fn decision(&self, cell: &CellId, tests: &[String]) -> Result<Option<Decision>> {
        let steps = &self.validation.steps;
        let mut observations = vec![Vec::new(); steps.len()];
        let Some(last) = observations.last_mut() else {
            return Ok(None);
        };
        last.push(Observation::Present);
        for child in self
            .asked_for(cell)
            .filter(|child| child.head.event == RunEvent::Bisect)
        {
            let observation = self.observe(child, cell, tests).await?;
            let step = (0..steps.len())
                .find(|step| self.validation.commit_of(*step) == &child.head.commit);
            let is_outdated =
                matches!(observation, Observation::NoResult(_)) && !self.is_since_last_end(child);
            if !is_outdated && let Some(step) = step {
                observations[step].push(observation);
            }
        }
        Ok(Some(decide(&observations, usize::MAX)))
    }

    async fn observe(&self, child: &Run, cell: &CellId, tests: &[String]) -> Result<Observation> {
        let seen = analysis::reproduces(
            &mut self.services.db.acquire().await?,
            child.head.id,
            cell,
            tests,
        )
        .await?;
        let wavered = |shard: &RunCell| shard.finding == Some(Finding::Flaky);
        let has_result = |shard: &RunCell| {
            shard.status.is_script_failure()
                || matches!(shard.status, CellStatus::Passed | CellStatus::Blocked)
        };
        Ok(match seen {
            Some(true) => Observation::Present,
            Some(false) => Observation::Absent,
            None if lacks(child, cell) => Observation::Absent,
            None if shards(child, cell).any(wavered) => Observation::Flaky,
            None if shards(child, cell).all(has_result)
                && child
                    .cells
                    .iter()
                    .any(|other| other.status.is_script_failure()) =>
            {
                Observation::Hidden
            }
            None => Observation::NoResult(why_no_result(child, cell)),
        })
    }
}

fn blame(suspects: &[Step], is_revert: bool) -> (Option<CommitRef>, String) {
    if let [culprit] = suspects {
        let done = if is_revert { "taken back" } else { "picked" };
        return (
            Some(culprit.adds.clone()),
            format!(
                "it passes before {0}, and fails once {0} is {done}",
                culprit.adds
            ),
        );
    }
    let names: Vec<String> = suspects.iter().map(|step| step.adds.to_string()).collect();
    (
        None,
        format!(
            "it came with one of {}, between which it fails in another way",
            text::list(&names, 10)
        ),
    )
}

impl Validation {
    /// The commit that holds the picks up to this step. The last step is the validated commit
    /// itself.
    pub(super) fn commit_of(&self, step: usize) -> &Sha {
        match &self.commit {
            Some(commit) if step + 1 == self.steps.len() => commit,
            _ => &self.steps[step].commit,
        }
    }
}
