//! Holds the values of a run's cells against their history, and decides which cells get a comparison.

use std::time::Duration;

use humantime::format_duration;
use itertools::Itertools;
use sqlx::types::Json;
use weft_model::CellRow;
use weft_model::benchmarks::rounds::MIN_ROUNDS;
use weft_model::benchmarks::suspicion::{self, HISTORY, Measured};
use weft_pipelines::{Cell, CellId};
use weft_protocol::{AttemptId, BenchmarkChange, Benchmarks, RunId, RunnerId, Sha};

use super::report;
use super::store::attempt_benchmarks;
use crate::analysis::baseline::unrepeatable;
use crate::platform::Platform;
use crate::platform::error::Result;
use crate::platform::text::count;
use crate::runs::RunRecord;

/// How many results of a cell, on the commits before a run's, are searched for those on its GPU product.
const MAX_EARLIER: i64 = 100;

/// A cell that passed with values, which have not been held against their history yet.
pub(super) struct Unscreened {
    pub row: CellRow,
    pub attempt: AttemptId,
    cell: Json<Cell>,
    runner: RunnerId,
    gpu: Option<String>,
    /// How long it took. That is not known of a cluster's attempt, which starts in the cluster's queue.
    seconds: Option<f64>,
}

/// A result of the same cell on an earlier commit.
struct Earlier {
    commit: Sha,
    attempt: AttemptId,
    runner: RunnerId,
    gpu: Option<String>,
}

/// What history says of a cell. A `report` that is not settled names the `base` to compare with.
pub(super) struct Screened {
    pub report: Benchmarks,
    pub suspects: Vec<BenchmarkChange>,
}

pub(super) async fn unscreened(platform: &Platform, run: RunId) -> Result<Vec<Unscreened>> {
    let cells = sqlx::query_as!(
        Unscreened,
        r#"select c.id as row, a.id as attempt, c.definition as "cell: Json<Cell>", a.runner_id as runner,
               coalesce(a.gpus->0->>'product', a.gpus->0->>'arch') as gpu,
               (select date_part('epoch', a.finished_at - a.started_at) from runners
                where id = a.runner_id and machine->>'engine' not in ('kubernetes', 'slurm')) as seconds
           from cells c join attempts a on a.id = c.attempt_id
           where c.run_id = $1 and c.planned and c.status = 'passed'
               and (select true from benchmark_values where attempt_id = a.id limit 1)
               and not exists (select from benchmark_reports where cell_id = c.id and attempt_id = a.id)"#,
        run.0
    );
    Ok(cells.fetch_all(&platform.db).await?)
}

/// Gives each of a run's new results its first report.
pub(super) async fn record(platform: &Platform, run: &RunRecord) -> Result<()> {
    let unrepeatable = unrepeatable(&mut platform.db.acquire().await?, run.id).await?;
    for cell in unscreened(platform, run.id).await? {
        let is_repeatable = !unrepeatable.contains(&cell.row);
        let screened = screen(platform, run, &cell, is_repeatable).await?;
        store(platform, run.id, &cell, &screened).await?;
    }
    Ok(())
}

pub(super) async fn store(
    platform: &Platform,
    run: RunId,
    cell: &Unscreened,
    screened: &Screened,
) -> Result<()> {
    sqlx::query!(
        "insert into benchmark_reports values ($1, $2, $3, $4, $5, $6)
         on conflict (cell_id) do update set attempt_id = $3, suspects = $4, report = $5, is_open = $6",
        cell.row.0,
        run.0,
        cell.attempt.0,
        Json(&screened.suspects) as _,
        Json(&screened.report) as _,
        !screened.report.settled
    )
    .execute(&platform.db)
    .await?;
    Ok(())
}

impl Screened {
    /// A cell that needs no comparison, and of which `why` says all.
    pub(super) fn settled(why: impl Into<String>) -> Self {
        Self {
            report: report::settled(why),
            suspects: Vec::new(),
        }
    }
}

async fn screen(
    platform: &Platform,
    run: &RunRecord,
    cell: &Unscreened,
    is_repeatable: bool,
) -> Result<Screened> {
    if let Some(report) = of_same_commit(platform, run, &cell.cell.id).await? {
        let suspects = Vec::new();
        return Ok(Screened { report, suspects });
    }
    let earlier = earlier(platform, run.id, &cell.cell).await?;
    let base = match run.event.tests_branch() {
        true => earlier.first().map(|nearest| nearest.commit.clone()),
        false => base_of(platform, run.id).await?,
    };
    let Some(base) = base else {
        return Ok(Screened::settled(
            "These are the cell's first values, so there is nothing to compare them with.",
        ));
    };
    let measured = async |attempt, runner| -> Result<Measured> {
        let values = attempt_benchmarks(platform, attempt).await?;
        Ok(Measured { runner, values })
    };
    let now = measured(cell.attempt, cell.runner).await?;
    let mut history = Vec::new();
    let alike = earlier.iter().filter(|it| it.gpu == cell.gpu);
    for earlier in alike.unique_by(|it| it.attempt).take(HISTORY).collect_vec() {
        history.push(measured(earlier.attempt, earlier.runner).await?);
    }
    let suspects = suspicion::suspects(&now, &history).into_iter();
    let suspects = suspects
        .map(|it| BenchmarkChange::between(it.benchmark.clone(), it.before, it.after))
        .collect_vec();
    // With no history on this GPU product, only a comparison can tell.
    if suspects.is_empty() && !history.is_empty() {
        return Ok(Screened::settled(format!(
            "History shows no change in {}.",
            count(now.values.len(), "benchmark")
        )));
    }
    let report = match why_no_comparison(cell, is_repeatable) {
        Some(why) => report::unconfirmed(base, &suspects, &why),
        None => report::waiting(base, &suspects, None),
    };
    Ok(Screened { report, suspects })
}

fn why_no_comparison(cell: &Unscreened, is_repeatable: bool) -> Option<String> {
    let budget = cell.cell.spec.benchmark_budget();
    let least = Duration::from_secs((cell.seconds.unwrap_or(0.0) * 2.0 * MIN_ROUNDS as f64) as u64);
    if !is_repeatable {
        Some("the cell deploys, or needs one that does, so it is never run again".to_owned())
    } else if least > budget {
        Some(format!(
            "a comparison would take {} at the least; raise `benchmark_budget` from {}",
            format_duration(least),
            format_duration(budget)
        ))
    } else {
        None
    }
}

async fn base_of(platform: &Platform, run: RunId) -> Result<Option<Sha>> {
    let base = sqlx::query_scalar!(
        r#"select base as "base: Sha" from runs where id = $1"#,
        run.0
    );
    Ok(base.fetch_one(&platform.db).await?)
}

/// The clear answer that another run of a branch's commit has had, so that a nightly run does not pay for it again.
async fn of_same_commit(
    platform: &Platform,
    run: &RunRecord,
    cell: &CellId,
) -> Result<Option<Benchmarks>> {
    let report = sqlx::query_scalar!(
        r#"select b.report as "report: Json<Benchmarks>"
           from runs r join benchmark_reports b on b.run_id = r.id join cells c on c.id = b.cell_id
           where $1 and r.repo_id = $2 and r.commit = $3 and r.id < $4 and r.event in ('push', 'manual', 'schedule')
               and c.key = $5 and not b.is_open and b.report->'rounds' > '0' and b.report->'unclear' = '[]'
           order by r.id desc limit 1"#,
        run.event.tests_branch(),
        run.repo.0,
        run.commit.as_str(),
        run.id.0,
        cell.as_str()
    );
    Ok(report.fetch_optional(&platform.db).await?.map(|it| it.0))
}

/// The cell's values on the commits before a run's, nearest first. Those of a fork or of another system are left out.
async fn earlier(platform: &Platform, run: RunId, cell: &Cell) -> Result<Vec<Earlier>> {
    let earlier = sqlx::query_as!(
        Earlier,
        r#"select ancestor.commit as "commit!: Sha", found.id as attempt, found.runner_id as runner,
               coalesce(found.gpus->0->>'product', found.gpus->0->>'arch') as gpu
           from runs r, unnest(r.ancestors) with ordinality ancestor (commit, place), lateral (
               select a.id, a.runner_id, a.gpus
               from runs b join cells c on c.run_id = b.id and c.planned and c.key = $2
                   join attempts a on a.id = c.attempt_id
               where b.repo_id = r.repo_id and b.commit = ancestor.commit and b.tested = b.commit and not b.fork
                   and c.status = 'passed' and c.definition->>'os' = $4
                   and (select true from benchmark_values where attempt_id = a.id limit 1)
               order by a.id desc limit $3) found
           where r.id = $1 order by ancestor.place, found.id desc limit $3"#,
        run.0,
        cell.id.as_str(),
        MAX_EARLIER,
        cell.spec.os
    );
    Ok(earlier.fetch_all(&platform.db).await?)
}
