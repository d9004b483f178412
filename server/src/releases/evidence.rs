//! What has run on a branch's tip, and before it.

use std::collections::HashMap;

use sqlx::types::Json;
use weft_git::pick::Tip;
use weft_pipelines::{Cell, CellId, Version};
use weft_protocol::{CellStatus, RepoId, RunId, Sha};

use crate::app::App;
use crate::error::Result;

/// How far back a stale result is looked for.
const EARLIER_RUNS: i64 = 50;

#[derive(Default)]
pub(super) struct Evidence {
    /// Of each cell, its latest pass or failure on the tip, and else its latest state there.
    pub on_tip: Vec<Outcome>,
    /// Who waived each cell, and why.
    pub waivers: HashMap<CellId, String>,
    /// The latest result on another commit of the branch, by cell less its shard.
    pub earlier: HashMap<CellId, Earlier>,
}

pub(super) struct Outcome {
    pub cell: Cell,
    pub status: CellStatus,
    pub why: String,
    pub run: RunId,
    pub declared: bool,
    /// The version that its runner had.
    pub toolkit: Option<Version>,
}

pub(super) struct Earlier {
    pub passed: bool,
    pub commit: Sha,
    pub run: RunId,
}

pub(super) async fn read(app: &App, repo: RepoId, tip: &Tip) -> Result<Evidence> {
    let on_tip = sqlx::query!(
        r#"select distinct on (c.key) c.definition as "cell: Json<Cell>", c.status as "status: CellStatus", c.why,
               c.run_id, a.declared as "declared?", a.toolkit
           from runs r join cells c on c.run_id = r.id and c.planned left join attempts a on a.id = c.attempt_id
           where r.repo_id = $1 and r.branch = $2 and r.commit = $3 and r.tested = $3 and not r.fork
           order by c.key, c.status in ('passed', 'failed', 'timed_out') desc,
               coalesce(a.finished_at, c.finished_at) desc nulls first, c.id desc"#,
        repo.0,
        tip.name,
        tip.commit.as_str()
    );
    let on_tip = on_tip.fetch_all(&app.db).await?.into_iter().map(|row| Outcome {
        cell: row.cell.0,
        status: row.status,
        why: row.why.unwrap_or_default(),
        run: row.run_id.into(),
        declared: row.declared.unwrap_or(false),
        toolkit: row.toolkit.and_then(|version| version.parse().ok()),
    });
    Ok(Evidence {
        on_tip: on_tip.collect(),
        waivers: waivers(app, repo, tip).await?,
        earlier: earlier(app, repo, tip).await?,
    })
}

async fn waivers(app: &App, repo: RepoId, tip: &Tip) -> Result<HashMap<CellId, String>> {
    let rows = sqlx::query!(
        "select cell, actor, reason from waivers where repo_id = $1 and branch = $2 and commit = $3",
        repo.0,
        tip.name,
        tip.commit.as_str()
    );
    let rows = rows.fetch_all(&app.db).await?.into_iter();
    Ok(rows.map(|row| (row.cell.into(), crate::runs::cells::waived_because(&row.actor, &row.reason))).collect())
}

async fn earlier(app: &App, repo: RepoId, tip: &Tip) -> Result<HashMap<CellId, Earlier>> {
    let rows = sqlx::query!(
        r#"select * from (
               select distinct on (c.key) c.key, c.status = 'passed' as "passed!", r.commit as "commit: Sha", r.id
               from (select id, commit from runs
                     where repo_id = $1 and branch = $2 and commit <> $3
                         and event in ('push', 'manual', 'schedule', 'baseline')
                     order by id desc limit $4) r
               join cells c on c.run_id = r.id and c.planned and c.status in ('passed', 'failed', 'timed_out')
               order by c.key, r.id desc) latest
           order by id"#,
        repo.0,
        tip.name,
        tip.commit.as_str(),
        EARLIER_RUNS
    );
    let rows = rows.fetch_all(&app.db).await?.into_iter().map(|row| {
        (CellId::from(row.key).without_shard(), Earlier { passed: row.passed, commit: row.commit, run: row.id.into() })
    });
    Ok(rows.collect())
}
