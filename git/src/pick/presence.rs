//! Whether history says that the branch has a pick, by the messages of both branches.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;

use super::branch::{Carriers, Sought};
use super::choose::Unit;
use super::log::Commit;
use super::message::Identity;
use super::{CommitRef, Picker};
use crate::Sha;

#[derive(Clone, Debug)]
pub(super) enum Presence {
    Absent,
    /// It was merged before the branches parted.
    Shared,
    Carried(Carriers),
    /// The branch had it, and this commit took it off again.
    Reverted(CommitRef),
}

/// What has been worked out about the source branch's reverts.
#[derive(Default)]
pub(super) struct Reverts {
    /// The positions of the commits whose messages speak of reverting.
    positions: OnceCell<Vec<usize>>,
    /// Reverts of reverts would otherwise be followed again for every way to reach them.
    presence: RefCell<HashMap<Sha, Presence>>,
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

    pub(super) fn sought<'u>(&'u self, unit: &'u Unit) -> Sought<'u> {
        let start = self.source.position(&unit.first().id).unwrap_or(0);
        let is_namesake = |commit: &&Commit| {
            let is_alike = (commit.pr.is_some() && commit.pr == unit.source.pr)
                || commit.is_copy_of(&unit.last);
            is_alike
                && self
                    .reverts_of(&commit.identity(self.route.repository()), &commit.id)
                    .any(|revert| self.source.position(&revert.id) < Some(start))
        };
        let earlier = &self.source.commits()[..start];
        Sought {
            unit,
            parts: self.parts(unit),
            namesakes: earlier.iter().filter(is_namesake).collect(),
        }
    }

    /// The source branch's commits after `last` that revert `change`.
    pub(super) fn reverts_of<'s>(
        &'s self,
        change: &'s Identity,
        last: &Sha,
    ) -> impl Iterator<Item = &'s Commit> + use<'s> {
        let commits = self.source.commits();
        let positions = self.reverts.positions.get_or_init(|| {
            let all = 0..commits.len();
            all.filter(|at| commits[*at].message.may_revert()).collect()
        });
        let start = self.source.position(last);
        let later = &positions[positions.partition_point(|at| Some(*at) <= start)..];
        let later = later.iter().map(move |at| &commits[*at]);
        later.filter(move |commit| commit.message.reverts(change))
    }

    pub(super) fn has(&self, unit: &Unit) -> bool {
        matches!(self.presence(unit), Presence::Shared | Presence::Carried(_))
    }

    pub(super) fn presence(&self, unit: &Unit) -> Presence {
        let identity = unit.identity(self.route.repository());
        let sought = self.sought(unit);
        let reverted = |at: usize| Presence::Reverted(self.branch.log().commits()[at].reference());
        let (presence, since) = match self.branch.carriers(&sought) {
            Some(carriers) => (Presence::Carried(carriers), carriers.last),
            None if self.source.position(&unit.last.id).is_some() => {
                return self
                    .branch
                    .remover(&sought)
                    .map_or(Presence::Absent, reverted);
            }
            None => match self.branch.revert_of(&identity, 0) {
                Some(at) => return reverted(at),
                None => (Presence::Shared, 0),
            },
        };
        // A squashed batch may hold the source's revert, and name it only by its number.
        let is_picked_since = |revert: &&Commit| matches!(self.presence_of_revert(revert), Presence::Carried(carriers) if carriers.last >= since);
        let mut reverts = self
            .reverts_of(&identity, &unit.last.id)
            .map(|revert| self.source.whole_of(revert));
        reverts
            .find(is_picked_since)
            .map_or(presence, |revert| Presence::Reverted(revert.reference()))
    }

    fn presence_of_revert(&self, revert: &Commit) -> Presence {
        if let Some(known) = self.reverts.presence.borrow().get(&revert.id) {
            return known.clone();
        }
        let presence = self.presence(&Unit::of(revert));
        let mut known = self.reverts.presence.borrow_mut();
        known.insert(revert.id.clone(), presence.clone());
        presence
    }

    /// Says how the branch came to have a pick, if it has it.
    pub(super) fn claim(&self, presence: &Presence) -> Option<String> {
        let onto = &self.route.onto.name;
        match presence {
            Presence::Absent | Presence::Reverted(_) => None,
            Presence::Shared => Some(format!("it is part of the history of {onto}")),
            Presence::Carried(carriers) => {
                let carrier = &self.branch.log().commits()[carriers.last];
                Some(format!(
                    "{onto} got it in {} ({})",
                    carrier.id.short(),
                    carrier.message.subject
                ))
            }
        }
    }
}
