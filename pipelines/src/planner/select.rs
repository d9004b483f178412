//! Step 3: selects by `ignore`, the trigger, and the vendor's and the job's `when`.

use super::{Choices, Ground, Occasion};
use crate::pipeline::Trigger;
use crate::text::clipped;

pub(super) fn select(occasion: &Occasion<'_>, choices: &mut Choices<'_>) {
    let (ground, selection) = (choices.ground, Selection::new(occasion));
    for unit in ground.live() {
        let choice = &mut choices.units[unit];
        match selection.judge(ground, unit) {
            Ok(why) => (choice.skip, choice.why) = (None, why),
            Err(Left { why, declined }) => (choice.why, choice.declined) = (why, declined),
        }
    }
}

pub(super) struct Selection<'a> {
    occasion: &'a Occasion<'a>,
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
    pub(super) fn new(occasion: &'a Occasion<'a>) -> Self {
        let (trigger, noun) = (occasion.trigger(), occasion.noun());
        let cells = trigger.as_ref().ok().and_then(|trigger| trigger.cells.as_ref());
        Self {
            occasion,
            outside_trigger: cells.map(|cells| clipped(format!("each {noun} runs only `{cells}`"))).unwrap_or_default(),
            unconditional: format!("the job runs on every {noun}"),
            ignored: occasion.is_ignored(),
            trigger,
        }
    }

    pub(super) fn judge(&self, ground: &Ground<'_>, index: usize) -> Result<String, Left> {
        let (definition, occasion) = (ground.definition, self.occasion);
        let unit = &definition.units[index];
        let own = definition.setting(unit, |settings| settings.when).map(|when| occasion.verdict(when));
        if self.ignored && !own.is_some_and(|verdict| verdict.by_paths) {
            return Err(Left { why: "the change is made only of ignored files".to_owned(), declined: true });
        }
        if let Some(verdict) = own.filter(|verdict| !verdict.holds) {
            return Err(Left { why: format!("the job's `when` is not met: {}", verdict.why), declined: true });
        }
        let left = |why| Left { why, declined: false };
        let trigger = self.trigger.clone().map_err(left)?;
        if trigger.cells.as_ref().is_some_and(|cells| !occasion.is_blind() && !ground.matches(cells, index)) {
            return Err(left(self.outside_trigger.clone()));
        }
        let vendor = unit.targets.first().map(|target| definition.vendor_of(*target));
        let shared = vendor.and_then(|listed| Some((listed.vendor, occasion.verdict(listed.when?))));
        if let Some((vendor, verdict)) = shared.filter(|(_, verdict)| !verdict.holds) {
            return Err(left(format!("the `when` of targets.{vendor} is not met: {}", verdict.why)));
        }
        let verdicts = own.into_iter().chain(shared.map(|(_, verdict)| verdict));
        let mut reasons: Vec<&str> =
            verdicts.map(|verdict| verdict.why.as_str()).filter(|why| !why.is_empty()).collect();
        reasons.dedup();
        Ok(if reasons.is_empty() { self.unconditional.clone() } else { reasons.join(", and ") })
    }
}
