//! The runs that a run is compared with.

use std::collections::HashSet;

use weft_model::CellRow;
use weft_pipelines::{CellId, Event};
use weft_protocol::{Finding, RepoId, RunEvent, RunId, Sha};

use super::findings::Explained;
use crate::platform::Connection;
use crate::platform::error::Result;
use crate::runs::{self, Detached, Inputs, Locked, NewRun};

const MAX_CANDIDATES: i64 = 300;
/// Who starts the runs that nobody asked for.
pub(super) const ACTOR: &str = "weft";

pub(super) struct BaseCandidate {
    pub run: RunId,
    pub commit: Sha,
    /// The one that its run was of. A commit can be on several.
    pub branch: String,
    /// The commits between it and the run's base, which is at 0.
    pub distance: usize,
}

/// Finished, trusted runs of the commits before this run's, nearest and newest first. The run's own bisect steps are
/// left out: the failure that they are tracing shows in them too, and would seem to be an old one. So are runs that were
/// given other inputs than this one, since their results may be about those.
pub(super) async fn candidates(db: &mut Connection, run: RunId) -> Result<Vec<BaseCandidate>> {
    let rows = sqlx::query!(
        r#"select b.id, b.commit as "commit: Sha", b.branch as "branch!", ancestor.place as "place!"
           from runs r, unnest(r.ancestors) with ordinality ancestor (commit, place), lateral (
               select id, commit, branch from runs
               where repo_id = r.repo_id and commit = ancestor.commit and tested = commit and not fork
                   and finished_at is not null and plan is not null and id <> r.id
                   and (event <> 'bisect' or parent_id is distinct from r.id) and not inputs ? 'comparisons'
                   and (not inputs ? 'given' or inputs->'given' = r.inputs->'given')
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
            branch: row.branch,
            distance: row.place.unsigned_abs() as usize - 1,
        });
    Ok(candidates.collect())
}

/// Finished, trusted runs that tested exactly this commit with the default inputs, newest first.
pub(crate) async fn runs_on(db: &mut Connection, repo: RepoId, commit: &Sha) -> Result<Vec<RunId>> {
    let runs = sqlx::query_scalar!(
        "select id from runs
         where repo_id = $1 and commit = $2 and tested = commit and not fork and finished_at is not null
             and not inputs ? 'comparisons' and not inputs ? 'given'
         order by id desc limit $3",
        repo.0,
        commit.as_str(),
        MAX_CANDIDATES
    );
    Ok(runs.fetch_all(db).await?.into_iter().map(RunId).collect())
}

/// The cells of a run that cannot be tried on another commit: its deploys, and all that need one.
pub(super) async fn unrepeatable(db: &mut Connection, run: RunId) -> Result<HashSet<CellRow>> {
    let cells = sqlx::query_scalar!(
        r#"with recursive found (id) as (
               select id from cells where run_id = $1 and planned and deploy
               union select e.cell_id from found join cell_needs e on e.need_id = found.id)
           select id as "id!" from found"#,
        run.0
    );
    Ok(cells
        .fetch_all(db)
        .await?
        .into_iter()
        .map(CellRow)
        .collect())
}

/// Tries a pull request's unexplained failures on its base, once.
pub(super) async fn start(run: &mut Locked<'_>, explained: &[Explained]) -> Result<()> {
    let run_id = run.record().id;
    let unrepeatable = unrepeatable(run.tx(), run_id).await?;
    let unknown = explained.iter().filter(|explained| {
        explained.finding == Finding::Unknown && !unrepeatable.contains(&explained.cell.row)
    });
    let unknown: Vec<CellId> = unknown.map(|explained| explained.cell.id.clone()).collect();
    if unknown.is_empty() {
        return Ok(());
    }
    let base = sqlx::query_scalar!(
        r#"select base as "base: Sha" from runs r
           where id = $1
               and not exists (select from runs where parent_id = r.id and event = 'baseline' and not inputs ? 'comparisons')"#,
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
    let child = child_of(parent, event, commit, cells).await?;
    runs::create(parent.tx(), child).await.map(drop)
}

/// The run that [`start_child`] starts.
pub(super) async fn child_of(
    parent: &mut Locked<'_>,
    event: RunEvent,
    commit: Sha,
    cells: Vec<CellId>,
) -> Result<NewRun> {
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
        RunEvent::Pick => Event::Pick,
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
    // A job that measures its change from `WEFT_BASE` must measure it from the same commit as it did when it failed.
    let base = sqlx::query_scalar!(
        r#"select base as "base: Sha" from runs where id = $1"#,
        record.id.0
    );
    let base = base.fetch_one(&mut **parent.tx()).await?;
    let child = NewRun::new(record.repo, event, &record.branch, commit, ACTOR);
    Ok(NewRun {
        parent: Some(record.id),
        base,
        inputs,
        ..child
    })
}
