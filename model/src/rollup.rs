//! How one architecture stands, from its cells. The run's page, branch health, GitHub's checks and the release board
//! all go by this.
//!
//! The policy is that required cells decide. An optional cell can show that the architecture was tested, and its
//! failure is mentioned, but it takes nothing from what the required cells show. With no required cell, the optional
//! ones decide.

use crate::{CellStatus, Health};

/// What the roll-up knows of one cell.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CellOutcome {
    pub required: bool,
    pub status: CellStatus,
    pub uses_gpus: bool,
}

impl CellOutcome {
    pub fn health(self) -> Health {
        match self.status {
            CellStatus::Failed | CellStatus::TimedOut => Health::Failing,
            CellStatus::Waiting | CellStatus::Queued | CellStatus::Running => Health::Running,
            CellStatus::Errored
            | CellStatus::NoRunner
            | CellStatus::Blocked
            | CellStatus::Cancelled => Health::Incomplete,
            CellStatus::Waived => Health::Waived,
            CellStatus::Passed if self.uses_gpus => Health::Tested,
            CellStatus::Passed => Health::Built,
        }
    }
}

/// The cells that decide how their architecture stands. The worst of them gives the answer.
pub fn deciding<T>(
    mut cells: Vec<T>,
    is_required: impl Fn(&T) -> bool,
    passed_on_gpu: impl Fn(&T) -> bool,
) -> Vec<T> {
    if cells.iter().any(&is_required) {
        cells.retain(|cell| is_required(cell) || passed_on_gpu(cell));
    }
    cells
}

/// How one architecture stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rollup {
    pub health: Health,
    /// An optional cell failed, which `health` may not show.
    pub has_optional_failure: bool,
    pub check: ArchCheck,
}

/// The same as a check on a commit, which is final once it is completed, and so waits for optional cells too.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ArchCheck {
    /// A required cell did not pass.
    Failed,
    Running,
    Cancelled,
    /// A cell was waived, or an optional one did not pass.
    Excused,
    Passed,
}

impl Rollup {
    /// `None` if there are no cells.
    pub fn of(cells: &[CellOutcome]) -> Option<Self> {
        let deciding = deciding(
            cells.to_vec(),
            |cell| cell.required,
            |cell| cell.health() == Health::Tested,
        );
        let health = deciding.iter().map(|cell| cell.health()).min()?;
        let required = || cells.iter().filter(|cell| cell.required);
        let check = if required().any(|cell| cell.status.is_failure()) {
            ArchCheck::Failed
        } else if cells.iter().any(|cell| !cell.status.is_finished()) {
            ArchCheck::Running
        } else if required().any(|cell| cell.status == CellStatus::Cancelled) {
            ArchCheck::Cancelled
        } else if cells.iter().all(|cell| cell.status == CellStatus::Passed) {
            ArchCheck::Passed
        } else {
            ArchCheck::Excused
        };
        let has_optional_failure = cells
            .iter()
            .any(|cell| !cell.required && cell.status.is_failure());
        Some(Self {
            health,
            has_optional_failure,
            check,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cell(required: bool, status: CellStatus, uses_gpus: bool) -> CellOutcome {
        CellOutcome {
            required,
            status,
            uses_gpus,
        }
    }

    #[test]
    fn an_optional_failure_is_mentioned_and_takes_nothing_away() {
        let rollup = Rollup::of(&[
            cell(true, CellStatus::Passed, true),
            cell(false, CellStatus::Failed, true),
        ]);
        assert_eq!(
            rollup,
            Some(Rollup {
                health: Health::Tested,
                has_optional_failure: true,
                check: ArchCheck::Excused
            })
        );
    }

    #[test]
    fn an_optional_pass_on_a_gpu_makes_a_build_tested_and_mends_no_failure() {
        let health = |status| {
            Rollup::of(&[
                cell(true, status, false),
                cell(false, CellStatus::Passed, true),
            ])
            .unwrap()
            .health
        };
        assert_eq!(health(CellStatus::Passed), Health::Tested);
        assert_eq!(health(CellStatus::Failed), Health::Failing);
    }

    #[test]
    fn with_no_required_cell_the_optional_ones_decide() {
        assert_eq!(
            Rollup::of(&[cell(false, CellStatus::Failed, true)])
                .unwrap()
                .health,
            Health::Failing
        );
        assert_eq!(Rollup::of(&[]), None);
    }
}
