//! Merges commits without a working tree, as git would in a maintainer's clone.

use std::fs;
use std::path::Component;

use tempfile::TempDir;

use crate::{Error, Repository, Result, Sha, command};

/// Before this version, `merge-tree` ignores `GIT_ATTR_SOURCE` or crashes on it.
const ATTRIBUTES_FROM_TREES: (u32, u32) = (2, 43);
const ATTRIBUTES_LIMIT: usize = 1 << 20;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Merge {
    Clean { commit: Sha, tree: Sha },
    Conflict { files: Vec<String> },
}

pub(crate) struct MergedTree {
    /// Holds conflict markers unless the merge is clean.
    pub(crate) tree: Sha,
    /// `None` if the merge is clean. Some conflicts, such as those between folders, name no file.
    pub(crate) conflicts: Option<Vec<String>>,
}

impl Repository {
    /// Merges `head` into `base`. The commit has those parents, `base` first, and depends on nothing else.
    pub fn merge(&self, base: &Sha, head: &Sha) -> Result<Merge> {
        let (merged, time) = std::thread::scope(|scope| {
            let time = scope.spawn(|| self.latest_time(&[base, head]));
            (
                self.merge_trees(base, head),
                time.join()
                    .unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
            )
        });
        let (time, MergedTree { tree, conflicts }) = (time?, merged?);
        if let Some(files) = conflicts {
            return Ok(Merge::Conflict { files });
        }
        let parents = if base == head {
            &[base][..]
        } else {
            &[base, head]
        };
        let commit =
            self.write_commit(&tree, parents, time, &format!("Merge {head} into {base}"))?;
        Ok(Merge::Clean { commit, tree })
    }

    /// Runs `merge-tree` under the `.gitattributes` of `ours`, whatever is checked out, and in a bare mirror too.
    pub(crate) fn merge_trees(&self, ours: &Sha, theirs: &Sha) -> Result<MergedTree> {
        let git = self
            .git("merge-tree")
            .args(["--write-tree", "-z", "--name-only", "--no-messages"])
            .args([ours, theirs]);
        let output = if command::version()? >= ATTRIBUTES_FROM_TREES {
            git.env("GIT_ATTR_SOURCE", ours).output()?
        } else {
            let folder = self.attribute_files(ours)?;
            let folder = folder.path();
            git.in_folder(folder)
                .env("GIT_WORK_TREE", folder)
                .env("GIT_INDEX_FILE", folder.join(".index"))
                .output()?
        };
        let text = String::from_utf8_lossy(&output.stdout);
        let mut fields = text.split('\0').take_while(|field| !field.is_empty());
        // A bad ref also exits 1, but prints no tree.
        match (
            output.code,
            fields.next().and_then(|tree| tree.parse().ok()),
        ) {
            (Some(0), Some(tree)) => Ok(MergedTree {
                tree,
                conflicts: None,
            }),
            (Some(1), Some(tree)) => Ok(MergedTree {
                tree,
                conflicts: Some(fields.map(str::to_owned).collect()),
            }),
            _ if output.stderr.contains("unrelated histories") => {
                Err(Error::Unrelated(ours.clone(), theirs.clone()))
            }
            _ => Err(output.error()),
        }
    }

    /// A working tree that holds just the `.gitattributes` files of `commit`.
    fn attribute_files(&self, commit: &Sha) -> Result<TempDir> {
        let folder = tempfile::Builder::new()
            .prefix("weft-attributes-")
            .tempdir()?;
        let listing = self.list_tree(commit)?;
        let mut objects = None;
        for entry in listing.entries() {
            let path = entry.path;
            if !path.ends_with(".gitattributes")
                || !path
                    .components()
                    .all(|part| matches!(part, Component::Normal(_)))
            {
                continue;
            }
            let objects = match &mut objects {
                Some(objects) => objects,
                None => objects.insert(self.objects()?),
            };
            if let Some(file) = objects
                .read(entry.id, ATTRIBUTES_LIMIT)?
                .filter(|file| file.is_blob)
            {
                let path = folder.path().join(path);
                fs::create_dir_all(path.parent().unwrap_or(folder.path()))?;
                fs::write(path, file.bytes)?;
            }
        }
        Ok(folder)
    }

    /// The newest committer time among `commits`, in seconds since 1970.
    pub(crate) fn latest_time(&self, commits: &[&Sha]) -> Result<u64> {
        let list = self
            .git("rev-list")
            .args(["--no-walk", "--timestamp"])
            .args(commits)
            .arg("--")
            .output()?;
        if let Some(absent) = commits
            .iter()
            .find(|commit| list.stderr.contains(&format!("bad object {commit}")))
        {
            return Err(Error::Missing(format!("commit {absent}")));
        }
        let list = list.success()?;
        let time = |line: &str| line.split(' ').next()?.parse::<u64>().ok();
        Ok(String::from_utf8_lossy(&list)
            .lines()
            .filter_map(time)
            .max()
            .unwrap_or_default())
    }

    /// Writes a commit by Weft whose id depends on the arguments alone.
    pub(crate) fn write_commit(
        &self,
        tree: &Sha,
        parents: &[&Sha],
        time: u64,
        message: &str,
    ) -> Result<Sha> {
        let parents: String = parents
            .iter()
            .map(|parent| format!("parent {parent}\n"))
            .collect();
        let weft = format!("Weft <weft@localhost> {time} +0000");
        let commit =
            format!("tree {tree}\n{parents}author {weft}\ncommitter {weft}\n\n{message}\n");
        self.git("hash-object")
            .args(["-t", "commit", "-w", "--stdin"])
            .stdin(commit)
            .sha()
    }
}
