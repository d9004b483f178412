//! A tag's board, which is put on record once its commit has all its results, and then stays as it was.
//!
//! Only a record that is not ready is ever replaced, and only after a run of the tag itself has ended.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use sqlx::types::Json;
use weft_git::pick::Tip;
use weft_protocol::{Release, RepoId, RunId, RunStatus, Sha, Timestamp};

use super::board::{PATIENCE, assemble};
use super::matrix::{self, Freshness, Matrix};
use super::sizes::{self, Sizes};
use super::subject::Subject;
use super::{backlog, evidence};
use crate::mirrors::{Mirror, tag_ref};
use crate::platform::Platform;
use crate::platform::error::{Error, Result};
use crate::platform::tasks::{Lane, Next, Place, Task, Track, Try};
use crate::repos;
use crate::services::Services;

/// After this many failures in a row, the record is left to the tag's next reader.
const TRIES: u32 = 10;

/// The tasks of this module.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "job", rename_all = "snake_case")]
pub(crate) enum ReleaseTask {
    /// Puts a tag's board on record, if it is complete.
    RecordTag { repo: RepoId, tag: String },
}

impl Task for ReleaseTask {
    const FAMILY: Option<&'static str> = Some("releases");

    fn place(&self) -> Place {
        let Self::RecordTag { repo, tag } = self;
        Place::new(Lane::Work, *repo, format!("record tag {repo} {tag}")).on(Track::Slow)
    }
}

impl ReleaseTask {
    pub(crate) async fn perform(self, services: &Services, history: Try) -> Result<Next> {
        let Self::RecordTag { repo, tag } = self;
        match record_if_complete(services, repo, &tag).await {
            // A tag without a valid pipeline has no board.
            Ok(()) | Err(Error::BadRequest(_) | Error::NotFound(_)) => {}
            Err(error) if history.failures + 1 < TRIES => return Err(error),
            Err(error) => tracing::warn!("cannot record the board of the tag {tag}: {error:#}"),
        }
        Ok(Next::Done)
    }
}

/// Has the board of a tag that is new or has moved put on record.
pub(crate) async fn on_tag(platform: &Platform, repo: RepoId, tag: String) -> Result<Next> {
    platform
        .enqueue(ReleaseTask::RecordTag { repo, tag })
        .await?;
    Ok(Next::Done)
}

/// The same for the tags of a commit whose run has ended.
pub(crate) async fn on_end(platform: &Platform, run: RunId) -> Result<()> {
    let tags = sqlx::query!(
        "select t.repo_id, t.name from runs r join tags t on t.repo_id = r.repo_id and t.commit = r.commit
         where r.id = $1 and r.event in ('push', 'manual', 'schedule', 'tag')",
        run.0
    );
    for tag in tags.fetch_all(&platform.db).await? {
        on_tag(platform, RepoId(tag.repo_id), tag.name).await?;
    }
    Ok(())
}

async fn record_if_complete(services: &Services, repo: RepoId, name: &str) -> Result<()> {
    let commit = sqlx::query_scalar!(
        r#"select commit as "commit: Sha" from tags t
           where repo_id = $1 and name = $2 and exists (select from runs where repo_id = $1 and commit = t.commit)"#,
        repo.0,
        name
    );
    let commit = commit.fetch_optional(&services.db).await?;
    let (Some(repo), Some(commit)) = (repos::active(services, repo).await?, commit) else {
        return Ok(());
    };
    if record(services, repo.id, name, &commit).await?.is_some() {
        return Ok(());
    }
    let mirror = services.mirrors.open(&repo).await?.impatient();
    mirror.ensure(&commit).await?;
    let name = name.to_owned();
    let tag = Unrecorded::read(&mirror, Tip { name, commit }).await?;
    if !tag.is_complete {
        return Ok(());
    }
    let board = tag.into_board(services, &mirror, PATIENCE).await?;
    board
        .blockers_unknown
        .map_or(Ok(()), |why| Err(Error::Upstream(why)))
}

pub(super) struct Record {
    pub board: Release,
    pub sizes: Sizes,
}

/// The record of a tag at `commit`, unless there is none or it is to be replaced.
pub(super) async fn record(
    platform: &Platform,
    repo: RepoId,
    tag: &str,
    commit: &Sha,
) -> Result<Option<Record>> {
    let row = sqlx::query!(
        r#"select t.board as "board: Json<Release>", t.sizes as "sizes: Json<Sizes>",
               latest.id as "run?", latest.status as "status?: RunStatus",
               coalesce(latest.finished_at > t.recorded_at, latest.id is not null) as "is_later!"
           from tag_records t left join lateral (
               select id, status, finished_at from runs
               where repo_id = $1 and branch = $4 and commit = $3 and parent_id is null
               order by finished_at desc limit 1) latest on true
           where t.repo_id = $1 and t.tag = $2 and t.commit = $3"#,
        repo.0,
        tag,
        commit.as_str(),
        tag_ref(tag)
    );
    let Some(row) = row.fetch_optional(&platform.db).await? else {
        return Ok(None);
    };
    let mut board = row.board.0;
    if row.is_later && !board.ready {
        return Ok(None);
    }
    if board.ready
        && row.status == Some(RunStatus::Failed)
        && let Some(run) = row.run
    {
        // A tag's run also has cells that its board leaves out, such as the one that publishes it.
        let how = match row.is_later {
            true => "since this board was put on record",
            false => "although this board's cells are ready",
        };
        board.warnings.push(format!(
            "run {run} of {tag} has failed {how}; `weft show {run}` says why"
        ));
    }
    let sizes = row.sizes.0;
    Ok(Some(Record { board, sizes }))
}

pub(super) async fn board(
    services: &Services,
    mirror: &Mirror<'_>,
    tag: Tip,
    patience: Duration,
) -> Result<Release> {
    if let Some(record) = record(services, mirror.repo.id, &tag.name, &tag.commit).await? {
        return Ok(record.board);
    }
    let tag = Unrecorded::read(mirror, tag).await?;
    tag.into_board(services, mirror, patience).await
}

/// A tag as its commit's runs have it now.
struct Unrecorded {
    subject: Subject,
    matrix: Matrix,
    /// Every required cell has its result, and no run is under way or about to start.
    is_complete: bool,
    read_at: Timestamp,
}

impl Unrecorded {
    async fn read(mirror: &Mirror<'_>, tag: Tip) -> Result<Self> {
        let (platform, repo) = (mirror.platform(), mirror.repo.id);
        let read_at = platform.clock.now();
        // Read before the results, so that a run cannot end unseen in between.
        let is_followed = sqlx::query_scalar!(
            r#"select exists (select from tags where repo_id = $1 and name = $2 and commit = $3)
                   or exists (select from runs where repo_id = $1 and branch = $4 and commit = $3) as "followed!""#,
            repo.0,
            tag.name,
            tag.commit.as_str(),
            tag_ref(&tag.name)
        );
        let is_followed = is_followed.fetch_one(&platform.db).await?;
        let subject = Subject::of_tag(mirror, tag).await?;
        let running = evidence::running(platform, repo, &subject).await?;
        let matrix = matrix::read(mirror, &subject, Freshness::Fetch).await?;
        let awaits_its_run = !is_followed && matrix.pipeline.runs_on_tag(&subject.name);
        let has_results = !matrix.required.is_empty()
            && !matrix.required.iter().any(|cell| cell.state.lacks_result());
        Ok(Self {
            subject,
            matrix,
            is_complete: has_results && running.is_none() && !awaits_its_run,
            read_at,
        })
    }

    /// Makes the board, and puts it on record if nothing of it is unknown.
    async fn into_board(
        self,
        services: &Services,
        mirror: &Mirror<'_>,
        patience: Duration,
    ) -> Result<Release> {
        let Self {
            subject,
            matrix,
            is_complete,
            read_at,
        } = self;
        let backlog = backlog::read(services, mirror, &subject, &matrix.pipeline, patience).await?;
        let mut board = assemble(mirror, subject, matrix, backlog).await?;
        if !is_complete || board.running.is_some() || board.blockers_unknown.is_some() {
            return Ok(board);
        }
        board
            .tag
            .iter_mut()
            .for_each(|tag| tag.recorded_at = Some(read_at));
        sqlx::query!(
            "insert into tag_records values ($1, $2, $3, $4, $5, $6)
             on conflict (repo_id, tag, commit) do update set board = $4, sizes = $5, recorded_at = $6
                 where not (tag_records.board->>'ready')::boolean and tag_records.recorded_at < $6",
            mirror.repo.id.0,
            board.branch,
            board.commit.as_str(),
            Json(&board) as _,
            Json(sizes::of(services, &board.cells).await?) as _,
            read_at
        )
        .execute(&services.db)
        .await?;
        // Another server may have been first.
        let recorded = record(services, mirror.repo.id, &board.branch, &board.commit).await?;
        Ok(recorded.map_or(board, |record| record.board))
    }
}
