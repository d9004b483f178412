//! Lists what a commit holds.

use std::borrow::Cow;
use std::path::Path;

use weft_model::equivalence::CommitFile;

use crate::platform::path_from;
use crate::{Repository, Result, Sha};

pub(crate) const SUBMODULE_MODE: &str = "160000";

/// The output of `ls-tree -z`.
pub(crate) struct Listing(pub(crate) Vec<u8>);

pub(crate) struct TreeEntry<'a> {
    pub(crate) mode: &'a str,
    pub(crate) id: &'a str,
    pub(crate) path: Cow<'a, Path>,
}

impl Repository {
    /// Every file, link and submodule of a commit.
    pub(crate) fn list_tree(&self, commit: &Sha) -> Result<Listing> {
        self.git("ls-tree")
            .args(["-r", "-z", "--full-tree"])
            .arg(commit)
            .run()
            .map(Listing)
    }

    /// The same of a commit or a tree, each with its version.
    pub fn commit_files(&self, commit: &Sha) -> Result<Vec<CommitFile>> {
        let file = |entry: TreeEntry| CommitFile {
            version: entry.version(),
            is_submodule: entry.mode == SUBMODULE_MODE,
            path: entry.path.into(),
        };
        Ok(self.list_tree(commit)?.entries().map(file).collect())
    }
}

impl Listing {
    pub(crate) fn entries(&self) -> impl Iterator<Item = TreeEntry<'_>> {
        self.0.split(|byte| *byte == 0).filter_map(|entry| {
            let tab = memchr::memchr(b'\t', entry)?;
            let mut fields = std::str::from_utf8(&entry[..tab]).ok()?.split(' ');
            let path = path_from(&entry[tab + 1..]);
            Some(TreeEntry {
                mode: fields.next()?,
                id: fields.nth(1)?,
                path,
            })
        })
    }
}

impl TreeEntry<'_> {
    /// Its mode and the id of its content, which together change whenever it does.
    pub(crate) fn version(&self) -> String {
        format!("{} {}", self.mode, self.id)
    }

    /// The commit that it records, if it is a submodule.
    pub(crate) fn submodule(&self) -> Option<Sha> {
        (self.mode == SUBMODULE_MODE).then(|| self.id.parse().ok())?
    }
}
