//! The reports and benchmark files that came with the commit. Until the job writes them, they say nothing of what it did.

use std::path::Path;

use weft_pipelines::Cell;
use weft_pipelines::text::some_of;

use super::files::{self, Report};
use super::{Reach, benchmarks};
use crate::files::binaries::Given;
use crate::files::patterns::Patterns;

#[derive(Default)]
pub(crate) struct Committed {
    files: Vec<Report>,
    given: Given,
}

impl Committed {
    /// Notes how the files at the cell's `reports` and `benchmarks` stand before its scripts. `is_of_commit` is asked about
    /// each one's real path. Blocks.
    pub(crate) fn note(
        cell: &Cell,
        workspace: &Path,
        is_of_commit: impl Fn(&Path) -> bool,
    ) -> Self {
        let mut found = Vec::new();
        for written in [&cell.spec.reports, &benchmarks::patterns(cell, workspace)] {
            let Ok(patterns) = Patterns::new(workspace, written) else {
                continue;
            };
            for pattern in &patterns.wanted {
                let mut matched =
                    files::matches(workspace, pattern, Reach::Machine).unwrap_or_default();
                matched.retain(|file| {
                    is_of_commit(&file.path) && !patterns.excludes(Path::new(&file.name))
                });
                found.extend(matched);
            }
        }
        found.sort_by(|one, other| one.name.cmp(&other.name));
        found.dedup_by(|later, earlier| later.name == earlier.name);
        Self {
            given: Given::note(found.iter().map(|file| file.path.clone())),
            files: found,
        }
    }

    /// Whether the file is still as it came with the commit.
    pub(super) fn has(&self, file: &Report) -> bool {
        self.given.has(&file.path)
    }

    /// Names the files that the job has left as they came.
    pub(super) fn warning(&self) -> Option<String> {
        let untouched = self.files.iter().filter(|file| self.has(file));
        let names = some_of(untouched.map(|file| &file.name));
        (!names.is_empty()).then(|| {
            format!(
                "the job did not write {names}, which came with the commit; remove that from the repository, \
                 or leave it out of `reports` and `benchmarks`"
            )
        })
    }
}
