//! How the benchmarks of two releases differ.

use std::collections::HashSet;

use itertools::Itertools;
use sqlx::types::Json;
use weft_model::benchmarks::rounds::RULED_OUT;
use weft_protocol::{
    Benchmark, BenchmarkChange, BenchmarkVerdict, Benchmarks, Direction, ReleaseBenchmark, RepoId,
    Sha,
};

use crate::platform::Platform;
use crate::platform::error::Result;

/// The most benchmarks in a release's notes.
const MAX_LISTED: usize = 2000;

/// The steps that were confirmed on the way from `old` to `new`, on the commits `between` them, and then the other
/// benchmarks whose values are far apart. Those were measured at different times, so they are only unclear.
pub(crate) async fn benchmarks_between(
    platform: &Platform,
    repo: RepoId,
    (old, new): (&Sha, &Sha),
    between: &[Sha],
) -> Result<Vec<ReleaseBenchmark>> {
    let mut listed = steps(platform, repo, between).await?;
    let mut differences = differences(platform, repo, old, new).await?;
    let key = |it: &ReleaseBenchmark| (it.cell.clone(), it.change.benchmark.clone());
    let stepped: HashSet<_> = listed.iter().map(key).collect();
    differences.retain(|it| !stepped.contains(&key(it)));
    listed.extend(differences);
    listed.sort_by(|one, other| {
        let by_size = other.change.size().total_cmp(&one.change.size());
        one.verdict.cmp(&other.verdict).then(by_size)
    });
    listed.truncate(MAX_LISTED);
    Ok(listed)
}

async fn steps(
    platform: &Platform,
    repo: RepoId,
    commits: &[Sha],
) -> Result<Vec<ReleaseBenchmark>> {
    let reports = sqlx::query!(
        r#"select r.id, r.commit, c.key, b.report as "report: Json<Benchmarks>"
           from runs r join benchmark_reports b on b.run_id = r.id join cells c on c.id = b.cell_id
           where r.repo_id = $1 and r.commit = any($2) and r.event in ('push', 'manual', 'schedule')
               and (b.report->'slower' <> '[]' or b.report->'faster' <> '[]')
           order by r.id, c.position"#,
        repo.0,
        &commits.iter().map(Sha::to_string).collect_vec()
    );
    let reports = reports.fetch_all(&platform.db).await?;
    let steps = reports.iter().flat_map(|row| {
        let confirmed = row.report.changes();
        let confirmed = confirmed.filter(|(verdict, _)| *verdict != BenchmarkVerdict::Unclear);
        confirmed.map(move |(verdict, change)| {
            let culprit = change.bisection.as_ref().and_then(|it| it.culprit.as_ref());
            let step = ReleaseBenchmark {
                cell: row.key.clone().into(),
                verdict,
                run: Some(row.id.into()),
                gpu: row.report.gpu.clone(),
                declared_gpu: row.report.declared_gpu,
                change: change.clone(),
            };
            (
                culprit.map_or(row.commit.as_str(), |it| it.commit.as_str()),
                step,
            )
        })
    });
    // A search can trace a step to a commit that the earlier release already had, and several runs to the same one.
    let steps = steps.filter(|(commit, _)| commits.iter().any(|it| it.as_str() == *commit));
    let steps =
        steps.unique_by(|(commit, it)| (*commit, it.cell.clone(), it.change.benchmark.clone()));
    Ok(steps.map(|(_, step)| step).collect())
}

/// Compares each cell's latest values on the two commits, where both are from one GPU product and one system.
/// Runs that were given inputs are left out.
async fn differences(
    platform: &Platform,
    repo: RepoId,
    old: &Sha,
    new: &Sha,
) -> Result<Vec<ReleaseBenchmark>> {
    let rows = sqlx::query!(
        r#"with latest as materialized (
               select distinct on (r.commit, c.key, gpu) r.commit, c.key, a.id, a.declared and a.gpus <> '[]' as declared,
                   coalesce(a.gpus->0->>'product', a.gpus->0->>'arch') as gpu, c.definition->>'os' as os
               from runs r join cells c on c.run_id = r.id join attempts a on a.id = c.attempt_id
               where r.repo_id = $1 and r.commit in ($2, $3) and r.tested = r.commit and not r.fork and c.planned
                   and not r.inputs ? 'given'
                   and c.status = 'passed' and (select true from benchmark_values where attempt_id = a.id limit 1)
               order by r.commit, c.key, gpu, a.id desc)
           select new.key, new.gpu, new.declared or old.declared as "declared!", after.name, after.unit,
               after.direction as "direction: Direction", before.value as before, after.value as after
           from latest old join latest new on (new.key, new.os) = (old.key, old.os) and new.gpu is not distinct from old.gpu
               join benchmark_values before on before.attempt_id = old.id
               join benchmark_values after on after.attempt_id = new.id
                   and (after.name, after.unit, after.direction) = (before.name, before.unit, before.direction)
           where old.commit = $2 and new.commit = $3 and before.value <> after.value
           order by new.key, after.name"#,
        repo.0,
        old.as_str(),
        new.as_str()
    );
    let differences = rows.fetch_all(&platform.db).await?.into_iter().map(|row| {
        let benchmark = Benchmark {
            name: row.name,
            unit: row.unit,
            direction: row.direction,
        };
        ReleaseBenchmark {
            cell: row.key.into(),
            verdict: BenchmarkVerdict::Unclear,
            run: None,
            gpu: row.gpu,
            declared_gpu: row.declared,
            change: BenchmarkChange::between(benchmark, row.before, row.after),
        }
    });
    // Runners differ in speed, but hardly in a score.
    let is_far_apart =
        |ReleaseBenchmark { change, .. }: &ReleaseBenchmark| match change.benchmark.is_speed() {
            true => change.size() >= RULED_OUT,
            false => change.benchmark.is_notable(1.0 + change.size()),
        };
    Ok(differences.filter(is_far_apart).collect())
}
