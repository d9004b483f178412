//! A stretch of history, in the order in which it was merged.

use std::collections::HashMap;

use super::CommitRef;
use super::message::{Identity, Message};
use crate::command::Git;
use crate::{Error, Repository, Result, Sha};

const FORMAT: &str = "--format=%x00%H %ct %P%x00%at %ae%x00%s%x00%b";

#[derive(Clone, Debug)]
pub(super) struct Commit {
    pub(super) id: Sha,
    pub(super) parents: Vec<Sha>,
    /// When it was committed, in seconds since 1970.
    pub(super) time: u64,
    /// The author's time and address, which picking and rebasing keep.
    pub(super) authorship: String,
    pub(super) message: Message,
    pub(super) pr: Option<u64>,
}

impl Commit {
    /// The commits that `rev-list` gives, newest first.
    pub(super) fn list(rev_list: Git) -> Result<Vec<Self>> {
        let output = rev_list.args(["--no-commit-header", FORMAT, "--"]).run()?;
        let text = String::from_utf8_lossy(&output);
        let fields: Vec<&str> = text.split('\0').skip(1).collect();
        let parse = |[header, authorship, subject, body]: &[&str; 4]| {
            let unexpected = || Error::Unexpected(format!("{header:?} in a log"));
            let mut words = header.split_whitespace();
            let id = words.next().ok_or_else(unexpected)?.parse()?;
            let time = words
                .next()
                .ok_or_else(unexpected)?
                .parse()
                .unwrap_or_default();
            let parents = words.map(str::parse).collect::<Result<_, _>>()?;
            let message = Message::new(subject, body);
            Ok(Self {
                id,
                parents,
                time,
                authorship: (*authorship).to_owned(),
                pr: message.pull_request(),
                message,
            })
        };
        fields.as_chunks().0.iter().map(parse).collect()
    }

    pub(super) fn read(repository: &Repository, id: &Sha) -> Result<Self> {
        let found = Self::list(repository.git("rev-list").arg("-1").arg(id))?.pop();
        found.ok_or_else(|| Error::Missing(format!("commit {id}")))
    }

    pub(super) fn identity<'a>(&'a self, repository: Option<&'a str>) -> Identity<'a> {
        Identity {
            pr: self.pr,
            commits: vec![&self.id],
            subject: &self.message.subject,
            repository,
        }
    }

    pub(super) fn reference(&self) -> CommitRef {
        self.message.refer_to(&self.id)
    }

    /// Whether this is `other`, picked or rebased without a word about it.
    pub(super) fn is_copy_of(&self, other: &Self) -> bool {
        self.authorship == other.authorship && self.message.subject == other.message.subject
    }
}

/// Oldest first. The commits that a merge brought come just before it.
pub(super) struct Log {
    commits: Vec<Commit>,
    positions: HashMap<Sha, usize>,
}

impl Log {
    /// What `tip` has and `excluded` lacks.
    pub(super) fn between(repository: &Repository, excluded: &Sha, tip: &Sha) -> Result<Self> {
        let listed = Commit::list(
            repository
                .git("rev-list")
                .arg(tip)
                .arg(format!("^{excluded}")),
        )?;
        let mut unseen: HashMap<Sha, Commit> = listed
            .into_iter()
            .map(|commit| (commit.id.clone(), commit))
            .collect();
        let mut commits = Vec::with_capacity(unseen.len());
        let mut path: Vec<Commit> = unseen.remove(tip).into_iter().collect();
        while let Some(commit) = path.last() {
            match commit
                .parents
                .iter()
                .find_map(|parent| unseen.remove(parent))
            {
                Some(parent) => path.push(parent),
                None => commits.extend(path.pop()),
            }
        }
        let positions = commits
            .iter()
            .enumerate()
            .map(|(position, commit)| (commit.id.clone(), position))
            .collect();
        Ok(Self { commits, positions })
    }

    pub(super) fn commits(&self) -> &[Commit] {
        &self.commits
    }

    pub(super) fn position(&self, id: &Sha) -> Option<usize> {
        self.positions.get(id).copied()
    }

    pub(super) fn get(&self, id: &Sha) -> Option<&Commit> {
        self.position(id).map(|position| &self.commits[position])
    }

    /// The tip and its first parents, newest first.
    pub(super) fn mainline(&self) -> impl Iterator<Item = &Commit> {
        std::iter::successors(self.commits.last(), |commit| {
            self.get(commit.parents.first()?)
        })
    }

    /// The commits that `merge` brought with it.
    pub(super) fn brought_by(&self, merge: &Commit) -> &[Commit] {
        let (Some(end), [first, _, ..]) = (self.position(&merge.id), &merge.parents[..]) else {
            return &[];
        };
        &self.commits[self.position(first).map_or(0, |position| position + 1)..end]
    }

    /// The pull request's merge that brought `commit`, unless `commit` is a pull request itself.
    pub(super) fn whole_of<'a>(&'a self, commit: &'a Commit) -> &'a Commit {
        let Some(position) = self.position(&commit.id).filter(|_| commit.pr.is_none()) else {
            return commit;
        };
        let mut later = self.commits.iter().enumerate().skip(position + 1);
        let merge = later.find(|(at, merge)| {
            merge.pr.is_some() && at - self.brought_by(merge).len() <= position
        });
        merge.map_or(commit, |(_, merge)| merge)
    }
}
