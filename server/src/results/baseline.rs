//! The runs that a run is compared with.

use sqlx::PgConnection;
use sqlx::types::Json;
use weft_pipelines::{CellId, Event};
use weft_protocol::{Finding, RepoId, RunEvent, RunId, Sha};

use super::findings::Explained;
use crate::database::Tx;
use crate::error::Result;
use crate::runs::{self, Inputs, Locked, NewRun};

const MAX_CANDIDATES: i64 = 300;
/// Who starts the runs that nobody asked for.
const ACTOR: &str = "weft";

pub(super) struct Candidate {
    pub run: RunId,
    pub commit: Sha,
    /// The commits between it and the run's base, which is at 0.
    pub distance: usize,
}

/// Finished, trusted runs of the commits before this run's, nearest and newest first. Its own bisect steps are left
/// out: by them, the failure that they trace would be old.
pub(super) async fn candidates(db: &mut PgConnection, run: RunId) -> Result<Vec<Candidate>> {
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
    let candidates = rows.fetch_all(db).await?.into_iter().map(|row| Candidate {
        run: row.id.into(),
        commit: row.commit,
        distance: row.place.unsigned_abs() as usize - 1,
    });
    Ok(candidates.collect())
}

/// Finished, trusted runs that tested exactly this commit, newest first.
pub(crate) async fn runs_on(db: &mut PgConnection, repo: RepoId, commit: &Sha) -> Result<Vec<RunId>> {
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
pub(super) async fn start(tx: &mut Tx, run: &Locked, explained: &[Explained]) -> Result<()> {
    let unknown = explained.iter().filter(|it| it.finding == Finding::Unknown).map(|it| it.cell.id.clone());
    let unknown: Vec<CellId> = unknown.collect();
    if unknown.is_empty() {
        return Ok(());
    }
    let base = sqlx::query_scalar!(
        r#"select base as "base: Sha" from runs r
           where id = $1 and not exists (select from runs where parent_id = r.id and event = 'baseline')"#,
        run.id.0
    );
    match base.fetch_optional(&mut **tx).await?.flatten() {
        Some(base) => start_child(tx, run, RunEvent::Baseline, base, unknown).await,
        None => Ok(()),
    }
}

/// Runs just `cells`, and their needs, on another commit of the parent's branch, planned as the parent was.
pub(super) async fn start_child(
    tx: &mut Tx,
    parent: &Locked,
    event: RunEvent,
    commit: Sha,
    cells: Vec<CellId>,
) -> Result<()> {
    let inputs = sqlx::query_scalar!(r#"select inputs as "inputs: Json<Inputs>" from runs where id = $1"#, parent.id.0);
    let Inputs { labels, schedule, .. } = inputs.fetch_one(&mut **tx).await?.0;
    let plan_as = match parent.event {
        RunEvent::PullRequest => Event::PullRequest,
        RunEvent::Push => Event::Push,
        RunEvent::Schedule => Event::Schedule(schedule),
        _ => Event::Manual,
    };
    let inputs = Inputs { labels, only: Some(cells), plan_as: Some(plan_as), ..Inputs::default() };
    let child = NewRun::new(parent.repo, event, &parent.branch, commit, ACTOR);
    runs::create(tx, NewRun { parent: Some(parent.id), inputs, ..child }).await.map(drop)
}
