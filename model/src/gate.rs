//! The gate: the one check, `weft`, that branch protection requires. This is the only answer to "is it green?".

use std::cmp::Reverse;

use crate::run::Head;
use crate::{CellStatus, RunId, RunStatus, Tally};

/// From best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum GateState {
    Passed,
    Pending,
    /// Nothing has failed, but the plan was cut short because the pull request is a draft.
    Draft,
    AwaitingApproval,
    Cancelled,
    Failed,
}

/// What one run says. Optional cells neither delay the gate nor, by being cancelled, take back its pass.
pub fn of_run(head: &Head, tally: &Tally) -> GateState {
    if head.status == RunStatus::AwaitingApproval {
        return GateState::AwaitingApproval;
    }
    if !head.has_current_plan() {
        return match head.status {
            RunStatus::Failed if head.plan.is_none() => GateState::Failed,
            _ if head.wants_plan() => GateState::Pending,
            _ => GateState::Cancelled,
        };
    }
    // A fork's run that ended unapproved passed only if it had nothing to run.
    let was_stopped_unapproved = head.needs_approval() && head.is_stopped();
    match head.status {
        RunStatus::Failed => GateState::Failed,
        _ if was_stopped_unapproved => GateState::Cancelled,
        _ if tally.is_satisfied() && head.is_cut_for_draft() => GateState::Draft,
        _ if tally.is_satisfied() => GateState::Passed,
        RunStatus::Cancelled => GateState::Cancelled,
        _ if tally.is_decided() => GateState::Failed,
        _ if head.fails_fast() && tally.count_required(CellStatus::is_failure) > 0 => {
            GateState::Failed
        }
        _ => GateState::Pending,
    }
}

/// Whom a run speaks for, in the order in which such runs decide a commit that they share.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Voice {
    /// A group that is in the merge queue. A red gate would eject it, so nothing else may lower it.
    LiveGroup,
    OpenPull,
    /// An open pull request of a fork, which nobody has approved. Anyone can open one on any public commit.
    UnapprovedPull,
    /// Nobody any more.
    Past,
}

/// One of the runs on a commit.
#[derive(Clone, Copy, Debug)]
pub struct Candidate {
    pub run: RunId,
    pub voice: Voice,
    pub state: GateState,
}

/// The run that decides a commit's gate: the worst of those with the strongest voice, or else the latest.
pub fn deciding(candidates: &[Candidate]) -> Option<&Candidate> {
    candidates.iter().max_by_key(|candidate| {
        let state = (candidate.voice != Voice::Past).then_some(candidate.state);
        (Reverse(candidate.voice), state, candidate.run)
    })
}

#[cfg(test)]
mod tests {
    use GateState::*;
    use Voice::*;

    use super::*;

    fn decide(runs: &[(Voice, GateState)]) -> GateState {
        let numbered = runs.iter().zip(1..);
        let candidates: Vec<_> = numbered
            .map(|(&(voice, state), id)| Candidate {
                run: RunId(id),
                voice,
                state,
            })
            .collect();
        deciding(&candidates).unwrap().state
    }

    #[test]
    fn the_worst_of_several_pull_requests_decides() {
        assert_eq!(decide(&[(OpenPull, Failed), (OpenPull, Passed)]), Failed);
        assert_eq!(
            decide(&[(OpenPull, Passed), (OpenPull, Draft), (Past, Failed)]),
            Draft
        );
    }

    #[test]
    fn a_stranger_lowers_no_trusted_run_and_borrows_no_past_one() {
        assert_eq!(
            decide(&[(OpenPull, Passed), (UnapprovedPull, Failed)]),
            Passed
        );
        assert_eq!(
            decide(&[(UnapprovedPull, AwaitingApproval), (Past, Passed)]),
            AwaitingApproval
        );
    }

    #[test]
    fn a_live_group_alone_decides_its_commit() {
        assert_eq!(decide(&[(LiveGroup, Passed), (OpenPull, Failed)]), Passed);
        assert_eq!(decide(&[(Past, Passed), (OpenPull, Failed)]), Failed);
    }

    #[test]
    fn with_nobody_left_the_latest_run_stands() {
        assert_eq!(decide(&[(Past, Failed), (Past, Passed)]), Passed);
    }
}
