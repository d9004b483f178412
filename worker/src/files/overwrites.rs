//! Notices when the artifacts of one need replace those of another with something else.

use std::collections::{BTreeMap, HashMap};
use std::io;
use std::path::{Path, PathBuf};

use weft_pipelines::CellId;
use weft_pipelines::text::some_of;
use weft_protocol::worker::MAX_WARNINGS;

use super::content_id;

/// Which need wrote each file of a workspace, as their archives are unpacked one after another.
#[derive(Default)]
pub(crate) struct Overwrites {
    needs: Vec<CellId>,
    /// Places in `needs`, by real path.
    writers: HashMap<PathBuf, usize>,
    /// The files in which two needs differ, by the earlier and the later one.
    differences: BTreeMap<(usize, usize), Vec<String>>,
}

impl Overwrites {
    /// Says whose archive is unpacked next.
    pub(crate) fn begin(&mut self, need: CellId) {
        self.needs.push(need);
    }

    /// Has `write` replace what is at `path`, whose name in the archive is `name`, and notes whether that changed it.
    pub(super) fn watch(
        &mut self,
        path: &Path,
        name: &Path,
        write: impl FnOnce() -> io::Result<()>,
    ) -> io::Result<()> {
        let need = self.needs.len().saturating_sub(1);
        let earlier = self
            .writers
            .insert(path.to_owned(), need)
            .filter(|earlier| *earlier != need);
        let Some(earlier) = earlier else {
            return write();
        };
        let before = content_id(path).ok();
        write()?;
        if before != content_id(path).ok() {
            self.differences
                .entry((earlier, need))
                .or_default()
                .push(name.display().to_string());
        }
        Ok(())
    }

    /// The real paths that some need has written.
    pub(crate) fn written(&self) -> impl Iterator<Item = &PathBuf> {
        self.writers.keys()
    }

    /// One sentence for each pair of needs that differ.
    pub(crate) fn warnings(&self) -> Vec<String> {
        let warning = |(&(earlier, later), names): (&(usize, usize), &Vec<String>)| {
            let earlier = &self.needs[earlier];
            let later = &self.needs[later];
            format!(
                "the artifacts of {later} replaced those of {earlier} with different content, at {}; give each its own \
                 path in `artifacts`, narrow `needs`, or give the need `apart: true`",
                some_of(names)
            )
        };
        self.differences
            .iter()
            .take(MAX_WARNINGS)
            .map(warning)
            .collect()
    }
}
