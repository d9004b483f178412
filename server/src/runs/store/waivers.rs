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

/// The waivers that hold in a run. A run that explains another takes none, since it is there to get a result.
pub(super) async fn of_run(
    db: &mut Connection,
    run: &RunRecord,
    queued: Option<&QueuedPull>,
) -> Result<HashMap<CellId, Waiver>> {
    if run.parent.is_some() {
        return Ok(HashMap::new());
    }
    let rows = sqlx::query!(
        "select cell, actor, reason from waivers where repo_id = $1 and branch = $2 and (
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
    let rows = rows.fetch_all(db).await?.into_iter();
    Ok(rows
        .map(|row| {
            (
                row.cell.into(),
                Waiver {
                    actor: row.actor,
                    reason: row.reason,
                },
            )
        })
        .collect())
}

/// The waivers that hold for a commit as the tip of a branch.
pub(crate) async fn waivers_on_branch(
    db: &mut Connection,
    repo: RepoId,
    branch: &str,
    commit: &Sha,
) -> Result<HashMap<CellId, Waiver>> {
    let rows = sqlx::query!(
        "select cell, actor, reason from waivers where repo_id = $1 and branch = $2 and commit = $3 and scope = $4",
        repo.0,
        branch,
        commit.as_str(),
        Scope::Commit as _
    );
    let rows = rows.fetch_all(db).await?.into_iter();
    Ok(rows
        .map(|row| {
            (
                row.cell.into(),
                Waiver {
                    actor: row.actor,
                    reason: row.reason,
                },
            )
        })
        .collect())
}

fn keys(cells: &BTreeSet<CellId>) -> Vec<String> {
    cells.iter().map(CellId::to_string).collect()
}

impl Locked<'_> {
    /// Puts on record that these cells were waived in this run.
    pub(in crate::runs) async fn record_waiver(
        &mut self,
        cells: &BTreeSet<CellId>,
        waiver: &Waiver,
    ) -> Result<()> {
        let run = &self.record;
        sqlx::query!(
            "insert into waivers (repo_id, commit, branch, cell, scope, pr, actor, reason, at)
             select $1, $2, $3, unnest($4::text[]), $5, $6, $7, $8, $9
             on conflict (repo_id, commit, branch, cell, scope, coalesce(pr, 0))
                 do update set actor = $7, reason = $8, at = $9",
            run.repo.0,
            run.commit.as_str(),
            run.branch,
            &keys(cells),
            Scope::of(run.event) as _,
            run.pr.map(|pr| pr.0),
            waiver.actor,
            waiver.reason,
            self.tx.now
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
