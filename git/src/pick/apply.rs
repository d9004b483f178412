//! Picks onto a tree, and writes the commits that `git cherry-pick -x` would.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;

use super::choose::Unit;
use super::log::Commit;
use crate::{Repository, Result, Sha};

#[derive(Clone, Debug)]
pub(super) struct Applied {
    /// Holds conflict markers if there are conflicts.
    pub(super) tree: Sha,
    pub(super) conflicts: Option<Vec<String>>,
}

/// Remembers its results, since a search for prerequisites makes the same picks again and again.
pub(super) struct Applier<'a> {
    repository: &'a Repository,
    known: RefCell<HashMap<[Sha; 3], Applied>>,
    merges: Cell<usize>,
}

/// A commit that picks are added to.
#[derive(Clone, Debug)]
pub(super) struct Head {
    pub(super) commit: Sha,
    pub(super) tree: Sha,
    time: u64,
}

impl Head {
    pub(super) fn at(repository: &Repository, commit: &Sha) -> Result<Self> {
        Ok(Self {
            commit: commit.clone(),
            tree: repository.tree(commit)?,
            time: repository.latest_time(&[commit])?,
        })
    }
}

impl<'a> Applier<'a> {
    pub(super) fn new(repository: &'a Repository) -> Self {
        Self {
            repository,
            known: RefCell::default(),
            merges: Cell::new(0),
        }
    }

    /// How many picks git has been asked to make.
    pub(super) fn merges(&self) -> usize {
        self.merges.get()
    }

    pub(super) fn apply(&self, tree: &Sha, unit: &Unit) -> Result<Applied> {
        self.apply_range(tree, unit.first(), &unit.last)
    }

    /// Applies the opposite of `unit`.
    pub(super) fn undo(&self, tree: &Sha, unit: &Unit) -> Result<Applied> {
        let (git, last) = (self.repository, &unit.last);
        let before = match unit.first().parents.first() {
            Some(parent) => git.tree(parent)?,
            None => git.git("mktree").sha()?,
        };
        let merged = git.merge_trees(
            &git.write_commit(tree, &[&last.id], last.time, "Ours")?,
            &git.write_commit(&before, &[&last.id], last.time, "Theirs")?,
        )?;
        Ok(Applied {
            tree: merged.tree,
            conflicts: merged.conflicts,
        })
    }

    /// Commits `tree` in Weft's own name. The id depends on the arguments alone.
    pub(super) fn commit_own(&self, head: &Head, tree: &Sha, message: &str) -> Result<Head> {
        let git = self.repository;
        Ok(Head {
            commit: git.write_commit(tree, &[&head.commit], head.time, message)?,
            tree: tree.clone(),
            time: head.time,
        })
    }

    fn apply_range(&self, tree: &Sha, first: &Commit, last: &Commit) -> Result<Applied> {
        let key = [tree.clone(), first.id.clone(), last.id.clone()];
        if let Some(applied) = self.known.borrow().get(&key) {
            return Ok(applied.clone());
        }
        let git = self.repository;
        // A stand-in for `tree` with the pick's own parent makes that parent the merge base, on every git.
        let (parent, theirs) = match first.parents.first() {
            Some(parent) => (parent.clone(), last.id.clone()),
            None => {
                let nothing =
                    git.write_commit(&git.git("mktree").sha()?, &[], first.time, "Nothing")?;
                let theirs =
                    git.write_commit(&git.tree(&last.id)?, &[&nothing], last.time, "Theirs")?;
                (nothing, theirs)
            }
        };
        let merged = git.merge_trees(
            &git.write_commit(tree, &[&parent], last.time, "Ours")?,
            &theirs,
        )?;
        let applied = Applied {
            tree: merged.tree,
            conflicts: merged.conflicts,
        };
        self.merges.set(self.merges.get() + 1);
        self.known.borrow_mut().insert(key, applied.clone());
        Ok(applied)
    }

    /// Commits `unit`, which turns `head` into `tree`: commit by commit if that gives the same, and else as one.
    pub(super) fn commit(&self, head: &Head, unit: &Unit, tree: &Sha) -> Result<Head> {
        if unit.is_several() {
            let mut tip = head.clone();
            for commit in unit.commits() {
                let applied = self.apply_range(&tip.tree, commit, commit)?;
                if applied.conflicts.is_some() {
                    break;
                }
                tip = self.copy(&tip, &applied.tree, commit, &[&commit.id])?;
            }
            if tip.tree == *tree {
                return Ok(tip);
            }
        }
        self.copy(
            head,
            tree,
            &unit.last,
            &unit.commits().map(|commit| &commit.id).collect::<Vec<_>>(),
        )
    }

    /// Keeps the author and the message. The id depends on the arguments alone, so a repeated batch is the same.
    fn copy(&self, head: &Head, tree: &Sha, original: &Commit, sources: &[&Sha]) -> Result<Head> {
        let raw = self
            .repository
            .git("cat-file")
            .arg("commit")
            .arg(&original.id)
            .run()?;
        let (headers, message) =
            raw.split_at(memchr::memmem::find(&raw, b"\n\n").unwrap_or(raw.len()));
        let header = |name: &str| {
            let line = headers
                .split(|byte| *byte == b'\n')
                .find(|line| line.starts_with(name.as_bytes()));
            line.map_or_else(Vec::new, |line| [line, b"\n"].concat())
        };
        let time = head.time.max(original.time);
        let trailers: String = sources
            .iter()
            .map(|id| format!("(cherry picked from commit {id})\n"))
            .collect();
        let commit = [
            format!("tree {tree}\nparent {}\n", head.commit).as_bytes(),
            &header("author "),
            format!("committer Weft <weft@localhost> {time} +0000\n").as_bytes(),
            &header("encoding "),
            b"\n",
            message.trim_ascii(),
            b"\n\n",
            trailers.as_bytes(),
        ]
        .concat();
        // `--literally`, because old histories have author lines that today's git would refuse to write.
        let write = self.repository.git("hash-object").args([
            "-t",
            "commit",
            "-w",
            "--literally",
            "--stdin",
        ]);
        Ok(Head {
            commit: write.stdin(commit).sha()?,
            tree: tree.clone(),
            time,
        })
    }
}
