//! Pull requests into release branches: each is validated like a batch, and its merge puts its picks on record.

use weft_git::pick::{Batch, PickError, Picker, Tip};
use weft_protocol::{PickReport, PullNumber, RepoId, RunEvent, RunId, RunSummary, Sha};

use super::pulls::{Pull, Pulls};
use super::store::{self, Validation};
use super::validate::TRIES;
use super::{choose, start};
use crate::app::App;
use crate::error::{Error, Result};
use crate::mirrors::Mirror;
use crate::repos::{self, Repo};
use crate::tasks::Next;
use crate::{audit, runs, text};

/// The validation of a run. That of a pull request is made when it is first asked for.
pub(super) async fn validation_of(app: &App, repo: &Repo, run: RunId, failures: u32) -> Result<Option<Validation>> {
    if let Some(validation) = store::load(app, run).await? {
        return Ok(Some(validation));
    }
    let summary = runs::summary(app, run).await?;
    match adopt(app, repo, &summary).await {
        Err(error @ Error::Upstream(_)) if repo.active && is_awaited(app, repo.id, &summary).await? => Err(error),
        Err(error) if failures + 1 >= TRIES => {
            tracing::warn!(run = run.0, "cannot compare a pull request with its release branch: {error:#}");
            Ok(None)
        }
        adopted => adopted,
    }
}

/// Whether the run speaks for an open pull request, whose comparison then outlasts any outage of GitHub.
async fn is_awaited(app: &App, repo: RepoId, run: &RunSummary) -> Result<bool> {
    let open = sqlx::query_scalar!(
        "select open from pulls where repo_id = $1 and number = $2 and run_id = $3",
        repo.0,
        run.pr.map(|pr| pr.0),
        run.id.0
    );
    Ok(open.fetch_optional(&app.db).await? == Some(true))
}

async fn adopt(app: &App, repo: &Repo, run: &RunSummary) -> Result<Option<Validation>> {
    let (RunEvent::PullRequest, Some(number), Some(base), Some(tested)) = (run.event, run.pr, &run.base, &run.tested)
    else {
        return Ok(None);
    };
    let Some(pull) = read(app, repo, number).await? else { return Ok(None) };
    let mirror = Mirror::open(app, repo).await?;
    mirror.ensure(tested).await?;
    let onto = Tip { name: run.branch.clone(), commit: base.clone() };
    let mut batch = diagnose(app, &mirror, repo, &pull, onto, &run.commit).await?;
    // An approval is of one exact commit, so no other commit of a fork may run.
    if run.fork {
        batch.steps.clear();
    }
    start::keep(&mirror, &batch).await?;

    let report = PickReport {
        repo: Some(repo.name.clone()),
        run: Some(run.id),
        finished: false,
        pull_request: Some(pull.link()),
        actor: Some(run.actor.clone()),
        ..PickReport::diagnosed(&run.branch, &repo.default_branch, &batch)
    };
    let mut tx = app.begin().await?;
    // The run now ends either before this, and is judged next, or after it, and finds the validation.
    runs::lock(&mut tx, run.id).await?;
    let validation = Validation { comment_on: Some(number), ..store::insert(&mut tx, repo.id, batch, report).await? };
    store::save(&mut tx, &validation).await?;
    tx.commit().await?;
    Ok(Some(validation))
}

async fn read(app: &App, repo: &Repo, number: PullNumber) -> Result<Option<Pull>> {
    match Pulls::of(app, repo).await? {
        Some(pulls) => Ok(pulls.get(number.0.unsigned_abs()).await?),
        None => Ok(None),
    }
}

async fn diagnose(app: &App, mirror: &Mirror<'_>, repo: &Repo, pull: &Pull, onto: Tip, head: &Sha) -> Result<Batch> {
    let route = choose::route(app, mirror, repo, &repo.default_branch, onto).await?;
    let head = Tip { name: format!("#{}", pull.number), commit: head.clone() };
    let (title, description) = (pull.title.clone(), pull.body.clone().unwrap_or_default());
    mirror
        .with(move |git| -> Result<_, PickError> {
            Picker::new(git, &route)?.diagnose_pull(&head, &title, &description)
        })
        .await
}

pub(super) async fn record(app: &App, repo: RepoId, number: PullNumber, failures: u32) -> anyhow::Result<Next> {
    let Some(repo) = repos::active(app, repo).await? else { return Ok(Next::Done) };
    match record_merge(app, &repo, number).await {
        Err(error @ (Error::BadRequest(_) | Error::NotFound(_))) if failures + 1 >= TRIES => {
            tracing::warn!(repo = %repo.name, "cannot record the picks of #{number}: {error}");
        }
        recorded => recorded?,
    }
    Ok(Next::Done)
}

async fn record_merge(app: &App, repo: &Repo, number: PullNumber) -> Result<()> {
    let Some(pull) = read(app, repo, number).await? else { return Ok(()) };
    let Some(carrier) = pull.merge_commit() else { return Ok(()) };
    let (mirror, branch) = (Mirror::open(app, repo).await?, &pull.base.branch);
    let base = sqlx::query_scalar!(
        r#"select base as "base!: Sha" from runs
           where repo_id = $1 and pr = $2 and branch = $3 and base is not null order by id desc limit 1"#,
        repo.id.0,
        number.0,
        branch
    );
    mirror.ensure(carrier).await?;
    // Merged before it was ever planned.
    let base = match base.fetch_optional(&app.db).await? {
        Some(base) => Some(base),
        None => mirror.resolve(format!("{carrier}^")).await?,
    };
    let Some(base) = base else { return Ok(()) };
    mirror.ensure(&pull.head.sha).await?;
    let batch = diagnose(app, &mirror, repo, &pull, Tip { name: branch.clone(), commit: base }, &pull.head.sha).await?;

    let picks: Vec<_> = batch.picks.iter().filter(|pick| pick.status.is_added()).map(|pick| &pick.source).collect();
    let mut tx = app.begin().await?;
    let added = sqlx::query!(
        "insert into picked select $1, $2, unnest($3::text[]), $4, $5 on conflict do nothing",
        repo.id.0,
        branch,
        &Vec::from_iter(picks.iter().map(|pick| pick.commit.to_string())),
        carrier.as_str(),
        number.0
    );
    if added.execute(&mut *tx).await?.rows_affected() > 0 {
        let names: Vec<String> = picks.iter().map(ToString::to_string).collect();
        let detail = format!("#{number} brought {} to {branch}", text::list(&names, 50));
        audit::record(&mut tx, "github", Some(repo.id), "pick.record", &detail).await?;
    }
    tx.commit().await
}
