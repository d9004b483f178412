//! Keeps one run for each group in a merge queue.

use chrono::TimeDelta;
use weft_protocol::{RepoId, RunEvent, RunId, Sha, Timestamp};

use crate::app::App;
use crate::database::Tx;
use crate::error::Result;
use crate::runs::{self, NewRun};
use crate::tasks::{Next, Task};
use crate::{github, repos};

/// Also tells such a run from one that a person cancelled, which stays cancelled.
const LEFT: &str = "the group left the merge queue";
/// A group's branch can show later than its event.
const BRANCH_DELAY: TimeDelta = TimeDelta::minutes(5);

/// `queued` holds the queues' branches and their tips, as they were no earlier than `read_at`.
pub(super) async fn compare(tx: &mut Tx, repo: RepoId, queued: Vec<(String, Sha)>, read_at: Timestamp) -> Result<()> {
    let task = |head, branch, live| Task::MergeGroup { repo, head, branch, actor: "weft".to_owned(), live };
    let gone = sqlx::query!(
        r#"select commit as "commit: Sha", branch from runs
           where repo_id = $1 and finished_at is null and event = 'merge_group' and created_at < $2 and commit <> all($3)"#,
        repo.0,
        read_at - BRANCH_DELAY,
        &Vec::from_iter(queued.iter().map(|(_, head)| head.to_string()))
    );
    for run in gone.fetch_all(&mut **tx).await? {
        tx.enqueue(task(run.commit, run.branch, false));
    }
    for (name, head) in queued {
        tx.enqueue(task(head, github::queue_target(&name).unwrap_or_default().to_owned(), true));
    }
    Ok(())
}

pub(crate) async fn merge_group(
    app: &App,
    repo: RepoId,
    head: Sha,
    branch: String,
    actor: String,
    live: bool,
) -> anyhow::Result<Next> {
    let Some(repo) = repos::active(app, repo).await? else { return Ok(Next::Done) };
    let mut tx = app.begin().await?;
    // Two servers may both believe that they hold this task.
    sqlx::query!("select id from repos where id = $1 for no key update", repo.id.0).fetch_one(&mut *tx).await?;
    let latest = sqlx::query!(
        r#"select id as "id: RunId", status = 'cancelled' and problem is not distinct from $3 as "left!" from runs
           where repo_id = $1 and commit = $2 and event = 'merge_group' order by id desc limit 1"#,
        repo.id.0,
        head.as_str(),
        LEFT
    );
    match (latest.fetch_optional(&mut *tx).await?, live) {
        (None, false) => {}
        (Some(run), false) => runs::cancel(&mut tx, run.id, LEFT).await?,
        // GitHub may have refused its gate before.
        (Some(run), true) if !run.left => tx.enqueue(Task::Report { repo: repo.id, commit: head }),
        (earlier, true) => {
            if let Some(run) = earlier {
                runs::supersede(&mut tx, run.id, LEFT).await?;
            }
            runs::create(&mut tx, NewRun::new(repo.id, RunEvent::MergeGroup, branch, head, &actor)).await?;
        }
    }
    tx.commit().await?;
    Ok(Next::Done)
}
