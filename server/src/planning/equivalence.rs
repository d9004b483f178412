//! Decides, once its needs have ended, whether a cell with `reuse: inputs` has to run.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use sqlx::types::Json;
use weft_model::equivalence::{self, CellInputs, CommitFile, NotReused, OwnInputs};
use weft_model::outputs;
use weft_model::reuse::Surroundings;
use weft_pipelines::{Cell, CellId, Reuse, Spec};
use weft_protocol::{AttemptId, RunId, Sha};

use crate::mirrors::Mirror;
use crate::platform::error::{Error, Result};
use crate::platform::tasks::{Next, Try};
use crate::repos;
use crate::runs::artifacts::{self, Left};
use crate::runs::{self, Comparison, HeldCell, RunRecord};
use crate::services::Services;

/// After this many failures in a row, the cells run without a comparison.
const TRIES: u32 = 2;
/// How many of a branch's latest runs are searched for a pass to explain a difference by.
const RECENT_RUNS: i64 = 50;

/// What a plan's commit gives each of its cells with `reuse: inputs`.
pub(super) async fn own_inputs(
    mirror: &Mirror<'_>,
    surroundings: &Surroundings,
    cells: &[Cell],
) -> Result<HashMap<CellId, Result<OwnInputs, NotReused>>> {
    if cells.iter().all(|cell| cell.spec.reuse != Reuse::Inputs) {
        return Ok(HashMap::new());
    }
    let tree = surroundings.tree.clone();
    let files = mirror.with(move |git| git.commit_files(&tree)).await?;
    Ok(equivalence::own_inputs(surroundings, cells, &files))
}

/// Compares the inputs of a run's held cells with those of earlier passes, and releases them.
pub(crate) async fn compare_inputs(services: &Services, id: RunId, history: Try) -> Result<Next> {
    let held = runs::held_cells(&mut services.db.acquire().await?, id).await?;
    if held.is_empty() {
        return Ok(Next::Done);
    }
    let mut comparer = Comparer {
        services,
        run: runs::record(services, id).await?,
        left: HashMap::new(),
        trees: HashMap::new(),
    };
    let mut comparisons = Vec::new();
    for held in held {
        comparisons.push(match history.failures < TRIES {
            true => comparer.compare(held).await?,
            false => Comparison {
                held,
                fingerprint: None,
                otherwise: NotReused::NotCompared,
            },
        });
    }
    let mut tx = services.begin().await?;
    // Reuse would otherwise keep a pass alive for good, while drivers and images change.
    let oldest = tx.now - services.settings.keep_logs;
    runs::lock(&mut tx, id)
        .await?
        .release_held(comparisons, oldest)
        .await?;
    tx.commit().await?;
    Ok(Next::Done)
}

/// Compares cells of one run, and remembers what several of them need.
struct Comparer<'a> {
    services: &'a Services,
    run: RunRecord,
    left: HashMap<AttemptId, Left>,
    trees: HashMap<Sha, Vec<CommitFile>>,
}

/// The pass that a cell is held against, to say why it must run.
struct LatestPass {
    run: RunId,
    own: Json<OwnInputs>,
    need_attempts: Vec<i64>,
    /// The tree that it ran on, and that of the cell which is compared with it.
    tree: Sha,
    new_tree: Sha,
}

impl Comparer<'_> {
    async fn compare(&mut self, held: HeldCell) -> Result<Comparison> {
        let inputs = self
            .inputs(held.own.clone(), &held.cell.spec, &held.need_attempts)
            .await?;
        let otherwise = match &inputs {
            _ if !held.may_reuse => NotReused::AskedToRun,
            Err(why) => why.clone(),
            Ok(inputs) => self.explain(&held.cell, inputs).await?,
        };
        Ok(Comparison {
            held,
            fingerprint: inputs.ok().as_ref().map(CellInputs::fingerprint),
            otherwise,
        })
    }

    async fn inputs(
        &mut self,
        own: OwnInputs,
        spec: &Spec,
        needs: &[AttemptId],
    ) -> Result<Result<CellInputs, NotReused>> {
        for &need in needs {
            if let Entry::Vacant(entry) = self.left.entry(need) {
                entry.insert(artifacts::left_by(self.services, need).await?);
            }
        }
        let digests = needs.iter().map(|need| &self.left[need]).map(
            |Left { cell, digests, .. }| match digests {
                Some(digests) => Ok((cell, digests)),
                None => Err(NotReused::NoDigests(cell.clone())),
            },
        );
        let digests: Result<Vec<_>, NotReused> = digests.collect();
        let outputs = needs.iter().map(|need| &self.left[need]);
        let outputs: Vec<_> = outputs
            .map(|left| (left.cell.clone(), left.outputs.clone()))
            .collect();
        // The cell then fails, and says why.
        let Ok(resolved) = outputs::resolve(spec, &outputs) else {
            return Ok(Err(NotReused::NotCompared));
        };
        Ok(digests.map(|digests| CellInputs::new(own, spec, digests).with_outputs(resolved)))
    }

    /// Why the cell's latest pass on this branch, or in this pull request, does not stand for it.
    async fn explain(&mut self, cell: &Cell, inputs: &CellInputs) -> Result<NotReused> {
        let Some(pass) = self.latest_pass(&cell.id).await? else {
            return Ok(NotReused::NoEarlierPass);
        };
        let needs: Vec<AttemptId> = pass.need_attempts.into_iter().map(AttemptId).collect();
        let Ok(earlier) = self.inputs(pass.own.0, &cell.spec, &needs).await? else {
            return Ok(NotReused::NoEarlierPass);
        };
        let files = match earlier.own.files == inputs.own.files {
            true => Vec::new(),
            false => {
                self.differing_files(&cell.spec, [&pass.tree, &pass.new_tree])
                    .await?
            }
        };
        Ok(match inputs.differences(&earlier, files) {
            differences if differences.is_empty() => NotReused::PassRuledOut(pass.run),
            differences => NotReused::Differs {
                from: pass.run,
                differences,
            },
        })
    }

    async fn latest_pass(&self, cell: &CellId) -> Result<Option<LatestPass>> {
        let pass = sqlx::query_as!(
            LatestPass,
            r#"select a.run_id as run, i.own as "own!: Json<OwnInputs>", i.need_attempts,
                   (select tree from runs where id = a.run_id) as "tree!: Sha",
                   (select tree from runs where id = $1) as "new_tree!: Sha"
               from (select id from runs
                     where repo_id = $2 and branch = $3 and id <> $1
                         and (pr = $4 or event in ('push', 'manual', 'schedule', 'baseline'))
                     order by id desc limit $6) r
                   join cells c on c.run_id = r.id and c.planned and c.key = $5 and c.status = 'passed'
                   join attempts a on a.id = c.attempt_id
                   join cell_inputs i on i.cell_id = a.cell_id and i.fingerprint is not null
               order by r.id desc limit 1"#,
            self.run.id.0,
            self.run.repo.0,
            self.run.branch,
            self.run.pr.map(|pr| pr.0),
            cell.as_str(),
            RECENT_RUNS
        );
        Ok(pass.fetch_optional(&self.services.db).await?)
    }

    /// The checked-out files that differ between two trees. A name is not worth a fetch, so if this server's mirror lacks a
    /// tree there are none.
    async fn differing_files(&mut self, spec: &Spec, trees: [&Sha; 2]) -> Result<Vec<String>> {
        for tree in trees {
            if self.trees.contains_key(tree) {
                continue;
            }
            let repo = repos::get(self.services, self.run.repo).await?;
            let listed = tree.clone();
            let mirror = self.services.mirrors.open(&repo).await?;
            let Some(files) = mirror
                .with(move |git| Ok::<_, Error>(git.commit_files(&listed).ok()))
                .await?
            else {
                return Ok(Vec::new());
            };
            self.trees.insert(tree.clone(), files);
        }
        let [one, other] =
            trees.map(|tree| equivalence::checked_out(&self.trees[tree], spec.checkout.as_ref()));
        Ok(equivalence::differing_files(&one, &other))
    }
}
