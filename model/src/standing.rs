//! How a branch stands, from the latest result of each of its required cells.
//!
//! A push may run only the cells that its change can affect, so one run does not say how the branch stands: a green run of a
//! change to the docs mends nothing. Runs also end out of order, so each cell goes by the newest run, not the last to end.

use serde::{Deserialize, Serialize};

use crate::{Health, RunId};

/// What is known of one cell on a branch. It is stored as JSON.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CellStanding {
    /// By their [headings](weft_pipelines::Os::heading), which tell systems apart.
    pub archs: Vec<String>,
    /// The newest run that planned it.
    pub tried_in: RunId,
    /// Its newest pass or failure, which may be from an older run.
    pub result: Option<CellResult>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CellResult {
    pub run: RunId,
    /// `Failing`, `Tested` or `Built`.
    pub health: Health,
    /// It ran on GPUs that were declared, not detected.
    pub declared: bool,
}

impl CellStanding {
    /// What one run showed of the cell. A waiver, like a lost runner, is no result.
    pub fn new(run: RunId, archs: Vec<String>, health: Health, declared: bool) -> Self {
        let is_result = matches!(health, Health::Failing | Health::Tested | Health::Built);
        Self {
            archs,
            tried_in: run,
            result: is_result.then_some(CellResult {
                run,
                health,
                declared,
            }),
        }
    }

    /// Adds what was read later. Of the same run, which a retry makes end again, the later reading holds.
    pub fn updated(self, later: Self) -> Self {
        let results = [self.result, later.result].into_iter().flatten();
        Self {
            result: results.max_by_key(|result| result.run),
            tried_in: self.tried_in.max(later.tried_in),
            archs: later.archs,
        }
    }

    /// A failure holds until the cell passes. A pass holds only until a newer run leaves the cell without a result.
    pub fn health(&self) -> Health {
        match self.result {
            Some(result) if result.health == Health::Failing || result.run == self.tried_in => {
                result.health
            }
            _ => Health::Incomplete,
        }
    }
}

/// How some cells of a branch stand together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Standing {
    pub health: Health,
    /// A result rests on declared GPUs.
    pub declared: bool,
}

impl Standing {
    /// `None` if there are no cells.
    pub fn of<'a>(cells: impl Iterator<Item = &'a CellStanding> + Clone) -> Option<Self> {
        Some(Self {
            health: cells.clone().map(CellStanding::health).min()?,
            declared: cells
                .filter_map(|cell| cell.result)
                .any(|result| result.declared),
        })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn after(readings: &[(i64, Health)]) -> Health {
        let readings = readings
            .iter()
            .map(|&(run, health)| CellStanding::new(RunId(run), Vec::new(), health, false));
        readings.reduce(CellStanding::updated).unwrap().health()
    }

    #[test]
    fn only_a_pass_ends_a_failure() {
        for no_result in [Health::Incomplete, Health::Waived] {
            assert_eq!(
                after(&[(1, Health::Failing), (2, no_result)]),
                Health::Failing
            );
            assert_eq!(
                after(&[(1, Health::Tested), (2, no_result)]),
                Health::Incomplete
            );
        }
        assert_eq!(
            after(&[(1, Health::Failing), (1, Health::Tested)]),
            Health::Tested
        );
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn the_order_in_which_runs_end_does_not_matter(
            shuffled in prop::collection::vec(
                prop::sample::select(vec![Health::Failing, Health::Tested, Health::Incomplete, Health::Waived]), 1..8)
                .prop_map(|healths| (1..).zip(healths).collect::<Vec<_>>())
                .prop_shuffle(),
        ) {
            let mut in_order = shuffled.clone();
            in_order.sort();
            prop_assert_eq!(after(&shuffled), after(&in_order));
        }
    }
}
