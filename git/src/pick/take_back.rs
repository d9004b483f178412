//! Takes picks off the branch again, with the commits that `git revert` would make.

use super::apply::Head;
use super::choose::Unit;
use super::log::Commit;
use super::presence::Presence;
use super::{Batch, Choice, Pick, PickError, PickStatus, Picker, Result, Step};

impl Picker<'_> {
    /// Reverts the picks on the branch, newest first. One whose revert applies is `applied`.
    pub fn take_back(&self, choices: &[Choice]) -> Result<Batch> {
        let base = Head::at(self.repository, &self.route.onto.commit)?;
        let (mut head, mut picks, mut steps) = (base.clone(), Vec::new(), Vec::new());
        for unit in self.choose(choices)?.iter().rev() {
            let undone = self.on_branch(unit, &base)?;
            let applied = self.applier.undo(&head.tree, &undone)?;
            if let Some(conflicts) = applied.conflicts {
                picks.push(Pick {
                    why: "later commits change the same lines; take them back too, or revert it by hand".to_owned(),
                    conflicts,
                    ..unit.pick(PickStatus::Conflict)
                });
                continue;
            }
            if applied.tree == head.tree {
                return Err(self.not_on_branch(unit));
            }
            head = self
                .applier
                .commit_own(&head, &applied.tree, &message(unit, &undone))?;
            steps.push(Step {
                adds: unit.source.clone(),
                commit: head.commit.clone(),
            });
            picks.push(unit.pick(PickStatus::Applied));
        }
        let applies = steps.len() == picks.len();
        let (commit, tree) = applies.then_some((head.commit, head.tree)).unzip();
        Ok(Batch {
            base: base.commit,
            commit,
            tree,
            picks,
            beyond: None,
            steps: if applies { steps } else { Vec::new() },
        })
    }

    /// The change to undo. That is the branch's own commit if it holds this pick alone, since it may have been resolved by hand.
    fn on_branch(&self, unit: &Unit, base: &Head) -> Result<Unit> {
        match self.presence(unit) {
            Presence::Carried(places) if places.first == places.last => {
                let carrier = &self.branch.log().commits()[places.last];
                Ok(match self.holds_only(carrier, unit)? {
                    true => Unit::of(carrier),
                    false => unit.clone(),
                })
            }
            Presence::Carried(_) | Presence::Shared => Ok(unit.clone()),
            Presence::Absent | Presence::Reverted(_) => {
                match self.try_one(&base.tree, unit.clone())?.pick.status {
                    PickStatus::AlreadyPicked => Ok(unit.clone()),
                    _ => Err(self.not_on_branch(unit)),
                }
            }
        }
    }

    fn holds_only(&self, carrier: &Commit, unit: &Unit) -> Result<bool> {
        let files = self.files_of(unit)?;
        let changed = self.files_of(&Unit::of(carrier))?;
        Ok(carrier.message.subject.contains(unit.source.title())
            && changed.iter().all(|file| files.contains(file)))
    }

    fn not_on_branch(&self, unit: &Unit) -> PickError {
        PickError::NotOnBranch {
            pick: unit.source.to_string(),
            onto: self.route.onto.name.clone(),
        }
    }
}

fn message(unit: &Unit, undone: &Unit) -> String {
    let number = unit.source.pr.map(|pr| format!("\nThis reverts #{pr}."));
    let commits: String = undone
        .commits()
        .map(|commit| format!("\nThis reverts commit {}.", commit.id))
        .collect();
    format!(
        "Revert \"{}\"\n{commits}{}",
        unit.source.subject,
        number.unwrap_or_default()
    )
}
