//! All that a worker is told of an attempt.

use std::collections::BTreeMap;

use sqlx::PgConnection;
use sqlx::types::Json;
use weft_pipelines::Cell;
use weft_protocol::worker::{Assignment, Need, Outcome, Verdict};
use weft_protocol::{AttemptId, Gpu, RepoId, RepoName, RunEvent, RunId, RunnerId, Sha};

use crate::app::App;
use crate::attempts::{self, Ender};
use crate::error::{Error, Result};
use crate::{auth, secrets};

/// What is stored of a running attempt.
pub(super) struct Brief {
    pub attempt: AttemptId,
    pub run: RunId,
    pub runner: RunnerId,
    pub claim_key: String,
    pub cell: Json<Cell>,
    gpus: Json<Vec<Gpu>>,
    repo_id: RepoId,
    repo: RepoName,
    event: RunEvent,
    pr: Option<i64>,
    branch: String,
    tested: Sha,
    title: String,
    fork: bool,
    needs: Option<Json<Vec<Need>>>,
}

/// `None` if the attempt has ended.
pub(crate) async fn assignment(app: &App, attempt: AttemptId) -> Result<Option<Assignment>> {
    let brief = briefs(&mut *app.db.acquire().await?, &[attempt.0]).await?.pop();
    let Some(brief) = brief else { return Ok(None) };
    brief.into_assignment(app).await
}

/// Leaves out the attempts that have ended.
pub(super) async fn briefs(db: &mut PgConnection, attempts: &[i64]) -> Result<Vec<Brief>> {
    let briefs = sqlx::query_as!(
        Brief,
        r#"select a.id as attempt, a.run_id as run, a.runner_id as runner, a.claim_key, a.gpus as "gpus: Json<Vec<Gpu>>",
               c.definition as "cell: Json<Cell>", r.repo_id,
               (select name from repos where id = r.repo_id) as "repo!: RepoName", r.event as "event: RunEvent", r.pr,
               r.branch, r.tested as "tested!: Sha", r.title, r.fork,
               (select json_agg(json_build_object('cell', n.key, 'attempt', n.attempt_id) order by n.position)
                from cell_needs e, lateral (select key, attempt_id, position from cells where id = e.need_id limit 1) n
                where e.cell_id = c.id
                    and (select artifacts_blob from attempts where id = n.attempt_id) is not null)
                   as "needs: Json<Vec<Need>>"
           from attempts a,
               lateral (select id, definition from cells where id = a.cell_id limit 1) c,
               lateral (select repo_id, event, pr, branch, tested, title, fork from runs where id = a.run_id limit 1) r
           where a.id = any($1) and a.finished_at is null"#,
        attempts
    );
    Ok(briefs.fetch_all(db).await?)
}

impl Brief {
    /// `None` if its secrets cannot be had: the attempt then fails here, and says why.
    pub(super) async fn into_assignment(self, app: &App) -> Result<Option<Assignment>> {
        let Json(cell) = self.cell;
        let names = if self.fork { &[] } else { &cell.spec.secrets[..] };
        let secrets = match secrets::open(app, self.repo_id, names).await {
            Err(Error::Conflict(why)) => {
                let outcome = Outcome::new(Verdict::Errored, Some(why));
                Box::pin(attempts::end(app, self.attempt, &outcome, Ender::Hopeless)).await?;
                return Ok(None);
            }
            secrets => secrets?,
        };
        let pr = self.pr.filter(|_| self.event == RunEvent::PullRequest);
        let env = BTreeMap::from([
            ("WEFT_EVENT".to_owned(), self.event.to_string()),
            ("WEFT_BRANCH".to_owned(), self.branch),
            ("WEFT_COMMIT".to_owned(), self.tested.to_string()),
            ("WEFT_PR".to_owned(), pr.map(|pr| pr.to_string()).unwrap_or_default()),
            ("WEFT_PR_TITLE".to_owned(), pr.map(|_| self.title).unwrap_or_default()),
        ]);
        Ok(Some(Assignment {
            attempt: auth::attempt_key(app, self.attempt),
            lease_ms: app.config.lease_ms(),
            repo_id: self.repo_id,
            repo: self.repo,
            run: self.run,
            cell,
            commit: self.tested,
            gpus: self.gpus.0.into_iter().map(|gpu| gpu.id).collect(),
            env,
            secrets,
            fork: self.fork,
            cache_scope: cache_scope(self.event, self.fork, self.pr),
            needs: self.needs.map(|needs| needs.0).unwrap_or_default(),
        }))
    }
}

/// Code that nobody has reviewed yet shares no cache with branches, and a fork shares none at all.
fn cache_scope(event: RunEvent, fork: bool, pr: Option<i64>) -> String {
    match event {
        _ if fork => format!("fork-{}", pr.unwrap_or_default()),
        RunEvent::PullRequest => "pulls".to_owned(),
        _ => "branches".to_owned(),
    }
}
