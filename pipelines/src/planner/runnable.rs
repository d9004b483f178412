//! What can run on this branch and event, whoever asks for it.

use std::cmp::Reverse;

use super::Situation;
use crate::expand::{RuledOut, Terms, Unit, each_or_none};
use crate::pipeline::{Definition, Feature};
use crate::text::some_of;
use crate::{Context, Selector, SkipKind};

pub(super) struct Runnable<'a> {
    pub(super) definition: &'a Definition,
    pub(super) context: &'a Context,
    /// One for each unit.
    pub(super) states: Vec<UnitState>,
    /// [`Definition::repeatable_jobs`].
    pub(super) repeatable_jobs: Vec<bool>,
    /// [`Definition::fixed_path_jobs`].
    pub(super) fixed_path_jobs: Vec<bool>,
}

#[derive(Default)]
pub(super) struct UnitState {
    /// The targets that are not ruled out.
    pub(super) targets: Vec<usize>,
    /// The others, with the reason for each.
    pub(super) dropped: Vec<(Option<usize>, RuledOut)>,
    pub(super) ruled_out: Option<RuledOut>,
    pub(super) needs: Vec<usize>,
    pub(super) features: Vec<usize>,
    /// Those that change the cell without skipping it.
    pub(super) workarounds: Vec<usize>,
}

/// Where jobs with `deploy: true` can run.
#[derive(Clone, Copy)]
pub(super) enum Deploys<'a> {
    Never,
    /// Where their `when` holds.
    In(&'a Situation<'a>),
}

impl<'a> Deploys<'a> {
    pub(super) fn of(situation: &'a Situation<'a>) -> Self {
        if situation.context.may_deploy {
            Self::In(situation)
        } else {
            Self::Never
        }
    }

    /// Rules out a deploy job's unit, unless it belongs to this run.
    fn ruling(self, unit: &Unit) -> Option<RuledOut> {
        let why = match self {
            Self::Never => {
                "a deploy job never runs in a baseline, a bisection or for a fork".to_owned()
            }
            Self::In(situation) => {
                let unmet = situation
                    .outcome_for(unit)
                    .filter(|outcome| !outcome.holds)?;
                format!(
                    "a deploy job runs only where its `when` is met: {}",
                    unmet.why
                )
            }
        };
        Some(RuledOut {
            kind: SkipKind::Unsupported,
            why,
        })
    }
}

impl<'a> Runnable<'a> {
    pub(super) fn new(
        definition: &'a Definition,
        context: &'a Context,
        deploys: Deploys<'_>,
        warnings: &mut Vec<String>,
    ) -> Self {
        let mut runnable = Self::rule_out(definition, context, deploys, true);
        for (index, feature) in definition.features.iter().enumerate() {
            let units = runnable.units_for(feature);
            if units.is_empty() {
                let (name, one_of) = (&feature.name, &feature.one_of);
                warnings.push(format!(
                    "the feature {name} is on in no cell: no target that matches `{one_of}` can run"
                ));
            }
            units
                .into_iter()
                .for_each(|unit| runnable.states[unit].features.push(index));
        }
        runnable
    }

    /// The same cells, with the same features, as they would be if there were no workarounds. No deploy job
    /// is among them, since a probe would make it act twice.
    pub(super) fn without_workarounds(&self) -> Self {
        let mut bare = Self::rule_out(self.definition, self.context, Deploys::Never, false);
        bare.states
            .iter_mut()
            .zip(&self.states)
            .for_each(|(bare, state)| bare.features.clone_from(&state.features));
        bare
    }

    /// The units that are not ruled out.
    pub(super) fn live(&self) -> impl DoubleEndedIterator<Item = usize> + Clone + use<'_> {
        (0..self.states.len()).filter(|unit| self.is_live(*unit))
    }

    pub(super) fn is_live(&self, unit: usize) -> bool {
        self.states[unit].ruled_out.is_none()
    }

    /// The needs that the unit cannot run without.
    pub(super) fn firm_needs(&self, unit: usize) -> &[usize] {
        if self.definition.runs_always(&self.definition.units[unit]) {
            &[]
        } else {
            &self.states[unit].needs
        }
    }

    pub(super) fn matches(&self, selector: &Selector, unit: usize) -> bool {
        self.definition.matches(
            selector,
            &self.definition.units[unit],
            &self.states[unit].targets,
        )
    }

    pub(super) fn archs(&self, unit: usize) -> impl Iterator<Item = &'a str> {
        let definition = self.definition;
        self.states[unit]
            .targets
            .iter()
            .map(move |target| definition.arch_of(*target).name.as_str())
    }

    fn rule_out(
        definition: &'a Definition,
        context: &'a Context,
        deploys: Deploys<'_>,
        workarounds: bool,
    ) -> Self {
        let terms = Terms {
            branch: context.on_branch().or(context.tag_branch.as_deref()),
            workarounds,
        };
        let mut runnable = Self {
            definition,
            context,
            states: Vec::with_capacity(definition.units.len()),
            repeatable_jobs: definition.repeatable_jobs(),
            fixed_path_jobs: definition.fixed_path_jobs(),
        };
        for unit in &definition.units {
            let mut state = UnitState::default();
            for target in each_or_none(&unit.targets) {
                match definition.ruling(unit, target, terms) {
                    Some(ruling) => state.dropped.push((target, ruling)),
                    None => state.targets.extend(target),
                }
            }
            if state.targets.is_empty() {
                state.ruled_out = joined(&state.dropped);
            }
            if state.ruled_out.is_none() && definition.is_deploy(unit) {
                state.ruled_out = deploys.ruling(unit);
            }
            if state.ruled_out.is_none() {
                state.ruled_out = runnable.link(unit, &mut state).err();
            }
            if workarounds {
                let rules = definition.workarounds.iter().enumerate();
                let applying = rules.filter(|(_, rule)| {
                    !rule.skip && definition.matches(&rule.cells, unit, &state.targets)
                });
                state.workarounds = applying.map(|(index, _)| index).collect();
            }
            runnable.states.push(state);
        }
        runnable
    }

    /// Keeps what remains of each need, and fails if one has nothing left.
    fn link(&self, unit: &Unit, state: &mut UnitState) -> Result<(), RuledOut> {
        let definition = self.definition;
        for (need, answers) in definition.needs_of(unit).iter().zip(&unit.needs) {
            let remains = |other: &usize| {
                let built = (&definition.units[*other], &self.states[*other].targets[..]);
                self.is_live(*other)
                    && need
                        .cells
                        .as_ref()
                        .is_none_or(|cells| self.matches(cells, *other))
                    && (!need.agreement.arch
                        || definition.share_an_architecture((unit, &state.targets), built))
            };
            let remaining: Vec<usize> = answers.iter().copied().filter(remains).collect();
            if remaining.is_empty() && !definition.runs_always(unit) {
                return Err(RuledOut {
                    kind: SkipKind::Needs,
                    why: self.explain_need(unit, &need.job, answers),
                });
            }
            state.needs.extend(remaining);
        }
        state.needs.sort_unstable();
        state.needs.dedup();
        Ok(())
    }

    fn explain_need(&self, unit: &Unit, job: &str, answers: &[usize]) -> String {
        let Some(&first) = answers.first() else {
            return format!("needs {job}, which has no cell for it");
        };
        let (id, state) = (&self.definition.units[first].id, &self.states[first]);
        let own = state
            .dropped
            .iter()
            .find(|(target, _)| target.is_some_and(|it| unit.targets.contains(&it)));
        match state.ruled_out.as_ref().or(own.map(|(_, ruling)| ruling)) {
            Some(ruling) if ruling.kind == SkipKind::Needs => {
                format!("needs {id}, whose own needs are ruled out")
            }
            Some(ruling) if self.is_live(first) => {
                format!("needs {id}, which leaves it out: {}", ruling.why)
            }
            Some(ruling) => format!("needs {id}, which is ruled out: {}", ruling.why),
            None => format!("needs {id}, which builds none of the architectures asked for"),
        }
    }

    /// The matching units of one target: of the first vendor with any, the newest toolkit, then the first architecture.
    fn units_for(&self, feature: &Feature) -> Vec<usize> {
        let definition = self.definition;
        let pairs = self.live().flat_map(|unit| {
            self.states[unit]
                .targets
                .iter()
                .map(move |target| (unit, *target))
        });
        let matching = pairs.filter(|&(unit, target)| {
            !definition.arch_of(target).build_only
                && definition.matches(&feature.one_of, &definition.units[unit], &[target])
        });
        let matching: Vec<(usize, usize)> = matching.collect();
        let rank = |target: &usize| {
            (
                definition.targets[*target].vendor,
                Reverse(definition.toolkit_of(*target)),
                *target,
            )
        };
        let chosen = matching.iter().map(|(_, target)| *target).min_by_key(rank);
        matching
            .into_iter()
            .filter(|(_, target)| Some(*target) == chosen)
            .map(|(unit, _)| unit)
            .collect()
    }
}

/// One ruling for a cell whose architectures were each ruled out.
fn joined(dropped: &[(Option<usize>, RuledOut)]) -> Option<RuledOut> {
    let kind = dropped.iter().map(|(_, ruling)| ruling.kind).min()?;
    let mut reasons: Vec<&str> = dropped
        .iter()
        .map(|(_, ruling)| ruling.why.as_str())
        .collect();
    reasons.dedup();
    Some(RuledOut {
        kind,
        why: some_of(reasons),
    })
}
