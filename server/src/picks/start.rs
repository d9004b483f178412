//! Diagnoses a batch on the server, and starts its validation.

use weft_git::pick::{Batch, MAX_PICKS, Picker};
use weft_protocol::{PickReport, PullNumber, RunEvent, StartPick};

use super::choose::{self, fetch_tip};
use super::store::{self, Validation};
use super::{land, markdown};
use crate::audit::{self, Requester};
use crate::mirrors::Mirror;
use crate::platform::error::{Error, Result};
use crate::platform::text;
use crate::repos::Repo;
use crate::runs::{self, NewRun};
use crate::services::Services;

pub(crate) async fn start(
    services: &Services,
    actor: &str,
    repo: &Repo,
    request: &StartPick,
) -> Result<PickReport> {
    begin(services, actor.into(), repo, request, None).await
}

/// `/weft pick BRANCH` on a merged pull request. Gives the reply, in Markdown.
pub(crate) async fn from_comment(
    services: &Services,
    requester: Requester<'_>,
    repo: &Repo,
    number: PullNumber,
    branch: &str,
) -> Result<String> {
    if audit::is_done(services, requester).await? {
        let report = store::asked_on(services, repo.id, number, branch).await?;
        return Ok(report
            .map(|report| markdown::reply(services, &report))
            .unwrap_or_default());
    }
    let request = StartPick {
        picks: vec![format!("#{number}")],
        onto: branch.to_owned(),
        open_pr: true,
        ..StartPick::default()
    };
    let report = begin(services, requester, repo, &request, Some(number)).await?;
    Ok(markdown::reply(services, &report))
}

async fn begin(
    services: &Services,
    requester: Requester<'_>,
    repo: &Repo,
    request: &StartPick,
    asked_on: Option<PullNumber>,
) -> Result<PickReport> {
    let actor = requester.name;
    if request.open_pr && !repo.is_on_forge() {
        return Err(Error::BadRequest(format!(
            "{} is not on GitHub, so Weft cannot open a pull request",
            repo.name
        )));
    }
    let mirror = services.mirrors.open(repo).await?;
    let (batch, report) = diagnose(services, &mirror, repo, request).await?;
    if request.dry_run {
        return Ok(report);
    }
    keep(&mirror, &batch).await?;

    let mut tx = services.begin().await?;
    let names: Vec<String> = report
        .picks
        .iter()
        .map(|pick| pick.source.to_string())
        .collect();
    let run = match &batch.commit {
        Some(commit) => {
            let run = NewRun::new(repo.id, RunEvent::Pick, &report.onto, commit.clone(), actor);
            let title = markdown::title(&report);
            Some(
                runs::create(
                    &mut tx,
                    NewRun {
                        title,
                        base: Some(batch.base.clone()),
                        ..run
                    },
                )
                .await?,
            )
        }
        None => None,
    };
    let report = PickReport {
        run,
        finished: run.is_none(),
        actor: Some(actor.to_owned()),
        ..report
    };
    let mut validation = Validation {
        comment_on: asked_on,
        ..store::insert(&mut tx, repo.id, batch, report).await?
    };
    if request.open_pr && run.is_some() {
        validation.land_on = Some(land::branch_for(&mut tx, &validation).await?);
    }
    store::save(&mut tx, &validation).await?;
    let detail = format!(
        "validation {}, {} onto {}",
        validation.id,
        text::list(&names, 50),
        validation.report.onto
    );
    audit::record(&mut tx, requester, Some(repo.id), "pick.start", &detail).await?;
    tx.commit().await?;
    Ok(validation.report)
}

async fn diagnose(
    services: &Services,
    mirror: &Mirror<'_>,
    repo: &Repo,
    request: &StartPick,
) -> Result<(Batch, PickReport)> {
    let onto = request.onto.trim();
    let from = request
        .from
        .as_deref()
        .map_or(&*repo.default_branch, str::trim);
    if onto == from {
        return Err(Error::BadRequest(format!(
            "the picks come from {from}; name another branch to put them onto"
        )));
    }
    let route = choose::route(services, mirror, repo, from, fetch_tip(mirror, onto).await?).await?;
    let head = match &request.head {
        Some(name) => Some(fetch_tip(mirror, name.trim()).await?),
        None => None,
    };
    let head_name = head.as_ref().map(|head| head.name.clone());
    let choose::Chosen { choices, warnings } =
        choose::choose(services, mirror, repo, from, request).await?;
    let batch = mirror.with(move |git| {
        let picker = Picker::new(git, &route)?;
        match &head {
            Some(head) => picker.diagnose_head(&choices, head),
            None => picker.diagnose(&choices),
        }
    });
    let batch = batch.await?;
    let report = PickReport::diagnosed(onto, from, &batch);
    Ok((
        batch,
        PickReport {
            repo: Some(repo.name.clone()),
            head: head_name,
            warnings,
            ..report
        },
    ))
}

/// Saves the commits that only this mirror has. Most steps come with the last, as its ancestors.
pub(super) async fn keep(mirror: &Mirror<'_>, batch: &Batch) -> Result<()> {
    let Some(last) = batch.commit.clone().filter(|commit| *commit != batch.base) else {
        return Ok(());
    };
    mirror.keep(&last, &batch.base).await?;
    let ancestors = mirror
        .with(move |git| git.first_parents(&last, 4 * MAX_PICKS))
        .await?;
    for step in batch
        .steps
        .iter()
        .rev()
        .skip(1)
        .filter(|step| !ancestors.contains(&step.commit))
    {
        mirror.keep(&step.commit, &batch.base).await?;
    }
    Ok(())
}
