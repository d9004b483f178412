//! The events that start runs, and the branches that are releases.

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use croner::Cron;

use super::{ManualInput, Template};
use crate::glob::Globs;
use crate::{Event, Selector};

#[derive(Debug, Default)]
pub(crate) struct Triggers {
    /// By name; one that is turned off is missing.
    pub(crate) on: BTreeMap<&'static str, Trigger>,
    pub(crate) skips_drafts: bool,
    pub(crate) narrows_pushes: bool,
    pub(crate) push_branches: Option<Globs>,
    pub(crate) tag_names: Option<Globs>,
    pub(crate) inputs: Vec<ManualInput>,
    pub(crate) schedules: Vec<Schedule>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Trigger {
    pub(crate) cells: Option<Selector>,
    pub(crate) cover: Cover,
    pub(crate) fail_fast: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub(crate) enum Cover {
    #[default]
    All,
    Pairs,
    Each,
}

#[derive(Clone, Debug)]
pub struct Schedule {
    pub name: String,
    pub(crate) cron: Cron,
    pub(crate) branches: Option<Globs>,
    pub(crate) trigger: Trigger,
}

#[derive(Debug)]
pub(crate) struct Releases {
    pub(crate) branches: Globs,
    pub(crate) label: Option<Template>,
    pub(crate) blocker_label: Option<String>,
}

impl Triggers {
    pub(crate) fn of(&self, event: &Event) -> Option<&Trigger> {
        match event {
            Event::Schedule(_) => self.schedule(event).map(|schedule| &schedule.trigger),
            _ => self.on.get(event.trigger()),
        }
    }

    pub(crate) fn schedule(&self, event: &Event) -> Option<&Schedule> {
        let Event::Schedule(name) = event else {
            return None;
        };
        self.schedules
            .iter()
            .find(|schedule| name.as_ref().is_none_or(|name| *name == schedule.name))
    }
}

impl Schedule {
    pub fn applies_to(&self, branch: &str, default_branch: &str) -> bool {
        self.branches
            .as_ref()
            .map_or(branch == default_branch, |branches| {
                branches.matches(branch)
            })
    }

    /// The first due time that is later than `time`.
    pub fn next_after(&self, time: DateTime<Utc>) -> Option<DateTime<Utc>> {
        let whole_seconds = DateTime::from_timestamp(time.timestamp(), 0)?;
        self.cron.find_next_occurrence(&whole_seconds, false).ok()
    }
}

impl Releases {
    pub(crate) fn label_of(&self, branch: &str) -> Option<String> {
        let pattern = self
            .branches
            .matches(branch)
            .then(|| self.branches.deciding(branch).unwrap_or("*"))?;
        let version = starred(pattern, branch).unwrap_or(branch);
        Some(self.label.as_ref().map_or_else(
            || format!("release:{version}"),
            |label| label.render(|_| version),
        ))
    }
}

/// The part of `branch` that the pattern's wildcards matched, from the first to the last.
fn starred<'a>(pattern: &str, branch: &'a str) -> Option<&'a str> {
    let start = &pattern[..pattern.find(['*', '?', '[', '{'])?];
    let end = &pattern[pattern.rfind(['*', '?', ']', '}'])? + 1..];
    branch.strip_prefix(start)?.strip_suffix(end)
}
