//! The runs that a run is compared with.

use weft_pipelines::{CellId, Event};
use weft_protocol::{Finding, RepoId, RunEvent, RunId, Sha};

use super::findings::Explained;
use crate::platform::Connection;
use crate::platform::error::Result;
use crate::runs::{self, Detached, Inputs, Locked, NewRun};

const MAX_CANDIDATES: i64 = 300;
/// Who starts the runs that nobody asked for.
const ACTOR: &str = "weft";

pub(super) struct BaseCandidate {
    pub run: RunId,
    pub commit: Sha,
    /// The commits between it and the run's base, which is at 0.
    pub distance: usize,
}

/// Finished, trusted runs of the commits before this run's, nearest and newest first. The run's own bisect steps are
/// left out: the failure that they are tracing shows in them too, and would seem to be an old one.
pub(super) async fn candidates(db: &mut Connection, run: RunId) -> Result<Vec<BaseCandidate>> {
    let rows = sqlx::query!(
        r#"select b.id, b.commit as "commit: Sha", ancestor.place as "place!"
           from runs r, unnest(r.ancestors) with ordinality ancestor (commit, place), lateral (
               select id, commit from runs
               where repo_id = r.repo_id and commit = ancestor.commit and tested = commit and not fork
                   and finished_at is not null and plan is not null and id <> r.id
                   and (event <> 'bisect' or parent_id is distinct from r.id)
               order by id desc limit $2) b
           where r.id = $1 order by ancestor.place, b.id desc limit $2"#,
        run.0,
        MAX_CANDIDATES
    );
    let candidates = rows
        .fetch_all(db)
        .await?
        .into_iter()
        .map(|row| BaseCandidate {
            run: row.id.into(),
            commit: row.commit,
            distance: row.place.unsigned_abs() as usize - 1,
        });
    Ok(candidates.collect())
}

/// Finished, trusted runs that tested exactly this commit, newest first.
pub(crate) async fn runs_on(db: &mut Connection, repo: RepoId, commit: &Sha) -> Result<Vec<RunId>> {
    let runs = sqlx::query_scalar!(
        "select id from runs
         where repo_id = $1 and commit = $2 and tested = commit and not fork and finished_at is not null
         order by id desc limit $3",
        repo.0,
        commit.as_str(),
        MAX_CANDIDATES
    );
    Ok(runs.fetch_all(db).await?.into_iter().map(RunId).collect())
}

/// Tries a pull request's unexplained failures on its base, once.
pub(super) async fn start(run: &mut Locked<'_>, explained: &[Explained]) -> Result<()> {
    let unknown = explained
        .iter()
        .filter(|explained| explained.finding == Finding::Unknown)
        .map(|explained| explained.cell.row.0);
    let unknown = sqlx::query_scalar!(
        "select key from cells where id = any($1) and not deploy order by position",
        &unknown.collect::<Vec<i64>>()
    );
    let unknown = unknown.fetch_all(&mut **run.tx()).await?;
    let unknown: Vec<CellId> = unknown.into_iter().map(CellId::from).collect();
    if unknown.is_empty() {
        return Ok(());
    }
    let base = sqlx::query_scalar!(
        r#"select base as "base: Sha" from runs r
           where id = $1 and not exists (select from runs where parent_id = r.id and event = 'baseline')"#,
        run.record().id.0
    );
    match base.fetch_optional(&mut **run.tx()).await?.flatten() {
        Some(base) => start_child(run, RunEvent::Baseline, base, unknown).await,
        None => Ok(()),
    }
}

/// Runs just `cells`, and their needs, on another commit of the parent's branch, planned as the parent was.
pub(super) async fn start_child(
    parent: &mut Locked<'_>,
    event: RunEvent,
    commit: Sha,
    cells: Vec<CellId>,
) -> Result<()> {
    let Inputs {
        labels,
        schedule,
        given,
        detached,
        ..
    } = parent.inputs().await?;
    let record = parent.record().clone();
    let plan_as = match record.event {
        RunEvent::PullRequest => Event::PullRequest,
        RunEvent::Push => Event::Push,
        RunEvent::Schedule => Event::Schedule(schedule),
        _ => Event::Manual,
    };
    let inputs = Inputs {
        labels,
        given,
        detached: detached.map(|_| Detached::Commit),
        only: Some(cells),
        plan_as: Some(plan_as),
        ..Inputs::default()
    };
    let child = NewRun::new(record.repo, event, &record.branch, commit, ACTOR);
    runs::create(
        parent.tx(),
        NewRun {
            parent: Some(record.id),
            inputs,
            ..child
        },
    )
    .await
    .map(drop)
}
