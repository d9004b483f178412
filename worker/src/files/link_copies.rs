//! Makes an archive's symbolic links copies of what they lead to, where links cannot be made.

use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::names::refusal;
use super::overwrites::Overwrites;
use super::{paths, remove};
use crate::platform;

/// The links that wait for the rest of their archive: each one's name and target.
#[derive(Default)]
pub(super) struct LinkCopies(Vec<(PathBuf, PathBuf)>);

impl LinkCopies {
    /// Returns whether the entry is such a link, which is then not to be unpacked.
    pub(super) fn put_off(&mut self, entry: &tar::Entry<impl Read>) -> io::Result<bool> {
        let is_copied = !platform::HAS_LINKS && entry.header().entry_type().is_symlink();
        if is_copied {
            let target = entry.link_name()?.unwrap_or_default();
            self.0.push((entry.path()?.into(), target.into()));
        }
        Ok(is_copied)
    }

    /// Makes the copies in `root`, which is a real path. A link that leads to or through another waits for that one.
    pub(super) fn make(mut self, root: &Path, overwrites: &mut Overwrites) -> io::Result<()> {
        while let Some((first, target)) = self.0.first() {
            let ready = self
                .0
                .iter()
                .enumerate()
                .find_map(|(index, (name, target))| {
                    let from = paths::resolve(root, &name.parent()?.join(target))
                        .filter(|from| from.exists())?;
                    let is_whole = !self
                        .0
                        .iter()
                        .any(|(other, _)| root.join(other).starts_with(&from));
                    is_whole.then_some((index, from, paths::resolve_parent(root, name)?))
                });
            let Some((index, from, to)) = ready else {
                let (name, target) = (first.display(), target.display());
                return Err(refusal(format!(
                    "on Windows a link becomes a copy, and {name} leads to {target}, which is not there or holds the link; \
                     leave it out with \"!{name}\" in `artifacts`"
                )));
            };
            let (name, _) = self.0.swap_remove(index);
            remove(&to)?;
            fs::create_dir_all(to.parent().unwrap_or(root))?;
            for entry in WalkDir::new(&from) {
                let entry = entry?;
                let copy = paths::joined(
                    &to,
                    entry.path().strip_prefix(&from).unwrap_or(entry.path()),
                );
                overwrites.watch(&copy, &name, || match entry.file_type().is_dir() {
                    true => fs::create_dir(&copy),
                    false => fs::copy(entry.path(), &copy).map(drop),
                })?;
            }
        }
        Ok(())
    }
}
