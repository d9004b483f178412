//! Pull requests into release branches: each is validated like a batch, and its merge puts its picks on record.

use itertools::Itertools;
use weft_git::pick::{Batch, PickError, Picker, Tip};
use weft_protocol::{PickReport, PullNumber, RepoId, RunEvent, RunId, RunSummary, Sha};

use super::store::{self, Validation};
use super::validate::TRIES;
use super::{choose, start};
use crate::audit;
use crate::forge::Pull;
use crate::mirrors::Mirror;
use crate::platform::error::{Error, Result};
use crate::platform::tasks::Next;
use crate::platform::text;
use crate::repos::{self, Repo};
use crate::runs;
use crate::services::Services;

/// The validation of a run. That of a pull request is made when it is first asked for.
pub(super) async fn validation_of(
    services: &Services,
    repo: &Repo,
    run: RunId,
    failures: u32,
) -> Result<Option<Validation>> {
    if let Some(validation) = store::load(services, run).await? {
        return Ok(Some(validation));
    }
    let summary = runs::summary(services, run).await?;
    match adopt(services, repo, &summary).await {
        Err(error)
            if error.is_outage()
                && repo.active
                && is_awaited(services, repo.id, &summary).await? =>
        {
            Err(error)
        }
        Err(error) if failures + 1 >= TRIES => {
            tracing::warn!(
                run = run.0,
                "cannot compare a pull request with its release branch: {error:#}"
            );
            Ok(None)
        }
        adopted => adopted,
    }
}

/// Whether the run speaks for an open pull request, whose comparison then outlasts any outage of GitHub.
async fn is_awaited(services: &Services, repo: RepoId, run: &RunSummary) -> Result<bool> {
    let open = sqlx::query_scalar!(
        "select open from pulls where repo_id = $1 and number = $2 and run_id = $3",
        repo.0,
        run.pr.map(|pr| pr.0),
        run.id.0
    );
    Ok(open.fetch_optional(&services.db).await? == Some(true))
}

async fn adopt(services: &Services, repo: &Repo, run: &RunSummary) -> Result<Option<Validation>> {
    let (RunEvent::PullRequest, Some(number), Some(base), Some(tested)) =
        (run.event, run.pr, &run.base, &run.tested)
    else {
        return Ok(None);
    };
    let Some(pull) = read(services, repo, number).await? else {
        return Ok(None);
    };
    let mirror = services.mirrors.open(repo).await?;
    if !mirror
        .obtain_tested(tested, Some(base), &run.commit)
        .await?
    {
        return Err(mirror.lacks(tested));
    }
    let onto = Tip {
        name: run.branch.clone(),
        commit: base.clone(),
    };
    let mut batch = diagnose(services, &mirror, repo, &pull, onto, &run.commit).await?;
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
    let mut tx = services.begin().await?;
    // The run now ends either before this, and is judged next, or after it, and finds the validation.
    runs::lock(&mut tx, run.id).await?;
    let validation = Validation {
        comment_on: Some(number),
        ..store::insert(&mut tx, repo.id, batch, report).await?
    };
    store::save(&mut tx, &validation).await?;
    tx.commit().await?;
    Ok(Some(validation))
}

async fn read(services: &Services, repo: &Repo, number: PullNumber) -> Result<Option<Pull>> {
    if repo.is_on_forge() {
        services.forge.pull(repo, number).await
    } else {
        Ok(None)
    }
}

async fn diagnose(
    services: &Services,
    mirror: &Mirror<'_>,
    repo: &Repo,
    pull: &Pull,
    onto: Tip,
    head: &Sha,
) -> Result<Batch> {
    let route = choose::route(services, mirror, repo, &repo.default_branch, onto).await?;
    let head = Tip {
        name: format!("#{}", pull.number),
        commit: head.clone(),
    };
    let title = pull.description.title.clone();
    let description = pull.body.clone();
    mirror
        .with(move |git| -> Result<_, PickError> {
            Picker::new(git, &route)?.diagnose_pull(&head, &title, &description)
        })
        .await
}

pub(super) async fn record(
    services: &Services,
    repo: RepoId,
    number: PullNumber,
    failures: u32,
) -> Result<Next> {
    let Some(repo) = repos::active(services, repo).await? else {
        return Ok(Next::Done);
    };
    match record_merge(services, &repo, number).await {
        Err(error @ (Error::BadRequest(_) | Error::NotFound(_))) if failures + 1 >= TRIES => {
            tracing::warn!(repo = %repo.name, "cannot record the picks of #{number}: {error}");
        }
        recorded => recorded?,
    }
    Ok(Next::Done)
}

async fn record_merge(services: &Services, repo: &Repo, number: PullNumber) -> Result<()> {
    let Some(pull) = read(services, repo, number).await? else {
        return Ok(());
    };
    let Some(carrier) = &pull.merge_commit else {
        return Ok(());
    };
    let mirror = services.mirrors.open(repo).await?;
    let branch = &pull.base;
    let base = sqlx::query_scalar!(
        r#"select base as "base!: Sha" from runs
           where repo_id = $1 and pr = $2 and branch = $3 and base is not null order by id desc limit 1"#,
        repo.id.0,
        number.0,
        branch
    );
    mirror.ensure(carrier).await?;
    // Merged before it was ever planned.
    let base = match base.fetch_optional(&services.db).await? {
        Some(base) => Some(base),
        None => mirror.resolve(format!("{carrier}^")).await?,
    };
    let Some(base) = base else { return Ok(()) };
    mirror.ensure(&pull.head).await?;
    let batch = diagnose(
        services,
        &mirror,
        repo,
        &pull,
        Tip {
            name: branch.clone(),
            commit: base,
        },
        &pull.head,
    )
    .await?;

    let picks: Vec<_> = batch
        .picks
        .iter()
        .filter(|pick| pick.status.is_added())
        .map(|pick| &pick.source)
        .collect();
    let mut tx = services.begin().await?;
    let added = sqlx::query!(
        "insert into picked select $1, $2, unnest($3::text[]), $4, $5 on conflict do nothing",
        repo.id.0,
        branch,
        &picks
            .iter()
            .map(|pick| pick.commit.to_string())
            .collect_vec(),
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
