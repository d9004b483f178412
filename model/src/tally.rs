//! How many of a run's cells are in each state.

use std::collections::BTreeMap;

use crate::CellStatus;

/// The counts that the gate and a run's summary go by.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    /// By whether the cells are required, and their status.
    counts: BTreeMap<(bool, CellStatus), u32>,
    /// A required cell passed on GPUs that its runner declared, and did not detect.
    pub rests_on_declared_gpus: bool,
}

/// From rows of whether the cells are required, their status, and their number.
impl FromIterator<(bool, CellStatus, u32)> for Tally {
    fn from_iter<I: IntoIterator<Item = (bool, CellStatus, u32)>>(rows: I) -> Self {
        let mut tally = Self::default();
        for (required, status, number) in rows {
            *tally.counts.entry((required, status)).or_default() += number;
        }
        tally
    }
}

impl Tally {
    /// How many cells, required or not, have a status that is `wanted`.
    pub fn count(&self, wanted: impl Fn(CellStatus) -> bool) -> usize {
        let counts = self
            .counts
            .iter()
            .filter(|((_, status), _)| wanted(*status));
        counts.map(|(_, number)| *number as usize).sum()
    }

    /// How many required cells have a status that is `wanted`.
    pub fn count_required(&self, wanted: impl Fn(CellStatus) -> bool) -> usize {
        let counts = self
            .counts
            .iter()
            .filter(|((required, status), _)| *required && wanted(*status));
        counts.map(|(_, number)| *number as usize).sum()
    }

    pub fn total(&self) -> usize {
        self.count(|_| true)
    }

    pub fn by_status(&self) -> BTreeMap<CellStatus, u32> {
        let mut counts = BTreeMap::new();
        for ((_, status), number) in &self.counts {
            *counts.entry(*status).or_default() += number;
        }
        counts
    }

    /// Whether every required cell passed or was waived.
    pub fn is_satisfied(&self) -> bool {
        self.count_required(|status| !status.satisfies_gate()) == 0
    }

    /// Whether every required cell has finished.
    pub fn is_decided(&self) -> bool {
        self.count_required(|status| !status.is_finished()) == 0
    }
}

#[cfg(test)]
mod tests {
    use CellStatus::*;

    use super::*;

    #[test]
    fn only_a_pass_or_a_waiver_satisfies_a_required_cell() {
        for status in [
            Waiting, Queued, Running, Failed, TimedOut, Errored, NoRunner, Blocked, Cancelled,
        ] {
            assert!(
                !Tally::from_iter([(true, Passed, 3), (true, status, 1)]).is_satisfied(),
                "{status}"
            );
            assert!(
                Tally::from_iter([(true, Passed, 3), (false, status, 1)]).is_satisfied(),
                "{status}"
            );
        }
    }
}
