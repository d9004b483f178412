//! How each cell and each architecture stands on a branch's tip.

use std::collections::{HashMap, HashSet};

use itertools::Itertools;
use weft_model::rollup;
use weft_pipelines::{BranchTarget, Cell, CellId, Version};
use weft_protocol::{ArchSupport, CellStatus, Exclusion, Readiness, ReleaseCell, RunId, SkipsOf};

use super::evidence::{BranchResults, Outcome};
use crate::platform::text;

/// The most jobs that one exclusion names in words.
const MOST_JOBS: usize = 10;

/// A planned cell, and how it stands on the tip.
pub(super) struct CellReadiness {
    pub cell: Cell,
    pub standing: ReleaseCell,
    declared: bool,
    /// For a family target that passed, the chips that it ran on.
    ran_on: Vec<String>,
    /// The one asked for, and else the one that its runner had.
    toolkit: Option<Version>,
    /// If it passed on a GPU, how many tests it has, and how many of those it skipped.
    gpu_tests: i64,
    skipped_gpu_tests: i64,
}

/// The planned cells, and any other that a run on the tip required, such as one that only a push selects.
pub(super) fn cells(mut planned: Vec<Cell>, evidence: &BranchResults) -> Vec<CellReadiness> {
    let on_tip: HashMap<&CellId, &Outcome> = evidence
        .on_tip
        .iter()
        .map(|outcome| (&outcome.cell.id, outcome))
        .collect();
    let known: HashSet<CellId> = planned.iter().map(|cell| cell.id.without_shard()).collect();
    let others = evidence.on_tip.iter().map(|outcome| &outcome.cell);
    planned.extend(
        others
            .filter(|cell| cell.required && !known.contains(&cell.id.without_shard()))
            .cloned(),
    );

    let mut failing = HashSet::new();
    let judge = |cell: Cell| {
        let outcome = on_tip.get(&cell.id).copied();
        let (state, why, run) = state_of(
            &cell,
            outcome,
            evidence,
            cell.needs.iter().any(|need| failing.contains(need)),
        );
        if state == Readiness::Failing {
            failing.insert(cell.id.clone());
        }
        let on_gpu = outcome.filter(|_| state == Readiness::Tested);
        let counted = outcome.filter(|it| SkipsOf::GpuPass.includes(&cell, it.status));
        CellReadiness {
            standing: ReleaseCell {
                id: cell.id.clone(),
                state,
                why,
                run,
                attempt: outcome
                    .and_then(|it| it.attempt)
                    .filter(|_| state.has_passed()),
                has_artifacts: !cell.spec.artifacts.is_empty(),
                running: state.lacks_result() && outcome.is_some_and(|it| !it.status.is_finished()),
            },
            ran_on: on_gpu.map(|it| it.ran_on.clone()).unwrap_or_default(),
            declared: on_gpu.is_some_and(|it| it.declared),
            gpu_tests: counted.map_or(0, |it| it.tests),
            skipped_gpu_tests: counted.map_or(0, |it| it.skipped_tests),
            toolkit: cell.toolkit.clone().or_else(|| outcome?.toolkit.clone()),
            cell,
        }
    };
    planned.into_iter().map(judge).collect()
}

/// How one cell stands on the tip, why, and the run that shows it.
fn state_of(
    cell: &Cell,
    outcome: Option<&Outcome>,
    evidence: &BranchResults,
    need_fails: bool,
) -> (Readiness, String, Option<RunId>) {
    let run = outcome.map(|outcome| outcome.run);
    // In another deal, the same shard has other items than those that were waived.
    let is_waived_here = outcome.is_some_and(|outcome| outcome.status == CellStatus::Waived);
    let has_fixed_work = cell.spec.split.is_none() || cell.shard.is_none();
    let waiver = evidence.waivers.get(&cell.id);
    match (outcome, waiver.filter(|_| has_fixed_work || is_waived_here)) {
        (Some(outcome), _) if outcome.status == CellStatus::Passed => {
            let state = if cell.spec.gpus > 0 {
                Readiness::Tested
            } else {
                Readiness::BuiltOnly
            };
            return (state, format!("passed in run {}", outcome.run), run);
        }
        (_, Some(waiver)) => return (Readiness::Waived, waiver.to_string(), run),
        (Some(outcome), _)
            if outcome.status.is_script_failure()
                || (outcome.status == CellStatus::Blocked && need_fails) =>
        {
            return (
                Readiness::Failing,
                format!("{} (run {})", outcome.why, outcome.run),
                run,
            );
        }
        _ => {}
    }
    let tip = match outcome {
        Some(outcome) if outcome.status.is_finished() => {
            format!(
                "run {} gave no result on the tip: {}",
                outcome.run, outcome.why
            )
        }
        Some(outcome) => format!("it is {} in run {}", outcome.status, outcome.run),
        None => "it has not run on the tip".to_owned(),
    };
    match evidence.earlier.get(&cell.id.without_shard()) {
        Some(earlier) => {
            let result = if earlier.passed { "passed" } else { "failed" };
            (
                Readiness::Stale,
                format!("it {result} on {}, and {tip}", earlier.commit.short()),
                run.or(Some(earlier.run)),
            )
        }
        None => (Readiness::NeverRun, tip, run),
    }
}

/// One architecture with one toolkit.
struct Pair {
    toolkit: Option<Version>,
    state: Readiness,
    why: String,
    run: Option<RunId>,
    declared: bool,
    /// None of its cells is required.
    is_optional: bool,
    is_running: bool,
    /// Says how many tests were skipped in its passes on a GPU, if any were.
    skipped: Option<String>,
}

/// How each architecture stands on each system, over all of its toolkits.
pub(super) fn archs(targets: &[BranchTarget], cells: &[CellReadiness]) -> Vec<ArchSupport> {
    let mut by_target: HashMap<_, Vec<&CellReadiness>> = HashMap::new();
    for planned_cell in cells {
        for arch in &planned_cell.cell.archs {
            by_target
                .entry((
                    arch.as_str(),
                    planned_cell.cell.spec.os.as_str(),
                    planned_cell.cell.toolkit.as_ref(),
                ))
                .or_default()
                .push(planned_cell);
        }
    }
    let cells_of = |target: &BranchTarget| {
        by_target
            .get(&(
                target.arch.as_str(),
                target.os.as_str(),
                target.toolkit.as_ref(),
            ))
            .cloned()
            .unwrap_or_default()
    };
    let support = |targets: &[BranchTarget]| {
        let pairs: Vec<Pair> = targets
            .iter()
            .map(|target| pair(target, cells_of(target)))
            .collect();
        let worst = pairs.iter().min_by_key(|pair| pair.state)?;
        let (tested, others): (Vec<&Pair>, Vec<&Pair>) = pairs
            .iter()
            .partition(|pair| pair.state == Readiness::Tested);
        let mut toolkits: Vec<Version> = tested
            .iter()
            .filter_map(|pair| pair.toolkit.clone())
            .collect();
        toolkits.sort();
        Some(ArchSupport {
            vendor: targets[0].vendor,
            arch: targets[0].arch.clone(),
            os: targets[0].os.clone(),
            state: worst.state,
            why: worst.why.clone(),
            run: worst.run,
            minimum: toolkits.first().cloned(),
            toolkits,
            proved: is_proved(targets.iter().map(cells_of)),
            declared: tested.iter().any(|pair| pair.declared),
            ran_on: targets
                .iter()
                .flat_map(cells_of)
                .flat_map(|planned_cell| planned_cell.ran_on.clone())
                .sorted()
                .dedup()
                .collect(),
            exclusions: [exclusions(&others), gaps(targets, &pairs), skips(&pairs)].concat(),
            optional: pairs
                .iter()
                .all(|pair| pair.is_optional || pair.state != worst.state),
            running: worst.is_running,
        })
    };
    targets
        .chunk_by(|one, next| (&one.arch, &one.os) == (&next.arch, &next.os))
        .filter_map(support)
        .collect()
}

/// Whether some of an architecture's targets have a pass, and each of those has one that proves it.
fn is_proved<'a>(targets: impl Iterator<Item = Vec<&'a CellReadiness>>) -> bool {
    let proofs = targets.filter_map(|cells| {
        let passed = cells
            .into_iter()
            .filter(|cell| cell.standing.state.has_passed());
        passed.map(|passed| passed.cell.proves_its_archs()).max()
    });
    proofs.min() == Some(true)
}

/// How one target stands: as the worst of the cells that decide it.
fn pair(target: &BranchTarget, cells: Vec<&CellReadiness>) -> Pair {
    let cells = rollup::deciding(
        cells,
        |planned_cell| planned_cell.cell.required,
        |planned_cell| planned_cell.standing.state == Readiness::Tested,
    );
    let declared = cells.iter().any(|planned_cell| planned_cell.declared);
    let Some(worst) = cells
        .iter()
        .min_by_key(|planned_cell| planned_cell.standing.state)
    else {
        let state = if target.ruled_out.is_some() {
            Readiness::Unsupported
        } else {
            Readiness::NeverRun
        };
        let why = target
            .ruled_out
            .clone()
            .unwrap_or_else(|| "no job runs on it on this branch".to_owned());
        return Pair {
            toolkit: target.toolkit.clone(),
            state,
            why,
            run: None,
            declared,
            is_optional: false,
            is_running: false,
            skipped: None,
        };
    };
    let ReleaseCell {
        id,
        state,
        why,
        run,
        running,
        ..
    } = &worst.standing;
    let why = match state {
        Readiness::Tested => format!("{} passed", text::count(cells.len(), "cell")),
        Readiness::BuiltOnly if target.is_build_only => "marked build_only".to_owned(),
        Readiness::BuiltOnly => target
            .ruled_out
            .clone()
            .unwrap_or_else(|| "no cell passed on a GPU".to_owned()),
        Readiness::Failing | Readiness::Waived => format!("{id}: {why}"),
        _ => why.clone(),
    };
    let tests: i64 = cells.iter().map(|it| it.gpu_tests).sum();
    let skipped: i64 = cells.iter().map(|it| it.skipped_gpu_tests).sum();
    Pair {
        toolkit: worst.toolkit.clone(),
        state: *state,
        why,
        run: *run,
        declared,
        is_optional: cells.iter().all(|planned_cell| !planned_cell.cell.required),
        is_running: *running,
        skipped: (skipped > 0).then(|| format!("GPU cells skipped {skipped} of {tests} tests")),
    }
}

/// Gathers the toolkits that are left out for the same reason.
fn exclusions(pairs: &[&Pair]) -> Vec<Exclusion> {
    let mut exclusions: Vec<Exclusion> = Vec::new();
    for pair in pairs {
        let why = match pair.state {
            Readiness::Failing => format!("failing: {}", pair.why),
            Readiness::NeverRun | Readiness::Stale => format!("not tested: {}", pair.why),
            Readiness::BuiltOnly => format!("built, not run: {}", pair.why),
            _ => pair.why.clone(),
        };
        match exclusions.iter_mut().find(|known| known.why == why) {
            Some(known) => known.toolkits.extend(pair.toolkit.clone()),
            None => exclusions.push(Exclusion {
                toolkits: pair.toolkit.iter().cloned().collect(),
                why,
                state: Some(pair.state),
                reason: pair.why.clone(),
                jobs: Vec::new(),
            }),
        }
    }
    exclusions
}

/// The jobs and tests that rules take from an architecture, less what `pairs` give as their own reasons.
fn gaps(targets: &[BranchTarget], pairs: &[Pair]) -> Vec<Exclusion> {
    let mut found: Vec<Exclusion> = Vec::new();
    for (target, pair) in targets.iter().zip(pairs) {
        let gaps = target.gaps.iter().filter(|gap| gap.why != pair.why);
        for reason in gaps.map(|gap| &gap.why).unique() {
            let gaps = target.gaps.iter().filter(|gap| gap.why == *reason);
            let names = gaps.clone().map(|gap| match gap.is_partial {
                true => format!("part of {}", gap.job),
                false => gap.job.clone(),
            });
            let why = format!("{}: {reason}", text::list(&names.collect_vec(), MOST_JOBS));
            match found.iter_mut().find(|known| known.why == why) {
                Some(known) => known.toolkits.extend(pair.toolkit.clone()),
                None => found.push(Exclusion {
                    toolkits: pair.toolkit.iter().cloned().collect(),
                    why,
                    state: None,
                    reason: reason.clone(),
                    jobs: gaps.map(|gap| gap.job.clone()).collect(),
                }),
            }
        }
    }
    found
}

/// Gathers the toolkits with which as many tests were skipped. These name no job, so they change no status: most suites
/// skip some tests on every GPU.
fn skips(pairs: &[Pair]) -> Vec<Exclusion> {
    let distinct = pairs
        .iter()
        .filter_map(|pair| pair.skipped.as_ref())
        .unique();
    let exclusion = |why: &String| {
        let alike = pairs
            .iter()
            .filter(|pair| pair.skipped.as_ref() == Some(why));
        Exclusion {
            toolkits: alike.filter_map(|pair| pair.toolkit.clone()).collect(),
            why: why.clone(),
            state: None,
            reason: why.clone(),
            jobs: Vec::new(),
        }
    };
    distinct.map(exclusion).collect()
}
