//! Stores a plan as cells.

use std::collections::{HashMap, HashSet};

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use sqlx::types::Json;
use weft_git::PipelineFile;
use weft_model::equivalence::{NotReused, OwnInputs};
use weft_model::reuse::{Fingerprint, Surroundings, is_same_work};
use weft_model::run::{
    CellRules, Changes, Command, EarlierPass, InputsVersion, NewPlan, PlanState, PlannedCell, Run,
    group_needs,
};
use weft_model::{CellRow, Reason, schedule};
use weft_pipelines::{Cell, CellId, Description, PLANNER_VERSION, Plan, Reads};
use weft_protocol::{CellStatus, PlanNotes, Sha};

use super::load::{self, GroupId};
use super::{Applied, Locked, reuse, waivers};
use crate::fleet::Requirement;
use crate::platform::error::Result;
use crate::runs::rank::{Priority, delays};
use crate::runs::{Event, times};

/// Bounds the memory that one statement takes, here and in Postgres.
const CELLS_AT_ONCE: usize = 500;

/// A plan, and all that was found out in making it.
pub(crate) struct Prepared {
    /// Of the inputs that it was made from.
    pub version: InputsVersion,
    /// The title among those inputs.
    pub title: String,
    /// The commit's subject, for a run that has no title.
    pub subject: Option<String>,
    pub tested: Sha,
    pub base: Option<Sha>,
    pub ancestors: Vec<Sha>,
    pub plan: Plan,
    pub pipeline: PipelineFile,
    pub surroundings: Surroundings,
    /// Of each cell with `reuse: inputs`.
    pub own_inputs: HashMap<CellId, Result<OwnInputs, NotReused>>,
    /// It is on or into a release branch, or serves a pick.
    pub for_release: bool,
    pub needs_no_approval: bool,
    pub may_reuse: bool,
}

/// What a stored plan looked at, so that an edit of its pull request can be judged without planning.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct StoredFacts {
    reads: Reads,
    /// One of its cells can see the title.
    shows_title: bool,
}

impl StoredFacts {
    pub(super) fn is_altered_by(&self, old: &Description, new: &Description) -> bool {
        self.reads.differs(old, new) || (self.shows_title && old.title != new.title)
    }
}

/// A cell's row, less what Postgres reads from its definition.
#[derive(Serialize)]
struct NewCell<'a> {
    position: usize,
    definition: &'a Cell,
    requirement: &'a Requirement,
    fingerprint: Option<String>,
    delay: f64,
    expected: Option<f64>,
    chain: f64,
    status: CellStatus,
    finished: bool,
    why: Option<String>,
    attempt: Option<i64>,
    reused_from: Option<i64>,
}

impl Locked<'_> {
    /// Offers the run a plan, which it takes unless it has a newer one or has stopped waiting for one.
    pub(crate) async fn offer_plan(&mut self, prepared: &Prepared) -> Result<Applied> {
        let cells = &prepared.plan.cells;
        let mut run = load::whole(self.tx, &self.record).await?.run;
        let unchanged = self.unchanged_cells(&run, prepared).await?;
        let fingerprints = prepared.surroundings.fingerprints(cells);
        let wanted = cells.iter().zip(&fingerprints).map(|(cell, fingerprint)| {
            // A shard that carries over stays in its own deal.
            let keeps_its_share = cell.spec.split.is_some() && unchanged.contains(&cell.id);
            (cell, fingerprint.as_ref().filter(|_| !keeps_its_share))
        });
        let passes = match prepared.may_reuse {
            true => reuse::earlier_passes(self.tx, &self.record, &wanted.collect_vec()).await?,
            false => vec![None; cells.len()],
        };
        let queued_pull = self.inputs().await?.queued_pull;
        let mut waivers = waivers::of_run(self.tx, &self.record, queued_pull.as_ref()).await?;
        let deployed = self.started_deploys(cells).await?;
        let (groups, groups_of_cells) = group_needs(cells);
        let planned =
            cells
                .iter()
                .zip(groups_of_cells)
                .zip(&passes)
                .map(|((cell, need_groups), pass)| PlannedCell {
                    id: cell.id.clone(),
                    required: cell.required,
                    uses_gpus: cell.spec.gpus > 0,
                    rules: CellRules::of(cell),
                    has_deployed: deployed.contains(&cell.id),
                    need_groups,
                    is_unchanged: unchanged.contains(&cell.id),
                    earlier_pass: *pass,
                    waiver: waivers.remove(&cell.id),
                });
        let plan = NewPlan {
            state: PlanState {
                version: prepared.version,
                cut_for_draft: prepared.plan.facts.cut_for_draft,
                // A baseline or a bisection wants each cell's own result.
                fail_fast: prepared.plan.facts.fail_fast && !self.record.event.explains_another(),
            },
            needs_no_approval: prepared.needs_no_approval,
            cells: planned.collect(),
            groups,
        };
        let changes = run.apply(Command::Planned(plan), self.tx.now)?;
        if !changes.took_plan {
            return Ok(Applied { run, changes });
        }

        self.store_notes(prepared).await?;
        self.make_room(&changes).await?;
        self.redefine_kept(&run, cells).await?;
        self.insert_added(&mut run, &changes, prepared, &fingerprints, &passes)
            .await?;
        self.insert_own_inputs(&run, &changes, prepared).await?;
        let group_ids = self.insert_groups(&run, &changes).await?;
        self.write(&run, &changes, &group_ids).await?;
        if prepared.for_release && self.record.pr.is_some() && !run.head.is_stopped() {
            self.tx.enqueue(Event::PlannedForRelease {
                repo: self.record.repo,
                run: self.record.id,
            });
        }
        Ok(Applied { run, changes })
    }

    /// The stored cells that the new plan has with the same work, the same needs and the same inputs.
    async fn unchanged_cells(&mut self, run: &Run, prepared: &Prepared) -> Result<HashSet<CellId>> {
        let mut unchanged = HashSet::new();
        let planned: HashMap<&CellId, &Cell> = prepared
            .plan
            .cells
            .iter()
            .map(|cell| (&cell.id, cell))
            .collect();
        for stored in run.cells.chunks(CELLS_AT_ONCE) {
            let rows = sqlx::query!(
                r#"select definition as "cell: Json<Cell>",
                       (select coalesce(planned_title, title) from runs where id = $2) as "title!"
                   from cells where id = any($1)"#,
                &stored
                    .iter()
                    .filter_map(|cell| Some(cell.row?.0))
                    .collect_vec(),
                self.record.id.0
            );
            for row in rows.fetch_all(&mut **self.tx).await? {
                let Json(old) = row.cell;
                let saw_other_title =
                    row.title != prepared.title && prepared.surroundings.shows_title_to(&old);
                let is_same = |new: &&Cell| is_same_work(&old, new) && old.needs == new.needs;
                if planned.get(&old.id).is_some_and(is_same) && !saw_other_title {
                    unchanged.insert(old.id);
                }
            }
        }
        Ok(unchanged)
    }

    /// Stores all of the plan but its cells.
    async fn store_notes(&mut self, prepared: &Prepared) -> Result<()> {
        let Plan {
            code,
            skipped,
            warnings,
            facts,
            cells,
        } = &prepared.plan;
        let notes = PlanNotes {
            code: code.clone(),
            skipped: skipped.clone(),
            warnings: warnings.clone(),
            guard_warning: facts.guard_warning,
        };
        let shows_title = cells
            .iter()
            .any(|cell| prepared.surroundings.shows_title_to(cell));
        sqlx::query!(
            "update runs set tested = $2, base = $3, tree = $4, title = coalesce($5, title), ancestors = $6, plan = $7,
                 pipeline = $8, planner_version = $9, evidence = $10, plan_facts = $11, planned_title = coalesce($5, $12),
                 pipeline_is_stored = $13
             where id = $1",
            self.record.id.0,
            prepared.tested.as_str(),
            prepared.base.as_ref().map(Sha::as_str),
            prepared.surroundings.tree.as_str(),
            prepared.subject,
            &prepared.ancestors.iter().map(Sha::to_string).collect_vec(),
            Json(notes) as _,
            prepared.pipeline.to_stored(),
            PLANNER_VERSION,
            prepared.for_release,
            Json(StoredFacts { reads: facts.reads.clone(), shows_title }) as _,
            prepared.title,
            !PipelineFile::NAMES.contains(&prepared.pipeline.name.as_str())
        )
        .execute(&mut **self.tx)
        .await?;
        Ok(())
    }

    /// Frees the ids of the dropped cells, which added cells may take.
    async fn make_room(&mut self, changes: &Changes) -> Result<()> {
        let dropped = changes
            .dropped
            .iter()
            .filter_map(|dropped| Some(dropped.cell.row?.0))
            .collect_vec();
        if !dropped.is_empty() {
            sqlx::query!(
                "update cells set planned = false where id = any($1)",
                &dropped
            )
            .execute(&mut **self.tx)
            .await?;
        }
        Ok(())
    }

    /// Gives the cells that carry over their new places, reasons and `required`.
    async fn redefine_kept(&mut self, run: &Run, cells: &[Cell]) -> Result<()> {
        let kept =
            run.cells.iter().zip(cells).zip(0..).filter_map(
                |((state, cell), position): (_, i32)| Some((state.row?, position, cell)),
            );
        for kept in Vec::from_iter(kept).chunks(CELLS_AT_ONCE) {
            sqlx::query!(
                "update cells set position = (kept->1)::int, definition = kept->2, required = (kept->2->'required')::bool,
                     guarded = kept->2->>'guard' is not null
                 from jsonb_array_elements($1) kept
                 where id = (kept->0)::bigint and (position, definition) <> ((kept->1)::int, kept->2)",
                Json(kept) as _
            )
            .execute(&mut **self.tx)
            .await?;
        }
        Ok(())
    }

    /// Inserts the cells that the plan added, and notes their rows in `run`.
    async fn insert_added(
        &mut self,
        run: &mut Run,
        changes: &Changes,
        prepared: &Prepared,
        fingerprints: &[Option<Fingerprint>],
        passes: &[Option<EarlierPass>],
    ) -> Result<()> {
        let cells = &prepared.plan.cells;
        let requirements = Requirement::of_plan(cells, run.head.fork);
        let expected = times::expected(self.tx, self.record.repo, cells).await?;
        let chains = schedule::chains(&run.cells, &run.groups, &times::with_guesses(&expected));
        let classes = requirements
            .iter()
            .map(|(class, _)| *class)
            .zip(chains.iter().copied())
            .collect_vec();
        let active_runs = sqlx::query_scalar!(
            r#"select count(*) as "count!" from runs where repo_id = $1 and finished_at is null and status = 'running'"#,
            self.record.repo.0
        );
        let active_runs = active_runs.fetch_one(&mut **self.tx).await?;
        let delays = delays(
            Priority::of(self.record.event, prepared.for_release),
            active_runs,
            &classes,
        );

        let added = changes
            .moved
            .iter()
            .filter(|(_, change)| change.from.is_none());
        for added in Vec::from_iter(added).chunks(CELLS_AT_ONCE) {
            let added = added.iter().map(|&(&position, change)| {
                let status = run.cells[position].status;
                let pass = if status == CellStatus::Passed {
                    passes[position]
                } else {
                    None
                };
                NewCell {
                    position,
                    definition: &cells[position],
                    requirement: &requirements[position].1,
                    fingerprint: fingerprints[position]
                        .as_ref()
                        .map(|fingerprint| hex::encode(&fingerprint.0)),
                    delay: delays[position].as_secs_f64(),
                    expected: expected[position],
                    chain: chains[position],
                    status,
                    finished: status.is_finished(),
                    why: change.reason.as_ref().map(Reason::to_string),
                    attempt: pass.map(|pass| pass.attempt.0),
                    reused_from: pass.map(|pass| pass.run.0),
                }
            });
            let added = added.collect_vec();
            let rows = sqlx::query!(
                "insert into cells (run_id, key, position, job, vendor, arch, archs, toolkit, gpus, required, definition,
                                    requirement, fingerprint, delay_secs, status, why, attempt_id, reused_from, finished_at,
                                    deploy, runs_always, guarded, expected_secs, chain_secs)
                 select $1, c.id, n.position, c.job, c.vendor, c.arch, c.archs, c.toolkit, c.gpus, c.required, n.definition,
                     n.requirement, decode(n.fingerprint, 'hex'), n.delay, n.status, n.why, n.attempt, n.reused_from,
                     case when n.finished then $3::timestamptz end, c.deploy is true, c.always is true, c.guard is not null,
                     n.expected, n.chain
                 from jsonb_to_recordset($2) as n (position int, definition jsonb, requirement jsonb, fingerprint text,
                         delay float8, status text, finished bool, why text, attempt bigint, reused_from bigint,
                         expected float8, chain float8),
                     jsonb_to_record(n.definition)
                         as c (id text, job text, vendor text, arch text, archs text[], toolkit text, gpus int, required bool,
                               deploy bool, always bool, guard text)
                 returning id, position",
                self.record.id.0,
                Json(added) as _,
                self.tx.now
            );
            for row in rows.fetch_all(&mut **self.tx).await? {
                run.cells[row.position.unsigned_abs() as usize].row = Some(CellRow(row.id));
            }
        }
        Ok(())
    }

    /// Stores the groups that added or newly queued cells need, and gives each of the run's groups an id. A cell that
    /// carries over keeps the groups that it has, whose members have carried over too.
    async fn insert_groups(&mut self, run: &Run, changes: &Changes) -> Result<Vec<GroupId>> {
        if run.groups.is_empty() {
            return Ok(Vec::new());
        }
        let ids = sqlx::query_scalar!(
            r#"select nextval('need_group_ids') as "id!" from generate_series(1, $1::bigint)"#,
            run.groups.len() as i64
        );
        let ids = ids.fetch_all(&mut **self.tx).await?;
        let row_of = |place: usize| run.cells[place].row.map(|row| row.0);
        let groups_of = |place: usize| run.cells[place].need_groups.iter().copied();

        let used = changes
            .moved
            .keys()
            .flat_map(|place| groups_of(*place))
            .unique();
        let members = used.flat_map(|group| {
            run.groups[group]
                .members
                .iter()
                .map(move |member| (group, *member))
        });
        let (member_groups, members): (Vec<i64>, Vec<i64>) = members
            .filter_map(|(group, member)| Some((ids[group], row_of(member)?)))
            .unzip();
        let added = changes
            .moved
            .iter()
            .filter(|(_, change)| change.from.is_none())
            .map(|(place, _)| *place);
        let links = added.flat_map(|place| groups_of(place).map(move |group| (place, group)));
        let (dependants, dependant_groups): (Vec<i64>, Vec<i64>) = links
            .filter_map(|(place, group)| Some((row_of(place)?, ids[group])))
            .unzip();
        sqlx::query!(
            "with members as (insert into need_groups select * from unnest($1::bigint[], $2::bigint[]))
             insert into cell_need_groups select * from unnest($3::bigint[], $4::bigint[])",
            &member_groups,
            &members,
            &dependants,
            &dependant_groups
        )
        .execute(&mut **self.tx)
        .await?;
        Ok(ids.into_iter().map(GroupId).collect())
    }
}
