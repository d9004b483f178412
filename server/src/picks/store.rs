//! The table of validations.

use itertools::Itertools;
use sqlx::types::Json;
use weft_git::pick::{Batch, Step};
use weft_protocol::{
    Comparison, PickId, PickReport, PickVerdict, PullNumber, RepoId, RunId, Sha, SiblingPick,
    Timestamp,
};

use crate::platform::Platform;
use crate::platform::Tx;
use crate::platform::error::{Error, Result};
use crate::runs;

const LATEST: i64 = 20;

pub(super) struct Validation {
    pub id: PickId,
    pub repo: RepoId,
    pub commit: Option<Sha>,
    pub steps: Vec<Step>,
    pub land_on: Option<String>,
    pub comment_on: Option<PullNumber>,
    pub report: PickReport,
    pub judged_end: Option<Timestamp>,
}

pub(super) async fn insert(
    tx: &mut Tx,
    repo: RepoId,
    batch: Batch,
    report: PickReport,
) -> Result<Validation> {
    let id = sqlx::query_scalar!(
        "insert into validations (repo_id, branch, run_id, commit, steps, report) values ($1, $2, $3, $4, $5, $6)
         returning id",
        repo.0,
        report.onto,
        report.run.map(|run| run.0),
        batch.commit.as_ref().map(Sha::as_str),
        Json(&batch.steps) as _,
        Json(&report) as _
    );
    let id = PickId(id.fetch_one(&mut **tx).await?);
    let report = PickReport {
        id: Some(id),
        created_at: Some(tx.now),
        ..report
    };
    let Batch { commit, steps, .. } = batch;
    Ok(Validation {
        id,
        repo,
        commit,
        steps,
        land_on: None,
        comment_on: None,
        report,
        judged_end: None,
    })
}

pub(super) async fn save(tx: &mut Tx, validation: &Validation) -> Result<()> {
    sqlx::query!(
        "update validations set land_on = $2, comment_on = $3, report = $4, judged_end = $5 where id = $1",
        validation.id.0,
        validation.land_on,
        validation.comment_on.map(|number| number.0),
        Json(&validation.report) as _,
        validation.judged_end
    )
    .execute(&mut **tx)
    .await?;
    Ok(())
}

/// Notes that one request started these validations.
pub(super) async fn group(tx: &mut Tx, ids: &[PickId]) -> Result<()> {
    sqlx::query!(
        "update validations set group_id = ($1::bigint[])[1] where id = any($1)",
        &ids.iter().map(|id| id.0).collect_vec()
    )
    .execute(&mut **tx)
    .await?;
    Ok(())
}

pub(super) async fn load(platform: &Platform, run: RunId) -> Result<Option<Validation>> {
    let row = sqlx::query!(
        r#"select id, repo_id, commit as "commit: Sha", steps as "steps: Json<Vec<Step>>", land_on, comment_on,
               report as "report: Json<PickReport>", judged_end
           from validations where run_id = $1"#,
        run.0
    );
    Ok(row
        .fetch_optional(&platform.db)
        .await?
        .map(|row| Validation {
            id: row.id.into(),
            repo: row.repo_id.into(),
            commit: row.commit,
            steps: row.steps.0,
            land_on: row.land_on,
            comment_on: row.comment_on.map(PullNumber),
            report: row.report.0,
            judged_end: row.judged_end,
        }))
}

pub(crate) async fn get(platform: &Platform, id: PickId) -> Result<(RepoId, PickReport)> {
    let missing = || {
        Error::NotFound(format!(
            "there is no validation {id}; `weft release BRANCH` lists them"
        ))
    };
    let (repo, mut report) = current(platform, &[id.0])
        .await?
        .pop()
        .ok_or_else(missing)?;
    report.siblings = siblings(platform, id).await?;
    Ok((repo, report))
}

/// The validations that were started together with this one, in the order of their branches.
async fn siblings(platform: &Platform, id: PickId) -> Result<Vec<SiblingPick>> {
    let ids = sqlx::query_scalar!(
        "select id from validations where group_id = (select group_id from validations where id = $1) and id <> $1",
        id.0
    );
    let reports = current(platform, &ids.fetch_all(&platform.db).await?).await?;
    let sibling = |(_, report): (RepoId, PickReport)| {
        Some(SiblingPick {
            id: report.id?,
            onto: report.onto,
            verdict: report.verdict,
            finished: report.finished,
            summary: report.summary,
        })
    };
    Ok(reports.into_iter().rev().filter_map(sibling).collect())
}

pub(crate) async fn of_run(platform: &Platform, run: RunId) -> Result<Option<PickReport>> {
    let id = sqlx::query_scalar!("select id from validations where run_id = $1", run.0);
    match id.fetch_optional(&platform.db).await? {
        Some(id) => Ok(Some(get(platform, PickId(id)).await?.1)),
        None => Ok(None),
    }
}

/// The latest validation that a comment on a pull request asked for.
pub(super) async fn asked_on(
    platform: &Platform,
    repo: RepoId,
    number: PullNumber,
    branch: &str,
) -> Result<Option<PickReport>> {
    let ids = sqlx::query_scalar!(
        "select id from validations where repo_id = $1 and branch = $2 and comment_on = $3 order by id desc limit 1",
        repo.0,
        branch,
        number.0
    );
    Ok(current(platform, &ids.fetch_all(&platform.db).await?)
        .await?
        .pop()
        .map(|(_, report)| report))
}

/// The latest batches for a branch, newest first. One that was validated again has only its latest validation, and the
/// pull request that Weft opened for it is left out unless that fared otherwise.
pub(crate) async fn latest(
    platform: &Platform,
    repo: RepoId,
    branch: &str,
) -> Result<Vec<PickReport>> {
    let ids = sqlx::query_scalar!(
        r#"with recent as materialized (
               select id, case when run_id is not null then report->>'tree' end as tree, land_on is not null as lands,
                   report->'pull_request'->>'number' as pr, report->>'verdict' as verdict
               from validations where repo_id = $1 and branch = $2 order by id desc limit $3::bigint * 5),
           shown as (
               select * from recent v where lands or not exists (
                   select from recent opener
                   where opener.lands and opener.pr = v.pr and opener.tree = v.tree
                       and v.verdict in (opener.verdict, 'applies')))
           select id as "id!" from shown v
           where not exists (select from shown later where later.id > v.id and (later.tree = v.tree or later.pr = v.pr))
           order by id desc limit $3"#,
        repo.0,
        branch,
        LATEST
    );
    let reports = current(platform, &ids.fetch_all(&platform.db).await?).await?;
    Ok(reports.into_iter().map(|(_, report)| report).collect())
}

/// The stored reports, with the progress of whatever they wait for.
async fn current(platform: &Platform, ids: &[i64]) -> Result<Vec<(RepoId, PickReport)>> {
    let rows = sqlx::query!(
        r#"select v.repo_id, v.report as "report: Json<PickReport>",
               coalesce(r.finished_at = v.judged_end, false) as "is_judged!",
               (select min(id) from runs where parent_id = r.id and finished_at is null and not inputs ? 'comparisons')
                   as child,
               (select github_id is not null and not quiet from repos where id = v.repo_id) as "can_land!"
           from validations v left join runs r on r.id = v.run_id where v.id = any($1) order by v.id desc"#,
        ids
    );
    let mut reports = Vec::new();
    for row in rows.fetch_all(&platform.db).await? {
        let mut report = row.report.0;
        if !row.is_judged
            && let Some(run) = report.run
        {
            let run = runs::summary(platform, run).await?;
            let summary = if run.status.is_finished() {
                format!("Comparing with the untouched {}.", report.onto)
            } else {
                format!("Testing the picked tree: {}", run.summary)
            };
            report.verdict = PickVerdict::Applies;
            report.finished = false;
            report.summary = summary;
            report.comparison = Comparison::default();
            report.problem = None;
        } else if !report.finished
            && let Some(child) = row.child
        {
            report.summary = format!(
                "{} Run {child}: {}",
                report.summary,
                runs::summary(platform, child.into()).await?.summary
            );
        }
        if let Some(run) = report.run {
            report.comparison.benchmarks =
                crate::analysis::notable_benchmarks(platform, run).await?;
        }
        reports.push((row.repo_id.into(), report.with_next_steps(row.can_land)));
    }
    Ok(reports)
}
