//! The table of tasks.

use std::collections::BTreeMap;

use sqlx::{PgConnection, PgPool};
use weft_protocol::{RepoId, Timestamp};

use super::{Lane, Next, Task};

/// A task that this server holds. Every write checks `holder`, in case another server has taken it over.
pub(super) struct Held {
    pub key: String,
    pub repo: Option<RepoId>,
    pub payload: serde_json::Value,
    pub failures: i32,
    generation: i64,
    holder: i64,
}

/// Stores tasks in the order of their keys, so that two transactions cannot deadlock over them.
pub(crate) async fn store(db: &mut PgConnection, tasks: Vec<(Task, Timestamp)>, now: Timestamp) -> sqlx::Result<()> {
    let mut rows = BTreeMap::new();
    for (task, due) in tasks {
        let (lane, repo, key) = task.place();
        let due = rows.get(&key).map_or(due, |(earlier, _)| due.min(*earlier));
        let row = serde_json::json!({"key": key, "lane": lane.as_str(), "repo": repo, "payload": task, "due": due});
        rows.insert(key, (due, row));
    }
    if rows.is_empty() {
        return Ok(());
    }
    sqlx::query!(
        "insert into tasks (key, lane, repo_id, payload, created_at, due_at)
         select key, lane, repo, payload, $2, due
         from jsonb_to_recordset($1) as t (key text, lane text, repo bigint, payload jsonb, due timestamptz)
         on conflict (key) do update set
             payload = excluded.payload, generation = tasks.generation + 1,
             due_at = least(tasks.due_at, excluded.due_at)",
        serde_json::Value::from_iter(rows.into_values().map(|(_, row)| row)),
        now
    )
    .execute(db)
    .await?;
    Ok(())
}

/// What a lane must pass over: the tasks that it is running, and the repositories that have their share.
#[derive(Default)]
pub(super) struct Busy {
    pub keys: Vec<String>,
    pub repos: Vec<i64>,
}

pub(super) async fn take(
    db: &PgPool,
    lane: Lane,
    busy: &Busy,
    now: Timestamp,
    until: Timestamp,
) -> sqlx::Result<Option<Held>> {
    sqlx::query_as!(
        Held,
        r#"update tasks set holder = $4, held_until = $6
           where key = (
               select key from tasks
               where lane = $1 and due_at <= $5 and (held_until is null or held_until < $5)
                   and key <> all($2) and coalesce(repo_id, 0) <> all($3)
               order by due_at limit 1 for update skip locked)
           returning key, repo_id as "repo: RepoId", payload, failures, generation, holder as "holder!""#,
        lane.as_str(),
        &busy.keys,
        &busy.repos,
        fastrand::i64(..),
        now,
        until
    )
    .fetch_optional(db)
    .await
}

pub(super) async fn next_due(db: &PgPool, lane: Lane, now: Timestamp) -> sqlx::Result<Option<Timestamp>> {
    sqlx::query_scalar!("select min(due_at) from tasks where lane = $1 and due_at > $2", lane.as_str(), now)
        .fetch_one(db)
        .await
}

impl Held {
    pub(super) async fn extend(&self, db: &PgPool, until: Timestamp) -> sqlx::Result<()> {
        sqlx::query!("update tasks set held_until = $3 where key = $1 and holder = $2", self.key, self.holder, until)
            .execute(db)
            .await
            .map(drop)
    }

    /// Ends or postpones the task, unless it was asked for again while it ran.
    pub(super) async fn release(&self, db: &PgPool, next: Next, error: Option<String>) -> sqlx::Result<()> {
        let due = match next {
            Next::At(due) => Some(due),
            Next::Done => {
                let delete = sqlx::query!(
                    "delete from tasks where key = $1 and holder = $2 and generation = $3",
                    self.key,
                    self.holder,
                    self.generation
                );
                if delete.execute(db).await?.rows_affected() == 1 {
                    return Ok(());
                }
                None
            }
        };
        sqlx::query!(
            "update tasks set
                 holder = null, held_until = null, last_error = $5,
                 due_at = case when generation = $3 then coalesce($4, due_at) else due_at end,
                 failures = case when $5::text is null then 0 else failures + 1 end
             where key = $1 and holder = $2",
            self.key,
            self.holder,
            self.generation,
            due,
            error
        )
        .execute(db)
        .await
        .map(drop)
    }
}
