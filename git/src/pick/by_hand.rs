//! Compares a branch that somebody made by hand with the picks that it should hold.

use super::apply::Head;
use super::branch::Branch;
use super::choose::Unit;
use super::diagnose::Tried;
use super::log::{Commit, Log};
use super::message::Message;
use super::{Batch, Beyond, Choice, MAX_PICKS, PickError, PickStatus, Picker, Result, Step, Tip};
use crate::{Merge, Sha};

const MARKER_SEARCH_BYTES: usize = 8 << 20;

/// A branch made by hand, as it would be merged.
struct Handmade<'a> {
    tip: &'a Tip,
    branch: Branch<'a>,
    base: Head,
    merged: Head,
}

impl Handmade<'_> {
    fn is_too_long(&self) -> bool {
        self.branch.log().commits().len() > 2 * MAX_PICKS
    }
}

impl<'a> Picker<'a> {
    /// Checks that `head` holds every pick. One that conflicts, or that was altered there, is `resolved`.
    pub fn diagnose_head(&self, choices: &[Choice], head: &'a Tip) -> Result<Batch> {
        let made = self.handmade(head)?;
        let mut tried = self.try_all(&made.base.tree, self.choose(choices)?)?;
        if let Some(lacking) = self.mark_resolved(&made, &mut tried)?.first() {
            return Err(PickError::NotInHead {
                pick: tried[*lacking].unit.source.to_string(),
                head: head.name.clone(),
            });
        }
        let mut objects = self.repository.objects()?;
        for file in tried.iter().flat_map(|tried| &tried.pick.conflicts) {
            let content = objects.read(
                &format!("{}:{file}", made.merged.commit),
                MARKER_SEARCH_BYTES,
            )?;
            let lines = || {
                content
                    .iter()
                    .flat_map(|content| content.bytes.split(|byte| *byte == b'\n'))
            };
            if [b"<<<<<<< ", b">>>>>>> "]
                .iter()
                .all(|marker| lines().any(|line| line.starts_with(*marker)))
            {
                return Err(PickError::Markers {
                    head: head.name.clone(),
                    file: file.clone(),
                });
            }
        }
        self.batch_of(&made, tried)
    }

    /// Works out which picks a pull request holds, from its commits, its title and its description.
    pub fn diagnose_pull(&self, head: &'a Tip, title: &str, description: &str) -> Result<Batch> {
        let (made, told) = (self.handmade(head)?, Message::new(title, description));
        let is_claimed = |unit: &Unit| {
            made.branch.carriers(&self.sought(unit)).is_some()
                || told.carries(&unit.identity(self.route.repository()))
        };
        // One that brings a whole branch along is no batch of picks.
        let candidates = if made.is_too_long() {
            &[]
        } else {
            self.source.commits()
        };
        let mut units = self.without_parts(candidates.iter().map(Unit::of).filter(is_claimed));
        units.truncate(MAX_PICKS);
        loop {
            let mut tried = self.try_all(&made.base.tree, units.clone())?;
            let lacking = self.mark_resolved(&made, &mut tried)?;
            if lacking.is_empty() {
                return self.batch_of(&made, tried);
            }
            lacking
                .into_iter()
                .rev()
                .for_each(|at| drop(units.remove(at)));
        }
    }

    fn handmade(&self, tip: &'a Tip) -> Result<Handmade<'a>> {
        let onto = &self.route.onto;
        let outdated = || PickError::HeadOutdated {
            head: tip.name.clone(),
            onto: onto.name.clone(),
        };
        Ok(Handmade {
            tip,
            branch: Branch::new(
                Log::between(self.repository, &onto.commit, &tip.commit)?,
                self.route,
            ),
            base: Head::at(self.repository, &onto.commit)?,
            merged: Head::at(
                self.repository,
                &self.up_to_date(&tip.commit)?.ok_or_else(outdated)?,
            )?,
        })
    }

    /// `commit` itself, or its merge into a branch that has moved on; `None` if they conflict.
    fn up_to_date(&self, commit: &Sha) -> Result<Option<Sha>> {
        let onto = &self.route.onto.commit;
        if self.repository.is_ancestor(onto, commit)? {
            return Ok(Some(commit.clone()));
        }
        Ok(match self.repository.merge(onto, commit)? {
            Merge::Clean { commit, .. } => Some(commit),
            Merge::Conflict { .. } => None,
        })
    }

    /// Gives the positions of the picks that the branch does not hold.
    fn mark_resolved(&self, made: &Handmade, tried: &mut [Tried]) -> Result<Vec<usize>> {
        let unaided = tried.last().map_or(&made.base.tree, |last| &last.tree);
        let edited = self
            .repository
            .differing_files(unaided, &made.merged.tree)?;
        let changed = self
            .repository
            .differing_files(&made.base.tree, &made.merged.tree)?;
        let mut lacking = Vec::new();
        for (at, Tried { unit, pick, .. }) in tried.iter_mut().enumerate() {
            let files = [self.files_of(unit)?, pick.conflicts.clone()].concat();
            let meets = |others: &[String]| files.iter().any(|file| others.contains(file));
            if pick.status == PickStatus::AlreadyPicked
                || (pick.status == PickStatus::Applied && !meets(&edited))
            {
                continue;
            }
            let again = self.applier.apply(&made.merged.tree, unit)?;
            let is_claimed = made.branch.carriers(&self.sought(unit)).is_some();
            let is_overlaid = again.conflicts.is_some() && meets(&changed);
            let is_there = again.conflicts.is_none() && again.tree == made.merged.tree;
            let what = match pick.status {
                PickStatus::Applied if is_there || (is_overlaid && is_claimed) => continue,
                PickStatus::Applied if is_claimed || is_overlaid => "it was altered",
                PickStatus::Conflict
                    if is_claimed || is_there || (is_overlaid && meets(&edited)) =>
                {
                    "it was resolved"
                }
                _ => {
                    lacking.push(at);
                    continue;
                }
            };
            (pick.status, pick.why) = (
                PickStatus::Resolved,
                format!("{what} by hand on {}", made.tip.name),
            );
        }
        Ok(lacking)
    }

    fn batch_of(&self, made: &Handmade, tried: Vec<Tried>) -> Result<Batch> {
        let is_no_merge = |commit: &&Commit| commit.parents.len() == 1;
        let own = made.branch.log().commits().iter().filter(is_no_merge);
        let files = self.files_beyond(made, &tried)?;
        let commits = own
            .filter(|commit| self.picks_in(commit, &tried).is_empty())
            .map(Commit::reference)
            .collect();
        Ok(Batch {
            base: made.base.commit.clone(),
            commit: Some(made.merged.commit.clone()),
            tree: Some(made.merged.tree.clone()),
            beyond: Some(Beyond { commits, files }),
            steps: self.steps_of(made, &tried)?,
            picks: self.with_follow_ups(tried, Some(&made.branch)),
        })
    }

    /// The picks that `commit` says it holds, whole or in part.
    fn picks_in<'t>(&self, commit: &Commit, tried: &'t [Tried]) -> Vec<&'t Unit> {
        let holds = |unit: &&Unit| {
            let parts = self.parts(unit);
            let mut identity = unit.identity(self.route.repository());
            identity.commits.extend(parts.iter().map(|part| &part.id));
            commit.message.carries(&identity)
                || unit
                    .commits()
                    .chain(parts)
                    .any(|part| commit.is_copy_of(part))
        };
        tried
            .iter()
            .map(|tried| &tried.unit)
            .filter(holds)
            .collect()
    }

    fn files_beyond(&self, made: &Handmade, tried: &[Tried]) -> Result<Vec<String>> {
        let (mut tree, mut conflicts) = (made.base.tree.clone(), Vec::new());
        for tried in tried.iter().filter(|tried| tried.pick.status.is_added()) {
            let applied = self.applier.apply(&tree, &tried.unit)?;
            conflicts.extend(applied.conflicts.unwrap_or_default());
            tree = applied.tree;
        }
        let mut files = self.repository.differing_files(&tree, &made.merged.tree)?;
        files.retain(|file| !conflicts.contains(file));
        Ok(files)
    }

    /// The branch's own commits, unless they hide picks that can be told apart by making them afresh.
    fn steps_of(&self, made: &Handmade, tried: &[Tried]) -> Result<Vec<Step>> {
        let mut own: Vec<&Commit> = made.branch.log().mainline().collect();
        own.reverse();
        let Some(tip) = own.last() else {
            return Ok(Vec::new());
        };
        let everything = Step {
            adds: tip.reference(),
            commit: made.merged.commit.clone(),
        };
        if made.is_too_long() {
            return Ok(vec![everything]);
        }
        let held: Vec<Vec<&Unit>> = own
            .iter()
            .map(|commit| self.picks_in(commit, tried))
            .collect();
        let has_own_commit = |tried: &Tried| {
            !tried.pick.status.is_added()
                || held
                    .iter()
                    .any(|units| matches!(units[..], [unit] if unit.last.id == tried.unit.last.id))
        };
        if !tried.iter().all(has_own_commit)
            && tried
                .iter()
                .all(|tried| tried.pick.status != PickStatus::Resolved)
        {
            let (head, mut steps) = self.commit_all(&made.base, tried)?;
            steps.extend((head.tree != made.merged.tree).then_some(everything));
            return Ok(steps);
        }
        let mut steps: Vec<Step> = Vec::new();
        for (commit, units) in own.iter().zip(&held) {
            let Some(merged) = self.up_to_date(&commit.id)? else {
                return Ok(vec![everything]);
            };
            let adds = if let [unit] = units[..] {
                unit.source.clone()
            } else {
                commit.reference()
            };
            steps.pop_if(|step| step.adds == adds);
            steps.push(Step {
                adds,
                commit: merged,
            });
        }
        Ok(steps)
    }
}
