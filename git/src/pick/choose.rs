//! Finds the commits that a pick stands for.

use std::collections::HashSet;

use super::log::Commit;
use super::message::Identity;
use super::{CommitRef, MAX_PICKS, Pick, PickError, PickSpec, PickStatus, Picker, Result};
use crate::Sha;

/// A rebase merge commits all its commits at once.
const REBASE_SECONDS: u64 = 2;

/// A pick, as far as it is known before the log is read.
#[derive(Clone, Debug)]
pub enum Choice {
    Typed(PickSpec),
    Merged(MergedPull),
}

impl Choice {
    /// The pull request's number, unless a commit was named.
    pub fn number(&self) -> Option<u64> {
        match self {
            Self::Typed(spec) => spec.number(),
            Self::Merged(pull) => Some(pull.number),
        }
    }
}

/// What GitHub knows of a merged pull request.
#[derive(Clone, Debug)]
pub struct MergedPull {
    pub number: u64,
    pub title: String,
    /// The merge commit, the squash commit, or the last commit of a rebase.
    pub merge_commit: Sha,
    /// Its own last commit, if the repository has it: a rebase is known by its copies of what leads there.
    pub head: Option<Sha>,
    /// How many commits it had, which is all there is to go by when its head itself was pushed to the branch.
    pub commits: usize,
}

/// One pick: a commit, or the consecutive commits of a rebase merge.
#[derive(Clone, Debug)]
pub(super) struct Unit {
    earlier: Vec<Commit>,
    pub(super) last: Commit,
    pub(super) source: CommitRef,
    pub(super) is_chosen_by_commit: bool,
}

impl Unit {
    pub(super) fn of(commit: &Commit) -> Self {
        Self {
            earlier: Vec::new(),
            last: commit.clone(),
            source: commit.reference(),
            is_chosen_by_commit: false,
        }
    }

    pub(super) fn commits(&self) -> impl Iterator<Item = &Commit> {
        self.earlier.iter().chain([&self.last])
    }

    pub(super) fn first(&self) -> &Commit {
        self.earlier.first().unwrap_or(&self.last)
    }

    pub(super) fn is_several(&self) -> bool {
        !self.earlier.is_empty()
    }

    /// Its report, with nothing to say but its status.
    pub(super) fn pick(&self, status: PickStatus) -> Pick {
        Pick {
            source: self.source.clone(),
            commits: self.commits().map(|commit| commit.id.clone()).collect(),
            status,
            why: String::new(),
            conflicts: Vec::new(),
            prerequisites: Vec::new(),
            follow_ups: Vec::new(),
            reverted_by: None,
            chosen_by_commit: self.is_chosen_by_commit,
        }
    }

    /// The ways to name all of it. The id of a rebase's last commit names only that commit.
    pub(super) fn identity<'a>(&'a self, repository: Option<&'a str>) -> Identity<'a> {
        let commits = if self.is_several() {
            Vec::new()
        } else {
            vec![&self.last.id]
        };
        Identity {
            pr: self.source.pr,
            commits,
            subject: &self.source.subject,
            repository,
        }
    }
}

impl Picker<'_> {
    /// The picks in merge order, each once.
    pub(super) fn choose(&self, choices: &[Choice]) -> Result<Vec<Unit>> {
        match choices.len() {
            0 => return Err(PickError::Empty),
            count if count > MAX_PICKS => return Err(PickError::TooMany(count)),
            _ => {}
        }
        self.in_merge_order(
            choices
                .iter()
                .map(|choice| self.find(choice))
                .collect::<Result<_>>()?,
        )
    }

    pub(super) fn in_merge_order(&self, mut units: Vec<Unit>) -> Result<Vec<Unit>> {
        // A whole pull request goes before a commit of it that was named as well.
        units.sort_by_key(|unit| {
            (
                std::cmp::Reverse(unit.earlier.len()),
                unit.source.pr.is_none(),
            )
        });
        let mut seen = HashSet::new();
        let mut placed = Vec::new();
        for unit in units {
            if !seen.contains(&unit.last.id) {
                seen.extend(unit.commits().map(|commit| commit.id.clone()));
                placed.push((self.place(&unit.last)?, unit));
            }
        }
        placed.sort_by_key(|(place, _)| *place);
        Ok(placed.into_iter().map(|(_, unit)| unit).collect())
    }

    /// Leaves out the commits that a merge among `units`, which are in merge order, brought with it.
    pub(super) fn without_parts(&self, units: impl Iterator<Item = Unit>) -> Vec<Unit> {
        let mut kept: Vec<Unit> = Vec::new();
        for unit in units {
            let brought = self.source.brought_by(&unit.last);
            kept.retain(|part| !brought.iter().any(|commit| commit.id == part.last.id));
            kept.push(unit);
        }
        kept
    }

    /// Commits from before the branches parted come first.
    fn place(&self, commit: &Commit) -> Result<(bool, usize)> {
        if let Some(position) = self.source.position(&commit.id) {
            return Ok((true, position));
        }
        let ancestors = self
            .repository
            .git("rev-list")
            .arg("--count")
            .arg(&commit.id)
            .arg("--")
            .text()?;
        Ok((false, ancestors.parse().unwrap_or_default()))
    }

    pub(super) fn find(&self, choice: &Choice) -> Result<Unit> {
        match choice {
            Choice::Merged(pull) => self.merged(pull),
            Choice::Typed(spec @ PickSpec::PullRequest { number, .. }) => {
                spec.require_repository(self.route.repository.as_deref())?;
                self.numbered(*number)
            }
            Choice::Typed(PickSpec::Commit(revision)) => {
                let id = self
                    .repository
                    .resolve(revision)?
                    .ok_or_else(|| PickError::UnknownCommit(revision.clone()))?;
                let commit = self
                    .on_source(&id)?
                    .ok_or_else(|| self.not_merged(revision))?;
                Ok(Unit {
                    is_chosen_by_commit: true,
                    ..Unit::of(&commit)
                })
            }
        }
    }

    fn not_merged(&self, pick: &str) -> PickError {
        PickError::NotMerged {
            pick: pick.to_owned(),
            from: self.route.from.name.clone(),
        }
    }

    fn on_source(&self, id: &Sha) -> Result<Option<Commit>> {
        if let Some(commit) = self.source.get(id) {
            return Ok(Some(commit.clone()));
        }
        let is_here = self.repository.resolve(id.as_str())?.is_some();
        let is_shared = is_here && self.repository.is_ancestor(id, &self.route.from.commit)?;
        Ok(is_shared
            .then(|| Commit::read(self.repository, id))
            .transpose()?)
    }

    fn parent(&self, commit: &Commit) -> Result<Option<Commit>> {
        commit
            .parents
            .first()
            .map_or(Ok(None), |parent| self.on_source(parent))
    }

    fn merged(&self, pull: &MergedPull) -> Result<Unit> {
        let last = self
            .on_source(&pull.merge_commit)?
            .ok_or_else(|| self.not_merged(&format!("#{}", pull.number)))?;
        let mut unit = Unit::of(&last);
        unit.source.pr = Some(pull.number);
        if last.parents.len() == 1 {
            match &pull.head {
                Some(head) if *head == last.id => {
                    let mut left = 1..pull.commits;
                    self.extend(&mut unit, |_| left.next().is_some())?;
                }
                Some(head) => {
                    let own = self.own_commits(head, &last.id)?;
                    let is_copy =
                        |commit: &Commit| own.iter().any(|own| self.is_rebased(own, commit));
                    if is_copy(&last) {
                        let mut left = 1..own.len();
                        self.extend(&mut unit, |commit| is_copy(commit) && left.next().is_some())?;
                    }
                }
                None => {}
            }
        }
        if last.pr != Some(pull.number) {
            unit.source.subject.clone_from(&pull.title);
        }
        Ok(unit)
    }

    fn is_rebased(&self, original: &Commit, commit: &Commit) -> bool {
        let patch_id = |commit: &Commit| {
            let patch = self
                .repository
                .git("diff-tree")
                .args(["-p", "-U0"])
                .arg(&commit.id)
                .run()
                .ok()?;
            let ids = self
                .repository
                .git("patch-id")
                .arg("--stable")
                .stdin(patch)
                .text()
                .ok()?;
            Some(ids.split_once(' ')?.0.to_owned())
        };
        let is_same_patch = || patch_id(original).is_some_and(|id| Some(id) == patch_id(commit));
        commit.is_copy_of(original)
            || (commit.message.subject == original.message.subject && is_same_patch())
    }

    /// Adds first parents to the front of `unit` for as long as they belong to it.
    fn extend(&self, unit: &mut Unit, mut belongs: impl FnMut(&Commit) -> bool) -> Result<()> {
        while let Some(parent) = self.parent(unit.first())?.filter(&mut belongs) {
            unit.earlier.insert(0, parent);
        }
        Ok(())
    }

    fn own_commits(&self, head: &Sha, merged: &Sha) -> Result<Vec<Commit>> {
        Ok(Commit::list(
            self.repository
                .git("rev-list")
                .arg("--no-merges")
                .arg(head)
                .arg(format!("^{merged}")),
        )?)
    }

    fn numbered(&self, number: u64) -> Result<Unit> {
        let is_it = |commit: &&Commit| commit.pr == Some(number);
        let mut found: Vec<Commit> = self.source.mainline().filter(is_it).cloned().collect();
        if found.is_empty() {
            // A fork that merges its upstream has the upstream's pull requests off its first parents.
            found = self
                .source
                .commits()
                .iter()
                .rev()
                .filter(is_it)
                .cloned()
                .collect();
        }
        if found.is_empty() {
            let search = self
                .repository
                .git("rev-list")
                .args(["--fixed-strings", &format!("--grep=#{number}")]);
            found = Commit::list(search.arg(&self.route.from.commit))?;
            found.retain(|commit| commit.pr == Some(number));
        }
        let Some(last) = found.first() else {
            return self.by_pull_ref(number);
        };
        let were_rebased = |[newer, older]: &[Commit; 2]| {
            newer.parents == std::slice::from_ref(&older.id)
                && newer.time.abs_diff(older.time) <= REBASE_SECONDS
        };
        if !found.array_windows().all(were_rebased) {
            let describe =
                |commit: &Commit| format!("{} ({:?})", commit.id.short(), commit.message.subject);
            return Err(PickError::Ambiguous {
                number,
                candidates: found.iter().take(5).map(describe).collect(),
            });
        }
        Ok(Unit {
            earlier: found[1..].iter().rev().cloned().collect(),
            ..Unit::of(last)
        })
    }

    /// A rebase merge leaves no number in the log, but a clone that fetches `refs/pull` has the originals.
    fn by_pull_ref(&self, number: u64) -> Result<Unit> {
        let Some(head) = self
            .repository
            .resolve(&format!("refs/pull/{number}/head"))?
        else {
            return Err(PickError::UnknownPull {
                number,
                from: self.route.from.name.clone(),
            });
        };
        let own = self.own_commits(&head, &self.route.from.commit)?;
        let copy = own
            .first()
            .and_then(|tip| self.source.mainline().find(|commit| commit.is_copy_of(tip)));
        let last = match copy {
            Some(last) => last,
            None if own.is_empty() => {
                return Err(PickError::UnknownPull {
                    number,
                    from: self.route.from.name.clone(),
                });
            }
            None => return Err(self.not_merged(&format!("#{number}"))),
        };
        let (title, merge_commit) = (last.message.subject.clone(), last.id.clone());
        self.merged(&MergedPull {
            number,
            title,
            merge_commit,
            head: Some(head),
            commits: own.len(),
        })
    }
}
