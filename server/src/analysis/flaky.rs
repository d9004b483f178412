//! Flaky means failed and passed on the same tree and architecture, and nothing less.

use std::collections::HashMap;

use serde::Serialize;
use sqlx::types::Json;
use weft_pipelines::CellId;
use weft_protocol::{AttemptId, FlakyTest, RunId};

use super::compare::{Question, sort_failed_tests};
use crate::platform::Connection;
use crate::platform::Platform;
use crate::platform::Tx;
use crate::platform::error::Result;
use crate::repos::Repo;
use crate::runs::RunRecord;

/// The latest runs of one tree that are looked at.
const MAX_PEER_RUNS: i64 = 20;
const LISTED_DAYS: i64 = 30;

/// A failure that did not repeat on the same code.
#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize)]
struct Flake {
    cell: CellId,
    attempt: AttemptId,
    /// `None` if the cell failed outside any test. The table, whose key this is part of, has `''`.
    test: Option<String>,
}

pub(super) struct Peer {
    pub attempt: AttemptId,
    pub run: RunId,
    passed: bool,
    outside_tests: bool,
    /// For a shard of a job with `split`, the deal that its share came from.
    deal: Option<i64>,
    /// All the shards of its cell have passed in its run.
    is_whole: bool,
    /// It ran under a quarantine, and a test failed that was excused.
    has_excused: bool,
}

impl Peer {
    /// Whether this is a pass of all that failed in `failure`. Another deal may have given the failing item to another
    /// shard, and a quarantine may have excused it.
    fn covers(&self, failure: &Self) -> bool {
        let may_have_same_failure = self.has_excused && !failure.outside_tests;
        self.passed
            && !failure.passed
            && !may_have_same_failure
            && (self.deal == failure.deal || self.is_whole)
    }
}

/// For each of a run's cells that has ever failed on its tree, every attempt of the same script on that tree.
pub(super) struct Peers(HashMap<CellId, Vec<Peer>>);

impl Peers {
    /// Reads the attempts that saw the same inputs. A fork's runs are held only against their own pull request's, and a
    /// cell that has no fingerprint only against its own run.
    pub(super) async fn read(db: &mut Connection, run: RunId) -> Result<Self> {
        let rows = sqlx::query!(
            r#"with peers as materialized (
                   select p.id from runs r join runs p on p.repo_id = r.repo_id and p.tree = r.tree
                   where r.id = $1 and p.fork = r.fork and (not r.fork or p.pr = r.pr)
                   order by p.id = $1 desc, p.id desc limit $2),
               suspects as materialized (
                   select distinct (select key from cells where id = a.cell_id) as key
                   from attempts a where a.run_id = any(array(select id from peers)) and a.status in ('failed', 'timed_out'))
               select c.key, a.id, a.run_id, a.status = 'passed' as "passed!",
                   a.status = 'timed_out' or coalesce((select failed from test_reports where attempt_id = a.id), 0) = 0
                       as "outside_tests!",
                   exists (select from quarantine_uses u join test_reports t using (attempt_id)
                           where u.attempt_id = a.id and t.expected_failures > 0) as "has_excused!",
                   s.deal_id as "deal?",
                                      s.deal_id is null or is_passed_deal(s.deal_id) as "is_whole!"
from attempts a left join shares s on s.attempt_id = a.id, lateral (select key, fingerprint, planned from cells where id = a.cell_id limit 1) c
               where exists (select from suspects) and a.run_id = any(array(select id from peers))
                   and a.status in ('passed', 'failed', 'timed_out') and (c.key in (select key from suspects) or s.deal_id is not null)
                   and (select fingerprint = c.fingerprint or (a.run_id = $1 and c.planned)
                    from cells where run_id = $1 and key = c.key and planned)
               order by a.id"#,
            run.0,
            MAX_PEER_RUNS
        );
        let mut peers: HashMap<CellId, Vec<Peer>> = HashMap::new();
        for row in rows.fetch_all(db).await? {
            let attempt = row.id.into();
            let run = row.run_id.into();
            let peer = Peer {
                attempt,
                run,
                passed: row.passed,
                outside_tests: row.outside_tests,
                deal: row.deal,
                is_whole: row.is_whole,
                has_excused: row.has_excused,
            };
            peers.entry(row.key.into()).or_default().push(peer);
        }
        Ok(Self(peers))
    }

    fn of(&self, cell: &CellId) -> &[Peer] {
        self.0.get(cell).map_or(&[], Vec::as_slice)
    }

    /// The attempts that may have run the same tests. With `split`, those move between shards.
    pub(super) fn others(&self, cell: &CellId, attempt: AttemptId) -> Vec<AttemptId> {
        let mut peers = Vec::from_iter(self.of(cell));
        if peers.iter().any(|peer| peer.deal.is_some()) {
            let whole = cell.without_shard();
            let shards = self.0.iter().filter(|(id, _)| {
                id.job() == cell.job() && *id != cell && id.without_shard() == whole
            });
            peers.extend(shards.flat_map(|(_, peers)| peers));
        }
        let attempts = peers.into_iter().map(|peer| peer.attempt);
        attempts.filter(|other| *other != attempt).collect()
    }

    /// The latest pass of what has also failed.
    pub(super) fn passed(&self, cell: &CellId) -> Option<&Peer> {
        let peers = self.of(cell);
        peers
            .iter()
            .rfind(|pass| peers.iter().any(|failure| pass.covers(failure)))
    }

    /// The latest failure of what has also passed.
    pub(super) fn failed(&self, cell: &CellId) -> Option<&Peer> {
        let peers = self.of(cell);
        peers
            .iter()
            .rfind(|failure| peers.iter().any(|pass| pass.covers(failure)))
    }
}

/// Records the flakes that this run shows, and gives the names of the flaky tests in each cell.
pub(super) async fn record(
    tx: &mut Tx,
    run: &RunRecord,
    peers: &Peers,
) -> Result<HashMap<CellId, Vec<String>>> {
    let failed = peers
        .0
        .iter()
        .filter(|(_, peers)| peers.len() > 1)
        .flat_map(|(cell, all)| {
            all.iter()
                .filter(|peer| !peer.passed)
                .map(move |peer| (cell, peer, peers.others(cell, peer.attempt)))
        });
    let failed: Vec<_> = failed.collect();
    let mut flakes: Vec<Flake> = retried_by_the_runner(tx, run.id).await?;
    if !failed.is_empty() {
        let questions = failed.iter().map(|(_, peer, peers)| Question {
            attempt: peer.attempt,
            base: &[],
            peers,
        });
        let mut sorted = sort_failed_tests(tx, &Vec::from_iter(questions)).await?;
        for (cell, peer, _) in &failed {
            let flake = |test| Flake {
                cell: (*cell).clone(),
                attempt: peer.attempt,
                test,
            };
            let tests = sorted.remove(&peer.attempt).unwrap_or_default().flaky;
            flakes.extend(tests.into_iter().map(Some).map(flake));
            if peer.outside_tests && peers.passed(cell).is_some() {
                flakes.push(flake(None));
            }
        }
    }
    flakes.sort();
    if !flakes.is_empty() && !run.head.fork {
        sqlx::query!(
            "insert into flakes
             select a.id, coalesce(flake->>'test', ''), $2, a.run_id, flake->>'cell',
                    (select arch from cells where id = a.cell_id), a.finished_at
             from jsonb_array_elements($1) flake,
                 lateral (select id, run_id, cell_id, finished_at from attempts
                          where id = (flake->'attempt')::bigint limit 1) a
             on conflict do nothing",
            Json(&flakes) as _,
            run.repo.0
        )
        .execute(&mut **tx)
        .await?;
    }
    let mut named: HashMap<CellId, Vec<String>> = HashMap::new();
    for Flake { cell, test, .. } in flakes {
        let Some(test) = test else { continue };
        let tests = named.entry(cell).or_default();
        if !tests.contains(&test) {
            tests.push(test);
        }
    }
    Ok(named)
}

async fn retried_by_the_runner(db: &mut Connection, run: RunId) -> Result<Vec<Flake>> {
    let rows = sqlx::query!(
        r#"select c.key, a.id, (select name from tests where id = t.test_id) as "name!"
           from test_reports r join attempts a on a.id = r.attempt_id join cells c on c.id = a.cell_id,
               lateral (select test_id from test_results where attempt_id = a.id and outcome = 'flaky' limit 100) t
           where r.run_id = $1 and r.flaky > 0"#,
        run.0
    );
    let flakes = rows.fetch_all(db).await?.into_iter().map(|row| Flake {
        cell: row.key.into(),
        attempt: row.id.into(),
        test: Some(row.name),
    });
    Ok(flakes.collect())
}

/// The repository's flaky tests, the most frequent first.
pub(crate) async fn flaky_tests(platform: &Platform, repo: &Repo) -> Result<Vec<FlakyTest>> {
    let rows = sqlx::query!(
        r#"select nullif(f.test, '') as test, f.arch, g.times as "times!", f.cell, f.run_id, f.seen_at,
               r.branch, r.pr
           from (select test, count(*) as times, max(attempt_id) as latest from flakes
                 where repo_id = $1 and seen_at > $2 group by test, arch, case when test = '' then cell end
                 order by times desc, latest desc limit $3) g
               join flakes f on f.attempt_id = g.latest and f.test = g.test join runs r on r.id = f.run_id
           order by g.times desc, g.latest desc, f.test"#,
        repo.id.0,
        platform.clock.now() - chrono::Duration::days(LISTED_DAYS),
        FlakyTest::MAX_LISTED as i64
    );
    let tests = rows
        .fetch_all(&platform.db)
        .await?
        .into_iter()
        .map(|row| FlakyTest {
            test: row.test,
            arch: row.arch,
            times: row.times.try_into().unwrap_or(u32::MAX),
            cell: row.cell.into(),
            run: row.run_id.into(),
            branch: Some(row.branch),
            pr: row.pr.map(Into::into),
            last_seen: row.seen_at,
        });
    Ok(tests.collect())
}
