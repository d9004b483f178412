//! Diagnoses a batch on the server, and starts its validation.

use anyhow::Context;
use itertools::Itertools;
use weft_git::pick::{Batch, MAX_PICKS, Picker, Route};
use weft_protocol::{PickReport, PullNumber, RunEvent, StartPick, StartPicks};

use super::choose::{self, Chosen, fetch_tip};
use super::store::{self, Validation};
use super::{land, markdown};
use crate::audit::{self, Requester};
use crate::mirrors::Mirror;
use crate::platform::error::{Error, Result};
use crate::platform::{Tx, text};
use crate::repos::Repo;
use crate::runs::{self, NewRun};
use crate::services::Services;

/// The most branches that one request validates a batch on.
const MAX_BRANCHES: usize = 10;

pub(crate) async fn start(
    services: &Services,
    actor: &str,
    repo: &Repo,
    request: &StartPick,
) -> Result<PickReport> {
    begin_one(services, actor.into(), repo, request, None).await
}

/// Starts the batch on every branch, or on none if one of them refuses it. The reports are in the order of the branches.
pub(crate) async fn start_on_branches(
    services: &Services,
    actor: &str,
    repo: &Repo,
    request: &StartPicks,
) -> Result<Vec<PickReport>> {
    begin(
        services,
        actor.into(),
        repo,
        &request.batch,
        &request.also_onto,
        None,
    )
    .await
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
    let report = begin_one(services, requester, repo, &request, Some(number)).await?;
    Ok(markdown::reply(services, &report))
}

async fn begin_one(
    services: &Services,
    requester: Requester<'_>,
    repo: &Repo,
    request: &StartPick,
    asked_on: Option<PullNumber>,
) -> Result<PickReport> {
    let mut reports = begin(services, requester, repo, request, &[], asked_on).await?;
    Ok(reports.pop().context("a batch gave no report")?)
}

async fn begin(
    services: &Services,
    requester: Requester<'_>,
    repo: &Repo,
    request: &StartPick,
    also_onto: &[String],
    asked_on: Option<PullNumber>,
) -> Result<Vec<PickReport>> {
    let branches = [&request.onto].into_iter().chain(also_onto);
    let branches = branches.map(|name| name.trim()).unique().collect_vec();
    let from = request
        .from
        .as_deref()
        .map_or(&*repo.default_branch, str::trim);
    check(repo, request, from, &branches).map_err(Error::BadRequest)?;
    let mirror = services.mirrors.open(repo).await?;
    let mut routes = Vec::new();
    for onto in branches {
        let onto = fetch_tip(&mirror, onto).await?;
        routes.push(choose::route(services, &mirror, repo, from, onto).await?);
    }
    let chosen = choose::choose(services, &mirror, repo, from, request).await?;
    let mut diagnosed = Vec::new();
    for route in routes {
        diagnosed.push(diagnose(&mirror, route, chosen.clone(), request).await?);
    }
    if request.dry_run {
        let reports = diagnosed.into_iter();
        let reports = reports.map(|(_, report)| report.with_next_steps(repo.is_reported()));
        return Ok(reports.collect());
    }
    for (batch, _) in &diagnosed {
        keep(&mirror, batch).await?;
    }

    let mut tx = services.begin().await?;
    let (mut ids, mut reports) = (Vec::new(), Vec::new());
    for (batch, report) in diagnosed {
        let mut validation = Validation {
            comment_on: asked_on,
            ..create(&mut tx, requester, repo, batch, report).await?
        };
        if request.open_pr && validation.report.run.is_some() {
            validation.land_on = Some(land::branch_for(&mut tx, &validation).await?);
        }
        store::save(&mut tx, &validation).await?;
        ids.push(validation.id);
        reports.push(validation.report.with_next_steps(repo.is_reported()));
    }
    if ids.len() > 1 {
        store::group(&mut tx, &ids).await?;
    }
    tx.commit().await?;
    Ok(reports)
}

/// Refuses a request whose parts do not go together.
fn check(repo: &Repo, request: &StartPick, from: &str, branches: &[&str]) -> Result<(), String> {
    if request.open_pr && !repo.is_on_forge() {
        Err(format!(
            "{} is not on GitHub, so Weft cannot open a pull request",
            repo.name
        ))
    } else if request.open_pr
        && let Err(refusal) = repo.require_writable()
    {
        Err(refusal.to_string())
    } else if branches.len() > MAX_BRANCHES {
        Err(format!(
            "a batch goes onto {MAX_BRANCHES} branches at most; split the list"
        ))
    } else if branches.contains(&from) {
        Err(format!(
            "the picks come from {from}; name another branch to put them onto"
        ))
    } else if request.head.is_some() && branches.len() > 1 {
        Err(
            "what was resolved by hand fits one branch; leave out --head, or name one branch"
                .to_owned(),
        )
    } else if request.revert && (request.head.is_some() || !request.labels.is_empty()) {
        Err("name the picks to take back, and leave out --label and --head".to_owned())
    } else {
        Ok(())
    }
}

/// Stores a validation, and starts its run if there is a change to test.
async fn create(
    tx: &mut Tx,
    requester: Requester<'_>,
    repo: &Repo,
    batch: Batch,
    mut report: PickReport,
) -> Result<Validation> {
    let actor = requester.name;
    if report.changes_nothing() {
        report.summary += &format!(" {} has all of it, so nothing was run.", report.onto);
    } else if let Some(commit) = batch.commit.clone() {
        let run = NewRun {
            title: markdown::title(&report),
            base: Some(batch.base.clone()),
            ..NewRun::new(repo.id, RunEvent::Pick, &report.onto, commit, actor)
        };
        report.run = Some(runs::create(tx, run).await?);
    }
    report.finished = report.run.is_none();
    report.actor = Some(actor.to_owned());
    let names = report.picks.iter().map(|pick| pick.source.to_string());
    let what = format!(
        "{} {} {}",
        text::list(&names.collect_vec(), 50),
        if report.revert {
            "taken back from"
        } else {
            "onto"
        },
        report.onto
    );
    let validation = store::insert(tx, repo.id, batch, report).await?;
    let detail = format!("validation {}, {what}", validation.id);
    audit::record(tx, requester, Some(repo.id), "pick.start", &detail).await?;
    Ok(validation)
}

async fn diagnose(
    mirror: &Mirror<'_>,
    route: Route,
    chosen: Chosen,
    request: &StartPick,
) -> Result<(Batch, PickReport)> {
    let head = match &request.head {
        Some(name) => Some(fetch_tip(mirror, name.trim()).await?),
        None => None,
    };
    let (repo, revert) = (mirror.repo.name.clone(), request.revert);
    let diagnosed = mirror.with(move |git| -> Result<_> {
        let picker = Picker::new(git, &route)?;
        let (choices, warnings) = chosen.for_branch(&picker)?;
        let batch = match &head {
            _ if revert => picker.take_back(&choices),
            Some(head) => picker.diagnose_head(&choices, head),
            None => picker.diagnose(&choices),
        }?;
        let (onto, from) = (&route.onto.name, &route.from.name);
        let mut report = match revert {
            true => PickReport::taken_back(onto, from, &batch),
            false => PickReport::diagnosed(onto, from, &batch),
        };
        report.repo = Some(repo);
        report.head = head.as_ref().map(|head| head.name.clone());
        report.warnings.extend(warnings);
        Ok((batch, report))
    });
    diagnosed.await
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
