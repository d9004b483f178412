//! Finds the run that a command is about, and acts on it.

use std::time::Duration;

use chrono::{TimeDelta, Utc};
use weft_model::run::choice::read_selector;
use weft_pipelines::Selector;
use weft_protocol::{PullNumber, Run, RunId, Sha};

use super::Order;
use super::parse::{Action, Command};
use crate::audit::{self, Requester};
use crate::forge::Pull;
use crate::forge::markdown::prose;
use crate::github::model::User;
use crate::platform::Platform;
use crate::platform::error::{Error, Result};
use crate::repos::Repo;
use crate::runs::{self, ToRetry, ToWaive};
use crate::services::Services;
use crate::sync::SyncTask;

/// A command can overtake the event of the push before it.
const WAIT_FOR_RUN: Duration = Duration::from_secs(30);
const LOOK_EVERY: Duration = Duration::from_millis(200);
/// How far GitHub's clock may be from ours.
const SKEW: TimeDelta = TimeDelta::seconds(5);

/// The run of a pull request's present head.
pub(super) struct Target {
    run: RunId,
    head: Sha,
    /// It began only after the command came.
    is_new: bool,
}

/// Finds the run that a command on this pull request acts on. The inner error says why there is
/// none.
pub(super) async fn find(
    services: &Services,
    repo: &Repo,
    number: PullNumber,
) -> Result<Result<Target, &'static str>> {
    let Some(pull) = services
        .forge
        .pull(repo, number)
        .await?
        .filter(|pull| pull.open)
    else {
        return Ok(Err("this pull request is closed; reopen it first"));
    };
    let target = |run, is_new| {
        Ok(Target {
            run,
            head: pull.head.clone(),
            is_new,
        })
    };
    if let Some(run) = run_of(services, repo, &pull).await? {
        return Ok(target(run, false));
    }
    services.enqueue(SyncTask::pull(repo.id, number)).await?;
    let deadline = tokio::time::Instant::now() + WAIT_FOR_RUN;
    while tokio::time::Instant::now() < deadline {
        tokio::time::sleep(LOOK_EVERY).await;
        if let Some(run) = run_of(services, repo, &pull).await? {
            return Ok(target(run, true));
        }
    }
    Ok(Err(
        "the latest commit has no run yet; say it again once the check `weft` shows",
    ))
}

async fn run_of(platform: &Platform, repo: &Repo, pull: &Pull) -> Result<Option<RunId>> {
    let run = sqlx::query_scalar!(
        "select run_id from pulls where repo_id = $1 and number = $2 and head = $3 and base_branch = $4 and open",
        repo.id.0,
        pull.number.0,
        pull.head.as_str(),
        pull.target
    );
    Ok(run.fetch_optional(&platform.db).await?.flatten().map(RunId))
}

/// Approves a fork's run, and records the person's id, which outlasts their login.
pub(super) async fn approve(
    platform: &Platform,
    requester: Requester<'_>,
    user: &User,
    run: RunId,
) -> Result<()> {
    runs::approve(platform, requester, run).await?;
    let repo = runs::repo_of(platform, run).await?;
    let commit = runs::summary(platform, run).await?.commit;
    let mut tx = platform.begin().await?;
    audit::record(
        &mut tx,
        &user.login,
        Some(repo),
        "github.approve",
        &format!("user {}, commit {commit}", user.id),
    )
    .await?;
    tx.commit().await
}

/// Catches a selector that would add nothing, where the plan can tell.
fn require_match(run: &Run, cells: &Selector) -> Result<()> {
    let can_tell = run.planner_version.is_some() && cells.can_judge_skipped();
    let skipped: Vec<_> = run
        .notes
        .skipped
        .iter()
        .filter(|cell| cells.matches_skipped(cell))
        .collect();
    let can_run = skipped.iter().any(|cell| !cell.kind.is_ruled_out())
        || run.cells.iter().any(|cell| cells.matches(&cell.cell));
    match skipped.first() {
        _ if can_run || !can_tell => Ok(()),
        Some(cell) => Err(Error::Conflict(format!(
            "`{cells}` matches only cells that cannot run: {}",
            cell.why
        ))),
        None => Err(Error::BadRequest(format!(
            "`{cells}` matches no cell of this pipeline"
        ))),
    }
}

/// Reads the selector of cells to add to a run's plan.
fn requested(run: &Run, text: &str) -> Result<Selector> {
    Selector::for_plan(text, &run.names()).map_err(|error| Error::BadRequest(error.to_string()))
}

impl Target {
    /// What is wrong with the first selector among the commands that cannot be read, if there is one.
    pub(super) async fn bad_selector(
        &self,
        platform: &Platform,
        commands: &[Command],
    ) -> Result<Option<String>> {
        let names = runs::outline(platform, self.run).await?.0.names();
        let mistake = commands.iter().find_map(|command| match command {
            Command::OnRun(Action::Run(cells)) => Selector::for_plan(cells, &names).err(),
            Command::OnRun(Action::Retry(Some(cells)) | Action::Waive { cells, .. }) => {
                read_selector(cells, &names).err()
            }
            _ => None,
        });
        Ok(mistake.map(|mistake| mistake.to_string()))
    }

    /// Carries out one command. Gives what its author should be told, which is mostly nothing.
    pub(super) async fn act(
        &self,
        platform: &Platform,
        order: &Order,
        requester: Requester<'_>,
        action: Action,
    ) -> Result<String> {
        if audit::is_done(platform, requester).await? {
            return Ok(String::new());
        }
        let head = &self.head;
        let done = match action {
            Action::Approve(commit) if commit == head.as_str() => {
                approve(platform, requester, &order.user, self.run).await
            }
            Action::Approve(commit) if commit.parse::<Sha>().is_ok() => {
                Err(Error::Conflict(format!(
                    "that commit is not the head of this pull request; read {}, and then comment `/weft approve {head}`",
                    head.short()
                )))
            }
            Action::Approve(_) => Err(Error::BadRequest(format!(
                "an approval names one commit in full: `/weft approve {head}`"
            ))),
            Action::Retry(_) if self.is_new => Ok(()),
            Action::Retry(cells) => {
                let cells = cells.as_deref().map(ToRetry::Selected);
                let retried = runs::retry(platform, requester, self.run, cells).await?;
                return Ok(prose(&retried.about_waivers().join(" ")));
            }
            Action::Run(cells) => {
                let (run, _) = runs::outline(platform, self.run).await?;
                let cells = requested(&run, &cells)?;
                require_match(&run, &cells)?;
                runs::request(platform, requester, self.run, cells).await
            }
            Action::Front => runs::move_to_front(platform, requester, self.run).await,
            Action::Waive { cells, reason } => {
                self.require_seen(platform, order).await?;
                runs::waive(
                    platform,
                    requester,
                    self.run,
                    ToWaive::Selected(&cells),
                    &reason,
                )
                .await
                .map(drop)
            }
            Action::Cancel => {
                self.require_seen(platform, order).await?;
                if runs::summary(platform, self.run)
                    .await?
                    .status
                    .is_finished()
                {
                    return Err(Error::Conflict(format!(
                        "run {} has already ended",
                        self.run
                    )));
                }
                runs::cancel_by(platform, requester, self.run).await
            }
        };
        done.map(|()| String::new())
    }

    /// Refuses a command about a head that its author cannot have seen. A comment names no commit,
    /// and a push can come between its writing and its reading.
    async fn require_seen(&self, platform: &Platform, order: &Order) -> Result<()> {
        let first_run = sqlx::query_scalar!(
            "select min(created_at) from runs where repo_id = $1 and pr = $2 and commit = $3",
            order.repo.0,
            order.number.0,
            self.head.as_str()
        );
        let commit_age = first_run
            .fetch_one(&platform.db)
            .await?
            .map(|created| platform.clock.now() - created);
        let is_older = commit_age.is_some_and(|age| age + SKEW >= Utc::now() - order.written_at);
        if is_older && order.head.as_ref() == Some(&self.head) {
            return Ok(());
        }
        let head = self.head.short();
        Err(Error::Conflict(format!(
            "{head} may be newer than this comment; if you mean that commit, say it again"
        )))
    }
}
