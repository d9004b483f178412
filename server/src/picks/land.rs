//! Brings a verdict to GitHub: the batch's branch, its pull request, and a comment for whoever asked.

use sqlx::types::Json;
use weft_protocol::{Pick, PullLink, RunId, Sha};

use super::markdown;

use super::store::{self, Validation};
use super::validate::TRIES;
use crate::audit;
use crate::forge::Proposal;
use crate::mirrors::branch_ref;
use crate::platform::Platform;
use crate::platform::Tx;
use crate::platform::error::{Error, Result};
use crate::repos::Repo;
use crate::runs;
use crate::services::Services;

/// Names the branch on which a batch is proposed. A batch that shares a pick with an earlier one is
/// that batch again, mended or extended, and takes over its branch.
pub(super) async fn branch_for(tx: &mut Tx, validation: &Validation) -> Result<String> {
    let report = &validation.report;
    let earlier = sqlx::query!(
        r#"select land_on as "branch!", report->'picks' as "picks!: Json<Vec<Pick>>" from validations
           where repo_id = $1 and branch = $2 and land_on is not null
               and coalesce((report->>'revert')::boolean, false) = $3
           order by id desc limit 200"#,
        validation.repo.0,
        report.onto,
        report.revert
    );
    let is_ours = |theirs: &Pick| {
        report
            .picks
            .iter()
            .any(|ours| ours.status.is_added() && ours.source.commit == theirs.source.commit)
    };
    let same = earlier
        .fetch_all(&mut **tx)
        .await?
        .into_iter()
        .find(|row| row.picks.iter().any(is_ours));
    Ok(same.map_or_else(
        || format!("weft/pick-{}-{}", validation.id, report.onto),
        |row| row.branch,
    ))
}

pub(super) async fn deliver(
    services: &Services,
    repo: &Repo,
    validation: &mut Validation,
    failures: u32,
) -> Result<()> {
    if !validation.report.finished
        && let Some(branch) = validation.land_on.clone()
    {
        let opened = open(services, repo, validation, &branch).await;
        let mut tx = services.begin().await?;
        let report = &mut validation.report;
        match opened {
            Ok(Some(link)) => {
                let detail = format!(
                    "validation {}, {branch} as #{} into {}",
                    validation.id, link.number, report.onto
                );
                audit::record(
                    &mut tx,
                    report.actor.as_deref().unwrap_or("weft"),
                    Some(repo.id),
                    "pick.land",
                    &detail,
                )
                .await?;
                report.pull_request = Some(link);
            }
            Ok(None) => report.warnings.push(format!(
                "{} has all of it, so there is no pull request to open",
                report.onto
            )),
            Err(error) if may_pass(&error, failures) => return Err(error),
            Err(error) => report.problem = Some(format!("{error:#}")),
        }
        report.finished = true;
        store::save(&mut tx, validation).await?;
        tx.commit().await?;
    }
    if let Some(number) = validation.comment_on
        && markdown::is_worth_a_comment(&validation.report)
    {
        // A pull request's own comparison goes into its one report. A pick that was asked for gets an answer.
        if validation.land_on.is_none() {
            let Some(run) = validation.report.run else {
                return Ok(());
            };
            let commit = runs::record(services, run).await?.commit;
            return services
                .enqueue(runs::Event::gate_changed(repo.id, &commit))
                .await;
        }
        let body = markdown::comment(services, &validation.report, number);
        services
            .forge
            .comment(repo, number, &format!("pick-{}", validation.id), &body)
            .await?;
    }
    Ok(())
}

/// How a pull request's run compares with its release branch, as Markdown, once there is something to say.
pub(crate) async fn comparison(platform: &Platform, run: RunId) -> Result<Option<String>> {
    let report = store::of_run(platform, run)
        .await?
        .filter(|report| report.finished && markdown::is_worth_a_comment(report));
    Ok(report.map(|report| markdown::body(platform, &report)))
}

/// Whether trying again may help.
fn may_pass(error: &Error, failures: u32) -> bool {
    match error {
        Error::RateLimited(_) => true,
        Error::Declined(_) => false,
        _ => failures + 1 < TRIES,
    }
}

async fn open(
    services: &Services,
    repo: &Repo,
    validation: &Validation,
    branch: &str,
) -> Result<Option<PullLink>> {
    let report = &validation.report;
    let Some(commit) = validation
        .commit
        .as_ref()
        .filter(|commit| **commit != report.base)
    else {
        return Ok(None);
    };
    repo.require_writable()?;
    push(services, repo, validation, branch, commit).await?;
    if !repo.is_on_forge() {
        return Err(Error::Declined(format!(
            "{} is no longer on GitHub",
            repo.name
        )));
    }
    let proposal = Proposal {
        head: branch,
        base: &report.onto,
        title: markdown::title(report),
        body: markdown::body(services, report),
    };
    services.forge.propose(repo, proposal).await.map(Some)
}

/// Replaces only what Weft itself put on the branch, and never a later validation's commit.
async fn push(
    services: &Services,
    repo: &Repo,
    validation: &Validation,
    branch: &str,
    commit: &Sha,
) -> Result<()> {
    let ours = sqlx::query!(
        r#"select id, commit as "commit!: Sha", pushed from validations
           where repo_id = $1 and branch = $2 and land_on = $3 and commit is not null"#,
        repo.id.0,
        validation.report.onto,
        branch
    );
    let ours = ours.fetch_all(&services.db).await?;
    if let Some(later) = ours
        .iter()
        .find(|row| row.pushed && row.id > validation.id.0 && row.commit != *commit)
    {
        return Err(Error::Declined(format!(
            "validation {} came later, and has updated {branch}",
            later.id
        )));
    }
    let mirror = services.mirrors.open(repo).await?;
    let tip = mirror.fetch_branch(branch).await?;
    if tip.as_ref() != Some(commit) {
        mirror.ensure(commit).await?;
        // Without the plus, git refuses to lose somebody's commits.
        let is_ours = tip
            .as_ref()
            .is_some_and(|tip| ours.iter().any(|row| row.commit == *tip));
        let refspec = format!(
            "{}{commit}:{}",
            if is_ours { "+" } else { "" },
            branch_ref(branch)
        );
        let remote = mirror.remote().await?;
        let pushed = mirror
            .with(move |git| Ok::<_, weft_git::Error>(git.push(&remote, &refspec)))
            .await?;
        match pushed {
            Err(weft_git::Error::PushRejected {
                by_remote: false, ..
            }) => {
                let advice = format!(
                    "somebody has pushed to {branch}; validate their work with --head, or delete it"
                );
                return Err(Error::Declined(advice));
            }
            Err(weft_git::Error::PushRejected { message, .. }) => {
                return Err(Error::Declined(format!(
                    "GitHub refused the push to {branch}: {message}"
                )));
            }
            Err(error) => {
                return Err(Error::Upstream(format!(
                    "cannot push {branch}; Weft needs write access to contents: {error}"
                )));
            }
            Ok(()) => {}
        }
    }
    sqlx::query!(
        "update validations set pushed = true where id = $1",
        validation.id.0
    )
    .execute(&services.db)
    .await?;
    Ok(())
}
