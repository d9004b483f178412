//! The table of tasks.

use std::collections::BTreeMap;

use chrono::TimeDelta;
use serde_json::{Value, json};
use weft_protocol::{RepoId, Timestamp};

use super::{Lane, Next, Place, Task, Track, Try};
use crate::platform::{Connection, Database};

/// A task on its way into the table.
pub(in crate::platform) struct NewTask {
    place: Place,
    payload: Value,
    due: Timestamp,
}

impl NewTask {
    pub(in crate::platform) fn new<T: Task>(task: &T, due: Timestamp) -> Self {
        let mut payload = json!(task);
        if let (Some(family), Some(fields)) = (T::FAMILY, payload.as_object_mut()) {
            fields.insert("task".to_owned(), family.into());
        }
        Self {
            place: task.place(),
            payload,
            due,
        }
    }

    pub(in crate::platform) fn lane(&self) -> Lane {
        self.place.lane
    }
}

/// Stores tasks in the order of their keys, so that two transactions cannot deadlock over them. A task that is there
/// already keeps the earlier of both times, and the more urgent of both tracks.
pub(in crate::platform) async fn store(
    db: &mut Connection,
    tasks: Vec<NewTask>,
    now: Timestamp,
) -> sqlx::Result<()> {
    let mut by_key: BTreeMap<String, NewTask> = BTreeMap::new();
    for mut task in tasks {
        if let Some(earlier) = by_key.get(&task.place.key) {
            task.due = task.due.min(earlier.due);
            task.place.track = task.place.track.min(earlier.place.track);
        }
        by_key.insert(task.place.key.clone(), task);
    }
    if by_key.is_empty() {
        return Ok(());
    }
    let rows = by_key.into_values().map(|NewTask { place, payload, due }| {
        json!({"key": place.key, "lane": place.lane.as_str(), "track": place.track as i16, "repo": place.repo,
               "payload": payload, "due": due})
    });
    sqlx::query!(
        "insert into tasks (key, lane, track, repo_id, payload, created_at, scheduled_at, due_at)
         select key, lane, track, repo, payload, $2, $2, due from jsonb_to_recordset($1)
             as t (key text, lane text, track smallint, repo bigint, payload jsonb, due timestamptz)
         on conflict (key) do update set
             payload = excluded.payload, generation = tasks.generation + 1,
             track = least(tasks.track, excluded.track), due_at = least(tasks.due_at, excluded.due_at)",
        Value::from_iter(rows),
        now
    )
    .execute(db)
    .await?;
    Ok(())
}

/// Brings forward the tasks that were put off, or taken, while the clock was ahead by more than `tolerance`.
pub(crate) async fn follow_clock_back(
    db: &Database,
    now: Timestamp,
    tolerance: TimeDelta,
) -> sqlx::Result<()> {
    sqlx::query!(
        "update tasks set due_at = due_at - (scheduled_at - $1), held_until = held_until - (scheduled_at - $1),
             created_at = least(created_at, $1), scheduled_at = $1
         where key in (select key from tasks where scheduled_at > $2 for update skip locked)",
        now,
        now + tolerance
    )
    .execute(db)
    .await
    .map(drop)
}

/// A task that this server holds. Every write checks `holder`, in case another server has taken it over.
pub(super) struct Held {
    pub key: String,
    pub repo: Option<RepoId>,
    pub track: Track,
    pub payload: Value,
    failures: i32,
    created_at: Timestamp,
    generation: i64,
    holder: i64,
}

/// What a lane must pass over.
#[derive(Default)]
pub(super) struct Busy {
    /// The tasks that it is running.
    pub keys: Vec<String>,
    /// The tracks that have no worker free.
    pub tracks: Vec<i16>,
    /// The repositories that have their share of a track, each with that track at the same place in `repo_tracks`.
    pub repos: Vec<i64>,
    pub repo_tracks: Vec<i16>,
}

/// Takes hold of the most urgent task that is due.
pub(super) async fn take(
    db: &Database,
    lane: Lane,
    busy: &Busy,
    now: Timestamp,
    until: Timestamp,
) -> sqlx::Result<Option<Held>> {
    sqlx::query_as!(
        Held,
        r#"update tasks set holder = $4, held_until = $6, scheduled_at = $5
           where key = (
               select key from tasks
               where lane = $1 and due_at <= $5 and (held_until is null or held_until < $5)
                   and key <> all($2) and track <> all($7)
                   and (coalesce(repo_id, 0), track) not in (select * from unnest($3::bigint[], $8::smallint[]))
               order by track, due_at limit 1 for update skip locked)
           returning key, repo_id as "repo: RepoId", track as "track: Track", payload, failures, created_at, generation,
               holder as "holder!""#,
        lane.as_str(),
        &busy.keys,
        &busy.repos,
        fastrand::i64(..),
        now,
        until,
        &busy.tracks,
        &busy.repo_tracks
    )
    .fetch_optional(db)
    .await
}

pub(super) async fn next_due(
    db: &Database,
    lane: Lane,
    now: Timestamp,
) -> sqlx::Result<Option<Timestamp>> {
    sqlx::query_scalar!(
        "select min(due_at) from tasks where lane = $1 and due_at > $2",
        lane.as_str(),
        now
    )
    .fetch_one(db)
    .await
}

impl Held {
    pub(super) fn history(&self) -> Try {
        Try {
            failures: self.failures.unsigned_abs(),
            track: self.track,
            since: self.created_at,
        }
    }

    pub(super) async fn extend(
        &self,
        db: &Database,
        now: Timestamp,
        until: Timestamp,
    ) -> sqlx::Result<()> {
        sqlx::query!(
            "update tasks set held_until = $3, scheduled_at = $4 where key = $1 and holder = $2",
            self.key,
            self.holder,
            until,
            now
        )
        .execute(db)
        .await
        .map(drop)
    }

    /// Ends or postpones the task, unless it was asked for again while it ran.
    pub(super) async fn release(
        &self,
        db: &Database,
        now: Timestamp,
        next: Next,
        error: Option<String>,
    ) -> sqlx::Result<()> {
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
                 holder = null, held_until = null, last_error = $5, scheduled_at = $6,
                 due_at = case when generation = $3 then coalesce($4, due_at) else least(due_at, $6) end,
                 track = case when generation = $3 and $5::text is null then greatest(track, $7) else track end,
                 failures = case when $5::text is null then 0 else failures + 1 end
             where key = $1 and holder = $2",
            self.key,
            self.holder,
            self.generation,
            due,
            error,
            now,
            Track::Ordinary as i16
        )
        .execute(db)
        .await
        .map(drop)
    }
}
