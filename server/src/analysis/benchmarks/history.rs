//! A branch's benchmarks over time. Only the branch's own runs count, so a fork's values are never among them.

use itertools::Itertools;
use weft_pipelines::CellId;
use weft_protocol::{
    BenchmarkHistory, BenchmarkPoint, BenchmarkQuery, BenchmarkSeries, BenchmarkVerdict, Direction,
    MeasuredRun, Sha,
};

use crate::platform::Platform;
use crate::platform::error::{Error, Result};
use crate::repos::Repo;

/// How many of a branch's latest runs are searched for those that measured anything.
const RUNS_SEARCHED: i64 = 2000;
const RUNS_IN_A_HISTORY: i64 = 100;
/// Each value is one look-up, so a wide matrix goes back fewer runs.
const MAX_POINTS: i64 = 10_000;
/// The most names in one answer.
pub(crate) const MAX_BENCHMARK_NAMES: usize = 500;

fn branch_of<'a>(repo: &'a Repo, query: &'a BenchmarkQuery) -> &'a str {
    let named = query
        .branch
        .as_deref()
        .map(str::trim)
        .filter(|name| !name.is_empty());
    named.unwrap_or(&repo.default_branch)
}

/// The branch's latest runs that have values, oldest first.
async fn measured_runs(platform: &Platform, repo: &Repo, branch: &str) -> Result<Vec<MeasuredRun>> {
    let runs = sqlx::query_as!(
        MeasuredRun,
        r#"select id, commit as "commit: Sha", title, created_at as at
           from (select id, commit, title, created_at from runs
                 where repo_id = $1 and branch = $2 and event in ('push', 'manual', 'schedule')
                 order by id desc limit $3) r
           where (select true from benchmark_reports where run_id = r.id limit 1)
           order by id desc limit $4"#,
        repo.id.0,
        branch,
        RUNS_SEARCHED,
        RUNS_IN_A_HISTORY
    );
    let mut runs = runs.fetch_all(&platform.db).await?;
    runs.reverse();
    Ok(runs)
}

/// The first names that hold the text, in any letter case, among those of each cell's latest result on a branch.
pub(crate) async fn find_benchmarks(
    platform: &Platform,
    repo: &Repo,
    query: &BenchmarkQuery,
) -> Result<Vec<String>> {
    let runs = measured_runs(platform, repo, branch_of(repo, query)).await?;
    let names = sqlx::query_scalar!(
        r#"select distinct name collate "C" as "name!" from benchmark_values
           where attempt_id = any(array(
                   select distinct on (c.key) b.attempt_id from benchmark_reports b join cells c on c.id = b.cell_id
                   where b.run_id = any($1) order by c.key, b.run_id desc))
               and strpos(lower(name collate "C"), lower($2 collate "C")) > 0
           order by 1 limit $3"#,
        &runs.iter().map(|run| run.id.0).collect_vec(),
        query.name.trim(),
        MAX_BENCHMARK_NAMES as i64
    );
    Ok(names.fetch_all(&platform.db).await?)
}

/// One benchmark's values in a branch's latest runs, for each cell and GPU product.
pub(crate) async fn benchmark_history(
    platform: &Platform,
    repo: &Repo,
    query: &BenchmarkQuery,
) -> Result<BenchmarkHistory> {
    let branch = branch_of(repo, query);
    let mut runs = measured_runs(platform, repo, branch).await?;
    let rows = sqlx::query!(
        r#"select b.run_id, c.key, c.vendor, c.arch, coalesce(a.gpus->0->>'product', a.gpus->0->>'arch') as gpu,
               a.declared and a.gpus <> '[]' as "declared!", v.value, v.unit, v.direction as "direction: Direction",
               (select list from unnest(array['slower', 'faster']) list
                where b.report->list @> jsonb_build_array(jsonb_build_object('name', v.name)) limit 1)
                   as "step: BenchmarkVerdict"
           from benchmark_reports b join benchmark_values v on v.attempt_id = b.attempt_id and v.name = $2
               join cells c on c.id = b.cell_id join attempts a on a.id = b.attempt_id
           where b.run_id = any($1) and c.planned order by b.run_id desc, c.position desc limit $3"#,
        &runs.iter().map(|run| run.id.0).collect_vec(),
        query.name,
        MAX_POINTS
    );
    let rows = rows.fetch_all(&platform.db).await?;
    if rows.is_empty() {
        return Err(Error::NotFound(format!(
            "the latest runs of {branch} have no benchmark {:?}",
            query.name
        )));
    }
    runs.retain(|run| rows.iter().any(|row| row.run_id == run.id.0));
    let points = rows.into_iter().rev().map(|row| {
        let point = BenchmarkPoint {
            run: row.run_id.into(),
            value: row.value,
            step: row.step,
        };
        let cell = CellId::from(row.key).without_shard();
        let series = (
            row.vendor,
            row.arch,
            cell,
            row.gpu,
            row.declared,
            row.unit,
            row.direction,
        );
        (series, point)
    });
    let series = points.into_group_map().into_iter();
    let series = series.sorted_by(|one, other| one.0.cmp(&other.0)).map(
        |((vendor, arch, cell, gpu, declared_gpu, unit, direction), points)| BenchmarkSeries {
            cell,
            vendor: vendor.and_then(|vendor| vendor.parse().ok()),
            arch,
            gpu,
            declared_gpu,
            unit,
            direction,
            points,
        },
    );
    Ok(BenchmarkHistory {
        name: query.name.clone(),
        branch: branch.to_owned(),
        runs,
        series: series.collect(),
    })
}
