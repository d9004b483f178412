//! Turns an event into tasks, in the transaction that marks its delivery as seen.

use chrono::TimeDelta;
use sqlx::PgExecutor;
use weft_protocol::{PullNumber, RepoId, Sha};

use super::commands::{self, Order, Press};
use super::events::{Comment, Event, Hint};
use super::tasks::GitHubTask;
use crate::forge::Pull;
use crate::github::GitHub;
use crate::platform::Tx;
use crate::platform::error::Result;
use crate::platform::tasks::Track;
use crate::repos::{self, Repo};
use crate::sync::{self, GroupNews, SyncTask};

const ACCEPTED: &str = "accepted";
const WAIT_FOR_INSTALLATION: TimeDelta = TimeDelta::minutes(2);

/// Stores the work that an event asks for, and says what became of the event.
pub(super) async fn store(
    github: &GitHub,
    delivery: &str,
    name: &str,
    event: Option<Event>,
) -> Result<&'static str> {
    let repo = match event.as_ref().and_then(|event| event.repository.as_ref()) {
        Some(named) => repos::by_github_id(github, named.id)
            .await?
            .filter(|repo| repo.active),
        None => None,
    };
    let mut tx = github.begin().await?;
    let outcome = match (first_time(&mut tx, delivery, name).await?, event, repo) {
        (false, ..) => "ignored: it was delivered before",
        (true, None, _) => "ignored: Weft has no use for this event",
        (true, Some(event), Some(repo)) => of_known(&mut tx, &repo, delivery, event)
            .await
            .map(|()| ACCEPTED)?,
        (true, Some(event), None) => of_unknown(&mut tx, event).await?,
    };
    tx.commit().await?;
    Ok(outcome)
}

/// Records `id` among the things already taken, and says whether it is new there.
async fn first_time(tx: &mut Tx, id: &str, event: &str) -> Result<bool> {
    let insert = sqlx::query!(
        "insert into deliveries values ($1, $2, $3) on conflict do nothing",
        id,
        event,
        tx.now
    );
    Ok(insert.execute(&mut **tx).await?.rows_affected() == 1)
}

pub(super) async fn is_taken(db: impl PgExecutor<'_>, id: &str) -> sqlx::Result<bool> {
    Ok(
        sqlx::query_scalar!("select id from deliveries where id = $1", id)
            .fetch_optional(db)
            .await?
            .is_some(),
    )
}

async fn of_unknown(tx: &mut Tx, event: Event) -> Result<&'static str> {
    const IGNORED: &str = "ignored: the repository has not been added to Weft";
    match (event.hint, event.repository) {
        (Hint::Installations | Hint::RepositoryChanged, _) => {}
        (Hint::Pull { number, .. }, Some(named)) if event.is_for_app => {
            let removed = sqlx::query_scalar!(
                "select private from github_installed where github_id = $1",
                named.id
            );
            if removed.fetch_optional(&mut **tx).await?.is_some() {
                return Ok(IGNORED);
            }
            let until = tx.now + WAIT_FOR_INSTALLATION;
            tx.enqueue(GitHubTask::EarlyPull {
                github_id: named.id,
                number,
                until,
            });
        }
        _ => return Ok(IGNORED),
    }
    tx.enqueue(GitHubTask::Installations);
    Ok(ACCEPTED)
}

async fn of_known(tx: &mut Tx, known: &Repo, delivery: &str, event: Event) -> Result<()> {
    let repo = known.id;
    let actor = event.actor();
    if event
        .repository
        .and_then(|named| named.full_name)
        .is_some_and(|name| name != known.name.as_str())
    {
        tx.enqueue(GitHubTask::Installations);
        tx.enqueue(SyncTask::Reconcile { repo });
    }
    match event.hint {
        Hint::Pull {
            number,
            pull,
            was_reopened,
        } => take_pull(tx, repo, number, pull.as_deref(), was_reopened).await?,
        Hint::Branch(branch) => tx.enqueue(SyncTask::Branch {
            repo,
            branch,
            actor,
        }),
        Hint::Tag(tag) => tx.enqueue(SyncTask::Tag { repo, tag, actor }),
        Hint::MergeGroup { head, entry, live } => {
            sync::hear_of_group(
                tx,
                repo,
                GroupNews {
                    head,
                    target: entry.target,
                    pull: entry.pull,
                    actor,
                    is_queued: live,
                },
            )
            .await?;
        }
        Hint::Comment { number, comment } => take_comment(tx, repo, number, comment).await?,
        Hint::Button {
            app,
            commit,
            check,
            action,
        } => {
            if let Some(user) = event.sender {
                tx.enqueue(GitHubTask::Press(Press {
                    repo,
                    user,
                    app,
                    commit,
                    check,
                    button: action,
                    delivery: Some(delivery.to_owned()),
                }));
            }
        }
        Hint::Installations => tx.enqueue(GitHubTask::Installations),
        Hint::RepositoryChanged => {
            tx.enqueue(GitHubTask::Installations);
            tx.enqueue(SyncTask::Reconcile { repo });
        }
        Hint::RepositoryDeleted => tx.enqueue(GitHubTask::Remove { repo }),
    }
    Ok(())
}

/// Has a pull request read, before all others if it may be green.
async fn take_pull(
    tx: &mut Tx,
    repo: RepoId,
    number: PullNumber,
    pull: Option<&Pull>,
    was_reopened: bool,
) -> Result<()> {
    let green = sqlx::query_scalar!(
        "select name from github_checks
         where repo_id = $1 and commit in ($3, (select head from pulls where repo_id = $1 and number = $2))
             and name = $4 and (unsure or shown->>'conclusion' = 'success') limit 1",
        repo.0,
        number.0,
        pull.map(|pull| pull.head.as_str()),
        super::report::GATE
    );
    let track = if green.fetch_optional(&mut **tx).await?.is_some() {
        Track::Urgent
    } else {
        Track::Ordinary
    };
    match pull {
        Some(pull) => sync::hear_of_pull(tx, repo, pull, was_reopened, track).await?,
        None => tx.enqueue(SyncTask::Pull {
            repo,
            number,
            track,
        }),
    }
    Ok(())
}

async fn take_comment(
    tx: &mut Tx,
    repo: RepoId,
    number: PullNumber,
    comment: Comment,
) -> Result<()> {
    let lines = commands::lines(comment.body.as_deref().unwrap_or_default());
    let Some(user) = comment.user else {
        return Ok(());
    };
    if lines.is_empty() {
        return Ok(());
    }
    // One comment can arrive under several delivery ids.
    if !first_time(
        tx,
        &format!("comment {repo} {}", comment.id),
        "issue_comment",
    )
    .await?
    {
        return Ok(());
    }
    let head = sqlx::query_scalar!(
        r#"select head as "head: Sha" from pulls where repo_id = $1 and number = $2"#,
        repo.0,
        number.0
    );
    let head = head.fetch_optional(&mut **tx).await?;
    let order = Order {
        repo,
        number,
        comment: comment.id,
        user,
        lines,
        written_at: comment.created_at,
        head,
    };
    tx.enqueue(GitHubTask::Order(order));
    Ok(())
}
