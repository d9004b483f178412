//! The row that heads a named step, and stands for all of it when it is folded.

use std::ops::RangeInclusive;

use maud::{Markup, html};
use weft_model::steps::StepEnd;
use weft_protocol::AttemptId;

use super::{Query, Window, list_of};
use crate::links;
use crate::ui::{self, Icon};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Step {
    /// Counted from 1.
    pub number: u32,
    pub name: String,
    /// The line that starts it.
    pub line: u64,
    /// The line that ends it, and what that says.
    pub end: Option<(u64, StepEnd)>,
}

impl Step {
    /// Only a step that passed can be folded.
    pub fn foldable_lines(&self) -> Option<RangeInclusive<u64>> {
        let (last, _) = self.end.as_ref().filter(|(_, end)| end.has_passed())?;
        Some(self.line..=*last)
    }
}

impl Window {
    pub(super) fn step_at(&self, line: u64) -> Option<&Step> {
        let found = self.steps.binary_search_by_key(&line, |step| step.line);
        self.steps.get(found.ok()?)
    }

    /// The last line that the row of `line` stands for.
    pub(super) fn end_of_row(&self, line: u64) -> u64 {
        let closed = self
            .step_at(line)
            .filter(|step| !self.open.contains(&step.number));
        closed
            .and_then(Step::foldable_lines)
            .map_or(line, |lines| *lines.end())
    }

    pub(super) fn running_step(&self) -> Option<&Step> {
        self.steps
            .last()
            .filter(|step| self.growing && step.end.is_none())
    }

    /// Rises whenever a step's heading changes.
    pub(super) fn steps_ended(&self) -> usize {
        self.steps.len() - usize::from(self.running_step().is_some())
    }
}

pub(super) fn heading(attempt: AttemptId, window: &Window, step: &Step) -> Markup {
    let Some(((_, end), lines)) = step.end.as_ref().zip(step.foldable_lines()) else {
        let (icon, state) = match &step.end {
            Some((_, end)) => (Icon::Cross, end.to_string()),
            None if window.running_step() == Some(step) => (Icon::Spinner, "running".to_owned()),
            None => (Icon::Question, "its end is not in the log".to_owned()),
        };
        return html! { span.step.failed[step.end.is_some()] { (icon) b { (step.name) } " " small { (state) } } };
    };
    let mut open = window.open.clone();
    let is_open = !open.insert(step.number);
    if is_open {
        open.remove(&step.number);
    }
    let toggled = Query {
        near: Some(step.line),
        open: list_of(&open),
        ..Query::default()
    };
    let printed = (lines.end() - lines.start()).saturating_sub(1);
    html! {
        a.step.passed href={ (links::with_query("", &toggled)) "&attempt=" (attempt) "#L" (step.line) }
            aria-expanded=(is_open) data-step=(step.number) {
            (Icon::Check) b { (step.name) } " "
            small { (end.to_string()) ", " (ui::count(printed as usize, "line")) }
        }
    }
}
