//! Keeps the latest result of each required cell of each branch.

use std::collections::{BTreeMap, HashSet};

use sqlx::types::Json;
use weft_model::rollup::CellOutcome;
use weft_model::standing::{CellStanding, Standing};
use weft_pipelines::{CellId, Os, SkipKind};
use weft_protocol::{CellStatus, EndCause, Health, RepoId, RunId};

use crate::platform::error::Result;
use crate::platform::{Connection, Tx};
use crate::runs::{Inputs, RunRecord};

/// Stands for the pipeline itself, which fails by being broken or missing.
const PIPELINE: &str = "";
/// How many earlier runs are read of a branch that has no record yet.
const RUNS_TO_START_FROM: i64 = 30;

/// What is known of each required cell of a branch. Deploys are left out: they say nothing of the code.
#[derive(Clone, Default)]
pub(crate) struct BranchCells(BTreeMap<CellId, CellStanding>);

impl BranchCells {
    pub(crate) async fn read(db: &mut Connection, repo: RepoId, branch: &str) -> Result<Self> {
        let rows = sqlx::query!(
            r#"select cell, state as "state: Json<CellStanding>" from branch_cells where repo_id = $1 and branch = $2"#,
            repo.0,
            branch
        );
        let rows = rows.fetch_all(db).await?.into_iter();
        Ok(Self(
            rows.map(|row| (row.cell.into(), row.state.0)).collect(),
        ))
    }

    /// How the branch stood once `run` had ended, going by that run and the latest ones before it.
    pub(crate) async fn as_of(db: &mut Connection, run: &RunRecord) -> Result<Self> {
        let runs = sqlx::query_scalar!(
            r#"select id as "id: RunId" from runs
               where repo_id = $1 and branch = $2 and event in ('push', 'manual', 'schedule') and id <= $3
               order by id desc limit $4"#,
            run.repo.0,
            run.branch,
            run.id.0,
            RUNS_TO_START_FROM
        );
        let mut cells = Self::default();
        for id in runs.fetch_all(&mut *db).await?.into_iter().rev() {
            cells.take_in(db, id).await?;
        }
        Ok(cells)
    }

    /// How the branch stands, or one of its architectures. `None` if no cell has been tried.
    pub(crate) fn standing(&self, arch: Option<&str>) -> Option<Standing> {
        let counts = |(id, cell): &(&CellId, &CellStanding)| match id.as_str() {
            PIPELINE => cell.health() != Health::Built,
            _ => arch.is_none_or(|arch| cell.archs.iter().any(|own| own == arch)),
        };
        Standing::of(self.0.iter().filter(counts).map(|(_, cell)| cell))
    }

    pub(crate) fn is_pipeline_broken(&self) -> bool {
        self.0
            .get(&PIPELINE.into())
            .is_some_and(|cell| cell.health() == Health::Failing)
    }

    /// The cells that stand failed.
    pub(crate) fn failures(&self) -> impl Iterator<Item = &CellId> {
        let failed = self
            .0
            .iter()
            .filter(|(_, cell)| cell.health() == Health::Failing);
        failed
            .map(|(id, _)| id)
            .filter(|id| id.as_str() != PIPELINE)
    }

    /// The cells that stand failed, and that only runs before `run` have tried.
    pub(crate) fn failures_not_tried_in(&self, run: RunId) -> impl Iterator<Item = &CellId> {
        self.failures()
            .filter(move |id| self.0.get(*id).is_some_and(|cell| cell.tried_in < run))
    }

    pub(crate) fn is_broken(&self) -> bool {
        self.is_pipeline_broken() || self.failures().next().is_some()
    }

    fn note(&mut self, id: CellId, seen: CellStanding) {
        let now = match self.0.remove(&id) {
            Some(known) => known.updated(seen),
            None => seen,
        };
        self.0.insert(id, now);
    }

    /// Takes in a run that has ended, if it speaks for its branch.
    async fn take_in(&mut self, db: &mut Connection, run: RunId) -> Result<()> {
        let row = sqlx::query!(
            r#"select inputs as "inputs: Json<Inputs>", cause as "cause: EndCause", plan is not null as "has_plan!",
                   (select coalesce(jsonb_agg(jsonb_build_array(it->'id', it->'kind')), '[]')
                    from jsonb_array_elements(plan->'skipped') it) as "skipped!: Json<Vec<(CellId, SkipKind)>>"
               from runs where id = $1 and finished_at is not null and not superseded"#,
            run.0
        );
        // With other inputs than the usual ones, a result may be about those.
        let row = row.fetch_optional(&mut *db).await?;
        let Some(row) = row.filter(|row| row.inputs.given.is_empty()) else {
            return Ok(());
        };
        let pipeline = match row.cause {
            _ if row.has_plan => Health::Built,
            // A selector that matches no cell fails a run too.
            _ if row.inputs.cells.is_some() => return Ok(()),
            Some(EndCause::Change) => Health::Failing,
            _ => Health::Incomplete,
        };
        self.note(
            PIPELINE.into(),
            CellStanding::new(run, Vec::new(), pipeline, false),
        );
        if !row.has_plan {
            return Ok(());
        }
        let cells = required_cells(db, run).await?;
        // A cell that the pipeline no longer requires would otherwise keep its branch broken for ever.
        let skipped = row
            .skipped
            .0
            .into_iter()
            .filter(|(_, kind)| !kind.is_ruled_out());
        let unselected: HashSet<_> = skipped.map(|(id, _)| id.without_shard()).collect();
        self.0.retain(|id, cell| {
            cell.tried_in > run
                || id.as_str() == PIPELINE
                || cells.contains_key(id)
                || unselected.contains(id)
        });
        for (id, cell) in cells {
            self.note(id, cell);
        }
        Ok(())
    }
}

/// How each required cell of a run ended. A cell stands as its worst shard does.
async fn required_cells(db: &mut Connection, run: RunId) -> Result<BTreeMap<CellId, CellStanding>> {
    let rows = sqlx::query!(
        r#"select key, archs, requirement->>'os' as "os!", status as "status: CellStatus", gpus > 0 as "uses_gpus!",
               gpus > 0 and coalesce((select declared from attempts where id = attempt_id), false) as "declared!"
           from cells where run_id = $1 and planned and required and not deploy"#,
        run.0
    );
    let mut cells: BTreeMap<CellId, CellStanding> = BTreeMap::new();
    for row in rows.fetch_all(db).await? {
        let outcome = CellOutcome {
            required: true,
            status: row.status,
            uses_gpus: row.uses_gpus,
        };
        let os = Os::new(&row.os);
        let headings = row.archs.iter().map(|arch| os.heading(arch)).collect();
        let shard = CellStanding::new(run, headings, outcome.health(), row.declared);
        let id = CellId::from(row.key).without_shard();
        if cells
            .get(&id)
            .is_none_or(|other| shard.health() < other.health())
        {
            cells.insert(id, shard);
        }
    }
    Ok(cells)
}

/// Takes the end of a branch's run into that branch's record, and gives the record as it then is.
pub(crate) async fn record_standing(tx: &mut Tx, run: &RunRecord) -> Result<BranchCells> {
    sqlx::query!(
        "select from pg_advisory_xact_lock(hashtext('weft standing'), hashtext($1::bigint || ' ' || $2))",
        run.repo.0,
        run.branch
    )
    .execute(&mut **tx)
    .await?;
    let before = BranchCells::read(tx, run.repo, &run.branch).await?;
    let mut cells = before.clone();
    // Runs that are newer, and ended first, are read again: they say which cells the pipeline has now.
    let runs = sqlx::query_scalar!(
        r#"select id as "id: RunId" from runs
           where repo_id = $1 and branch = $2 and event in ('push', 'manual', 'schedule') and finished_at is not null
               and (id > $3 or $4)
           order by id desc limit $5"#,
        run.repo.0,
        run.branch,
        run.id.0,
        before.0.is_empty(),
        RUNS_TO_START_FROM
    );
    let mut runs = runs.fetch_all(&mut **tx).await?;
    runs.push(run.id);
    runs.sort();
    runs.dedup();
    for id in runs {
        cells.take_in(tx, id).await?;
    }

    let changed: BTreeMap<_, _> = cells
        .0
        .iter()
        .filter(|(id, cell)| before.0.get(id) != Some(cell))
        .collect();
    let gone = before.0.keys().filter(|id| !cells.0.contains_key(id));
    sqlx::query!(
        "with gone as (delete from branch_cells where repo_id = $1 and branch = $2 and cell = any($4))
         insert into branch_cells select $1, $2, key, value from jsonb_each($3)
         on conflict (repo_id, branch, cell) do update set state = excluded.state",
        run.repo.0,
        run.branch,
        Json(changed) as _,
        &Vec::from_iter(gone.map(CellId::to_string))
    )
    .execute(&mut **tx)
    .await?;
    Ok(cells)
}

/// Forgets a branch that was deleted.
pub(crate) async fn forget_standing(tx: &mut Tx, repo: RepoId, branch: &str) -> Result<()> {
    sqlx::query!(
        "delete from branch_cells where repo_id = $1 and branch = $2",
        repo.0,
        branch
    )
    .execute(&mut **tx)
    .await?;
    Ok(())
}
