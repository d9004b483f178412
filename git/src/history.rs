//! Gives out a commit with its ancestors and the tags among them, as a git bundle.

use std::collections::HashSet;
use std::io::Write;

use itertools::Itertools;

use crate::{Repository, Result, Sha};

pub(crate) const SIGNATURE: &str = "# v2 git bundle\n";
pub(crate) const TAGS: &str = "refs/tags/";

/// The history that one job gets.
#[derive(Clone, Debug)]
pub struct History {
    pub commit: Sha,
    /// Comes with its ancestors too, whether or not it is one of the commit's.
    pub base: Option<Sha>,
    /// A tag that must be there. If it has been moved away or deleted, it is given as a plain tag of the commit.
    pub tag: Option<String>,
}

impl Repository {
    /// Whether this is a shallow clone.
    pub fn lacks_history(&self) -> bool {
        self.common_dir().join("shallow").exists()
    }

    /// Writes a bundle of `history`, less what the commits and annotated tags in `have` reach. It lists every tag, and
    /// holds no object that `history` does not reach.
    pub fn write_history(
        &self,
        history: &History,
        have: &[Sha],
        bundle: &mut impl Write,
    ) -> Result<()> {
        let commit = &history.commit;
        // Bytes, since a tag's name need not be UTF-8.
        let mut refs = self
            .git("for-each-ref")
            .arg(format!("--merged={commit}"))
            .args(["--format=%(objectname) %(refname)", TAGS])
            .run()?;
        if let Some(tag) = history.tag.as_ref().filter(|tag| !tag.contains('\n')) {
            let name = format!(" {TAGS}{tag}\n");
            if !lines(&refs).any(|line| line.ends_with(name.as_bytes())) {
                refs.extend(format!("{commit}{name}").bytes());
            }
        }
        refs.extend(format!("{commit} HEAD\n").bytes());
        if let Some(base) = &history.base {
            refs.extend(format!("{base} BASE\n").bytes());
        }

        let have = self.present(have)?;
        let wanted = lines(&refs).filter_map(id_of).unique();
        let wanted = wanted.filter(|id| !have.contains(id));
        let request: String = wanted
            .map(|id| format!("{id}\n"))
            .chain(have.iter().map(|id| format!("^{id}\n")))
            .collect();
        bundle.write_all(&[SIGNATURE.as_bytes(), &refs, b"\n"].concat())?;
        // The mirror's deltas are used again. Looking for new ones would cost more than it saves.
        self.pack_objects()
            .args(["--window=0", "--compression=1"])
            .config("core.packedGitWindowSize", "16m")
            .config("core.packedGitLimit", "512m")
            .stream(&request, bundle)
    }

    /// Those of `ids` that are commits or annotated tags here.
    fn present(&self, ids: &[Sha]) -> Result<HashSet<Sha>> {
        let kinds = self
            .git("cat-file")
            .arg("--batch-check=%(objectname) %(objecttype)")
            .stdin(ids.iter().map(|id| format!("{id}\n")).join(""))
            .run()?;
        Ok(lines(&kinds)
            .filter(|line| line.ends_with(b" commit\n") || line.ends_with(b" tag\n"))
            .filter_map(id_of)
            .collect())
    }
}

/// Each with its line ending.
pub(crate) fn lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split_inclusive(|byte| *byte == b'\n')
}

/// The id with which a line starts.
pub(crate) fn id_of(line: &[u8]) -> Option<Sha> {
    let id = line.split(|byte| *byte == b' ').next()?;
    str::from_utf8(id).ok()?.parse().ok()
}
