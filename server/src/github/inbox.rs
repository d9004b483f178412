//! Turns an event into tasks, in the transaction that marks its delivery as seen.

use chrono::TimeDelta;
use sqlx::PgExecutor;
use weft_protocol::{PullNumber, RepoId, Sha};

use super::commands::{self, Order, Press};
use super::events::{Comment, Event, Hint};
use super::jobs::Job;
use crate::app::App;
use crate::database::Tx;
use crate::error::Result;
use crate::repos::{self, Repo};
use crate::tasks::Task;

/// Marks the rows of `deliveries` that stand for a merge group, and not for a webhook.
pub(super) const GROUP: &str = "";
const ACCEPTED: &str = "accepted";
const WAIT_FOR_INSTALLATION: TimeDelta = TimeDelta::minutes(2);

/// Says what became of it.
pub(super) async fn store(app: &App, delivery: &str, name: &str, event: Option<Event>) -> Result<&'static str> {
    let repo = match event.as_ref().and_then(|event| event.repository.as_ref()) {
        Some(named) => repos::by_github_id(app, named.id).await?.filter(|repo| repo.active),
        None => None,
    };
    let mut tx = app.begin().await?;
    let outcome = match (first_time(&mut tx, delivery, name).await?, event, repo) {
        (false, ..) => "ignored: it was delivered before",
        (true, None, _) => "ignored: Weft has no use for this event",
        (true, Some(event), Some(repo)) => of_known(&mut tx, &repo, event).await.map(|()| ACCEPTED)?,
        (true, Some(event), None) => of_unknown(&mut tx, event).await?,
    };
    tx.commit().await?;
    Ok(outcome)
}

/// Records `id` among the things already taken, and says whether it is new there.
async fn first_time(tx: &mut Tx, id: &str, event: &str) -> Result<bool> {
    let insert = sqlx::query!("insert into deliveries values ($1, $2, $3) on conflict do nothing", id, event, tx.now);
    Ok(insert.execute(&mut **tx).await?.rows_affected() == 1)
}

pub(super) async fn is_taken(db: impl PgExecutor<'_>, id: &str) -> sqlx::Result<bool> {
    Ok(sqlx::query_scalar!("select id from deliveries where id = $1", id).fetch_optional(db).await?.is_some())
}

async fn of_unknown(tx: &mut Tx, event: Event) -> Result<&'static str> {
    const IGNORED: &str = "ignored: the repository has not been added to Weft";
    match (event.hint, event.repository) {
        (Hint::Installations | Hint::RepositoryChanged, _) => {}
        (Hint::Pull(number), Some(named)) if event.is_for_app => {
            let removed = sqlx::query_scalar!("select private from github_installed where github_id = $1", named.id);
            if removed.fetch_optional(&mut **tx).await?.is_some() {
                return Ok(IGNORED);
            }
            let until = tx.now + WAIT_FOR_INSTALLATION;
            tx.enqueue(Task::GitHub(Job::EarlyPull { github_id: named.id, number, until }));
        }
        _ => return Ok(IGNORED),
    }
    tx.enqueue(Task::GitHub(Job::Installations));
    Ok(ACCEPTED)
}

async fn of_known(tx: &mut Tx, known: &Repo, event: Event) -> Result<()> {
    let (repo, actor) = (known.id, event.actor());
    if event.repository.and_then(|named| named.full_name).is_some_and(|name| name != known.name.as_str()) {
        tx.enqueue(Task::Reconcile { repo });
    }
    match event.hint {
        Hint::Pull(number) => tx.enqueue(Task::SyncPull { repo, number }),
        Hint::Branch(branch) => tx.enqueue(Task::SyncBranch { repo, branch, actor }),
        Hint::MergeGroup { head, branch, live } => merge_group(tx, repo, head, branch, actor, live).await?,
        Hint::Comment { number, comment } => take_comment(tx, repo, number, comment).await?,
        Hint::Button { app, commit, check, action } => {
            if let Some(user) = event.sender {
                tx.enqueue(Task::GitHub(Job::Press(Press { repo, user, app, commit, check, button: action })));
            }
        }
        Hint::Installations => tx.enqueue(Task::GitHub(Job::Installations)),
        Hint::RepositoryChanged => {
            tx.enqueue(Task::GitHub(Job::Installations));
            tx.enqueue(Task::Reconcile { repo });
        }
        Hint::RepositoryDeleted => tx.enqueue(Task::GitHub(Job::Remove { repo })),
    }
    Ok(())
}

/// Whichever news of a group comes first starts it, unless that tells of its end.
async fn merge_group(tx: &mut Tx, repo: RepoId, head: Sha, branch: String, actor: String, live: bool) -> Result<()> {
    let left = format!("group {repo} {head} left");
    if !live {
        first_time(tx, &left, GROUP).await?;
    }
    if first_time(tx, &format!("group {repo} {head}"), GROUP).await? || !live {
        tx.enqueue(Task::MergeGroup { repo, head, branch, actor, live });
    } else if is_taken(&mut **tx, &left).await? {
        // Either it is back or this event is late, and only the queue's branches can tell which.
        tx.enqueue(Task::Reconcile { repo });
    }
    Ok(())
}

async fn take_comment(tx: &mut Tx, repo: RepoId, number: PullNumber, comment: Comment) -> Result<()> {
    let lines = commands::lines(comment.body.as_deref().unwrap_or_default());
    let Some(user) = comment.user.filter(|_| !lines.is_empty()) else { return Ok(()) };
    // One comment can arrive under several delivery ids.
    if !first_time(tx, &format!("comment {repo} {}", comment.id), "issue_comment").await? {
        return Ok(());
    }
    let head = sqlx::query_scalar!(
        r#"select head as "head: Sha" from pulls where repo_id = $1 and number = $2"#,
        repo.0,
        number.0
    );
    let head = head.fetch_optional(&mut **tx).await?;
    let order = Order { repo, number, comment: comment.id, user, lines, written_at: comment.created_at, head };
    tx.enqueue(Task::GitHub(Job::Order(order)));
    Ok(())
}
