//! Selects by `ignore`, the trigger, and the vendor's and the job's `when`.

use super::{Choices, Runnable, Situation};
use crate::pipeline::Trigger;
use crate::text::clipped;

pub(super) fn select(situation: &Situation<'_>, choices: &mut Choices<'_>) {
    let (runnable, selection) = (choices.runnable, Selection::new(situation));
    for unit in runnable.live() {
        let choice = &mut choices.units[unit];
        match selection.judge(runnable, unit) {
            Ok(why) => (choice.skip, choice.why) = (None, why),
            Err(Left { why, declined }) => (choice.why, choice.declined) = (why, declined),
        }
    }
}

pub(super) struct Selection<'a> {
    situation: &'a Situation<'a>,
    trigger: Result<&'a Trigger, String>,
    ignored: bool,
    outside_trigger: String,
    unconditional: String,
}

/// Why a unit is left out, and whether `ignore` or its job's `when` did it.
pub(super) struct Left {
    why: String,
    declined: bool,
}

impl<'a> Selection<'a> {
    pub(super) fn new(situation: &'a Situation<'a>) -> Self {
        let (trigger, noun) = (situation.trigger(), situation.noun());
        let cells = trigger
            .as_ref()
            .ok()
            .and_then(|trigger| trigger.cells.as_ref());
        Self {
            situation,
            outside_trigger: cells
                .map(|cells| clipped(format!("each {noun} runs only `{cells}`")))
                .unwrap_or_default(),
            unconditional: format!("the job runs on every {noun}"),
            ignored: situation.is_ignored(),
            trigger,
        }
    }

    pub(super) fn judge(&self, runnable: &Runnable<'_>, index: usize) -> Result<String, Left> {
        let (definition, situation) = (runnable.definition, self.situation);
        let unit = &definition.units[index];
        if definition.is_on_request(unit) {
            let job = &definition.jobs[unit.job].name;
            return Err(Left {
                why: format!("the job runs only on request, as by `job={job}`"),
                declined: true,
            });
        }
        let own = situation.outcome_for(unit);
        if self.ignored && !own.is_some_and(|outcome| outcome.by_paths) {
            return Err(Left {
                why: "the change is made only of ignored files".to_owned(),
                declined: true,
            });
        }
        if let Some(outcome) = own.filter(|outcome| !outcome.holds) {
            return Err(Left {
                why: format!("the job's `when` is not met: {}", outcome.why),
                declined: true,
            });
        }
        let left = |why| Left {
            why,
            declined: false,
        };
        let trigger = self.trigger.clone().map_err(left)?;
        if trigger
            .cells
            .as_ref()
            .is_some_and(|cells| !situation.is_blind() && !runnable.matches(cells, index))
        {
            return Err(left(self.outside_trigger.clone()));
        }
        let vendor = definition.vendor_of_unit(unit);
        let shared =
            vendor.and_then(|listed| Some((listed.name(), situation.outcome(listed.when?))));
        if let Some((vendor, outcome)) = shared.filter(|(_, outcome)| !outcome.holds) {
            return Err(left(format!(
                "the `when` of targets.{vendor} is not met: {}",
                outcome.why
            )));
        }
        let outcomes = own.into_iter().chain(shared.map(|(_, outcome)| outcome));
        let mut reasons: Vec<&str> = outcomes
            .map(|outcome| outcome.why.as_str())
            .filter(|why| !why.is_empty())
            .collect();
        reasons.dedup();
        Ok(if reasons.is_empty() {
            self.unconditional.clone()
        } else {
            reasons.join(", and ")
        })
    }
}
