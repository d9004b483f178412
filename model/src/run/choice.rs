//! Which cells of a run a person means by a selector.

use std::collections::BTreeSet;

use strum::VariantArray;
use weft_pipelines::{Cell, CellId, CellResult, InvalidSelector, Names, Selector};

use crate::{CellStatus, Finding};

/// Reads a selector of a run's cells, which may use `status=` and `finding=`.
pub fn read_selector(text: &str, names: &Names) -> Result<Selector, InvalidSelector> {
    let statuses = CellStatus::VARIANTS.iter().map(|status| status.as_str());
    let statuses: Vec<_> = statuses.chain([CellResult::SKIPPED]).collect();
    let findings: Vec<_> = Finding::VARIANTS.iter().map(|it| it.as_str()).collect();
    Selector::for_run(text, names, &statuses, &findings)
}

/// A planned cell, and how it stands.
#[derive(Clone, Copy, Debug)]
pub struct Candidate<'a> {
    pub cell: &'a Cell,
    pub status: CellStatus,
    pub finding: Option<Finding>,
}

impl Candidate<'_> {
    pub fn matches(&self, selector: &Selector) -> bool {
        let result = CellResult {
            status: self.status.as_str(),
            finding: self.finding.map(Finding::as_str),
        };
        selector.matches_result(self.cell, result)
    }
}

/// The finished cells that a retry with `selector` runs again.
///
/// A wide selector must not undo a decision in passing. So a deploy that has passed needs its job's name or its id, and a
/// waived cell needs its id or `status=waived`, unless the selector matches nothing but waived cells.
pub fn to_retry(cells: &[Candidate<'_>], selector: &Selector) -> BTreeSet<CellId> {
    let matching: Vec<_> = cells.iter().filter(|it| it.matches(selector)).collect();
    let are_all_waived = matching.iter().all(|it| it.status == CellStatus::Waived);
    let by_name = selector.by_name_only();
    let is_meant = |it: &&Candidate<'_>| match it.status {
        CellStatus::Waived => {
            are_all_waived || it.matches(&selector.spelling_out(&it.cell.id, it.status.as_str()))
        }
        CellStatus::Passed if it.cell.spec.deploy => it.matches(&by_name),
        status => status.is_finished(),
    };
    let meant = matching.into_iter().filter(is_meant);
    meant.map(|it| it.cell.id.clone()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn retried(selector: &str) -> String {
        let cells = [
            ("test/a", CellStatus::Failed, Some(Finding::New)),
            ("test/b", CellStatus::Waived, Some(Finding::Preexisting)),
            ("test/c", CellStatus::Passed, None),
            ("test/d", CellStatus::Running, None),
            ("lint", CellStatus::Waived, None),
        ]
        .map(|(id, status, finding)| {
            let job = CellId::from(id).job().to_owned();
            let cell = serde_json::json!({"id": id, "job": job, "archs": [], "required": true, "needs": [], "why": ""});
            (serde_json::from_value::<Cell>(cell).unwrap(), status, finding)
        });
        let candidates = cells.each_ref().map(|(cell, status, finding)| Candidate {
            cell,
            status: *status,
            finding: *finding,
        });
        let names = Names::of_cells(cells.iter().map(|(cell, ..)| &cell.id));
        let ids = to_retry(&candidates, &read_selector(selector, &names).unwrap());
        Vec::from_iter(ids.iter().map(CellId::as_str)).join(" ")
    }

    #[test]
    fn a_waiver_is_taken_back_only_by_a_selector_that_asks_for_that() {
        for (selector, cells) in [
            ("all", "test/a test/c"),
            ("test", "test/a test/c"),
            ("test/*", "test/a test/c"),
            ("not status=passed", "test/a"),
            ("status=failed", "test/a"),
            ("finding=new", "test/a"),
            ("test/a or test/b", "test/a test/b"),
            ("test status=failed|waived", "test/a test/b"),
            ("lint or test", "lint test/a test/c"),
            ("finding=preexisting", "test/b"),
        ] {
            assert_eq!(retried(selector), cells, "{selector}");
        }
    }
}
