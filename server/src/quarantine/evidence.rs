//! Whether a quarantine can go, by what its test has done since it began.

use std::collections::BTreeMap;

use itertools::Itertools;
use weft_pipelines::CellId;
use weft_protocol::{Quarantine, QuarantineReport, RunId, WorkaroundStatus};

use super::{in_force, names};
use crate::platform::error::Result;
use crate::platform::{Platform, text};
use crate::repos::Repo;

/// How many of a quarantine's latest attempts are read, and how many of the marked tests of each.
const ATTEMPTS_READ: i64 = 1000;
const TESTS_READ: i64 = 200;
/// One pass proves little of a test that is known to fail only sometimes.
const PASSES_OF_A_FLAKY_TEST: usize = 10;

/// What one attempt showed of a quarantined test.
struct Trial {
    /// Less its shard.
    cell: CellId,
    run: RunId,
    has_passed: bool,
}

/// The quarantines in force, and whether each can go.
pub(crate) async fn reports(platform: &Platform, repo: &Repo) -> Result<Vec<QuarantineReport>> {
    let quarantines = in_force(platform, repo.id).await?;
    if quarantines.is_empty() {
        return Ok(Vec::new());
    }
    let flaky = sqlx::query_scalar!(
        "select distinct test from flakes where repo_id = $1 and seen_at > $2",
        repo.id.0,
        platform.clock.now() - chrono::Days::new(30)
    );
    let flaky = flaky.fetch_all(&platform.db).await?;
    let mut reports = Vec::new();
    for quarantine in quarantines {
        let is_flaky = flaky.iter().any(|test| names(&quarantine, test));
        let (status, why, run) = judge(&trials(platform, &quarantine).await?, is_flaky);
        reports.push(QuarantineReport {
            quarantine,
            status,
            why,
            run,
        });
    }
    Ok(reports)
}

/// Its results on the code of branches, newest first. A pull request may mend or break the test, so its result counts only
/// once a push has reused it.
async fn trials(platform: &Platform, quarantine: &Quarantine) -> Result<Vec<Trial>> {
    let rows = sqlx::query!(
        r#"select (select key from cells where id = a.cell_id) as "cell!", a.run_id, marked.failed, marked.passed
           from (select attempt_id from quarantine_uses where quarantine_id = $1 order by attempt_id desc limit $2) u
               join attempts a on a.id = u.attempt_id join runs r on r.id = a.run_id,
               lateral (select array_agg(name) filter (where outcome <> 'unexpected_pass') as failed,
                            array_agg(name) filter (where outcome = 'unexpected_pass') as passed
                        from (select (select name from tests where id = test_id), outcome from test_results
                              where attempt_id = a.id and outcome not in ('passed', 'skipped') and outcome <> 'failed'
                              order by outcome limit $3) t) marked
           where r.event in ('push', 'manual', 'schedule', 'tag')
               or exists (select from cells c join runs reusing on reusing.id = c.run_id
                          where c.reused_from = r.id and c.attempt_id = a.id and reusing.event = 'push')
           order by a.id desc"#,
        quarantine.id.0,
        ATTEMPTS_READ,
        TESTS_READ
    );
    let trials = rows
        .fetch_all(&platform.db)
        .await?
        .into_iter()
        .filter_map(|row| {
            let has = |tests: &Option<Vec<String>>| {
                tests.iter().flatten().any(|test| names(quarantine, test))
            };
            (has(&row.failed) || has(&row.passed)).then(|| Trial {
                cell: CellId::from(row.cell.as_str()).without_shard(),
                run: row.run_id.into(),
                has_passed: !has(&row.failed),
            })
        });
    Ok(trials.collect())
}

/// The status, the reason for it, and the run that shows it. `trials` has the newest first.
fn judge(trials: &[Trial], is_known_flaky: bool) -> (WorkaroundStatus, String, Option<RunId>) {
    let mut by_cell = BTreeMap::<&CellId, Vec<&Trial>>::new();
    for trial in trials {
        by_cell.entry(&trial.cell).or_default().push(trial);
    }
    let has_relapsed = |own: &Vec<&Trial>| {
        own.iter()
            .tuple_windows()
            .any(|(later, earlier)| earlier.has_passed && !later.has_passed)
    };
    let is_flaky = is_known_flaky || by_cell.values().any(has_relapsed);
    let streaks = by_cell.values().map(|own| {
        (
            own.iter().take_while(|trial| trial.has_passed).count(),
            own[0],
        )
    });
    let Some((passes, latest)) = streaks.min_by_key(|(passes, _)| *passes) else {
        let why = "no branch has run a test of that name in those cells since it was added";
        return (WorkaroundStatus::Untried, why.to_owned(), None);
    };
    let cell = &latest.cell;
    let (status, why) = match passes {
        0 => (
            WorkaroundStatus::Needed,
            format!("it still fails in {cell}"),
        ),
        ..PASSES_OF_A_FLAKY_TEST if is_flaky => (
            WorkaroundStatus::Needed,
            format!(
                "it is flaky, and has {passes} of the {PASSES_OF_A_FLAKY_TEST} passes in a row that it needs in {cell}"
            ),
        ),
        _ => {
            let cells = text::list(&by_cell.keys().map(|cell| cell.as_str()).collect_vec(), 3);
            (
                WorkaroundStatus::Removable,
                format!("it now passes in {cells}, so the quarantine can go"),
            )
        }
    };
    (status, why, Some(latest.run))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each cell's results have the newest first, with `+` for a pass.
    fn status(cells: &[&str], is_known_flaky: bool) -> WorkaroundStatus {
        let trials = cells.iter().enumerate().flat_map(|(cell, results)| {
            results.chars().map(move |result| Trial {
                cell: cell.to_string().into(),
                run: RunId(1),
                has_passed: result == '+',
            })
        });
        judge(&trials.collect_vec(), is_known_flaky).0
    }

    #[test]
    fn it_can_go_once_it_passes_in_every_cell_and_a_flaky_one_ten_times() {
        assert_eq!(status(&[], false), WorkaroundStatus::Untried);
        assert_eq!(status(&["+--", "-"], false), WorkaroundStatus::Needed);
        assert_eq!(status(&["+--", "+"], false), WorkaroundStatus::Removable);
        assert_eq!(status(&["+"], true), WorkaroundStatus::Needed);
        assert_eq!(status(&["+++++++++-+"], false), WorkaroundStatus::Needed);
        assert_eq!(status(&["++++++++++-+"], true), WorkaroundStatus::Removable);
    }
}
