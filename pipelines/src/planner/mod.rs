//! Turns a pipeline and a change into a plan.

mod add;
mod base;
mod cell;
mod choices;
mod cover;
mod environment;
mod guard;
mod probe;
mod runnable;
mod select;
mod situation;

pub use environment::gpu_variables;

pub(crate) use add::selector_in_label;
use choices::Choices;
pub(crate) use environment::{axis_variable, variable_part};
use runnable::{Deploys, Runnable};
use situation::Situation;

use crate::change::Change;
use crate::{Cell, CellId, Context, Pipeline, Plan, PlanFacts, Reads, lint};

/// Plans a run. The same inputs always give the same plan, in the same order.
///
/// `base` is the base branch's pipeline. With none, every cell counts as one that the change adds.
pub fn plan(
    pipeline: &Pipeline,
    base: Option<&Pipeline>,
    change: &Change,
    context: &Context,
) -> Plan {
    let definition = &*pipeline.0;
    let mut report = definition.report.clone();
    lint::expired_workarounds(definition, context.today, &mut report);
    let mut warnings = Vec::new();

    let situation = Situation::new(definition, change, context);
    if let Some(why) = change.why_unreadable().filter(|_| situation.is_blind()) {
        warnings.push(format!(
            "the change could not be read, so everything runs: {why}"
        ));
    }
    let runnable = Runnable::new(definition, context, Deploys::of(&situation), &mut warnings);
    let edited = base
        .map(|base| &*base.0)
        .filter(|base| base.source != definition.source);
    let edited = edited.map(|base| base::Base::new(base, change, context));

    let mut choices = Choices::new(&runnable);
    select::select(&situation, &mut choices);
    cover::sample(situation.cover(), &mut choices);
    add::named_architectures(&situation, &mut choices);
    match &edited {
        Some(base) => base.add_redefined(&situation, &mut choices),
        None if base.is_none() => add::new_pipeline(&situation, &mut choices),
        None => {}
    }
    add::requested(context, &mut choices, &mut warnings);
    guard::add(&situation, &mut choices);
    let mut guard_warnings = Vec::new();
    let guards_of_base = edited
        .map(|base| base.enforce_guards(&mut choices, &mut guard_warnings))
        .unwrap_or_default();
    let probes = probe::plan(&situation, &mut choices);
    choices.close();
    warnings.extend(add::misplaced_secrets(&situation, &choices));

    let (mut cells, skipped) = choices.finish();
    // In place, since a copy of a large plan takes megabytes.
    cells.splice(0..0, guards_of_base);
    cells.extend(probes);
    guard_warnings.extend(guard::missing_amd_build(&situation, &cells));
    let facts = PlanFacts {
        cut_for_draft: situation.is_cut_for_draft(),
        guard_warning: !guard_warnings.is_empty(),
        fail_fast: definition
            .triggers
            .of(&situation.event)
            .is_some_and(|trigger| trigger.fail_fast),
        reads: Reads::of(definition, base.map(|base| &*base.0)),
    };
    warnings.extend(guard_warnings);
    warnings.extend(report.warnings().map(ToString::to_string));
    Plan {
        code: situation.code,
        cells,
        skipped,
        warnings,
        facts,
    }
}

/// The ids of the cells that stand for these units. A need that does not run, as one of an `always` job may not, has none.
fn ids_of<'a>(units: &[usize], ids: impl Fn(usize) -> Option<&'a Vec<CellId>>) -> Vec<CellId> {
    units
        .iter()
        .filter_map(|unit| ids(*unit))
        .flatten()
        .cloned()
        .collect()
}

/// One cell for each id, which differ only in their shard.
fn shards(whole: Cell, ids: &[CellId]) -> impl Iterator<Item = Cell> {
    std::iter::repeat_n(whole, ids.len())
        .zip(ids)
        .zip(1..)
        .map(|((mut cell, id), shard)| {
            cell.id = id.clone();
            cell.shard = (ids.len() > 1).then_some(shard);
            environment::identify(&mut cell.spec.env, id, shard, ids.len());
            cell
        })
}
