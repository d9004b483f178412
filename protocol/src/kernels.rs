//! What a change did to the kernels that cells build.

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
pub use weft_model::kernels::{Figures, KernelChange};
use weft_model::text::count;
use weft_pipelines::CellId;

use crate::{RunCell, RunId};

/// The kernels in a cell's `binaries`, against those of the same cell on the base.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Binaries {
    #[serde(flatten)]
    pub summary: KernelSummary,
    /// The names of the kernels. A very long list is cut short; `counts` has its length.
    pub changed: Vec<String>,
    pub added: Vec<String>,
    pub removed: Vec<String>,
    /// The first few changes with their figures, starting with kernels that start to spill.
    pub first_changes: Vec<KernelChange>,
}

/// How many of a cell's kernels differ, and from what.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct KernelSummary {
    /// How many distinct kernels it built.
    pub kernels: u32,
    /// The run that they were compared with. Without one nothing is known of changes, and none is listed.
    pub base_run: Option<RunId>,
    /// How many commits before the base that run's was. The changes include those of these commits.
    pub commits_before_base: u32,
    pub counts: KernelCounts,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct KernelCounts {
    pub changed: u32,
    pub added: u32,
    pub removed: u32,
    /// Of those that were changed or added, the ones that start to spill.
    pub start_to_spill: u32,
}

impl KernelCounts {
    pub fn of(changes: &[KernelChange]) -> Self {
        let mut counts = Self::default();
        for change in changes {
            match (change.before, change.after) {
                (None, _) => counts.added += 1,
                (_, None) => counts.removed += 1,
                _ => counts.changed += 1,
            }
            counts.start_to_spill += u32::from(change.starts_to_spill());
        }
        counts
    }

    pub fn total(self) -> usize {
        self.changed as usize + self.added as usize + self.removed as usize
    }
}

/// "15 kernels; 2 changed and 1 added since run 3".
impl std::fmt::Display for KernelSummary {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let kernels = count(self.kernels as usize, "kernel");
        let Some(base) = self.base_run else {
            return write!(f, "{kernels}, and no build of the base to compare with");
        };
        let KernelCounts {
            changed,
            added,
            removed,
            ..
        } = self.counts;
        let parts = [(changed, "changed"), (added, "added"), (removed, "removed")].into_iter();
        let parts = parts.filter(|(number, _)| *number > 0);
        let parts: Vec<String> = parts
            .map(|(number, verb)| format!("{number} {verb}"))
            .collect();
        match parts.as_slice() {
            [] => write!(f, "{kernels}, unchanged since run {base}")?,
            parts => write!(
                f,
                "{kernels}; {} since run {base}",
                weft_model::text::list(parts, 3)
            )?,
        }
        match self.commits_before_base {
            0 => Ok(()),
            commits => write!(
                f,
                ", which is {} before the base",
                count(commits as usize, "commit")
            ),
        }
    }
}

/// All that is kept of one cell's changes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct CellKernels {
    pub cell: CellId,
    #[serde(flatten)]
    pub summary: KernelSummary,
    /// Starting with kernels that start to spill. A very long list is cut short.
    pub changes: Vec<KernelChange>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct KernelQuery {
    /// The id of one cell. A run's cells share a limit, so one alone may have more changes listed.
    pub cell: Option<String>,
}

impl CellKernels {
    /// The first changes of each of these cells that has any, starting with the cells in which a kernel starts to spill.
    pub fn of_changed<'a>(cells: impl IntoIterator<Item = &'a RunCell>) -> Vec<Self> {
        let changed = cells.into_iter().filter_map(|cell| {
            let binaries = cell
                .binaries
                .as_ref()
                .filter(|binaries| binaries.summary.counts.total() > 0)?;
            Some(Self {
                cell: cell.cell.id.clone(),
                summary: binaries.summary.clone(),
                changes: binaries.first_changes.clone(),
            })
        });
        let mut changed: Vec<Self> = changed.collect();
        changed.sort_by_key(|cell| cell.summary.counts.start_to_spill == 0);
        changed
    }
}
