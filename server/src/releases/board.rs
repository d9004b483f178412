//! Puts a board together, afresh or from what was looked up a moment ago.

use std::time::Duration;

use sqlx::types::Json;
use weft_protocol::{ExpiredWorkaround, Release, Support};

use super::backlog::{self, Backlog};
use super::matrix::{self, Freshness, Matrix};
use super::subject::{self, Named, Subject};
use super::{evidence, follow_ups, readiness, support_table, tags};
use crate::mirrors::Mirror;
use crate::picks;
use crate::platform::error::{Error, Result};
use crate::repos::Repo;
use crate::services::Services;

/// How long GitHub may take over an answer, for a command and for a page that somebody is waiting for.
pub(super) const PATIENCE: Duration = Duration::from_secs(30);
const PAGE_PATIENCE: Duration = Duration::from_secs(4);
/// How long a recent board goes by what GitHub last said.
const RECENT: Duration = Duration::from_secs(60);

/// Fetches the branch or the tag, and asks GitHub about its labels.
pub(crate) async fn board(services: &Services, repo: &Repo, branch: &str) -> Result<Release> {
    fresh(services, repo, branch, PATIENCE).await
}

/// [`board`], for a page: it soon gives up on GitHub.
pub(crate) async fn prompt_board(services: &Services, repo: &Repo, name: &str) -> Result<Release> {
    fresh(services, repo, name, PAGE_PATIENCE).await
}

/// The board for a page that asks again and again, or that anyone can ask for. Its results are those of this moment. What
/// takes a fetch or GitHub is up to a minute old, unless either branch has had a push.
pub(crate) async fn recent_board(services: &Services, repo: &Repo, name: &str) -> Result<Release> {
    let turn = services
        .turns
        .take(format!("board {} {name}", repo.id))
        .await;
    let recent = sqlx::query_scalar!(
        r#"select board as "board: Json<Release>" from release_boards
           where repo_id = $1 and branch = $2 and made_at > $3 and known_tips = $4"#,
        repo.id.0,
        name,
        services.clock.now() - RECENT,
        known_tips(services, repo, name).await?
    );
    let Some(Json(recent)) = recent.fetch_optional(&services.db).await? else {
        return prompt_board(services, repo, name).await;
    };
    drop(turn);
    let mut subject = Subject::of_board(&recent);
    if let Some(tag) = &mut subject.tag {
        match tags::record(services, repo.id, &subject.name, &subject.commit).await? {
            Some(record) => return Ok(record.board),
            None => tag.recorded_at = None,
        }
    }
    let mirror = services.mirrors.open(repo).await?;
    mirror.ensure(&subject.commit).await?;
    let matrix = matrix::read(&mirror, &subject, Freshness::AsKnown).await?;
    assemble(&mirror, subject, matrix, recent.into()).await
}

/// Refuses a name that is no known branch or tag, so that a stranger cannot have the server fetch whatever they type.
pub(crate) async fn require_known(services: &Services, repo: &Repo, name: &str) -> Result<()> {
    let is_known = sqlx::query_scalar!(
        r#"select exists (select from branches where repo_id = $1 and name = $2)
               or exists (select from tags where repo_id = $1 and (name = $2 or 'refs/tags/' || name = $2)) as "known!""#,
        repo.id.0,
        name
    );
    match is_known.fetch_one(&services.db).await? {
        true => Ok(()),
        false => Err(Error::NotFound(format!(
            "{} has no branch or tag {name:?}; check the name",
            repo.name
        ))),
    }
}

pub(crate) async fn support(services: &Services, repo: &Repo, name: &str) -> Result<Support> {
    let mirror = services.mirrors.open(repo).await?;
    let (branch, commit, archs) = match subject::fetch(&mirror, name).await? {
        Named::Branch(subject) => {
            let matrix = matrix::read(&mirror, &subject, Freshness::Fetch).await?;
            (subject.name, subject.commit, matrix.archs)
        }
        Named::Tag(tag) => {
            let board = tags::board(services, &mirror, tag, PATIENCE).await?;
            (board.branch, board.commit, board.archs)
        }
    };
    Ok(Support {
        markdown: support_table(&branch, &commit, &archs),
        branch,
        commit,
        archs,
    })
}

async fn fresh(
    services: &Services,
    repo: &Repo,
    name: &str,
    patience: Duration,
) -> Result<Release> {
    // Read before the fetch, so that a push which comes meanwhile outdates this board.
    let (known_tips, now) = (
        known_tips(services, repo, name).await?,
        services.clock.now(),
    );
    let mirror = services.mirrors.open(repo).await?;
    let board = match subject::fetch(&mirror, name).await? {
        Named::Tag(tag) => tags::board(services, &mirror, tag, patience).await?,
        Named::Branch(subject) => {
            let matrix = matrix::read(&mirror, &subject, Freshness::Fetch).await?;
            let backlog =
                backlog::read(services, &mirror, &subject, &matrix.pipeline, patience).await?;
            assemble(&mirror, subject, matrix, backlog).await?
        }
    };
    sqlx::query!(
        "insert into release_boards values ($1, $2, $3, $4, $5)
         on conflict (repo_id, branch) do update set board = $3, made_at = $4, known_tips = $5",
        repo.id.0,
        name.trim(),
        Json(&board) as _,
        now,
        known_tips
    )
    .execute(&services.db)
    .await?;
    Ok(board)
}

/// The commits that `name` and the default branch were last known to be at.
async fn known_tips(services: &Services, repo: &Repo, name: &str) -> Result<String> {
    let tips = sqlx::query_scalar!(
        r#"select concat_ws(' ',
               (select commit from branches where repo_id = $1 and name = $2),
               (select commit from tags where repo_id = $1 and name = regexp_replace($2, '^refs/tags/', '')),
               (select commit from branches where repo_id = $1 and name = $3)) as "tips!""#,
        repo.id.0,
        name,
        repo.default_branch
    );
    Ok(tips.fetch_one(&services.db).await?)
}

pub(super) async fn assemble(
    mirror: &Mirror<'_>,
    subject: Subject,
    matrix: Matrix,
    backlog: Backlog,
) -> Result<Release> {
    let (platform, repo) = (mirror.platform(), mirror.repo);
    let Backlog {
        label,
        items,
        mut followed_up,
    } = backlog;
    follow_ups::add_acceptances(platform, repo.id, &subject.tip().name, &mut followed_up).await?;
    let today = platform.clock.now().date_naive();
    let expired = matrix.pipeline.expired_workarounds(today).into_iter();
    let expired = expired.map(|expired| ExpiredWorkaround {
        issue: expired.issue,
        cells: expired.cells,
        until: expired.until,
    });
    let board = Release {
        repo: repo.name.clone(),
        validations: match subject.tag {
            Some(_) => Vec::new(),
            None => picks::latest(platform, repo.id, &subject.name).await?,
        },
        running: evidence::running(platform, repo.id, &subject).await?,
        branch: subject.name,
        commit: subject.commit,
        tag: subject.tag,
        ready: false,
        reasons: Vec::new(),
        archs: matrix.archs,
        cells: matrix.required,
        rules: matrix.rules,
        expired_workarounds: expired.collect(),
        label,
        unpicked: items.unpicked,
        reverted_here: items.reverted_here,
        blockers: items.blockers,
        blockers_unknown: items.blockers_unknown,
        warnings: items.warnings,
        followed_up,
    };
    readiness::decide(mirror, board).await
}
