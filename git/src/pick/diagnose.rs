//! Applies a batch in merge order and explains each pick.

use std::time::{Duration, Instant};

use super::apply::Head;
use super::choose::Unit;
use super::leftover::Leftover;
use super::log::Commit;
use super::prerequisites::Advice;
use super::presence::Presence;
use super::{
    Batch, Choice, CommitRef, FollowUp, FollowUpKind, Pick, PickStatus, Picker, Result, Step,
};
use crate::Sha;

/// For all of a batch's searches for prerequisites.
const SEARCH_TIME: Duration = Duration::from_secs(30);

/// A pick that has been tried.
pub(super) struct Tried {
    pub(super) unit: Unit,
    pub(super) pick: Pick,
    /// The tree with it and the picks before it; conflicting ones are left out.
    pub(super) tree: Sha,
}

impl Picker<'_> {
    /// Applies the picks and says of each whether it is there already, what it conflicts with, and what it lacks.
    pub fn diagnose(&self, choices: &[Choice]) -> Result<Batch> {
        let base = Head::at(self.repository, &self.route.onto.commit)?;
        let mut tried = self.try_all(&base.tree, self.choose(choices)?)?;
        let deadline = Instant::now() + SEARCH_TIME;
        for at in 0..tried.len() {
            if tried[at].pick.status == PickStatus::Conflict && tried[at].pick.why.is_empty() {
                // The search reads files that the batch itself does not need, and that a partial clone may lack.
                let advice = self
                    .prerequisites(&base.tree, &tried[..at], &tried[at], deadline)
                    .unwrap_or_else(|error| Advice {
                        commits: Vec::new(),
                        why: format!("the search for earlier commits failed: {error}"),
                    });
                (tried[at].pick.prerequisites, tried[at].pick.why) = (advice.commits, advice.why);
            }
        }
        let applies = tried
            .iter()
            .all(|tried| tried.pick.status != PickStatus::Conflict);
        let (head, steps) = if applies {
            self.commit_all(&base, &tried)?
        } else {
            (base.clone(), Vec::new())
        };
        let (commit, tree) = applies.then_some((head.commit, head.tree)).unzip();
        Ok(Batch {
            base: base.commit,
            commit,
            tree,
            picks: self.with_follow_ups(tried, None),
            beyond: None,
            steps,
        })
    }

    /// For each choice by itself: whether the branch has it, it applies, or it conflicts. It seeks no prerequisites.
    pub fn standing(&self, choices: &[Choice]) -> Result<Vec<Result<Pick>>> {
        let tree = self.repository.tree(&self.route.onto.commit)?;
        let pick = |choice| Ok(self.try_one(&tree, self.find(choice)?)?.pick);
        Ok(choices.iter().map(pick).collect())
    }

    /// The commit by which the branch has reverted this choice, if it has.
    pub fn reverted_by(&self, choice: &Choice) -> Result<Option<CommitRef>> {
        Ok(match self.presence(&self.find(choice)?) {
            Presence::Reverted(by) => Some(by),
            _ => None,
        })
    }

    pub(super) fn try_all(&self, base: &Sha, units: Vec<Unit>) -> Result<Vec<Tried>> {
        let mut tried: Vec<Tried> = Vec::new();
        for unit in units {
            tried.push(self.try_one(tried.last().map_or(base, |last| &last.tree), unit)?);
        }
        Ok(tried)
    }

    pub(super) fn try_one(&self, tree: &Sha, unit: Unit) -> Result<Tried> {
        let applied = self.applier.apply(tree, &unit)?;
        let changes_nothing = applied.tree == *tree;
        let presence = self.presence(&unit);
        let (status, why, conflicts) = match (applied.conflicts, self.claim(&presence)) {
            (Some(files), None) => (PickStatus::Conflict, String::new(), files),
            (Some(_), Some(claim)) => (PickStatus::AlreadyPicked, claim, Vec::new()),
            (None, claim) if changes_nothing => (
                PickStatus::AlreadyPicked,
                claim.unwrap_or_else(|| "applying it changes nothing".into()),
                Vec::new(),
            ),
            (None, Some(claim)) => match self.leftover(&unit, &presence, tree, &applied.tree)? {
                Leftover::Repeated => (PickStatus::AlreadyPicked, claim, Vec::new()),
                Leftover::PartlyRepeated => (
                    PickStatus::Conflict,
                    format!(
                        "{claim} in another form, and applying it would repeat some of those lines; compare the two, and leave it out or resolve it by hand"
                    ),
                    self.repository.differing_files(tree, &applied.tree)?,
                ),
                Leftover::Missing => (
                    PickStatus::Applied,
                    format!("{claim}, but not all of it is there"),
                    Vec::new(),
                ),
            },
            (None, None) => (PickStatus::Applied, String::new(), Vec::new()),
        };
        let reverted_by = match presence {
            Presence::Reverted(by) if status != PickStatus::AlreadyPicked => Some(by),
            _ => None,
        };
        let pick = Pick {
            why,
            conflicts,
            reverted_by,
            ..unit.pick(status)
        };
        Ok(Tried {
            unit,
            pick,
            tree: if status == PickStatus::Applied {
                applied.tree
            } else {
                tree.clone()
            },
        })
    }

    pub(super) fn commit_all(&self, base: &Head, tried: &[Tried]) -> Result<(Head, Vec<Step>)> {
        let (mut head, mut steps) = (base.clone(), Vec::new());
        for tried in tried
            .iter()
            .filter(|tried| tried.pick.status == PickStatus::Applied)
        {
            head = self.applier.commit(&head, &tried.unit, &tried.tree)?;
            steps.push(Step {
                adds: tried.unit.source.clone(),
                commit: head.commit.clone(),
            });
        }
        Ok((head, steps))
    }

    /// `by_hand` is a branch whose commits count as picked too.
    pub(super) fn with_follow_ups(
        &self,
        tried: Vec<Tried>,
        by_hand: Option<&super::Branch>,
    ) -> Vec<Pick> {
        let is_lacking = |commit: &Commit| {
            let unit = Unit::of(commit);
            !tried
                .iter()
                .any(|tried| tried.pick.commits.contains(&commit.id))
                && !self.has(&unit)
                && by_hand.is_none_or(|branch| branch.carriers(&self.sought(&unit)).is_none())
        };
        let complete = |one: &Tried| Pick {
            follow_ups: self.follow_ups(&one.unit, &is_lacking),
            ..one.pick.clone()
        };
        tried.iter().map(complete).collect()
    }

    pub(super) fn follow_ups(
        &self,
        unit: &Unit,
        is_lacking: &impl Fn(&Commit) -> bool,
    ) -> Vec<FollowUp> {
        let mut identity = unit.identity(self.route.repository());
        identity
            .commits
            .extend(self.parts(unit).into_iter().map(|part| &part.id));
        let later =
            &self.source.commits()[self.source.position(&unit.last.id).map_or(0, |at| at + 1)..];
        let mut found: Vec<FollowUp> = Vec::new();
        for commit in later
            .iter()
            .filter(|commit| commit.message.names(&identity))
        {
            let whole = self.source.whole_of(commit);
            if !is_lacking(commit) || !is_lacking(whole) {
                continue;
            }
            let kind = if commit.message.reverts(&identity) {
                FollowUpKind::Revert
            } else {
                FollowUpKind::Fix
            };
            match found
                .iter_mut()
                .find(|known| known.source.commit == whole.id)
            {
                Some(known) if kind == FollowUpKind::Revert => known.kind = kind,
                Some(_) => {}
                None => found.push(FollowUp {
                    source: whole.reference(),
                    kind,
                }),
            }
        }
        found
    }
}
