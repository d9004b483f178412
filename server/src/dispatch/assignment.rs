//! All that a worker is told of an attempt.

use sqlx::types::Json;
use weft_model::reuse::{RunFacts, Trust};
use weft_pipelines::Cell;
use weft_protocol::worker::{Assignment, ComparedChange, Need, Outcome, Verdict};
use weft_protocol::{AttemptId, Gpu, PullNumber, RepoId, RepoName, RunEvent, RunId, RunnerId, Sha};

use super::needs;
use crate::auth::AttemptToken;
use crate::platform::error::Result;
use crate::platform::{Connection, Platform};
use crate::quarantine;
use crate::repos::secrets;
use crate::runs::Detached;
use crate::runs::attempts::{self, EndedBy};

/// What is stored of a running attempt.
pub(super) struct RunningAttempt {
    pub id: AttemptId,
    pub nonce: Option<i64>,
    pub run: RunId,
    pub runner: RunnerId,
    pub cell: Json<Cell>,
    gpus: Json<Vec<Gpu>>,
    repo_id: RepoId,
    repo: RepoName,
    event: RunEvent,
    parent_event: Option<RunEvent>,
    pr: Option<PullNumber>,
    branch: String,
    detached: Option<Json<Detached>>,
    tested: Sha,
    base: Option<Sha>,
    title: String,
    fork: bool,
    needs: Option<Json<Vec<Need>>>,
    /// Spares most attempts a look at them.
    has_quarantines: bool,
}

/// What an attempt is to run, or `None` if it has ended.
pub(crate) async fn assignment(
    platform: &Platform,
    attempt: AttemptId,
) -> Result<Option<Assignment>> {
    let running = running_attempts(&mut platform.db.acquire().await?, &[attempt])
        .await?
        .pop();
    let Some(running) = running else {
        return Ok(None);
    };
    running.into_assignment(platform).await
}

/// Reads those of `attempts` that are running.
///
/// Every need that left artifacts is listed, even if they have since been lost: the download then fails and has them
/// made again, where leaving the need out would run the job without them. So is one that was restarted a moment ago.
/// A cell with `always` also gets what its failed needs left, as far as that is still there.
pub(super) async fn running_attempts(
    db: &mut Connection,
    attempts: &[AttemptId],
) -> Result<Vec<RunningAttempt>> {
    read_attempts(db, attempts, false).await
}

async fn read_attempts(
    db: &mut Connection,
    attempts: &[AttemptId],
    even_if_ended: bool,
) -> Result<Vec<RunningAttempt>> {
    let running = sqlx::query_as!(
        RunningAttempt,
        r#"select a.id, a.nonce, a.run_id as run, a.runner_id as runner, a.gpus as "gpus: Json<Vec<Gpu>>",
               c.definition as "cell: Json<Cell>", r.repo_id,
               (select name from repos where id = r.repo_id) as "repo!: RepoName", r.event as "event: RunEvent",
               (select event from runs where id = r.parent_id) as "parent_event: RunEvent", r.pr as "pr: PullNumber",
               r.branch, r.detached as "detached: Json<Detached>", r.tested as "tested!: Sha", r.base as "base: Sha",
               r.title as "title!", r.fork,
               exists (select from quarantines where repo_id = r.repo_id) as "has_quarantines!",
               (select json_agg(json_build_object('cell', n.key, 'attempt', made.id) order by n.position)
                from cell_need_groups g,
                    lateral (select need_id from need_groups where group_id = g.group_id offset 0) e,
                    lateral (select id, key, status, finished_at, attempt_id, position from cells
                             where id = e.need_id limit 1) n,
                    lateral (select coalesce(n.attempt_id, 0) as id) made
                where g.cell_id = c.id
                    and case when n.status = 'passed' then (select artifacts_bytes from attempts where id = made.id) is not null
                        when n.finished_at is null or not c.runs_always then true
                        else n.status in ('failed', 'timed_out')
                            and (select artifacts_blob from attempts where id = made.id) is not null end)
                   as "needs: Json<Vec<Need>>"
           from attempts a,
               lateral (select id, definition, runs_always from cells where id = a.cell_id limit 1) c,
               lateral (select repo_id, event, parent_id, pr, branch, inputs->'detached' as detached, tested, base,
                            coalesce(planned_title, title) as title, fork
                        from runs where id = a.run_id limit 1) r
           where a.id = any($1) and (a.finished_at is null or $2)"#,
        attempts as _,
        even_if_ended
    );
    Ok(running.fetch_all(db).await?)
}

impl RunningAttempt {
    /// Adds what the worker needs to run the attempt. `None` if its secrets, or the outputs of its needs, cannot be had:
    /// the attempt then ends here, and says why.
    pub(super) async fn into_assignment(self, platform: &Platform) -> Result<Option<Assignment>> {
        let Json(mut cell) = self.cell;
        let mut env = RunFacts {
            event: self.event,
            branch: if self.detached.is_some() {
                ""
            } else {
                &self.branch
            },
            tag: self.detached.as_deref().and_then(Detached::tag),
            tested: &self.tested,
            base: self.base.as_ref(),
            pr: self.pr,
            title: &self.title,
        }
        .variables();
        // An older worker would let these replace the pipeline's.
        env.retain(|name, _| !cell.spec.keeps_own(name));
        match needs::fill_in(platform, self.id, &mut cell.spec).await? {
            Some(from_needs) => env.extend(from_needs),
            None => return Ok(None),
        }
        if self.has_quarantines && !cell.spec.reports.is_empty() {
            quarantine::apply(platform, self.run, self.id, &mut cell).await?;
        }
        let names = if self.fork {
            &[]
        } else {
            &cell.spec.secrets[..]
        };
        let secrets = match secrets::open(platform, self.repo_id, names).await? {
            Ok(secrets) => secrets,
            Err(unusable) => {
                let outcome = Outcome::new(Verdict::Errored, Some(unusable.to_string()));
                Box::pin(attempts::end(platform, self.id, &outcome, EndedBy::Server)).await?;
                return Ok(None);
            }
        };
        let change = match cell.spec.compared_with {
            Some(of) => {
                match compared_change(platform, (self.run, self.id), of.into(), self.fork).await? {
                    Some(change) => Some(Box::new(change)),
                    None => return Ok(None),
                }
            }
            None => None,
        };
        Ok(Some(Assignment {
            change,
            attempt: AttemptToken {
                attempt: self.id,
                nonce: self.nonce,
            }
            .key(platform),
            lease_ms: platform.settings.lease_ms(),
            repo_id: self.repo_id,
            repo: self.repo,
            run: self.run,
            cell,
            env,
            commit: self.tested,
            gpus: self.gpus.0.into_iter().map(|gpu| gpu.id).collect(),
            secrets,
            fork: self.fork,
            cache_scope: Trust::of(self.event, self.parent_event, self.fork, self.pr).cache_scope(),
            needs: self.needs.map(|needs| needs.0).unwrap_or_default(),
        }))
    }
}

/// The job of the attempt `of`, which `comparison` runs again. `None` if it cannot be had: the comparison then ends here.
async fn compared_change(
    platform: &Platform,
    (run, comparison): (RunId, AttemptId),
    of: AttemptId,
    fork: bool,
) -> Result<Option<ComparedChange>> {
    let earlier = read_attempts(&mut platform.db.acquire().await?, &[of], true).await?;
    let mut again = None;
    if let Some(mut earlier) = earlier.into_iter().next() {
        // A fork may have reused a trusted attempt, whose secrets must not reach its runner.
        earlier.fork |= fork;
        // The quarantines go on the comparison's record, since the earlier attempt may not have had them.
        earlier.has_quarantines = false;
        again = Box::pin(earlier.into_assignment(platform)).await?;
    }
    let Some(mut again) = again else {
        let why = "the secrets or the needs of the change are no longer as they were".to_owned();
        let outcome = Outcome::new(Verdict::Errored, Some(why));
        Box::pin(attempts::end(
            platform,
            comparison,
            &outcome,
            EndedBy::Server,
        ))
        .await?;
        return Ok(None);
    };
    if !again.cell.spec.reports.is_empty() {
        quarantine::apply(platform, run, comparison, &mut again.cell).await?;
    }
    Ok(Some(ComparedChange {
        cell: again.cell,
        commit: again.commit,
        env: again.env,
        secrets: again.secrets,
        cache_scope: again.cache_scope,
        needs: again.needs,
    }))
}
