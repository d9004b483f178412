//! How a repository's files reach the classifier, which does no I/O of its own.

use std::collections::{BTreeMap, BTreeSet};
use std::convert::Infallible;
use std::fmt::Display;

use super::{Change, Scan};

/// Rises whenever the same file could give another [`Scan`], so that a cache can drop what it remembers.
pub const SCANNER_VERSION: u32 = 5;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct File {
    pub path: String,
    /// The id of its content. A submodule has none.
    pub blob: Option<String>,
}

/// An added, deleted, edited or renamed file.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Edit {
    pub before: Option<File>,
    pub after: Option<File>,
}

/// A tree in which the include graph is searched.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    /// The head of the change.
    Head,
    /// The head as merged into the base, whose newer files may include what the change edits.
    Merged,
}

pub trait Files {
    type Error: Display;

    /// How many bytes of a file [`Files::read`] must give.
    const READ_LIMIT: usize = 16 << 20;

    /// Every file of a side. `Merged` may be left empty if it is the same tree as `Head`.
    fn list(&mut self, side: Side) -> Result<Vec<File>, Self::Error>;

    /// Gives `each` the position and content of every blob, in order.
    fn read(
        &mut self,
        blobs: &[&str],
        each: &mut dyn FnMut(usize, &[u8]),
    ) -> Result<(), Self::Error>;

    /// What [`Files::remember`] was told about a blob, perhaps by an earlier process of the same [`SCANNER_VERSION`].
    fn recall(&mut self, _blob: &str) -> Option<Scan> {
        None
    }

    /// Offers a blob's scan for caching.
    fn remember(&mut self, _blob: &str, _scan: &Scan) {}
}

impl Change {
    /// The change from one whole tree of `(path, content)` to another.
    pub fn between(before: &[(&str, &str)], after: &[(&str, &str)]) -> Self {
        let (before, after) = (tree(before), tree(after));
        let paths: BTreeSet<_> = before.keys().chain(after.keys()).collect();
        let edits = paths.into_iter().map(|path| Edit {
            before: before.get(path).cloned(),
            after: after.get(path).cloned(),
        });
        let edits: Vec<Edit> = edits.filter(|edit| edit.before != edit.after).collect();
        Self::read(&edits, &mut InMemory(after.into_values().collect()))
    }
}

fn tree(files: &[(&str, &str)]) -> BTreeMap<String, File> {
    let file = |&(path, content): &(&str, &str)| File {
        path: path.to_owned(),
        blob: Some(content.to_owned()),
    };
    files
        .iter()
        .map(file)
        .map(|file| (file.path.clone(), file))
        .collect()
}

/// A head whose files have their content as its own id.
struct InMemory(Vec<File>);

impl Files for InMemory {
    type Error = Infallible;

    fn list(&mut self, side: Side) -> Result<Vec<File>, Infallible> {
        Ok(if side == Side::Head {
            self.0.clone()
        } else {
            Vec::new()
        })
    }

    fn read(
        &mut self,
        blobs: &[&str],
        each: &mut dyn FnMut(usize, &[u8]),
    ) -> Result<(), Infallible> {
        blobs
            .iter()
            .enumerate()
            .for_each(|(index, content)| each(index, content.as_bytes()));
        Ok(())
    }
}
