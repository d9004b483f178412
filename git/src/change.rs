//! Reads a change from git and hands it to the classifier.

use std::collections::HashSet;

use weft_pipelines::change::{Change, Edit, File, Files, Scan, Side};

use crate::include_cache::IncludeCache;
use crate::objects::Objects;
use crate::tree::SUBMODULE_MODE;
use crate::{Error, Repository, Result, Sha};

const ABSENT_MODE: &str = "000000";

impl Repository {
    /// The change from the merge base of `base` and `head` to `head`. `tested` is their merge, or `head` itself.
    ///
    /// Whatever goes wrong makes the change unreadable, so that everything runs.
    pub(crate) fn change(
        &self,
        objects: &mut Objects,
        base: &Sha,
        head: &Sha,
        tested: &Sha,
    ) -> Change {
        let mut read = || -> Result<Change> {
            let mut edits = self.edits(base, head)?;
            let merged =
                (tested != head && objects.tree(head)? != objects.tree(tested)?).then_some(tested);
            if let Some(merged) = merged {
                // The base may since have moved an edited file, or made it GPU code.
                let own: HashSet<&Edit> = edits.iter().collect();
                let landing = self
                    .edits(base, merged)?
                    .into_iter()
                    .filter(|edit| !own.contains(edit));
                edits.extend(landing.collect::<Vec<_>>());
            }
            let cache = IncludeCache::at(self.common_dir().join("weft/includes"));
            Ok(Change::read(
                &edits,
                &mut GitFiles {
                    repository: self,
                    objects,
                    cache,
                    head,
                    merged,
                },
            ))
        };
        read().unwrap_or_else(|error| Change::unreadable(error.to_string()))
    }

    fn edits(&self, base: &Sha, head: &Sha) -> Result<Vec<Edit>> {
        let diff = |arguments: &[&str]| {
            let options = [
                "-r",
                "-z",
                "--raw",
                "--no-abbrev",
                "--ignore-submodules=none",
            ];
            self.git("diff-tree")
                .args(options)
                .args(arguments)
                .arg("--")
                .run()
        };
        if let Ok(raw) = diff(&[
            "--find-renames",
            "-l1000",
            "--merge-base",
            base.as_str(),
            head.as_str(),
        ]) {
            return parse_edits(&raw);
        }
        // Git refuses when there is no merge base or several, or when it lacks a file that might have been renamed.
        // A file then counts if it differs from any merge base, and a rename is a deletion and an addition.
        let starts = self
            .git("merge-base")
            .arg("--all")
            .args([base, head])
            .optional_text()?;
        let starts = starts.ok_or_else(|| Error::Unrelated(base.clone(), head.clone()))?;
        let edits = starts
            .lines()
            .map(|start| parse_edits(&diff(&[start, head.as_str()])?));
        Ok(edits.collect::<Result<Vec<_>>>()?.concat())
    }

    /// Every file of a commit, with submodules as files that have no content.
    pub fn files(&self, commit: &Sha) -> Result<Vec<File>> {
        let listing = self.list_tree(commit)?;
        Ok(listing
            .entries()
            .filter_map(|entry| file(entry.mode, entry.id, &entry.path.to_string_lossy()))
            .collect())
    }
}

fn file(mode: &str, id: &str, path: &str) -> Option<File> {
    (mode != ABSENT_MODE).then(|| File {
        path: path.to_owned(),
        blob: (mode != SUBMODULE_MODE).then(|| id.to_owned()),
    })
}

/// Reads `:MODE MODE ID ID STATUS`, then a path, then another for a rename, each ended by NUL.
fn parse_edits(raw: &[u8]) -> Result<Vec<Edit>> {
    let raw = String::from_utf8_lossy(raw);
    let mut fields = raw.split_terminator('\0');
    let mut edits = Vec::new();
    while let Some(header) = fields.next() {
        let unexpected = || Error::Unexpected(format!("{header:?} in a diff"));
        let words: Vec<&str> = header.trim_start_matches(':').split(' ').collect();
        let [old_mode, new_mode, old_id, new_id, status] = words[..] else {
            return Err(unexpected());
        };
        let old_path = fields.next().ok_or_else(unexpected)?;
        let new_path = if status.starts_with('R') {
            fields.next().ok_or_else(unexpected)?
        } else {
            old_path
        };
        edits.push(Edit {
            before: file(old_mode, old_id, old_path),
            after: file(new_mode, new_id, new_path),
        });
    }
    Ok(edits)
}

struct GitFiles<'a> {
    repository: &'a Repository,
    objects: &'a mut Objects,
    cache: IncludeCache,
    head: &'a Sha,
    /// `None` if it has the tree of `head`.
    merged: Option<&'a Sha>,
}

impl Files for GitFiles<'_> {
    type Error = Error;

    fn list(&mut self, side: Side) -> Result<Vec<File>> {
        match side {
            Side::Head => self.repository.files(self.head),
            Side::Merged => self
                .merged
                .map_or(Ok(Vec::new()), |merged| self.repository.files(merged)),
        }
    }

    fn read(&mut self, blobs: &[&str], each: &mut dyn FnMut(usize, &[u8])) -> Result<()> {
        self.objects.read_all(blobs, Self::READ_LIMIT, each)
    }

    fn recall(&mut self, blob: &str) -> Option<Scan> {
        self.cache.recall(blob)
    }

    fn remember(&mut self, blob: &str, scan: &Scan) {
        self.cache.remember(blob, scan);
    }
}
