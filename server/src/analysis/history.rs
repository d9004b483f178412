//! One test over time.

use std::collections::BTreeMap;

use weft_pipelines::Os;
use weft_pipelines::Vendor;
use weft_pipelines::catalog::arch_order;
use weft_protocol::{
    ArchHistory, FoundTests, PastResult, Sha, TestHistory, TestOutcome, TestPage, TestQuery,
};

use super::health::known_branch;
use super::store::test_id;
use crate::platform::Platform;
use crate::platform::error::{Error, Result};
use crate::platform::text;
use crate::repos::Repo;

const NAMES_IN_A_PAGE: i64 = 100;
const MAX_RUNS: i64 = 50;
/// Each report is one look-up, so a wide matrix goes back fewer runs.
const MAX_REPORTS: i64 = 10_000;
const MAX_PER_ARCH: usize = 100;

/// A page of the names that hold the text, in any letter case. They are sorted, but one that is the text comes first.
pub(crate) async fn find_tests(
    platform: &Platform,
    repo: &Repo,
    query: &TestQuery,
    page: &TestPage,
) -> Result<FoundTests> {
    let text = query.name.trim();
    // Going on from a name, not from an offset, spares a late page the sorting of all that come before it.
    let names = sqlx::query_scalar!(
        r#"select name from tests
           where repo_id = $1 and strpos(lower(name collate "C"), lower($2 collate "C")) > 0
               and ($3::text is null or (name <> $2, name collate "C") > ($3 <> $2, $3))
           order by name <> $2, name collate "C" limit $4"#,
        repo.id.0,
        text,
        page.after,
        NAMES_IN_A_PAGE
    );
    let counts = sqlx::query!(
        r#"select count(*)::int as "total!",
               (count(*) filter (where (name <> $2, name collate "C") <= ($3 <> $2, $3)))::int as "before!"
           from tests where repo_id = $1 and strpos(lower(name collate "C"), lower($2 collate "C")) > 0"#,
        repo.id.0,
        text,
        page.after
    );
    let (names, counts) = tokio::try_join!(
        names.fetch_all(&platform.db),
        counts.fetch_one(&platform.db)
    )?;
    Ok(FoundTests {
        names,
        offset: counts.before.unsigned_abs(),
        total: counts.total.unsigned_abs(),
    })
}

pub(crate) async fn test_history(
    platform: &Platform,
    repo: &Repo,
    query: &TestQuery,
) -> Result<TestHistory> {
    let id = test_id(repo.id, &query.name);
    let branch = known_branch(platform, repo, query.branch.as_deref()).await?;
    if sqlx::query!("select id from tests where id = $1", id)
        .fetch_optional(&platform.db)
        .await?
        .is_none()
    {
        let name = text::clip(&query.name, 200);
        return Err(Error::NotFound(format!(
            "{} has no test {name:?}; a test is named CLASSNAME.NAME",
            repo.name
        )));
    }
    // A result that a run reused counts for it too: it is that of the same tree.
    let rows = sqlx::query!(
        r#"select tried.run as "run!", tried.commit as "commit!: Sha", tried.key as "key!", tried.vendor, tried.arch,
               tried.attempt as "attempt!", tried.at as "at!", t.outcome as "outcome: TestOutcome", t.duration_ms, t.message,
               tried.declared_gpu, tried.os as "os!"
           from (select r.id as run, r.commit, x.*
                 from (select id, commit from runs
                       where repo_id = $1 and branch = $2 and event in ('push', 'manual', 'schedule')
                       order by id desc limit $4) r, lateral (
                     select c.key, c.vendor, c.arch, a.id as attempt, a.started_at as at,
                         c.gpus > 0 and a.declared as declared_gpu, c.requirement->>'os' as os
                     from test_reports p join attempts a on a.id = p.attempt_id and a.run_id = r.id
                         join cells c on c.id = a.cell_id and c.run_id = r.id and c.planned
                     where p.run_id = r.id
                     union all
                     select key, vendor, arch, attempt_id, finished_at,
                         gpus > 0 and (select declared from attempts where id = attempt_id), requirement->>'os'
                     from cells
                     where run_id = r.id and planned and reused_from is not null offset 0) x
                 limit $5) tried,
               lateral (select * from test_results where attempt_id = tried.attempt and test_id = $3 limit 1) t
           order by tried.run desc, tried.attempt desc"#,
        repo.id.0,
        branch,
        id,
        MAX_RUNS,
        MAX_REPORTS
    );
    let mut archs: BTreeMap<(Option<Vendor>, Option<String>, Os), Vec<PastResult>> =
        BTreeMap::new();
    for row in rows.fetch_all(&platform.db).await? {
        let results = archs
            .entry((
                row.vendor.and_then(|vendor| vendor.parse().ok()),
                row.arch,
                Os::new(&row.os),
            ))
            .or_default();
        if results.len() < MAX_PER_ARCH {
            results.push(PastResult {
                run: row.run.into(),
                commit: row.commit,
                cell: row.key.into(),
                attempt: row.attempt.into(),
                declared_gpu: row.declared_gpu == Some(true),
                outcome: row.outcome,
                duration_ms: row.duration_ms.map(i32::unsigned_abs),
                message: row.message,
                at: row.at,
            });
        }
    }
    let archs = archs
        .into_iter()
        .map(|((vendor, arch, os), results)| ArchHistory {
            vendor,
            arch,
            os,
            results,
        });
    let mut archs: Vec<ArchHistory> = archs.collect();
    archs.sort_by_cached_key(|history| arch_order(history.vendor, history.arch.as_deref()));
    Ok(TestHistory {
        name: query.name.clone(),
        branch: branch.to_owned(),
        archs,
    })
}
