//! What people do to a run. Callers check that they may.

use std::collections::BTreeSet;

use sqlx::types::Json;
use weft_model::run::{Command, NamedCells};
use weft_model::{Cancellation, Refusal, Waiver};
use weft_pipelines::{CellId, Selector};
use weft_protocol::{CellStatus, Changed, RunEvent, RunId, RunStatus};

use super::QueuedPull;
use super::selection::{self, ToRetry, ToWaive};
use super::store::{Applied, Locked, lock};
use crate::audit::{self, Requester};
use crate::platform::error::{Error, Result};
use crate::platform::{Platform, Tx, text};

const MAX_REASON: usize = 500;
/// The most cells that an entry of the audit log names.
const MAX_NAMED: usize = 20;

/// Locks a run that people can still act on.
async fn lock_current(tx: &mut Tx, id: RunId) -> Result<Locked<'_>> {
    let mut run = lock(tx, id).await?;
    run.record().head.require_not_superseded()?;
    let active = sqlx::query_scalar!(
        "select active from repos where id = $1",
        run.record().repo.0
    );
    if !active.fetch_one(&mut **run.tx()).await? {
        return Err(Error::Conflict(format!(
            "the repository of run {id} was removed; add it again first"
        )));
    }
    Ok(run)
}

async fn record(
    run: &mut Locked<'_>,
    requester: Requester<'_>,
    action: &str,
    detail: String,
) -> Result<()> {
    let repo = run.record().repo;
    audit::record(run.tx(), requester, Some(repo), action, &detail).await
}

/// Runs cells again, on the same merge: those `asked` for, else those that did not pass, else all that passed.
pub(crate) async fn retry(
    platform: &Platform,
    requester: Requester<'_>,
    id: RunId,
    asked: Option<ToRetry<'_>>,
) -> Result<Changed> {
    let mut tx = platform.begin().await?;
    let mut run = lock_current(&mut tx, id).await?;
    let (named, still_waived) = match asked {
        Some(asked) => {
            let (named, still_waived) = selection::to_retry(&mut run, asked).await?;
            (Some(named), still_waived)
        }
        None => (None, Vec::new()),
    };
    let applied = run.apply(Command::Retry(named)).await?;
    let cells = moved(&applied, |_, _| true);
    let unwaived = BTreeSet::from_iter(moved(&applied, |from, _| from == CellStatus::Waived));
    run.take_back_waivers(&unwaived).await?;
    let mut detail = format!("run {id}, {}", text::count(cells.len(), "cell"));
    if !unwaived.is_empty() {
        let names = Vec::from_iter(unwaived.iter().map(CellId::as_str));
        detail += &format!(
            "; took back the waiver of {}",
            text::list(&names, MAX_NAMED)
        );
    }
    record(&mut run, requester, "run.retry", detail).await?;

    for group in merge_groups(&mut run, &unwaived).await? {
        let mut group = lock(run.tx(), group).await?;
        let id = group.record().id;
        let waived = sqlx::query_scalar!(
            "select key from cells where run_id = $1 and planned and status = 'waived'",
            id.0
        );
        let waived = waived
            .fetch_all(&mut **group.tx())
            .await?
            .into_iter()
            .map(CellId::from);
        let ids = waived.filter(|cell| unwaived.contains(cell)).collect();
        follow(
            &mut group,
            Command::Retry(Some(NamedCells {
                selector: String::new(),
                ids,
            })),
        )
        .await?;
    }
    tx.commit().await?;
    Ok(Changed {
        run: id,
        cells,
        unwaived: unwaived.into_iter().collect(),
        still_waived,
    })
}

/// Has a run's cells go before all others, until it ends or another run is moved before it. No running cell is stopped.
pub(crate) async fn move_to_front(
    platform: &Platform,
    requester: Requester<'_>,
    id: RunId,
) -> Result<()> {
    let mut tx = platform.begin().await?;
    let mut run = lock_current(&mut tx, id).await?;
    let why_not = match run.record().head.status {
        RunStatus::Running => None,
        RunStatus::AwaitingApproval => Some("is not queued yet; approve it first"),
        _ => Some("has ended, so it has nothing in the queue"),
    };
    if let Some(why) = why_not {
        return Err(Error::Conflict(format!("run {id} {why}")));
    }
    run.move_to_front().await?;
    record(&mut run, requester, "run.front", format!("run {id}")).await?;
    tx.commit().await
}

/// Cancels a run for a person. One that has ended stays as it is.
pub(crate) async fn cancel_by(
    platform: &Platform,
    requester: Requester<'_>,
    id: RunId,
) -> Result<()> {
    let mut tx = platform.begin().await?;
    let mut run = lock(&mut tx, id).await?;
    if run.record().head.is_stopped() {
        return Ok(());
    }
    run.apply(Command::Cancel(Cancellation::By(requester.name.to_owned())))
        .await?;
    record(&mut run, requester, "run.cancel", format!("run {id}")).await?;
    tx.commit().await
}

/// Lets a fork's commit run. Approving twice changes nothing.
pub(crate) async fn approve(
    platform: &Platform,
    requester: Requester<'_>,
    id: RunId,
) -> Result<()> {
    let mut tx = platform.begin().await?;
    let mut run = lock_current(&mut tx, id).await?;
    if run.record().head.fork && run.record().head.approved {
        return Ok(());
    }
    run.approve(requester.name).await?;
    let detail = format!("run {id}, commit {}", run.record().commit);
    record(&mut run, requester, "run.approve", detail).await?;
    tx.commit().await
}

/// Lifts the matching required cells that have not passed, on this commit.
pub(crate) async fn waive(
    platform: &Platform,
    requester: Requester<'_>,
    id: RunId,
    asked: ToWaive<'_>,
    reason: &str,
) -> Result<Changed> {
    let reason = text::line("the reason", reason, MAX_REASON)?;
    let waiver = Waiver {
        actor: requester.name.to_owned(),
        reason: reason.to_owned(),
    };
    let mut tx = platform.begin().await?;
    let mut run = lock_current(&mut tx, id).await?;
    let named = selection::to_waive(&mut run, asked).await?;
    let applied = run.apply(Command::Waive(named, waiver.clone())).await?;
    let cells = moved(&applied, |_, to| to == CellStatus::Waived);
    let ids: BTreeSet<_> = cells.iter().cloned().collect();
    run.record_waiver(&ids, &waiver).await?;
    let names: Vec<_> = cells.iter().map(CellId::as_str).collect();
    let detail = format!(
        "run {id}, commit {}, {}: {reason}",
        run.record().commit,
        text::list(&names, MAX_NAMED)
    );
    record(&mut run, requester, "run.waive", detail).await?;

    for group in merge_groups(&mut run, &ids).await? {
        let mut group = lock(run.tx(), group).await?;
        let named = NamedCells {
            selector: String::new(),
            ids: group.less_dealt_shards(&ids).await?,
        };
        follow(&mut group, Command::Waive(named, waiver.clone())).await?;
    }
    tx.commit().await?;
    Ok(Changed {
        run: id,
        cells,
        unwaived: Vec::new(),
        still_waived: Vec::new(),
    })
}

/// Adds the matching cells to a run's plan.
pub(crate) async fn request(
    platform: &Platform,
    requester: Requester<'_>,
    id: RunId,
    selector: Selector,
) -> Result<()> {
    let mut tx = platform.begin().await?;
    let mut run = lock_current(&mut tx, id).await?;
    if run.record().head.is_stopped() {
        return Err(Refusal::Cancelled(id).into());
    }
    record(
        &mut run,
        requester,
        "run.request",
        format!("run {id}, {selector}"),
    )
    .await?;
    run.request_cells(selector).await?;
    tx.commit().await
}

/// The cells that a command moved between statuses that are `wanted`, in the plan's order.
fn moved(applied: &Applied, wanted: impl Fn(CellStatus, CellStatus) -> bool) -> Vec<CellId> {
    let moves = applied
        .changes
        .moved
        .iter()
        .map(|(place, change)| (&applied.run.cells[*place], change.from));
    let chosen = moves.filter(|(cell, from)| from.is_some_and(|from| wanted(from, cell.status)));
    chosen.map(|(cell, _)| cell.id.clone()).collect()
}

/// The runs of the merge groups that end with this pull request's head, which its waivers of `cells` follow it into.
async fn merge_groups(run: &mut Locked<'_>, cells: &BTreeSet<CellId>) -> Result<Vec<RunId>> {
    let record = run.record().clone();
    let (RunEvent::PullRequest, Some(number), false) = (record.event, record.pr, cells.is_empty())
    else {
        return Ok(Vec::new());
    };
    let groups = sqlx::query_scalar!(
        r#"select id as "id: RunId" from runs
           where repo_id = $1 and branch = $2 and id > $3 and event = 'merge_group' and not superseded
               and inputs->'queued_pull' = $4
           order by id"#,
        record.repo.0,
        record.branch,
        record.id.0,
        Json(QueuedPull {
            number,
            head: record.commit
        }) as _
    );
    Ok(groups.fetch_all(&mut **run.tx()).await?)
}

/// Has a merge group follow its pull request. A group that was cancelled, or lacks those cells, stays as it is.
async fn follow(group: &mut Locked<'_>, command: Command) -> Result<()> {
    if group.record().head.is_stopped() {
        return Ok(());
    }
    match group.apply(command).await {
        Err(Error::BadRequest(_) | Error::Conflict(_)) => Ok(()),
        applied => applied.map(drop),
    }
}
