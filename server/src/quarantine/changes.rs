//! Adds and removes quarantines, on record.

use chrono::Days;
use weft_git::PipelineFile;
use weft_model::split::NodeId;
use weft_pipelines::{Names, Selector};
use weft_protocol::{AddQuarantine, MAX_TEST_NAME, QUARANTINE_DAYS, Quarantine, RemoveQuarantine};

use super::MAX_IN_FORCE;
use crate::audit::{self, Requester};
use crate::platform::error::{Error, Result};
use crate::platform::{Platform, text};
use crate::repos::Repo;

const MAX_REASON: usize = 500;
const MAX_SELECTOR: usize = 1000;
const MAX_DAYS: u64 = 36_525;

/// Adding one that is in force, with the same test and cells, gives it the new reason and end.
pub(crate) async fn add(
    platform: &Platform,
    requester: Requester<'_>,
    repo: &Repo,
    asked: &AddQuarantine,
) -> Result<Quarantine> {
    let test = read_test(&asked.test)?;
    if !test.contains(char::is_alphanumeric) {
        return Err(Error::BadRequest(format!(
            "{test:?} would excuse every test; name one, or let a whole cell through with `weft waive`"
        )));
    }
    let reason = text::line("the reason", &asked.reason, MAX_REASON)?;
    let cells = read_selector(platform, repo, &asked.cells).await?;
    let mut tx = platform.begin().await?;
    let today = tx.now.date_naive();
    let until = asked.until.unwrap_or(today + Days::new(QUARANTINE_DAYS));
    if !(today..=today + Days::new(MAX_DAYS)).contains(&until) {
        return Err(Error::BadRequest(format!(
            "a quarantine cannot end on {until}; give `until` a day from today, {today} in UTC, to 100 years on"
        )));
    }
    // The lock keeps two requests from adding the same one, or passing the limit together.
    sqlx::query!(
        "select id from repos where id = $1 for no key update",
        repo.id.0
    )
    .fetch_one(&mut *tx)
    .await?;
    let added = sqlx::query_as!(
        Quarantine,
        r#"with in_force as (select * from quarantines where repo_id = $1 and until >= $8 and removed_at is null),
           renewed as (
               update quarantines set reason = $4, until = $5, added_by = $6
               where id in (select id from in_force where test = $2 and cells = $3) returning *),
           new as (
               insert into quarantines (repo_id, test, cells, reason, until, added_by, added_at)
               select $1, $2, $3, $4, $5, $6, $7 where not exists (select from renewed) and (select count(*) from in_force) < $9
               returning *)
           select id as "id!", test as "test!", cells as "cells!", reason as "reason!", until as "until!",
               added_by as "added_by!", added_at as "added_at!"
           from (table renewed union all table new) added"#,
        repo.id.0,
        test,
        cells,
        reason,
        until,
        requester.name,
        tx.now,
        today,
        MAX_IN_FORCE as i64
    );
    let added = added.fetch_optional(&mut *tx).await?.ok_or_else(|| {
        Error::Conflict(format!(
            "{} has {MAX_IN_FORCE} quarantines, which is the limit; end one with `weft quarantine remove`",
            repo.name
        ))
    })?;
    let detail = format!("{test} on {cells}, until {until}: {reason}");
    audit::record(&mut tx, requester, Some(repo.id), "quarantine.add", &detail).await?;
    tx.commit().await?;
    Ok(added)
}

/// Gives those that it removed.
pub(crate) async fn remove(
    platform: &Platform,
    requester: Requester<'_>,
    repo: &Repo,
    which: &RemoveQuarantine,
) -> Result<Vec<Quarantine>> {
    let test = read_test(&which.test)?;
    let cells = match &which.cells {
        Some(cells) => Some(read_selector(platform, repo, cells).await?),
        None => None,
    };
    let mut tx = platform.begin().await?;
    let removed = sqlx::query_as!(
        Quarantine,
        "update quarantines set removed_at = $4
         where repo_id = $1 and test = $2 and cells = coalesce($3, cells) and until >= $5 and removed_at is null
         returning id, test, cells, reason, until, added_by, added_at",
        repo.id.0,
        test,
        cells,
        tx.now,
        tx.now.date_naive()
    );
    let removed = removed.fetch_all(&mut *tx).await?;
    if removed.is_empty() {
        let on = cells
            .map(|cells| format!(" on {cells}"))
            .unwrap_or_default();
        return Err(Error::NotFound(format!(
            "{test} has no quarantine{on}; see `weft quarantine list`"
        )));
    }
    let selectors: Vec<_> = removed.iter().map(|it| &it.cells).collect();
    let detail = format!("{test} on {}", text::list(&selectors, selectors.len()));
    audit::record(
        &mut tx,
        requester,
        Some(repo.id),
        "quarantine.remove",
        &detail,
    )
    .await?;
    tx.commit().await?;
    Ok(removed)
}

/// A test's name as the reports have it. People often know a test of pytest only by its node id.
fn read_test(typed: &str) -> Result<String> {
    let typed = text::line("the test's name", typed, MAX_TEST_NAME)?;
    let node = Some(NodeId::read(typed))
        .filter(|node| node.is_in_python_file && typed.contains(['/', ':']));
    Ok(node
        .and_then(|node| node.glob())
        .unwrap_or_else(|| typed.to_owned()))
}

/// A selector as it is stored. The default branch's latest pipeline says which bare words are jobs.
async fn read_selector(platform: &Platform, repo: &Repo, typed: &str) -> Result<String> {
    let typed = text::line("the selector", typed, MAX_SELECTOR)?;
    let pipeline = sqlx::query_scalar!(
        r#"select pipeline as "pipeline!" from runs
           where repo_id = $1 and branch = $2 and event in ('push', 'manual', 'schedule') and plan is not null
               and pipeline is not null
           order by id desc limit 1"#,
        repo.id.0,
        repo.default_branch
    );
    let pipeline = pipeline.fetch_optional(&platform.db).await?;
    let names = tokio::task::spawn_blocking(move || {
        let pipeline = PipelineFile::from_stored(pipeline?).parse().ok()?;
        Some(Names::of_pipeline(&pipeline))
    });
    let selector = Selector::for_plan(typed, &names.await?.unwrap_or_default());
    Ok(selector
        .map_err(|error| Error::BadRequest(error.to_string()))?
        .to_string())
}
