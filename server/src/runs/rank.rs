//! A cell's place in the queue: the time at which its run was queued, plus a delay.
//!
//! Ranks do not change with time, so ageing needs no work: whatever has waited longer than the largest delay goes before
//! anything that is queued later. A run that is moved to the front counts as queued that long before every other.

use std::collections::HashMap;
use std::time::Duration;

use weft_protocol::RunEvent;

use crate::fleet::Class;

/// Between one priority and the next.
pub(crate) const PRIORITY_GAP: Duration = Duration::from_secs(60 * 60);
/// No delay is as long.
pub(super) const BEYOND_ALL_DELAYS: Duration =
    PRIORITY_GAP.saturating_mul(Priority::Baseline as u32 + 1);
/// A run's turns start about a minute apart, and this many of them take half the gap. None crosses it.
const TURNS_IN_HALF_A_GAP: f64 = 60.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Priority {
    Pick,
    MergeGroup,
    PullRequest,
    Push,
    Schedule,
    Baseline,
}

impl Priority {
    /// `for_release` marks a run that is on or into a release branch, or serves a pick.
    pub(crate) fn of(event: RunEvent, for_release: bool) -> Self {
        match event {
            RunEvent::PullRequest | RunEvent::Baseline | RunEvent::Bisect if for_release => {
                Self::Pick
            }
            RunEvent::Pick => Self::Pick,
            RunEvent::MergeGroup => Self::MergeGroup,
            // Somebody is waiting for a manual run, and for a release.
            RunEvent::PullRequest | RunEvent::Manual | RunEvent::Tag => Self::PullRequest,
            RunEvent::Push => Self::Push,
            RunEvent::Schedule => Self::Schedule,
            RunEvent::Baseline | RunEvent::Bisect => Self::Baseline,
        }
    }
}

/// The delay of each of a run's cells, given as their classes and their [chains](weft_model::schedule::chains).
///
/// Within a class, runs take turns: each one's first cell, then each one's second. A repository with several
/// `active_runs` takes its turns that much less often. A run gives its first turns to its longest chains, and so its
/// last to optional cells.
pub(crate) fn delays(
    priority: Priority,
    active_runs: i64,
    cells: &[(Class, f64)],
) -> Vec<Duration> {
    let mut order: Vec<_> = cells.iter().enumerate().collect();
    order.sort_by(|(_, (_, one)), (_, (_, other))| other.total_cmp(one));
    let mut taken = HashMap::new();
    let mut delays = vec![Duration::ZERO; cells.len()];
    for (index, (class, _)) in order {
        let taken: &mut i64 = taken.entry(class).or_default();
        *taken += 1;
        let turn = (*taken * active_runs.max(1) - 1) as f64;
        delays[index] = PRIORITY_GAP * priority as u32
            + PRIORITY_GAP.mul_f64(turn / (turn + TURNS_IN_HALF_A_GAP));
    }
    delays
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_cell_of_a_huge_pick_goes_before_the_first_of_a_merge_group() {
        let pick = delays(Priority::Pick, 50, &[(Class(1), 1.0); 10_000]);
        assert!(pick[9_999] < delays(Priority::MergeGroup, 1, &[(Class(1), 1.0)])[0]);
    }

    #[test]
    fn moving_to_the_front_outweighs_the_longest_delay() {
        let last = delays(Priority::Baseline, 1000, &[(Class(1), 1.0); 10_000])[9_999];
        assert!(last < BEYOND_ALL_DELAYS);
    }

    #[test]
    fn a_quiet_repository_goes_before_a_busy_one() {
        let first = |active_runs| delays(Priority::PullRequest, active_runs, &[(Class(1), 1.0)])[0];
        assert!(first(1) < first(20));
    }

    #[test]
    fn classes_are_counted_apart_and_optional_cells_come_last() {
        let delays = delays(
            Priority::Pick,
            1,
            &[(Class(1), 0.0), (Class(1), 1.0), (Class(2), 1.0)],
        );
        assert_eq!((delays[1], delays[2]), (Duration::ZERO, Duration::ZERO));
        assert!(delays[0] > delays[1]);
    }
}
