//! All that a worker is told of an attempt.

use std::collections::BTreeMap;

use sqlx::Postgres;
use sqlx::pool::PoolConnection;
use sqlx::types::Json;
use weft_pipelines::Cell;
use weft_protocol::worker::{Assignment, Need, Outcome, Verdict};
use weft_protocol::{AttemptId, Gpu, RepoId, RepoName, RunEvent, Sha};

use crate::app::App;
use crate::error::{Error, Result};
use crate::{attempts, auth, secrets};

/// `None` if the attempt has ended. One whose secrets cannot be had fails here, and says why.
pub(crate) async fn assignment(app: &App, attempt: AttemptId) -> Result<Option<Assignment>> {
    assignment_over(app, app.db.acquire().await?, attempt).await
}

/// For a caller that has a connection in hand: returning one to the pool costs a round trip.
pub(super) async fn assignment_over(
    app: &App,
    mut db: PoolConnection<Postgres>,
    attempt: AttemptId,
) -> Result<Option<Assignment>> {
    let row = sqlx::query!(
        r#"select a.run_id, a.gpus as "gpus: Json<Vec<Gpu>>", c.definition as "cell: Json<Cell>", r.repo_id,
               (select name from repos where id = r.repo_id) as "repo!: RepoName", r.event as "event: RunEvent", r.pr,
               r.branch, r.tested as "tested!: Sha", r.title, r.fork,
               (select json_agg(json_build_object('cell', n.key, 'attempt', n.attempt_id) order by n.position)
                from cell_needs e, lateral (select key, attempt_id, position from cells where id = e.need_id limit 1) n
                where e.cell_id = c.id
                    and (select artifacts_blob from attempts where id = n.attempt_id) is not null)
                   as "needs: Json<Vec<Need>>"
           from attempts a join cells c on c.id = a.cell_id join runs r on r.id = a.run_id
           where a.id = $1 and a.status = 'running'"#,
        attempt.0
    );
    let Some(row) = row.fetch_optional(&mut *db).await? else { return Ok(None) };
    drop(db);
    let (repo_id, Json(cell)) = (RepoId(row.repo_id), row.cell);

    let names = if row.fork { &[] } else { &cell.spec.secrets[..] };
    let secrets = match secrets::open(app, repo_id, names).await {
        Err(Error::Conflict(why)) => {
            attempts::end(app, attempt, &Outcome::new(Verdict::Errored, Some(why)), attempts::Ender::Hopeless).await?;
            return Ok(None);
        }
        secrets => secrets?,
    };

    let mut env = BTreeMap::from([
        ("WEFT_EVENT".to_owned(), row.event.to_string()),
        ("WEFT_BRANCH".to_owned(), row.branch),
        ("WEFT_COMMIT".to_owned(), row.tested.to_string()),
    ]);
    let pr = row.pr.filter(|_| row.event == RunEvent::PullRequest);
    env.insert("WEFT_PR".to_owned(), pr.map(|pr| pr.to_string()).unwrap_or_default());
    env.insert("WEFT_PR_TITLE".to_owned(), pr.map(|_| row.title).unwrap_or_default());
    Ok(Some(Assignment {
        attempt: auth::attempt_key(app, attempt),
        lease_ms: app.config.lease_ms(),
        repo_id,
        repo: row.repo,
        run: row.run_id.into(),
        cell,
        commit: row.tested,
        gpus: row.gpus.0.into_iter().map(|gpu| gpu.id).collect(),
        env,
        secrets,
        fork: row.fork,
        cache_scope: cache_scope(row.event, row.fork, row.pr),
        needs: row.needs.map(|needs| needs.0).unwrap_or_default(),
    }))
}

/// Code that nobody has reviewed yet shares no cache with branches, and a fork shares none at all.
fn cache_scope(event: RunEvent, fork: bool, pr: Option<i64>) -> String {
    match event {
        _ if fork => format!("fork-{}", pr.unwrap_or_default()),
        RunEvent::PullRequest => "pulls".to_owned(),
        _ => "branches".to_owned(),
    }
}
