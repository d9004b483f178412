//! What people do to a run. Callers check that they may.

use std::collections::BTreeSet;

use sqlx::types::Json;
use weft_model::run::{Command, NamedCells};
use weft_model::{Cancellation, Refusal, Waiver};
use weft_pipelines::{CellId, Selector};
use weft_protocol::{CellStatus, Changed, RunEvent, RunId};

use super::store::{Applied, Locked, lock};
use super::{QueuedPull, view};
use crate::audit::{self, Requester};
use crate::platform::error::{Error, Result};
use crate::platform::{Platform, Tx, text};

const MAX_REASON: usize = 500;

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

async fn matching(run: &mut Locked<'_>, selector: &Selector) -> Result<NamedCells> {
    let id = run.record().id;
    let cells = view::outlined_cells(run.tx(), id).await?;
    let ids = cells
        .into_iter()
        .filter(|cell| selector.matches(cell))
        .map(|cell| cell.id)
        .collect();
    Ok(NamedCells {
        selector: selector.to_string(),
        ids,
    })
}

/// The matching cells, less the deploys that have passed, unless the selector names their job or id.
async fn to_retry(run: &mut Locked<'_>, selector: &Selector) -> Result<NamedCells> {
    let mut cells = matching(run, selector).await?;
    let published = sqlx::query_scalar!(
        "select key from cells where run_id = $1 and planned and deploy and status = 'passed'",
        run.record().id.0
    );
    let published = published.fetch_all(&mut **run.tx()).await?;
    if !published.is_empty() {
        let by_name = matching(run, &selector.by_name_only()).await?.ids;
        for id in published
            .into_iter()
            .map(CellId::from)
            .filter(|id| !by_name.contains(id))
        {
            cells.ids.remove(&id);
        }
    }
    Ok(cells)
}

/// Runs cells again, on the same merge: those that match, else those that did not pass, else all.
pub(crate) async fn retry(
    platform: &Platform,
    requester: Requester<'_>,
    id: RunId,
    selector: Option<&Selector>,
) -> Result<Changed> {
    let mut tx = platform.begin().await?;
    let mut run = lock_current(&mut tx, id).await?;
    let named = match selector {
        Some(selector) => Some(to_retry(&mut run, selector).await?),
        None => None,
    };
    let applied = run.apply(Command::Retry(named)).await?;
    let cells = moved(&applied, |_, _| true);
    run.take_back_waivers(&cells.iter().cloned().collect())
        .await?;
    record(
        &mut run,
        requester,
        "run.retry",
        format!("run {id}, {}", text::count(cells.len(), "cell")),
    )
    .await?;

    let unwaived: BTreeSet<_> = moved(&applied, |from, _| from == CellStatus::Waived)
        .into_iter()
        .collect();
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
    Ok(Changed { run: id, cells })
}

/// Cancels a run for a person. One that has ended stays as it is.
pub(crate) async fn cancel_by(
    platform: &Platform,
    requester: Requester<'_>,
    id: RunId,
) -> Result<()> {
    let mut tx = platform.begin().await?;
    let mut run = lock(&mut tx, id).await?;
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
    selector: &Selector,
    reason: &str,
) -> Result<Changed> {
    let reason = text::line("the reason", reason, MAX_REASON)?;
    let waiver = Waiver {
        actor: requester.name.to_owned(),
        reason: reason.to_owned(),
    };
    let mut tx = platform.begin().await?;
    let mut run = lock_current(&mut tx, id).await?;
    let named = matching(&mut run, selector).await?;
    let applied = run.apply(Command::Waive(named, waiver.clone())).await?;
    let cells = moved(&applied, |_, to| to == CellStatus::Waived);
    let ids: BTreeSet<_> = cells.iter().cloned().collect();
    run.record_waiver(&ids, &waiver).await?;
    let names: Vec<_> = cells.iter().map(CellId::as_str).collect();
    let detail = format!(
        "run {id}, commit {}, {}: {reason}",
        run.record().commit,
        text::list(&names, 20)
    );
    record(&mut run, requester, "run.waive", detail).await?;

    for group in merge_groups(&mut run, &ids).await? {
        let named = NamedCells {
            selector: String::new(),
            ids: ids.clone(),
        };
        follow(
            &mut lock(run.tx(), group).await?,
            Command::Waive(named, waiver.clone()),
        )
        .await?;
    }
    tx.commit().await?;
    Ok(Changed { run: id, cells })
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
