//! What the release branch's own commits say that it holds.

use std::cell::OnceCell;

use super::Route;
use super::choose::Unit;
use super::log::{Commit, Log};
use super::message::Identity;

pub(super) struct Branch<'a> {
    log: Log,
    route: &'a Route,
    /// For each commit, the position of the one that reverts it. Reverts of reverts would otherwise be followed again for
    /// every way to reach them.
    reverted: Vec<OnceCell<Option<usize>>>,
}

/// A pick, with the commits of the source branch that bear on how it is recognised.
pub(super) struct Sought<'a> {
    pub(super) unit: &'a Unit,
    /// The commits that could be picked one by one in its place.
    pub(super) parts: Vec<&'a Commit>,
    /// Its earlier landings, which were reverted and go by the same name.
    pub(super) namesakes: Vec<&'a Commit>,
}

/// The positions of the first and the last commit that brought a pick.
#[derive(Clone, Copy, Debug)]
pub(super) struct Carriers {
    pub(super) first: usize,
    pub(super) last: usize,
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

    /// The unreverted commit that brought the pick, or else those that brought each of its parts.
    pub(super) fn carriers(&self, sought: &Sought) -> Option<Carriers> {
        let repository = self.route.repository();
        let whole = sought.unit.identity(repository);
        if let Some(at) = self.standing(&whole, |commit| self.brings(commit, sought, &whole)) {
            return Some(Carriers {
                first: at,
                last: at,
            });
        }
        let by_part = |part: &&Commit| {
            let identity = Identity {
                pr: sought.unit.source.pr,
                ..part.identity(repository)
            };
            self.standing(&identity, |commit| {
                commit.is_copy_of(part) || commit.message.carries(&identity)
            })
        };
        let places: Vec<usize> = sought.parts.iter().map(by_part).collect::<Option<_>>()?;
        Some(Carriers {
            first: *places.iter().min()?,
            last: *places.iter().max()?,
        })
    }

    /// The position of the commit that took the pick off the branch after it had been brought.
    pub(super) fn remover(&self, sought: &Sought) -> Option<usize> {
        let whole = sought.unit.identity(self.route.repository());
        let mut commits = self.log.commits().iter();
        let at = commits.rposition(|commit| self.brings(commit, sought, &whole))?;
        self.revert_of(&whole, at + 1).or(self.revert_of_own(at))
    }

    fn brings(&self, commit: &Commit, sought: &Sought, whole: &Identity) -> bool {
        let Sought {
            unit, namesakes, ..
        } = sought;
        let mut records = self.route.recorded.iter();
        if records.any(|record| record.carrier == commit.id && record.source == unit.last.id) {
            return true;
        }
        let is_copy = !unit.is_several() && commit.is_copy_of(&unit.last);
        // Only its id tells a reland from a landing of the same name.
        let may_bring = |earlier: &&Commit| {
            let identity = earlier.identity(self.route.repository());
            commit.is_copy_of(earlier) || commit.message.carries(&identity)
        };
        (is_copy || commit.message.carries(whole))
            && (commit.message.has_id(&unit.last.id) || !namesakes.iter().any(may_bring))
    }

    fn standing(&self, change: &Identity, carries: impl Fn(&Commit) -> bool) -> Option<usize> {
        let stands = |at: usize| {
            self.revert_of(change, at + 1).is_none() && self.revert_of_own(at).is_none()
        };
        let commits = self.log.commits();
        (0..commits.len()).rfind(|at| carries(&commits[*at]) && stands(*at))
    }

    /// The position of a commit at `start` or later that reverts `change`, and is not itself reverted.
    pub(super) fn revert_of(&self, change: &Identity, start: usize) -> Option<usize> {
        let commits = self.log.commits();
        (start..commits.len())
            .rfind(|at| commits[*at].message.reverts(change) && self.revert_of_own(*at).is_none())
    }

    fn revert_of_own(&self, at: usize) -> Option<usize> {
        let identity = || self.log.commits()[at].identity(self.route.repository());
        *self.reverted[at].get_or_init(|| self.revert_of(&identity(), at + 1))
    }
}
