//! What the release branch's own commits say that it holds.

use std::cell::OnceCell;

use super::choose::Unit;
use super::log::{Commit, Log};
use super::message::Identity;
use super::{Picker, Route};

pub(super) struct Branch<'a> {
    log: Log,
    route: &'a Route,
    /// For each commit. Reverts of reverts would otherwise be followed again for every way to reach them.
    reverted: Vec<OnceCell<bool>>,
}

impl<'a> Branch<'a> {
    pub(super) fn new(log: Log, route: &'a Route) -> Self {
        Self {
            reverted: vec![OnceCell::new(); log.commits().len()],
            log,
            route,
        }
    }

    pub(super) fn log(&self) -> &Log {
        &self.log
    }

    /// The unreverted commit that brought `unit`, or else the last of `parts` if each of them came by itself.
    pub(super) fn carrier(&self, unit: &Unit, parts: &[&Commit]) -> Option<&Commit> {
        let project = self.route.project();
        let whole = unit.identity(project);
        let is_recorded = |commit: &Commit| {
            self.route
                .recorded
                .iter()
                .any(|record| record.carrier == commit.id && record.source == unit.last.id)
        };
        let is_copy = |commit: &Commit| !unit.is_several() && commit.is_copy_of(&unit.last);
        let by_part = |part: &&Commit| {
            let identity = Identity {
                pr: unit.source.pr,
                ..part.identity(project)
            };
            self.standing(&identity, |commit| {
                commit.is_copy_of(part) || commit.message.carries(&identity)
            })
        };
        self.standing(&whole, |commit| {
            is_recorded(commit) || is_copy(commit) || commit.message.carries(&whole)
        })
        .or_else(|| parts.iter().map(by_part).collect::<Option<Vec<_>>>()?.pop())
    }

    fn standing(&self, change: &Identity, carries: impl Fn(&Commit) -> bool) -> Option<&Commit> {
        let stands = |at: usize| !self.is_undone(change, at + 1) && !self.is_reverted(at);
        let mut commits = self.log.commits().iter().enumerate().rev();
        commits
            .find(|(at, commit)| carries(commit) && stands(*at))
            .map(|(_, commit)| commit)
    }

    /// Whether a commit at `start` or later reverts `change`, and is not itself reverted.
    pub(super) fn is_undone(&self, change: &Identity, start: usize) -> bool {
        let mut later = self.log.commits().iter().enumerate().skip(start).rev();
        later.any(|(at, commit)| commit.message.reverts(change) && !self.is_reverted(at))
    }

    fn is_reverted(&self, at: usize) -> bool {
        let identity = || self.log.commits()[at].identity(self.route.project());
        *self.reverted[at].get_or_init(|| self.is_undone(&identity(), at + 1))
    }
}

impl Picker<'_> {
    /// The commits that could be picked one by one in place of `unit`.
    pub(super) fn parts<'u>(&'u self, unit: &'u Unit) -> Vec<&'u Commit> {
        if unit.is_several() {
            return unit.commits().collect();
        }
        self.source
            .brought_by(&unit.last)
            .iter()
            .filter(|commit| commit.parents.len() == 1)
            .collect()
    }

    /// Why history says that the branch has `unit`, if it does.
    pub(super) fn claim(&self, unit: &Unit) -> Option<String> {
        let onto = &self.route.onto.name;
        if let Some(carrier) = self.branch.carrier(unit, &self.parts(unit)) {
            return Some(format!(
                "{onto} got it in {} ({})",
                carrier.id.short(),
                carrier.message.subject
            ));
        }
        let is_shared = self.source.position(&unit.last.id).is_none();
        let stands = || {
            !self
                .branch
                .is_undone(&unit.identity(self.route.project()), 0)
        };
        (is_shared && stands()).then(|| format!("it is part of the history of {onto}"))
    }
}
