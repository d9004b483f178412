//! What Weft knew of its runs and cells at each moment, as Postgres saw it.

use std::collections::BTreeMap;

use sqlx::{Connection, PgConnection};
use weft_protocol::Timestamp;

use super::required_cells;

/// A run or a cell as a transaction left it. `history.sql` explains the fields.
#[derive(Debug, sqlx::FromRow)]
pub(super) struct Change {
    pub at: Timestamp,
    pub run: i64,
    pub pull: Option<i64>,
    pub commit: String,
    pub base: String,
    pub gates: bool,
    pub cell: Option<i64>,
    pub key: Option<String>,
    pub ended_as: Option<String>,
    pub status: String,
    pub is_current: bool,
    pub is_labelled: bool,
    pub is_unreachable: bool,
}

/// Has Postgres keep the history from now on.
pub(super) async fn record(database: &str) {
    let mut database = PgConnection::connect(database).await.unwrap();
    sqlx::raw_sql(include_str!("history.sql"))
        .execute(&mut database)
        .await
        .unwrap();
}

/// Oldest first.
pub(super) async fn read(database: &mut PgConnection) -> Vec<Change> {
    let changes = "
        select history.*, runs.pr as pull, runs.commit, runs.branch as base, runs.event = 'pull_request' as gates, cells.key
        from history join runs on runs.id = history.run left join cells on cells.id = history.cell
        order by history.id";
    sqlx::query_as(changes).fetch_all(database).await.unwrap()
}

/// After each change to the runs that gate `commit`: when that was, and whether a success was then deserved.
pub(super) fn deserts(history: &[Change], commit: &str) -> Vec<(Timestamp, bool)> {
    let mut latest = BTreeMap::new();
    let mut deserts = Vec::new();
    for change in history
        .iter()
        .filter(|change| change.gates && change.commit == commit)
    {
        latest.insert((change.run, change.cell), change);
        let is_satisfied = |run: &Change, key: &str| {
            let mut cells = latest
                .values()
                .filter(|cell| cell.run == run.run && cell.key.as_deref() == Some(key));
            cells.any(|cell| cell.is_current && matches!(cell.status.as_str(), "passed" | "waived"))
        };
        // A commit that was pushed over keeps the verdict of its last run.
        let run = latest
            .values()
            .rfind(|change| change.cell.is_none())
            .unwrap();
        deserts.push((
            change.at,
            required_cells(&run.base, run.is_labelled)
                .iter()
                .all(|key| is_satisfied(run, key)),
        ));
    }
    deserts
}

/// A line for each change to the runs of `commit`.
pub(super) fn tell(history: &[Change], commit: &str) -> String {
    let line = |change: &Change| {
        let Change {
            at,
            run,
            base,
            status,
            ..
        } = change;
        let label = if change.is_labelled { ", labelled" } else { "" };
        let what = change
            .key
            .clone()
            .unwrap_or_else(|| format!("into {base}{label}"));
        format!(
            "{at} run {run}, {what}: {status}{}\n",
            if change.is_current { "" } else { ", replaced" }
        )
    };
    history
        .iter()
        .filter(|change| change.commit == commit)
        .map(line)
        .collect()
}
