//! Keeps one run for each group in a merge queue.
//!
//! Events tell of a group's start and end, but can come late or never. The queue's branches make up for that, but one
//! can outlive its group by months. So each group's row records which of the two has said what.

use std::collections::HashMap;

use chrono::TimeDelta;
use weft_model::Cancellation;
use weft_protocol::{PullNumber, RepoId, RunEvent, RunId, Sha, Timestamp};

use super::{ACTOR, SyncTask};
use crate::forge::QueueEntry;
use crate::mirrors::Mirror;
use crate::platform::Tx;
use crate::platform::error::Result;
use crate::runs::{self, Command, Inputs, NewRun, QueuedPull};
use crate::services::Services;

/// A group's branch can show later than its event.
const BRANCH_DELAY: TimeDelta = TimeDelta::minutes(5);
/// The longest that a queue waits for a group's checks.
const LONGEST_STAY: TimeDelta = TimeDelta::minutes(360);

#[derive(Clone, Copy, Debug, PartialEq, Eq, sqlx::Type)]
#[sqlx(type_name = "text", rename_all = "snake_case")]
enum GroupState {
    Queued,
    /// It is out of the queue, though its branch may still be there.
    Left,
    /// An event says that it is queued, after one that said it had left. Only its branch can tell which is the later.
    Returning,
    /// It is out of the queue, and its branch was seen to be gone.
    Gone,
}

/// What an event or a branch says of a group.
pub(crate) struct GroupNews {
    pub head: Sha,
    /// The branch that it is queued for.
    pub target: String,
    /// The pull request that it ends with.
    pub pull: Option<PullNumber>,
    pub actor: String,
    pub is_queued: bool,
}

/// A group's locked row.
struct Group {
    state: GroupState,
    run: Option<RunId>,
    changed_at: Timestamp,
}

/// Locks a group's row. One that is new counts as `Gone` and has no run.
async fn lock(tx: &mut Tx, repo: RepoId, head: &Sha) -> Result<Group> {
    let group = sqlx::query_as!(
        Group,
        r#"insert into merge_groups as known (repo_id, head, state, changed_at) values ($1, $2, 'gone', $3)
           on conflict (repo_id, head) do update set state = known.state
           returning state as "state: GroupState", run_id as "run: RunId", changed_at"#,
        repo.0,
        head.as_str(),
        tx.now
    );
    Ok(group.fetch_one(&mut **tx).await?)
}

async fn set_state(
    tx: &mut Tx,
    repo: RepoId,
    head: &Sha,
    state: GroupState,
    run: Option<RunId>,
) -> Result<()> {
    sqlx::query!(
        "update merge_groups set state = $3, run_id = $4, changed_at = $5 where repo_id = $1 and head = $2",
        repo.0,
        head.as_str(),
        state as _,
        run.map(|run| run.0),
        tx.now
    )
    .execute(&mut **tx)
    .await?;
    Ok(())
}

/// Acts on an event about a group.
pub(crate) async fn hear_of_group(tx: &mut Tx, repo: RepoId, news: GroupNews) -> Result<()> {
    let group = lock(tx, repo, &news.head).await?;
    match (group.state, news.is_queued) {
        (_, false) => leave(tx, repo, &news.head, &group, GroupState::Left).await,
        (GroupState::Queued, true) => Ok(()),
        (GroupState::Gone, true) if group.run.is_none() => enter(tx, repo, news, &group).await,
        (_, true) => {
            tx.enqueue(SyncTask::Reconcile { repo });
            set_state(tx, repo, &news.head, GroupState::Returning, group.run).await
        }
    }
}

/// Starts a group's run, in place of any that it had before it left. With no pipeline, it gets none.
async fn enter(tx: &mut Tx, repo: RepoId, news: GroupNews, group: &Group) -> Result<()> {
    let has_pipeline = sqlx::query_scalar!(
        r#"select has_pipeline or exists (select from stored_pipelines where repo_id = $1)
               or exists (select from pulls where repo_id = $1 and number = $2 and run_id is not null) as "has_pipeline!"
           from repos where id = $1"#,
        repo.0,
        news.pull.map(|pull| pull.0)
    );
    if !has_pipeline.fetch_one(&mut **tx).await? {
        return Ok(());
    }
    if let Some(earlier) = group.run {
        runs::apply(tx, earlier, Command::Supersede(Cancellation::LeftQueue)).await?;
    }
    // A push takes a pull request out of the queue, so the head that it has now is the one in this group.
    let queued_pull = sqlx::query_as!(
        QueuedPull,
        r#"select number, head as "head: Sha" from pulls where repo_id = $1 and number = $2"#,
        repo.0,
        news.pull.map(|pull| pull.0)
    );
    let inputs = Inputs {
        queued_pull: queued_pull.fetch_optional(&mut **tx).await?,
        ..Inputs::default()
    };
    let run = NewRun::new(
        repo,
        RunEvent::MergeGroup,
        news.target,
        news.head.clone(),
        &news.actor,
    );
    let run = runs::create(tx, NewRun { inputs, ..run }).await?;
    set_state(tx, repo, &news.head, GroupState::Queued, Some(run)).await
}

async fn leave(
    tx: &mut Tx,
    repo: RepoId,
    head: &Sha,
    group: &Group,
    state: GroupState,
) -> Result<()> {
    if let (GroupState::Queued, Some(run)) = (group.state, group.run) {
        runs::apply(tx, run, Command::Cancel(Cancellation::LeftQueue)).await?;
        // A pull request on its commit may now decide the gate.
        tx.enqueue(runs::Event::gate_may_fall(repo, head));
    }
    set_state(tx, repo, head, state, group.run).await
}

/// Takes a group out of its queue if a branch's new `tip` is its commit, which means that it has been merged.
pub(super) async fn note_tip(tx: &mut Tx, repo: RepoId, branch: &str, tip: &Sha) -> Result<()> {
    let merged = sqlx::query!(
        "select head from merge_groups g where repo_id = $1 and head = $2 and state = 'queued'
             and (select branch = $3 and finished_at is not null from runs where id = g.run_id)",
        repo.0,
        tip.as_str(),
        branch
    );
    if merged.fetch_optional(&mut **tx).await?.is_some() {
        let group = lock(tx, repo, tip).await?;
        leave(tx, repo, tip, &group, GroupState::Left).await?;
    }
    Ok(())
}

/// Has the queues looked at if `commit` is that of a group, whose gate would hide that of a pull request there.
pub(super) async fn recheck_if_queued(tx: &mut Tx, repo: RepoId, commit: &Sha) -> Result<()> {
    let queued = sqlx::query!(
        "select head from merge_groups where repo_id = $1 and head = $2 and state = 'queued'",
        repo.0,
        commit.as_str()
    );
    if queued.fetch_optional(&mut **tx).await?.is_some() {
        tx.enqueue(SyncTask::Reconcile { repo });
    }
    Ok(())
}

/// Brings the groups into line with the queues' `branches`, which are by their tips, as they were at `read_at` or later.
pub(super) async fn compare(
    services: &Services,
    mirror: &Mirror<'_>,
    mut branches: HashMap<Sha, QueueEntry>,
    read_at: Timestamp,
) -> Result<()> {
    let repo = mirror.repo.id;
    let known = sqlx::query!(
        r#"select head as "head: Sha", state as "state: GroupState",
               coalesce((select tested is not null from runs where id = run_id), false) as "was_fetched!"
           from merge_groups where repo_id = $1 and state <> 'gone'"#,
        repo.0
    );
    for known in known.fetch_all(&services.db).await? {
        let entry = branches.remove(&known.head);
        if known.state == GroupState::Left && entry.is_some() {
            continue;
        }
        let mut tx = services.begin().await?;
        let group = lock(&mut tx, repo, &known.head).await?;
        let delay = if known.was_fetched && group.state == GroupState::Queued {
            TimeDelta::zero()
        } else {
            BRANCH_DELAY
        };
        match (group.state, entry) {
            // The forge may have refused its gate before.
            (GroupState::Queued, Some(_)) => {
                tx.enqueue(runs::Event::gate_changed(repo, &known.head))
            }
            (GroupState::Returning, Some(entry)) => {
                enter(&mut tx, repo, found(known.head, entry), &group).await?
            }
            (GroupState::Left, None) if group.changed_at < read_at => {
                leave(&mut tx, repo, &known.head, &group, GroupState::Gone).await?
            }
            (_, None) if group.changed_at < read_at - delay => {
                leave(&mut tx, repo, &known.head, &group, GroupState::Gone).await?
            }
            _ => {}
        }
        tx.commit().await?;
    }
    for (head, entry) in branches {
        let is_live = may_be_live(services, mirror, &head, &entry).await?;
        let mut tx = services.begin().await?;
        let group = lock(&mut tx, repo, &head).await?;
        match group.state {
            GroupState::Gone if is_live => enter(&mut tx, repo, found(head, entry), &group).await?,
            GroupState::Gone => {
                set_state(&mut tx, repo, &head, GroupState::Left, group.run).await?
            }
            _ => {}
        }
        tx.commit().await?;
    }
    Ok(())
}

fn found(head: Sha, entry: QueueEntry) -> GroupNews {
    GroupNews {
        head,
        target: entry.target,
        pull: entry.pull,
        actor: ACTOR.to_owned(),
        is_queued: true,
    }
}

/// Whether a queue's branch of which no event has told can be that of a group: it is young, and its pull request is open.
async fn may_be_live(
    services: &Services,
    mirror: &Mirror<'_>,
    head: &Sha,
    entry: &QueueEntry,
) -> Result<bool> {
    let Some(number) = entry.pull else {
        return Ok(false);
    };
    let commit = head.clone();
    let made_at = mirror.with(move |git| git.commit_time(&commit)).await?;
    if i128::from(made_at) < (services.clock.now() - LONGEST_STAY).timestamp().into() {
        return Ok(false);
    }
    Ok(services
        .forge
        .pull(mirror.repo, number)
        .await?
        .is_some_and(|pull| pull.open))
}
