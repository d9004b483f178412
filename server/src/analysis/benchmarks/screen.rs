//! Holds the values of a run's cells against their history, and decides which cells get a comparison.

use std::collections::HashSet;
use std::time::Duration;

use humantime::format_duration;
use itertools::Itertools;
use sqlx::types::Json;
use weft_model::CellRow;
use weft_model::benchmarks::rounds::MIN_ROUNDS;
use weft_model::benchmarks::suspicion::{self, HISTORY, Measured};
use weft_pipelines::Cell;
use weft_protocol::{AttemptId, Benchmark, BenchmarkChange, Benchmarks, RunId, RunnerId, Sha};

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
    let now = measured(platform, cell.attempt, cell.runner).await?;
    if let Some(report) = of_same_commit(platform, run, cell, &now).await? {
        let suspects = Vec::new();
        return Ok(Screened { report, suspects });
    }
    let earlier = earlier(platform, run, &cell.cell).await?;
    let alike = earlier.iter().filter(|it| it.gpu == cell.gpu);
    let alike = alike.unique_by(|it| it.attempt).take(HISTORY).collect_vec();
    let base = match run.event.tests_branch() {
        true => alike
            .first()
            .copied()
            .or(earlier.first())
            .map(|nearest| nearest.commit.clone()),
        false => base_of(platform, run.id).await?,
    };
    let Some(base) = base else {
        return Ok(Screened::settled(
            "These are the cell's first values, so there is nothing to compare them with.",
        ));
    };
    let mut history = Vec::new();
    for earlier in &alike {
        history.push(measured(platform, earlier.attempt, earlier.runner).await?);
    }
    let suspects = suspicion::suspects(&now, &history).into_iter();
    let suspects = suspects
        .map(|it| BenchmarkChange::between(it.benchmark.clone(), it.before, it.after))
        .collect_vec();
    // With no history on this GPU product, only a comparison can tell.
    if let Some(nearest) = alike.first().filter(|_| suspects.is_empty()) {
        return Ok(Screened::settled(no_suspicion(
            &now,
            &history,
            &nearest.commit,
            &base,
        )));
    }
    let report = match why_no_comparison(cell, is_repeatable) {
        Some(why) => report::unconfirmed(base, &suspects, &why),
        None => report::waiting(base, &suspects, None),
    };
    Ok(Screened { report, suspects })
}

async fn measured(platform: &Platform, attempt: AttemptId, runner: RunnerId) -> Result<Measured> {
    let values = attempt_benchmarks(platform, attempt).await?;
    Ok(Measured { runner, values })
}

/// Says how much of a cell its history has cleared. `nearest` is the commit of the first result in `history`.
fn no_suspicion(now: &Measured, history: &[Measured], nearest: &Sha, base: &Sha) -> String {
    fn benchmarks(results: &[Measured]) -> HashSet<&Benchmark> {
        let values = results.iter().flat_map(|result| &result.values);
        values.map(|it| &it.benchmark).collect()
    }
    let present = benchmarks(std::slice::from_ref(now));
    let known = present.intersection(&benchmarks(history)).count();
    let gone = benchmarks(&history[..history.len().min(1)])
        .difference(&present)
        .count();
    let mut sentence = match known {
        0 => "No benchmark has a history".to_owned(),
        _ => format!(
            "History shows no change in {} since {}",
            count(known, "benchmark"),
            nearest.short()
        ),
    };
    if known > 0 && nearest != base {
        sentence += ", which is older than the base";
    }
    let unmatched = [(present.len() - known, "new"), (gone, "gone")];
    for (number, word) in unmatched.into_iter().filter(|(number, _)| *number > 0) {
        sentence += &format!("; {}", report::so_many_are(number, word));
    }
    sentence + "."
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

/// The clear answer that another run of a branch's commit has had, so that a nightly run does not pay for it again. That
/// run must have measured the same, in the same way.
async fn of_same_commit(
    platform: &Platform,
    run: &RunRecord,
    cell: &Unscreened,
    now: &Measured,
) -> Result<Option<Benchmarks>> {
    let found = sqlx::query!(
        r#"select b.report as "report: Json<Benchmarks>", a.id, a.runner_id
           from runs own join runs r on (r.repo_id, r.commit) = (own.repo_id, own.commit)
               join benchmark_reports b on b.run_id = r.id join cells c on c.id = b.cell_id
               join attempts a on a.id = b.attempt_id
           where $1 and own.id = $2 and r.id < own.id and r.event in ('push', 'manual', 'schedule')
               and r.inputs->'given' is not distinct from own.inputs->'given'
               and c.key = $3 and c.definition->>'os' = $4
               and coalesce(a.gpus->0->>'product', a.gpus->0->>'arch') is not distinct from $5
               and not b.is_open and b.report->'rounds' > '0' and b.report->'unclear' = '[]'
           order by r.id desc limit 1"#,
        run.event.tests_branch(),
        run.id.0,
        cell.cell.id.as_str(),
        cell.cell.spec.os,
        cell.gpu
    );
    let Some(found) = found.fetch_optional(&platform.db).await? else {
        return Ok(None);
    };
    let then = measured(platform, found.id.into(), found.runner_id.into()).await?;
    let is_alike =
        then.values.len() == now.values.len() && suspicion::suspects(now, &[then]).is_empty();
    Ok(is_alike.then_some(found.report.0))
}

/// The cell's values on the commits before a run's, nearest first. Those of a fork, of another system, or of a run that
/// was given other inputs are left out.
///
/// A branch's run goes only by runs that report their own steps. It would otherwise miss a step that a merge group or a
/// cancelled run was the first to measure.
async fn earlier(platform: &Platform, run: &RunRecord, cell: &Cell) -> Result<Vec<Earlier>> {
    let earlier = sqlx::query_as!(
        Earlier,
        r#"select ancestor.commit as "commit!: Sha", found.id as attempt, found.runner_id as runner,
               coalesce(found.gpus->0->>'product', found.gpus->0->>'arch') as gpu
           from runs r, unnest(r.ancestors) with ordinality ancestor (commit, place), lateral (
               select a.id, a.runner_id, a.gpus
               from runs b join cells c on c.run_id = b.id and c.planned and c.key = $2
                   join attempts a on a.id = c.attempt_id
               where b.repo_id = r.repo_id and b.commit = ancestor.commit and b.tested = b.commit and not b.fork
                   and (not b.inputs ? 'given' or b.inputs->'given' = r.inputs->'given')
                   and c.status = 'passed' and c.definition->>'os' = $4
                   and (not $5 or b.event in ('push', 'manual', 'schedule') and b.status <> 'cancelled')
                   and (select true from benchmark_values where attempt_id = a.id limit 1)
               order by a.id desc limit $3) found
           where r.id = $1 order by ancestor.place, found.id desc limit $3"#,
        run.id.0,
        cell.id.as_str(),
        MAX_EARLIER,
        cell.spec.os,
        run.event.tests_branch()
    );
    Ok(earlier.fetch_all(&platform.db).await?)
}
