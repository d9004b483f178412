//! The task that moves a run's benchmarks on.

use std::collections::{BTreeMap, HashSet};

use sqlx::types::Json;
use weft_model::{Cancellation, CellRow};
use weft_pipelines::CellId;
use weft_protocol::{AttemptId, BenchmarkChange, Benchmarks, RunEvent, RunId, Sha};

use super::comparisons::{self, Attempts, Child, Comparison};
use super::screen::{self, Screened};
use super::search::{self, Search};
use super::{report, why_not_compared};
use crate::analysis::Event;
use crate::analysis::baseline::ACTOR;
use crate::analysis::bisect::MAX_CELLS;
use crate::platform::Platform;
use crate::platform::error::Result;
use crate::runs::{self, Command, Locked, RunRecord};

const SERVER_FAILED: &str = "the server failed; see its log";

/// The stored report of a cell's present result.
struct Stored {
    row: CellRow,
    cell: CellId,
    attempt: AttemptId,
    /// The product that the attempt ran on.
    gpu: Option<String>,
    suspects: Json<Vec<BenchmarkChange>>,
    report: Json<Benchmarks>,
    is_open: bool,
}

/// One look at all of a run's cells.
struct Look<'a> {
    platform: &'a Platform,
    run: &'a RunRecord,
    children: &'a [Child],
    /// The cells that a bisection has been started for.
    searched: HashSet<CellId>,
    /// The runs to start.
    wanted: BTreeMap<(RunEvent, Sha), Attempts>,
}

pub(super) async fn advance(platform: &Platform, id: RunId) -> Result<()> {
    let run = runs::record(platform, id).await?;
    if run.head.status.is_finished() && why_stopped(&run).is_none() {
        screen::record(platform, &run).await?;
    }
    // A second look has the reports name the runs that the first has started.
    if look(platform, id).await? {
        look(platform, id).await?;
    }
    Ok(())
}

/// Settles all that is open, once the task has failed too often.
pub(super) async fn give_up(platform: &Platform, id: RunId) -> Result<()> {
    let failed = Screened::settled(format!("They were not compared: {SERVER_FAILED}."));
    for cell in screen::unscreened(platform, id).await? {
        screen::store(platform, id, &cell, &failed).await?;
    }
    let mut closed = stored(platform, id).await?;
    closed.retain(|cell| cell.is_open);
    for cell in &mut closed {
        let Json(report) = &mut cell.report;
        if let Some(base) = report.base.clone().filter(|_| !report.settled) {
            *report = report::unconfirmed(base, &cell.suspects, SERVER_FAILED);
        }
        let steps = report.slower.iter_mut().chain(&mut report.faster);
        for step in steps.filter(|step| search::is_running(step)) {
            step.bisection = Some(search::inconclusive(SERVER_FAILED));
        }
    }
    let mut tx = platform.begin().await?;
    save(&mut runs::lock(&mut tx, id).await?, &closed).await?;
    tx.commit().await
}

fn why_stopped(run: &RunRecord) -> Option<&'static str> {
    why_not_compared(run.event, run.head.status, run.head.superseded)
}

/// Brings the reports into line with the comparisons, and starts those that are lacking. Returns whether it started one.
async fn look(platform: &Platform, id: RunId) -> Result<bool> {
    let run = runs::record(platform, id).await?;
    let children = comparisons::children(platform, id).await?;
    let tries = children.iter().filter(|it| it.event == RunEvent::Bisect);
    let mut look = Look {
        platform,
        run: &run,
        children: &children,
        searched: tries.flat_map(|it| it.attempts.keys().cloned()).collect(),
        wanted: BTreeMap::new(),
    };
    let cells = stored(platform, id).await?;
    let is_of_use = |child: &Child| cells.iter().any(|it| child.compares(&it.cell, it.attempt));
    // Their cells have been retried since.
    let outdated = children
        .iter()
        .filter(|it| !it.status.is_finished() && !is_of_use(it));
    let outdated = Vec::from_iter(outdated.map(|child| child.id));
    let mut changed = Vec::new();
    for mut cell in cells {
        if let Some(report) = look.at(&cell).await?.filter(|new| *new != *cell.report) {
            cell.report = Json(report);
            changed.push(cell);
        }
    }

    let mut tx = platform.begin().await?;
    let mut locked = runs::lock(&mut tx, id).await?;
    save(&mut locked, &changed).await?;
    for child in outdated {
        let cancel = Command::Cancel(Cancellation::By(ACTOR.to_owned()));
        runs::apply(locked.tx(), child, cancel).await?;
    }
    // A run that goes on again asks for this task when it ends. One that was stopped meanwhile needs the second look.
    let now = locked.record();
    let is_wanted = now.head.status.is_finished() && !look.wanted.is_empty();
    if is_wanted && why_stopped(now).is_none() {
        for ((event, base), attempts) in look.wanted {
            comparisons::start(&mut locked, event, base, attempts).await?;
        }
    }
    tx.commit().await?;
    Ok(is_wanted)
}

impl Look<'_> {
    /// A cell's report as it should be now, or `None` if that is final.
    async fn at(&mut self, cell: &Stored) -> Result<Option<Benchmarks>> {
        // A person can retry a comparison that left something open to doubt.
        let old = &cell.report;
        let may_be_retried =
            old.confirmation.is_some() && (old.counts.unclear > 0 || old.rounds == 0);
        let Some(base) = old.base.clone().filter(|_| cell.is_open || may_be_retried) else {
            return Ok(None);
        };
        let of = (&cell.cell, cell.attempt);
        let comparison = comparisons::read(self.platform, self.children, of, &base).await?;
        Ok(Some(match (comparison, why_stopped(self.run)) {
            (Comparison::Done(compared), _) => {
                let mut report =
                    report::compared(base, &compared, &cell.suspects, cell.gpu.as_deref());
                if self.run.event.tests_branch() {
                    self.search(cell, &mut report).await?;
                }
                report
            }
            (Comparison::Running(run), _) => report::waiting(base, &cell.suspects, Some(run)),
            // Its values have been dropped since.
            _ if old.rounds > 0 && !cell.is_open => return Ok(None),
            (Comparison::Failed(run, why), _) => Benchmarks {
                confirmation: Some(run),
                ..report::unconfirmed(base, &cell.suspects, &why)
            },
            (Comparison::NotStarted, Some(why)) => report::unconfirmed(base, &cell.suspects, why),
            (Comparison::NotStarted, None) => {
                self.want(RunEvent::Baseline, base.clone(), cell);
                report::waiting(base, &cell.suspects, None)
            }
        }))
    }

    async fn search(&mut self, cell: &Stored, report: &mut Benchmarks) -> Result<()> {
        let has_room = self.searched.len() < MAX_CELLS || self.searched.contains(&cell.cell);
        let no_room = (!has_room).then_some("this run bisects as many cells as it may");
        let search = Search {
            platform: self.platform,
            run: self.run.id,
            cell: &cell.cell,
            attempt: cell.attempt,
            children: self.children,
            why_stopped: why_stopped(self.run).or(no_room),
        };
        if let Some(commit) = search.advance(report).await? {
            self.searched.insert(cell.cell.clone());
            self.want(RunEvent::Bisect, commit, cell);
        }
        Ok(())
    }

    fn want(&mut self, event: RunEvent, base: Sha, cell: &Stored) {
        let attempts = self.wanted.entry((event, base)).or_default();
        attempts.insert(cell.cell.clone(), cell.attempt);
    }
}

/// In the plan's order.
async fn stored(platform: &Platform, run: RunId) -> Result<Vec<Stored>> {
    let cells = sqlx::query_as!(
        Stored,
        r#"select c.id as row, c.key as cell, b.attempt_id as attempt, b.is_open,
               (select coalesce(gpus->0->>'product', gpus->0->>'arch') from attempts where id = b.attempt_id) as gpu,
               b.suspects as "suspects: Json<Vec<BenchmarkChange>>", b.report as "report: Json<Benchmarks>"
           from benchmark_reports b join cells c on c.id = b.cell_id
           where b.run_id = $1 and c.planned and c.status = 'passed' and c.attempt_id = b.attempt_id
           order by c.position"#,
        run.0
    );
    Ok(cells.fetch_all(&platform.db).await?)
}

/// Stores new reports, and has all that show them brought up to date.
async fn save(run: &mut Locked<'_>, cells: &[Stored]) -> Result<()> {
    for Stored { row, report, .. } in cells {
        let is_searching = report.changes().any(|(_, step)| search::is_running(step));
        sqlx::query!(
            "update benchmark_reports set report = $2, is_open = $3 where cell_id = $1",
            row.0,
            report as _,
            !report.settled || is_searching
        )
        .execute(&mut **run.tx())
        .await?;
    }
    run.announce(false);
    let RunRecord { repo, id, .. } = *run.record();
    run.tx()
        .enqueue(Event::BenchmarksCompared { repo, run: id });
    Ok(())
}
