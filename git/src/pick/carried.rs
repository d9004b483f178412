//! The picks that a branch has: what became of them on the source branch, and how they differ from an earlier release's.

use std::collections::HashSet;

use super::choose::Unit;
use super::log::{Commit, Log};
use super::presence::Presence;
use super::{CommitRef, FollowUp, FollowUpKind, PickStatus, Picker, Result};
use crate::Sha;

/// A pick on the branch, with its later fixes and reverts that the branch lacks.
#[derive(Clone, Debug)]
pub struct Carried {
    pub source: CommitRef,
    pub follow_ups: Vec<FollowUp>,
}

/// How one release differs from an earlier one. Each list is oldest first.
#[derive(Clone, Debug, Default)]
pub struct Changes {
    /// The picks that only the later one has.
    pub picks: Vec<CommitRef>,
    /// The picks that only the earlier one has.
    pub lost: Vec<CommitRef>,
    /// The later one's own commits that bring no pick.
    pub own: Vec<CommitRef>,
    /// What the later one has from the source branch by having parted from it later.
    pub inherited: Vec<CommitRef>,
}

impl Picker<'_> {
    /// The branch's picks that the source has since fixed or reverted. A revert that the source took back does not count.
    pub fn followed_up(&self) -> Vec<Carried> {
        let is_lacking = |commit: &Commit| !self.has(&Unit::of(commit));
        let counts = |later: &FollowUp| {
            let commit = self.source.get(&later.source.commit);
            later.kind == FollowUpKind::Fix || !commit.is_some_and(|it| self.is_taken_back(it))
        };
        let carried = self.carried().into_iter().map(|unit| Carried {
            follow_ups: Vec::from_iter(
                self.follow_ups(&unit, &is_lacking)
                    .into_iter()
                    .filter(counts),
            ),
            source: unit.source,
        });
        carried.filter(|it| !it.follow_ups.is_empty()).collect()
    }

    /// Whether the source has reverted `commit`, and has left it at that.
    fn is_taken_back(&self, commit: &Commit) -> bool {
        let revert_of = |commit: &Commit| {
            let identity = commit.identity(self.route.repository());
            let last = self.reverts_of(&identity, &commit.id).last();
            last.and_then(|revert| self.source.get(&revert.id))
        };
        std::iter::successors(revert_of(commit), |revert| revert_of(revert)).count() % 2 == 1
    }

    /// What the branch has that `earlier`'s lacks, and the other way round. Both must have the same source.
    pub fn changes_since(&self, earlier: &Picker) -> Result<Changes> {
        let (old, new) = (&earlier.route.onto.commit, &self.route.onto.commit);
        let tree = self.repository.tree(new)?;
        let mut changes = Changes::default();
        let mut carriers = HashSet::new();
        for unit in self.carried() {
            let Presence::Carried(places) = self.presence(&unit) else {
                continue;
            };
            let is_new = !earlier.has(&unit);
            // A batch's message may list a pick that it does not hold.
            if is_new && self.try_one(&tree, unit.clone())?.pick.status == PickStatus::Applied {
                continue;
            }
            let brought = &self.branch.log().commits()[places.first..=places.last];
            carriers.extend(brought.iter().map(|commit| &commit.id));
            changes.picks.extend(is_new.then_some(unit.source));
        }
        let lost = earlier.carried().into_iter().filter(|unit| !self.has(unit));
        changes.lost = lost.map(|unit| unit.source).collect();

        let between = Log::between(self.repository, old, new)?;
        for commit in between.mainline() {
            let mut with_parts = between.brought_by(commit).iter().chain([commit]);
            if self.branch.log().get(&commit.id).is_none() {
                let is_new = !earlier.has(&Unit::of(commit));
                changes.inherited.extend(is_new.then(|| commit.reference()));
            } else if !with_parts.any(|part| carriers.contains(&part.id)) {
                changes.own.push(commit.reference());
            }
        }
        changes.own.reverse();
        changes.inherited.reverse();
        Ok(changes)
    }

    /// The source's commits that the branch's own commits brought, in merge order.
    fn carried(&self) -> Vec<Unit> {
        // Most of the source's commits are named nowhere on the branch, and reading every message for each would be slow.
        let own = self.branch.log().commits();
        let keys: HashSet<&str> = own
            .iter()
            .flat_map(|commit| commit.message.keys().chain([commit.authorship.as_str()]))
            .chain(self.route.recorded.iter().map(|it| it.source.short()))
            .collect();
        let may_be_carried = |commit: &Commit| {
            keys.contains(commit.id.short())
                || keys.contains(commit.authorship.as_str())
                || commit.pr.is_some_and(|pr| keys.contains(&*pr.to_string()))
        };
        let candidates = self.source.commits().iter().filter(|commit| {
            may_be_carried(commit) || self.source.brought_by(commit).iter().any(may_be_carried)
        });
        let mut units = self.without_parts(candidates.map(Unit::of).filter(|unit| self.has(unit)));
        // A reland takes the place of its reverted landings, whose name its carrier has too.
        let namesakes = units.iter().flat_map(|unit| self.sought(unit).namesakes);
        let replaced: HashSet<Sha> = namesakes.map(|commit| commit.id.clone()).collect();
        units.retain(|unit| !replaced.contains(&unit.last.id));
        units
    }
}
