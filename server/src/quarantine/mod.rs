//! Tests whose failures are excused for a while, with no change to the pipeline.
//!
//! A quarantine is no part of a plan. It joins a cell's workarounds as an attempt starts, so a retry gets it at once, and
//! adding one costs no reuse. Each attempt's quarantines are on record, so a pass that rests on one goes when that does.

mod changes;
mod evidence;
mod uses;

use weft_pipelines::{Cell, Selector, Workaround};
use weft_protocol::{Quarantine, RepoId};

pub(crate) use changes::{add, remove};
pub(crate) use evidence::reports;
pub(crate) use uses::{Excused, apply, excused_in};

use crate::platform::Platform;
use crate::platform::error::Result;

/// The most quarantines that a repository has in force.
const MAX_IN_FORCE: usize = 500;

/// Those that end soonest come first.
pub(crate) async fn in_force(platform: &Platform, repo: RepoId) -> Result<Vec<Quarantine>> {
    let all = sqlx::query_as!(
        Quarantine,
        "select id, test, cells, reason, until, added_by, added_at from quarantines
         where repo_id = $1 and until >= $2 and removed_at is null order by until, id",
        repo.0,
        platform.clock.now().date_naive()
    );
    Ok(all.fetch_all(&platform.db).await?)
}

/// Those of `cells` in which a quarantine excuses its test.
pub(crate) fn cells_under<'a>(
    quarantine: &Quarantine,
    cells: impl IntoIterator<Item = &'a Cell>,
) -> impl Iterator<Item = &'a Cell> {
    let selector = quarantine.cells.parse::<Selector>().ok();
    let is_covered = move |cell: &&Cell| {
        !cell.spec.reports.is_empty() && selector.as_ref().is_some_and(|it| it.matches(cell))
    };
    cells.into_iter().filter(is_covered)
}

/// The quarantine as a worker knows it. Workers of every release obey this.
fn as_workaround(quarantine: &Quarantine) -> Workaround {
    Workaround {
        issue: Workaround::QUARANTINE.to_owned(),
        until: Some(quarantine.until),
        expect_failure: vec![quarantine.test.clone()],
    }
}

/// Whether a quarantine names a stored test. Either may have its suite before it, which the other lacks.
fn names(quarantine: &Quarantine, test: &str) -> bool {
    let alone = |name: &str| name.rsplit(" > ").next().unwrap_or(name).to_owned();
    let mut rule = as_workaround(quarantine);
    if rule.expects_failure_of(test) || rule.expects_failure_of(&alone(test)) {
        return true;
    }
    rule.expect_failure = vec![alone(&quarantine.test)];
    alone(test) == test && rule.expects_failure_of(test)
}
