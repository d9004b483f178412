//! Waivers on record. Each binds a cell, a commit and a branch, and so also holds in later runs within its scope.

use std::collections::{BTreeSet, HashMap};

use weft_model::Waiver;
use weft_pipelines::CellId;
use weft_protocol::{RepoId, RunEvent, Sha};

use super::{Locked, RunRecord};
use crate::platform::Connection;
use crate::platform::error::Result;
use crate::runs::QueuedPull;

/// Where a waiver holds, which follows from the run in which it was given.
#[derive(Clone, Copy, PartialEq, Eq, sqlx::Type)]
#[sqlx(type_name = "text", rename_all = "snake_case")]
enum Scope {
    /// For that pull request, and for the merge groups that end with its head.
    Pull,
    /// For that merge group.
    Group,
    /// For any run of that commit on that branch, and for its release board.
    Commit,
}

impl Scope {
    fn of(event: RunEvent) -> Self {
        match event {
            RunEvent::PullRequest => Self::Pull,
            RunEvent::MergeGroup => Self::Group,
            _ => Self::Commit,
        }
    }
}

struct StoredWaiver {
    cell: CellId,
    actor: String,
    reason: String,
    deal_id: Option<i64>,
}

fn by_cell(stored: Vec<StoredWaiver>) -> HashMap<CellId, Waiver> {
    let entry = |StoredWaiver {
                     cell,
                     actor,
                     reason,
                     ..
                 }| (cell, Waiver { actor, reason });
    stored.into_iter().map(entry).collect()
}

/// The waivers that hold in a run.
pub(super) async fn of_run(
    db: &mut Connection,
    run: &RunRecord,
    queued: Option<&QueuedPull>,
) -> Result<HashMap<CellId, Waiver>> {
    stored_for_run(db, run, queued).await.map(by_cell)
}

/// A run that explains another takes none, since it is there to get a result.
async fn stored_for_run(
    db: &mut Connection,
    run: &RunRecord,
    queued: Option<&QueuedPull>,
) -> Result<Vec<StoredWaiver>> {
    if run.parent.is_some() {
        return Ok(Vec::new());
    }
    let rows = sqlx::query_as!(
        StoredWaiver,
        "select cell, actor, reason, deal_id from waivers where repo_id = $1 and branch = $2 and (
             commit = $3 and (scope = $4 and pr is not distinct from $5 or scope = $6)
             or commit = $7 and pr = $8)",
        run.repo.0,
        run.branch,
        run.commit.as_str(),
        Scope::of(run.event) as _,
        run.pr.map(|pr| pr.0),
        Scope::Commit as _,
        queued.map(|pull| pull.head.as_str()),
        queued.map(|pull| pull.number.0)
    );
    Ok(rows.fetch_all(db).await?)
}

/// The waivers that hold for a commit as the tip of a branch.
pub(crate) async fn waivers_on_branch(
    db: &mut Connection,
    repo: RepoId,
    branch: &str,
    commit: &Sha,
) -> Result<HashMap<CellId, Waiver>> {
    let rows = sqlx::query_as!(
        StoredWaiver,
        "select cell, actor, reason, deal_id from waivers where repo_id = $1 and branch = $2 and commit = $3 and scope = $4",
        repo.0,
        branch,
        commit.as_str(),
        Scope::Commit as _
    );
    Ok(by_cell(rows.fetch_all(db).await?))
}

fn keys(cells: &BTreeSet<CellId>) -> Vec<String> {
    cells.iter().map(CellId::to_string).collect()
}

/// The same, less their shards.
fn wholes(cells: &BTreeSet<CellId>) -> Vec<String> {
    cells
        .iter()
        .map(|cell| cell.without_shard().to_string())
        .collect()
}

impl Locked<'_> {
    /// For each shard of a `split` that has a waiver here, the deal in which it was waived.
    pub(crate) async fn deals_of_waivers(&mut self) -> Result<HashMap<CellId, i64>> {
        let queued = self.inputs().await?.queued_pull;
        let stored = stored_for_run(self.tx, &self.record, queued.as_ref()).await?;
        Ok(stored
            .into_iter()
            .filter_map(|it| Some((it.cell, it.deal_id?)))
            .collect())
    }

    /// Those of `cells` that another run's waiver can be extended to. A shard whose items this run has dealt already has
    /// other items than the one that was waived.
    pub(in crate::runs) async fn less_dealt_shards(
        &mut self,
        cells: &BTreeSet<CellId>,
    ) -> Result<BTreeSet<CellId>> {
        let dealt = sqlx::query_scalar!(
            "select cell from deals where run_id = $1 and shards > 1",
            self.record.id.0
        );
        let dealt = dealt.fetch_all(&mut **self.tx).await?;
        let is_undealt = |cell: &&CellId| !dealt.contains(&cell.without_shard().to_string());
        Ok(cells.iter().filter(is_undealt).cloned().collect())
    }

    /// Puts on record that these cells were waived in this run.
    pub(in crate::runs) async fn record_waiver(
        &mut self,
        cells: &BTreeSet<CellId>,
        waiver: &Waiver,
    ) -> Result<()> {
        let run = &self.record;
        sqlx::query!(
            "insert into waivers (repo_id, commit, branch, cell, scope, pr, actor, reason, at, deal_id)
             select $1, $2, $3, waived.cell, $5, $6, $7, $8, $9,
                 (select max(id) from deals where run_id = $10 and cell = waived.whole)
             from unnest($4::text[], $11::text[]) waived (cell, whole)
             on conflict (repo_id, commit, branch, cell, scope, coalesce(pr, 0))
                 do update set actor = $7, reason = $8, at = $9, deal_id = excluded.deal_id",
            run.repo.0,
            run.commit.as_str(),
            run.branch,
            &keys(cells),
            Scope::of(run.event) as _,
            run.pr.map(|pr| pr.0),
            waiver.actor,
            waiver.reason,
            self.tx.now,
            run.id.0,
            &wholes(cells)
        )
        .execute(&mut **self.tx)
        .await?;
        Ok(())
    }

    /// Takes back the waivers of these cells that hold on this run's own commit.
    pub(in crate::runs) async fn take_back_waivers(
        &mut self,
        cells: &BTreeSet<CellId>,
    ) -> Result<()> {
        let run = &self.record;
        sqlx::query!(
            "delete from waivers where repo_id = $1 and commit = $2 and branch = $3 and cell = any($4)
                 and (scope = $5 and pr is not distinct from $6 or scope = $7)",
            run.repo.0,
            run.commit.as_str(),
            run.branch,
            &keys(cells),
            Scope::of(run.event) as _,
            run.pr.map(|pr| pr.0),
            Scope::Commit as _
        )
        .execute(&mut **self.tx)
        .await?;
        Ok(())
    }
}
