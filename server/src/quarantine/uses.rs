//! Which quarantines an attempt runs under, and which of its failures they excused.

use std::collections::HashMap;

use itertools::Itertools;
use weft_pipelines::Cell;
use weft_protocol::{AttemptId, Quarantine, RunId};

use super::{as_workaround, cells_under, names};
use crate::platform::error::Result;
use crate::platform::{Connection, Platform};

/// The most of an attempt's expected failures that are looked at.
const MAX_FAILURES: i64 = 1000;

/// Adds to a cell the quarantines that hold for it now, and puts on record that its attempt had them.
pub(crate) async fn apply(
    platform: &Platform,
    run: RunId,
    attempt: AttemptId,
    cell: &mut Cell,
) -> Result<()> {
    let all = sqlx::query_as!(
        Quarantine,
        r#"select id as "id!", test as "test!", cells as "cells!", reason as "reason!", until as "until!",
               added_by as "added_by!", added_at as "added_at!"
           from quarantines_of_run($1, $2)"#,
        run.0,
        platform.clock.now()
    );
    let mut own = all.fetch_all(&platform.db).await?;
    own.retain(|quarantine| cells_under(quarantine, [&*cell]).next().is_some());
    if own.is_empty() {
        return Ok(());
    }
    sqlx::query!(
        "insert into quarantine_uses select $1, unnest($2::bigint[]) on conflict do nothing",
        attempt.0,
        &own.iter().map(|quarantine| quarantine.id.0).collect_vec()
    )
    .execute(&platform.db)
    .await?;
    cell.workarounds.extend(own.iter().map(as_workaround));
    Ok(())
}

/// The tests of one attempt that failed under one quarantine.
pub(crate) struct Excused {
    pub quarantine: Quarantine,
    pub tests: Vec<String>,
}

/// What quarantines have excused in these attempts, whether or not they are still in force.
pub(crate) async fn excused_in(
    db: &mut Connection,
    attempts: &[i64],
) -> Result<HashMap<AttemptId, Vec<Excused>>> {
    let rows = sqlx::query!(
        r#"select t.attempt_id, used.all as "quarantines!: sqlx::types::Json<Vec<Quarantine>>",
               array(select (select name from tests where id = test_id) from test_results
                     where attempt_id = t.attempt_id and outcome = 'expected_failure' limit $2) as "failed!"
           from test_reports t, lateral (
               select json_agg(q order by q.id) as all from quarantine_uses u join quarantines q on q.id = u.quarantine_id
               where u.attempt_id = t.attempt_id) used
           where t.attempt_id = any($1) and t.expected_failures > 0 and used.all is not null"#,
        attempts,
        MAX_FAILURES
    );
    let excused = rows.fetch_all(db).await?.into_iter().map(|row| {
        let by_quarantine = row.quarantines.0.into_iter().map(|quarantine| {
            let tests = row.failed.iter().filter(|test| names(&quarantine, test));
            Excused {
                tests: tests.cloned().sorted().collect(),
                quarantine,
            }
        });
        let excused = by_quarantine.filter(|excused| !excused.tests.is_empty());
        (AttemptId(row.attempt_id), excused.collect())
    });
    Ok(excused.collect())
}
