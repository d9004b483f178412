//! What follows when a change edits the pipeline: redefined cells run, and the base branch's guards still hold.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::{Choices, Deploys, Runnable, Situation, add, guard, ids_of, shards};
use crate::change::Change;
use crate::pipeline::Definition;
use crate::text::some_of;
use crate::{Cell, CellId, Context, SkipKind, Variant};

/// The base branch's pipeline, as it sees the same change.
pub(super) struct Base<'a> {
    situation: Situation<'a>,
    /// Without deploys, since a guard imports cells with their needs, and none of those may act on the world.
    runnable: Runnable<'a>,
    /// With them, if it has any, so that a cell which needs one is not taken for redefined.
    with_deploys: Option<Runnable<'a>>,
}

impl<'a> Base<'a> {
    pub(super) fn new(
        definition: &'a Definition,
        change: &'a Change,
        context: &'a Context,
    ) -> Self {
        let situation = Situation::new(definition, change, context);
        let runnable = |deploys| Runnable::new(definition, context, deploys, &mut Vec::new());
        let has_deploys = definition.jobs.iter().any(|job| job.deploy);
        Self {
            runnable: runnable(Deploys::Never),
            with_deploys: has_deploys.then(|| runnable(Deploys::of(&situation))),
            situation,
        }
    }

    /// What the change's cells are compared with.
    fn before(&self) -> &Runnable<'a> {
        self.with_deploys.as_ref().unwrap_or(&self.runnable)
    }

    pub(super) fn add_redefined(&self, situation: &Situation<'_>, choices: &mut Choices<'_>) {
        let (head, before) = (choices.runnable, by_id(self.before()));
        for unit in head.live() {
            match before.get(head.definition.units[unit].id.as_str()) {
                _ if choices.runs(unit) || !add::follows_edits(situation, unit) => {}
                Some(&old) if self.is_same(old, head, unit) => {}
                Some(_) => choices.add(unit, || "this change redefines the cell".to_owned()),
                None => choices.add(unit, || {
                    "this change adds the cell to the pipeline".to_owned()
                }),
            }
        }
    }

    /// The base's guarded cells, and their needs, for each architecture that the change's own guards leave out.
    pub(super) fn enforce_guards(
        &self,
        head: &mut Choices<'_>,
        warnings: &mut Vec<String>,
    ) -> Vec<Cell> {
        if !self.situation.is_guarded() {
            return Vec::new();
        }
        warnings.extend(self.edits_to_guards(head.runnable));
        let (runnable, now) = (&self.runnable, by_id(head.runnable));
        let mut own = Choices::new(runnable);
        guard::add(&self.situation, &mut own);
        let guarded = || {
            head.runnable
                .live()
                .filter(|unit| head.units[*unit].guard.is_some())
        };
        // A build on one system says nothing of another.
        let headings = |runnable: &Runnable<'_>, unit: usize| -> Vec<String> {
            let os = &runnable.definition.units[unit].os;
            runnable.archs(unit).map(|arch| os.heading(arch)).collect()
        };
        let built: HashSet<String> = guarded()
            .flat_map(|unit| headings(head.runnable, unit))
            .collect();
        let is_guarded_now = |unit: usize| {
            now.get(runnable.definition.units[unit].id.as_str())
                .is_some_and(|same| head.units[*same].guard.is_some())
        };
        let mut lost = BTreeSet::new();
        for unit in runnable
            .live()
            .filter(|unit| own.runs(*unit))
            .collect::<Vec<_>>()
        {
            let mut missing = headings(runnable, unit);
            missing.retain(|arch| !built.contains(arch));
            if runnable.states[unit].targets.is_empty() && !is_guarded_now(unit) {
                missing.push(runnable.definition.units[unit].id.clone());
            }
            if missing.is_empty() {
                own.units[unit].skip = Some(SkipKind::NotSelected);
            }
            lost.extend(missing);
        }
        if !lost.is_empty() {
            let lost = some_of(lost);
            warnings.push(format!(
                "this change takes {lost} out of a guard, so the base branch's guarded cells run as well"
            ));
        }
        own.close();

        let imported: Vec<usize> = runnable.live().filter(|unit| own.runs(*unit)).collect();
        let named = |unit: &usize| {
            let variant = if is_guarded_now(*unit) {
                Variant::Base
            } else {
                Variant::None
            };
            (*unit, runnable.definition.units[*unit].ids(variant))
        };
        let ids: HashMap<usize, Vec<CellId>> = imported.iter().map(named).collect();
        let mut cells = Vec::new();
        for unit in imported {
            let same = now
                .get(runnable.definition.units[unit].id.as_str())
                .map(|same| &mut head.units[*same]);
            if let Some(same) = same.filter(|same| same.guard.is_none()) {
                same.replaced_by = Some(ids[&unit].clone());
            }
            let choice = &own.units[unit];
            let why = format!("{} (as the base branch defines it)", choice.why);
            let needs = ids_of(&runnable.states[unit].needs, |need| ids.get(&need));
            let cell = Cell {
                required: true,
                guard: choice.guard.clone(),
                ..runnable.cell(unit, why, needs)
            };
            cells.extend(shards(cell, &ids[&unit]));
        }
        cells
    }

    /// Warns whether or not a guard fires: a change to the pipeline alone can weaken it for the next one.
    fn edits_to_guards(&self, head: &Runnable<'_>) -> Vec<String> {
        const ADVICE: &str = "review it: a guard stops accidents, not a script that lies";
        let (old, new) = (self.runnable.definition, head.definition);
        let keys = ["guards", "code"].into_iter().filter(|key| {
            old.source.get(key) != new.source.get(key)
                || (*key == "code" && edits_code_of_backends(old, new))
        });
        let mut warnings: Vec<String> = keys
            .map(|key| format!("this change edits `{key}`, and so the guards; {ADVICE}"))
            .collect();
        let now = by_id(head);
        let sources: HashMap<&str, _> = new
            .jobs
            .iter()
            .map(|job| (job.name.as_str(), &job.source))
            .collect();
        let rewritten: Vec<bool> = old
            .jobs
            .iter()
            .map(|job| sources.get(job.name.as_str()) != Some(&&job.source))
            .collect();
        for guard in &old.guards {
            let edited = guard::covered(&self.runnable, guard)
                .into_iter()
                .filter(|&unit| {
                    let same = now.get(old.units[unit].id.as_str());
                    rewritten[old.units[unit].job]
                        || !same.is_some_and(|same| self.is_same(unit, head, *same))
                });
            let jobs: BTreeSet<&str> = edited
                .map(|unit| old.jobs[old.units[unit].job].name.as_str())
                .collect();
            if !jobs.is_empty() {
                let (title, jobs) = (guard.title(), some_of(jobs));
                warnings
                    .push(format!("this change edits or removes cells of a guarded job ({title}): {jobs}; {ADVICE}"));
            }
        }
        warnings
    }

    /// Whether both can run, and would do the same work and be judged alike.
    fn is_same(&self, old: usize, head: &Runnable<'_>, new: usize) -> bool {
        let outline = |runnable: &Runnable<'_>, index: usize| {
            let unit = &runnable.definition.units[index];
            let cell = runnable.cell(index, String::new(), Vec::new());
            let expected: Vec<String> = cell
                .workarounds
                .into_iter()
                .flat_map(|it| it.expect_failure)
                .collect();
            (
                cell.spec,
                expected,
                unit.shards,
                runnable.definition.is_optional(unit),
            )
        };
        let (before, after) = (self.runnable.definition, head.definition);
        self.before().is_live(old)
            && head.is_live(new)
            && before.needs_of(&before.units[old]) == after.needs_of(&after.units[new])
            && outline(self.before(), old) == outline(head, new)
    }
}

fn by_id<'a>(runnable: &Runnable<'a>) -> HashMap<&'a str, usize> {
    runnable
        .definition
        .units
        .iter()
        .enumerate()
        .map(|(index, unit)| (unit.id.as_str(), index))
        .collect()
}

/// Whether a back end that the base declares has other `code` now, or is gone.
fn edits_code_of_backends(old: &Definition, new: &Definition) -> bool {
    old.backends().any(|before| {
        let after = new.backends().find(|after| after.name == before.name);
        before.code.patterns() != after.map_or(&[][..], |after| after.code.patterns())
    })
}
