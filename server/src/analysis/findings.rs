//! Gives each cell of a finished run its finding, and the evidence for it.

use std::collections::{BTreeSet, HashMap};

use sqlx::types::Json;
use weft_model::CellRow;
use weft_model::judge::Judgement;
use weft_pipelines::Cell;
use weft_protocol::{CellStatus, Evidence, Finding, RunId, Sha};

use super::baseline::{self, BaseCandidate};
use super::compare::{CellEnd, Judged, endings, judge_failures};
use super::flaky::{self, Peers};
use super::pattern::{self, Spread};
use crate::platform::Connection;
use crate::platform::error::Result;
use crate::platform::text::{count, list};
use crate::runs::{Locked, RunRecord};

/// A cell with a finding.
pub(super) struct Explained {
    pub cell: CellEnd,
    pub finding: Finding,
    pub evidence: Evidence,
    /// The tests that the finding is about; perhaps not all of them.
    pub tests: Vec<String>,
    /// For a new failure, the commit on which the cell did not fail that way.
    pub good: Option<Sha>,
    /// Some of its failed tests failed on the base too, whatever its finding is.
    pub has_old_tests: bool,
}

impl Explained {
    fn new(cell: &CellEnd, finding: Finding, why: String, tests: Vec<String>) -> Self {
        Self {
            cell: cell.clone(),
            finding,
            evidence: Evidence {
                why,
                ..Evidence::default()
            },
            tests,
            good: None,
            has_old_tests: false,
        }
    }

    /// Cells with the same key share one pattern and one clause of the summary.
    pub(super) fn group(&self) -> (Finding, &str) {
        (self.finding, self.cell.id.job())
    }
}

/// Replaces the run's findings. A probe has none: it is expected to fail.
pub(super) async fn record(locked: &mut Locked<'_>) -> Result<Vec<Explained>> {
    let run = &locked.record().clone();
    let tx = locked.tx();
    let mut cells = endings(tx, &[run.id], None).await?;
    cells.retain(|cell| !cell.is_probe);
    let peers = Peers::read(tx, run.id).await?;
    let mut flaky = flaky::record(tx, run, &peers).await?;
    let any_failed = cells.iter().any(|cell| cell.failure.is_some());
    let candidates = if any_failed {
        baseline::candidates(tx, run.id).await?
    } else {
        Vec::new()
    };
    let base: Vec<RunId> = candidates.iter().map(|candidate| candidate.run).collect();
    let mut judged = judge_failures(tx, &cells, &peers, &base).await?;

    let explained = cells
        .iter()
        .filter_map(|cell| match (judged.remove(&cell.row), cell.status) {
            (Some(judged), _) => Some(failed(cell, judged, run, &peers, &candidates)),
            (None, CellStatus::Passed) => passed(cell, run.id, &peers, flaky.remove(&cell.id)),
            (None, CellStatus::Errored | CellStatus::NoRunner) => {
                let why = "The fault lies with the runners, so this says nothing about the code."
                    .to_owned();
                Some(Explained::new(
                    cell,
                    Finding::Infrastructure,
                    why,
                    Vec::new(),
                ))
            }
            _ => None,
        });
    let mut explained: Vec<Explained> = explained.collect();
    if any_failed && run.head.fork {
        excuse_withheld_secrets(tx, run.id, &mut explained).await?;
    }
    if any_failed {
        add_patterns(tx, run.id, &cells, &mut explained).await?;
    }
    store(tx, run.id, &explained).await?;
    locked
        .set_findings(
            &explained
                .iter()
                .map(|entry| (entry.cell.row, entry.finding))
                .collect(),
        )
        .await?;
    Ok(explained)
}

fn passed(
    cell: &CellEnd,
    run: RunId,
    peers: &Peers,
    tests: Option<Vec<String>>,
) -> Option<Explained> {
    let failed_in = peers.failed(&cell.id).map(|peer| peer.run);
    if failed_in.is_none() && tests.is_none() {
        return None;
    }
    let tests = tests.unwrap_or_default();
    let why = match failed_in.filter(|other| *other != run) {
        Some(other) => format!(
            "{} failed in run {other} and passed here, on the same code.",
            subject(&tests, 0)
        ),
        None => format!(
            "{} failed and then passed, on the same code.",
            subject(&tests, 0)
        ),
    };
    Some(Explained::new(cell, Finding::Flaky, why, tests))
}

fn failed(
    cell: &CellEnd,
    judged: Judged,
    run: &RunRecord,
    peers: &Peers,
    candidates: &[BaseCandidate],
) -> Explained {
    let Judged {
        judgement,
        tests,
        base,
    } = judged;
    let nearest = base.as_ref().and_then(|base| {
        candidates
            .iter()
            .find(|candidate| candidate.run == base.run)
    });
    let there = nearest.map_or_else(String::new, |candidate| {
        let behind = candidate.distance + usize::from(run.event.tests_branch());
        let behind = if behind > 0 {
            format!(", {} back", count(behind, "commit"))
        } else {
            String::new()
        };
        let (branch, commit, id) = (&candidate.branch, candidate.commit.short(), candidate.run);
        match *branch == run.branch {
            true => format!("on {branch} at {commit} (run {id}{behind})"),
            false => format!("at {commit} (run {id} of {branch}{behind})"),
        }
    });
    let base_failed = base.is_some_and(|base| !base.failures.is_empty());
    let has_old_tests = !tests.old.is_empty();
    let new = subject(&tests.new, tests.new_count);
    let (finding, why, named) = match judgement {
        Judgement::Flaky => {
            let other = peers
                .passed(&cell.id)
                .map(|peer| peer.run)
                .filter(|other| *other != run.id);
            let place = other.map_or("another attempt".to_owned(), |other| format!("run {other}"));
            let why = format!(
                "{} failed here and passed in {place}, on the same code.",
                subject(&tests.flaky, 0)
            );
            (Finding::Flaky, why, tests.flaky)
        }
        Judgement::Preexisting => (
            Finding::Preexisting,
            format!("{} also failed {there}.", subject(&tests.old, 0)),
            tests.old,
        ),
        Judgement::Unknown => (
            Finding::Unknown,
            format!(
                "{} has no result for this cell to compare with.",
                run.branch.trim_start_matches("refs/tags/")
            ),
            tests.new,
        ),
        Judgement::Undecided => (
            Finding::Unknown,
            format!(
                "The cell also failed {there}, but nothing shows that it failed in the same way."
            ),
            tests.new,
        ),
        Judgement::Uncovered => (
            Finding::New,
            format!("{new} did not run {there}, where the cell failed earlier."),
            tests.new,
        ),
        Judgement::New => {
            let why = match (tests.new_count, tests.ran_on_base) {
                (0, _) if base_failed => format!("The cell failed in another way {there}."),
                (0, _) => format!("The cell passed {there}."),
                (_, 0) => format!("There is no result for {new} {there}."),
                _ => format!("{new} did not fail {there}."),
            };
            (Finding::New, why, tests.new)
        }
    };
    let mut explained = Explained::new(cell, finding, why, named);
    explained.has_old_tests = has_old_tests;
    if finding != Finding::Flaky {
        explained.evidence.baseline = nearest.map(|candidate| candidate.run);
    }
    if finding == Finding::New {
        explained.evidence.new_tests.clone_from(&explained.tests);
    }
    if judgement == Judgement::New {
        explained.good = nearest.map(|candidate| candidate.commit.clone());
    }
    explained
}

/// Takes the blame off a fork's change for the failures of jobs that ran without their secrets. The base had them, so its
/// pass shows nothing.
async fn excuse_withheld_secrets(
    db: &mut Connection,
    run: RunId,
    explained: &mut [Explained],
) -> Result<()> {
    let rows = sqlx::query!(
        r#"select id, definition->'secrets' as "secrets!: Json<Vec<String>>" from cells
           where run_id = $1 and planned and definition->'secrets' <> '[]'"#,
        run.0
    );
    let rows = rows.fetch_all(db).await?.into_iter();
    let withheld: HashMap<_, _> = rows.map(|row| (CellRow(row.id), row.secrets.0)).collect();
    for entry in explained {
        if let Some(secrets) = withheld.get(&entry.cell.row)
            && matches!(entry.finding, Finding::New | Finding::Unknown)
        {
            let why = format!(
                "It ran without {}, since a fork gets no secrets, so this may say nothing about the change. \
                 A maintainer can waive it, or push the commit to a branch of the repository.",
                list(secrets, 3)
            );
            *entry = Explained::new(&entry.cell, Finding::Infrastructure, why, Vec::new());
        }
    }
    Ok(())
}

/// Names the failed tests, as the subject of a sentence. `total` is how many there are, where the
/// list is known to be cut short.
fn subject(tests: &[String], total: usize) -> String {
    match tests {
        [] => "The cell".to_owned(),
        [first, ..] if total > tests.len() => format!("{first} and {} more tests", total - 1),
        _ => list(tests, 2),
    }
}

/// Gives each job's new, old and unknown failures a pattern each.
async fn add_patterns(
    db: &mut Connection,
    run: RunId,
    cells: &[CellEnd],
    explained: &mut [Explained],
) -> Result<()> {
    let has_pattern = |entry: &Explained| {
        entry.cell.failure.is_some()
            && !matches!(entry.finding, Finding::Flaky | Finding::Infrastructure)
    };
    let failures: HashMap<CellRow, &Explained> = explained
        .iter()
        .filter(|entry| has_pattern(entry))
        .map(|entry| (entry.cell.row, entry))
        .collect();
    let groups: BTreeSet<(Finding, String)> = failures
        .values()
        .map(|entry| (entry.finding, entry.cell.id.job().to_owned()))
        .collect();
    let jobs: Vec<String> = groups.iter().map(|(_, job)| job.clone()).collect();
    let rows = sqlx::query!(
        r#"select id, definition as "cell: Json<Cell>" from cells where run_id = $1 and planned and job = any($2)"#,
        run.0,
        &jobs
    );
    let definitions: HashMap<CellRow, Cell> = rows
        .fetch_all(db)
        .await?
        .into_iter()
        .map(|row| (row.id.into(), row.cell.0))
        .collect();

    let mut patterns = HashMap::new();
    for (finding, job) in &groups {
        let mut spread = Spread::default();
        for cell in cells.iter().filter(|cell| cell.id.job() == job) {
            let side = match failures.get(&cell.row) {
                Some(entry) if entry.finding == *finding => &mut spread.failed,
                // A new failure does not take an old one away.
                Some(entry) if *finding == Finding::Preexisting && entry.has_old_tests => {
                    &mut spread.failed
                }
                Some(_) => &mut spread.failed_otherwise,
                None if cell.status == CellStatus::Passed => &mut spread.passed,
                None => &mut spread.silent,
            };
            side.extend(definitions.get(&cell.row));
        }
        patterns.insert((*finding, job.as_str()), pattern::find(spread));
    }
    for entry in explained.iter_mut().filter(|entry| has_pattern(entry)) {
        entry.evidence.pattern = patterns.get(&entry.group()).cloned().flatten();
    }
    Ok(())
}

async fn store(db: &mut Connection, run: RunId, explained: &[Explained]) -> Result<()> {
    sqlx::query!("delete from findings where run_id = $1", run.0)
        .execute(&mut *db)
        .await?;
    if explained.is_empty() {
        return Ok(());
    }
    let rows: Vec<_> = explained
        .iter()
        .map(|entry| (entry.cell.row, &entry.evidence))
        .collect();
    sqlx::query!(
        "insert into findings select (it->0)::bigint, $1, it->1 from jsonb_array_elements($2) it",
        run.0,
        Json(rows) as _
    )
    .execute(db)
    .await?;
    Ok(())
}
