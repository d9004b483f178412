//! When a deploy may start: each cell runs one at a time in its repository, in the order of the runs.

use weft_pipelines::CellId;

use crate::{RunEvent, RunId};

/// A deploy cell that has not ended, or may still be stopping on its runner.
#[derive(Clone, Debug)]
pub struct Deploy {
    pub run: RunId,
    pub event: RunEvent,
    pub cell: CellId,
    /// It is running or stopping, or any runner may take it now.
    pub has_turn: bool,
}

/// A run that has no plan yet, and so may turn out to have any deploy.
#[derive(Clone, Copy, Debug)]
pub struct Unplanned {
    pub run: RunId,
    pub event: RunEvent,
}

/// The run that `deploy` must wait for, if any. `all` are its repository's deploys, and may include it.
pub fn waits_for(deploy: &Deploy, all: &[Deploy], unplanned: &[Unplanned]) -> Option<RunId> {
    let in_the_way = all
        .iter()
        .filter(|other| other.cell == deploy.cell && (other.has_turn || other.run < deploy.run));
    // A pull request that cannot be fetched must not hold up a release.
    let may_be_in_the_way = unplanned
        .iter()
        .filter(|other| other.run < deploy.run && other.event.gates() == deploy.event.gates());
    let runs = in_the_way.map(|other| other.run);
    runs.chain(may_be_in_the_way.map(|other| other.run)).min()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn deploy(run: i64, cell: &str, has_turn: bool) -> Deploy {
        Deploy {
            run: RunId(run),
            event: RunEvent::Push,
            cell: cell.into(),
            has_turn,
        }
    }

    #[test]
    fn an_earlier_run_goes_first_and_other_cells_do_not_wait() {
        let all = [
            deploy(1, "pypi", false),
            deploy(2, "pypi", false),
            deploy(2, "docs", false),
        ];
        let waits = all.each_ref().map(|it| waits_for(it, &all, &[]));
        assert_eq!(waits, [None, Some(RunId(1)), None]);
    }

    #[test]
    fn a_retry_waits_for_a_later_run_that_has_begun() {
        let all = [deploy(1, "pypi", false), deploy(2, "pypi", true)];
        assert_eq!(waits_for(&all[0], &all, &[]), Some(RunId(2)));
    }

    #[test]
    fn only_an_earlier_unplanned_run_of_its_kind_holds_it_up() {
        let waits = |run, event| {
            waits_for(
                &deploy(5, "pypi", false),
                &[],
                &[Unplanned {
                    run: RunId(run),
                    event,
                }],
            )
        };
        assert_eq!(waits(4, RunEvent::Tag), Some(RunId(4)));
        assert_eq!(waits(6, RunEvent::Push), None);
        assert_eq!(waits(4, RunEvent::PullRequest), None);
    }
}
