//! The release board: whether a branch's tip is ready to ship, and what it was tested on.

mod evidence;
mod items;
mod standing;
mod support;

use std::cmp::Reverse;
use std::time::Duration;

use sqlx::types::Json;
use weft_git::pick::Tip;
use weft_pipelines::change::Change;
use weft_pipelines::{Cell, Context, Event, Pipeline};
use weft_protocol::{ArchSupport, ExpiredWorkaround, Release, ReleaseCell, Sha, Support};

pub(crate) use support::markdown as support_table;

use crate::picks;
use crate::planning::{self, DefaultTip};
use crate::platform::error::{Error, Result};
use crate::repos::Repo;
use crate::services::Services;

const ANONYMOUS_AGE: Duration = Duration::from_secs(60);

/// How the matrix stands on a branch's tip.
struct Matrix {
    tip: Tip,
    pipeline: Pipeline,
    archs: Vec<ArchSupport>,
    required: Vec<ReleaseCell>,
}

/// Fetches the branch, and asks GitHub about its labels.
pub(crate) async fn board(services: &Services, repo: &Repo, branch: &str) -> Result<Release> {
    let Matrix {
        tip,
        pipeline,
        archs,
        required,
    } = matrix(services, repo, branch).await?;
    let label = pipeline.release_label(&tip.name);
    let items = items::read(
        services,
        repo,
        &tip,
        label.as_deref(),
        pipeline.blocker_label(),
    )
    .await?;
    let (ready, reasons) = standing::readiness(&tip.name, &required, &items.blockers);
    let expired = pipeline
        .expired_workarounds(services.clock.now().date_naive())
        .into_iter();
    Ok(Release {
        repo: repo.name.clone(),
        validations: picks::latest(services, repo.id, &tip.name).await?,
        branch: tip.name,
        commit: tip.commit,
        ready,
        reasons,
        archs,
        cells: required,
        label,
        unpicked: items.unpicked,
        blockers: items.blockers,
        expired_workarounds: expired
            .map(|expired| ExpiredWorkaround {
                issue: expired.issue,
                cells: expired.cells,
                until: expired.until,
            })
            .collect(),
        warnings: items.warnings,
    })
}

/// The board for a visitor who has not signed in: only of a known branch, and up to a minute old.
pub(crate) async fn recent_board(
    services: &Services,
    repo: &Repo,
    branch: &str,
) -> Result<Release> {
    let _turn = services
        .turns
        .take(format!("board {} {branch}", repo.id))
        .await;
    let known = sqlx::query_scalar!(
        r#"select r.board as "board?: Json<Release>" from branches b
           left join release_boards r on r.repo_id = b.repo_id and r.branch = b.name and r.made_at > $3
           where b.repo_id = $1 and b.name = $2"#,
        repo.id.0,
        branch,
        services.clock.now() - ANONYMOUS_AGE
    );
    let missing = || Error::NotFound(format!("{} has no branch {branch:?}", repo.name));
    if let Some(Json(recent)) = known
        .fetch_optional(&services.db)
        .await?
        .ok_or_else(missing)?
    {
        return Ok(recent);
    }
    let board = board(services, repo, branch).await?;
    sqlx::query!(
        "insert into release_boards values ($1, $2, $3, $4)
         on conflict (repo_id, branch) do update set board = $3, made_at = $4",
        repo.id.0,
        branch,
        Json(&board) as _,
        services.clock.now()
    )
    .execute(&services.db)
    .await?;
    Ok(board)
}

/// The known branches that the default branch's pipeline calls release branches, newest version first.
pub(crate) async fn branches(services: &Services, repo: &Repo) -> Result<Vec<String>> {
    let known = sqlx::query!(
        r#"select name, commit as "commit: Sha" from branches where repo_id = $1"#,
        repo.id.0
    );
    let known = known.fetch_all(&services.db).await?;
    let Some(default) = known
        .iter()
        .find(|branch| branch.name == repo.default_branch)
    else {
        return Ok(Vec::new());
    };
    let mirror = services.mirrors.open(repo).await?;
    mirror.ensure(&default.commit).await?;
    let file = planning::pipeline_for(&mirror, &default.name, &default.commit, DefaultTip::Fetched)
        .await?;
    let Some(Ok(pipeline)) = file.map(|file| file.parse()) else {
        return Ok(Vec::new());
    };
    let mut names: Vec<String> = known
        .into_iter()
        .map(|branch| branch.name)
        .filter(|branch| pipeline.is_release_branch(branch))
        .collect();
    let numbers = |name: &String| {
        name.split(|c: char| !c.is_ascii_digit())
            .filter_map(|digits| digits.parse().ok())
            .collect()
    };
    names.sort_by_cached_key(|name| (Reverse::<Vec<u64>>(numbers(name)), name.clone()));
    Ok(names)
}

pub(crate) async fn support(services: &Services, repo: &Repo, branch: &str) -> Result<Support> {
    let Matrix { tip, archs, .. } = matrix(services, repo, branch).await?;
    Ok(Support {
        markdown: support::markdown(&tip.name, &tip.commit, &archs),
        branch: tip.name,
        commit: tip.commit,
        archs,
    })
}

async fn matrix(services: &Services, repo: &Repo, branch: &str) -> Result<Matrix> {
    let branch = branch.trim();
    let mirror = services.mirrors.open(repo).await?;
    let tip = Tip {
        name: branch.to_owned(),
        commit: mirror.fetch_named_branch(branch).await?,
    };
    let file = planning::pipeline_for(&mirror, branch, &tip.commit, DefaultTip::Fetched).await?;
    let file = file.ok_or_else(|| {
        Error::BadRequest(format!(
            "{branch} has no .weft.yml; write one with `weft init`"
        ))
    })?;
    let context = Context {
        default_branch: repo.default_branch.clone(),
        commit: tip.commit.to_string(),
        ..Context::new(Event::Manual, branch, services.clock.now().date_naive())
    };
    let planned = tokio::task::spawn_blocking(move || {
        let pipeline = file
            .parse()
            .map_err(|error| Error::BadRequest(error.to_string()))?;
        Ok::<_, Error>((planned_cells(&pipeline, context), pipeline))
    });
    let (planned, pipeline) = planned.await??;
    let evidence = evidence::read(services, repo.id, &tip, &planned).await?;
    let cells = standing::cells(planned, &evidence);
    let archs = standing::archs(&pipeline.targets_on(branch), &cells);
    let required = cells
        .into_iter()
        .filter(|judged| judged.cell.required)
        .map(|judged| judged.standing)
        .collect();
    Ok(Matrix {
        tip,
        pipeline,
        archs,
        required,
    })
}

/// What `weft run` would run, so that a branch can always be made ready by it.
fn planned_cells(pipeline: &Pipeline, context: Context) -> Vec<Cell> {
    let event = [Event::Manual, Event::Push, Event::Pick]
        .into_iter()
        .find(|event| pipeline.has_event(event));
    let context = Context {
        event: event.unwrap_or(Event::Manual),
        ..context
    };
    weft_pipelines::plan(pipeline, Some(pipeline), &Change::default(), &context).cells
}
