//! Keeps one current run for each open pull request.

use std::pin::pin;
use std::time::Duration;

use sqlx::types::Json;
use weft_model::Cancellation;
use weft_protocol::{PullNumber, RepoId, RunEvent, RunId, Sha, Timestamp};

use super::admission::{self, Admission};
use super::freshness::{Known, Source};
use super::{Event, SyncTask, groups, repositories, sightings};
use crate::forge::Pull;
use crate::platform::error::Result;
use crate::platform::tasks::{Next, Track, Try};
use crate::platform::{Platform, Tx};
use crate::repos::Repo;
use crate::runs::{self, Command, Inputs, NewRun};
use crate::services::Services;

/// How long the forge's API gets to answer before its event is acted on without it.
const PATIENCE: Duration = Duration::from_secs(1);

/// The run that speaks for a pull request.
pub(crate) async fn current_run(
    platform: &Platform,
    repo: RepoId,
    number: PullNumber,
) -> Result<Option<RunId>> {
    let run = sqlx::query_scalar!(
        "select run_id from pulls where repo_id = $1 and number = $2",
        repo.0,
        number.0
    );
    Ok(run.fetch_optional(&platform.db).await?.flatten().map(RunId))
}

/// Stores what an event says of a pull request, and has it read on `track`. From this commit on, no new success is
/// written for it until its run goes by that event, or by something newer.
pub(crate) async fn hear_of_pull(
    tx: &mut Tx,
    repo: RepoId,
    pull: &Pull,
    was_reopened: bool,
    track: Track,
) -> Result<()> {
    sqlx::query!(
        "insert into pull_events as known (repo_id, number, head, pull, updated_at, reopened_at, received_at)
         values ($1, $2, $3, $4, $5, case when $6 then $5::timestamptz end, $7)
         on conflict (repo_id, number) do update set
             generation = known.generation + 1, reopened_at = greatest(known.reopened_at, excluded.reopened_at),
             (head, pull, updated_at, received_at, applied) = (
                 select * from (values ($3, $4::jsonb, $5::timestamptz, $7::timestamptz, false),
                                       (known.head, known.pull, known.updated_at, known.received_at, known.applied)) account
                 order by column3 desc, column4 desc limit 1)",
        repo.0,
        pull.number.0,
        pull.head.as_str(),
        Json(pull) as _,
        pull.updated_at,
        was_reopened,
        tx.now
    )
    .execute(&mut **tx)
    .await?;
    tx.enqueue(SyncTask::Pull {
        repo,
        number: pull.number,
        track,
    });
    Ok(())
}

/// What is stored of a pull request, as it was read before asking the forge.
struct StoredPull {
    updated_at: Option<Timestamp>,
    /// How many accounts of it have been stored. If that has risen, another server has had a newer one.
    readings: Option<i64>,
    event: Option<Json<Pull>>,
    event_generation: Option<i64>,
    is_event_applied: Option<bool>,
    event_received_at: Option<Timestamp>,
    reopened_at: Option<Timestamp>,
}

impl StoredPull {
    async fn read(platform: &Platform, repo: RepoId, number: PullNumber) -> Result<Self> {
        let stored = sqlx::query_as!(
            Self,
            r#"select p.updated_at, p.readings as "readings?", e.pull as "event?: Json<Pull>",
                   e.generation as "event_generation?", e.applied as "is_event_applied?",
                   e.received_at as "event_received_at?", e.reopened_at
               from (select) one
                   left join pulls p on p.repo_id = $1 and p.number = $2
                   left join pull_events e on e.repo_id = $1 and e.number = $2"#,
            repo.0,
            number.0
        );
        Ok(stored.fetch_one(&platform.db).await?)
    }

    fn known(&self, now: Timestamp, history: Try) -> Known<'_> {
        Known {
            stored: self.updated_at,
            event: self.event.as_deref(),
            is_event_applied: self.is_event_applied == Some(true),
            // The event seems to be from the future if the clock has been set back.
            waited: (now - self.event_received_at.unwrap_or(history.since)).abs(),
        }
    }
}

/// Reads a pull request, and brings its run into line.
pub(super) async fn sync(
    services: &Services,
    repo: &Repo,
    number: PullNumber,
    history: Try,
) -> Result<Next> {
    if !repo.is_on_forge() {
        return Ok(Next::Done);
    }
    let stored = StoredPull::read(services, repo.id, number).await?;
    let has_news = stored.known(services.clock.now(), history).without_api() == Source::Event;
    let mut reading = pin!(services.forge.pull(repo, number));
    let api = match tokio::time::timeout(PATIENCE, &mut reading).await {
        Ok(Ok(api)) => api,
        _ if has_news => {
            store(services, repo, number, &stored, Source::Event, None, false).await?;
            return Ok(Next::At(services.clock.now()));
        }
        Ok(Err(error)) => return Err(error),
        // A new event must not have to wait for this answer.
        Err(_) => tokio::select! {
            api = reading => api?,
            () = until_next_event(services, repo.id, number, &stored) => return Ok(Next::At(services.clock.now())),
        },
    };
    let now = services.clock.now();
    let choice = stored.known(now, history).choose(api.as_ref());
    let is_settled = choice.read_again_in.is_none();
    if !store(
        services,
        repo,
        number,
        &stored,
        choice.source,
        api.as_ref(),
        is_settled,
    )
    .await?
    {
        return Ok(Next::At(now));
    }
    Ok(choice
        .read_again_in
        .map_or(Next::Done, |pause| Next::At(now + pause)))
}

async fn until_next_event(
    platform: &Platform,
    repo: RepoId,
    number: PullNumber,
    stored: &StoredPull,
) {
    loop {
        tokio::time::sleep(PATIENCE).await;
        if StoredPull::read(platform, repo, number)
            .await
            .is_ok_and(|now| now.event_generation != stored.event_generation)
        {
            return;
        }
    }
}

/// Goes by one account of a pull request. Returns false, having done nothing, if another server has got there first.
async fn store(
    services: &Services,
    known: &Repo,
    number: PullNumber,
    stored: &StoredPull,
    source: Source,
    api: Option<&Pull>,
    is_settled: bool,
) -> Result<bool> {
    let repo = known.id;
    let account = match source {
        Source::Api => api,
        Source::Event => stored.event.as_deref(),
        Source::Stored => None,
    };
    let admission = match account {
        Some(pull) => admission::of_pull(services, known, pull, api.is_some()).await?,
        None => Admission::LeftAlone,
    };
    let mut tx = services.begin().await?;
    if admission != Admission::LeftAlone && known.dormant {
        repositories::wake(&mut tx, repo).await?;
    }
    match account {
        Some(pull) if !follow(&mut tx, repo, pull, stored, admission).await? => return Ok(false),
        None if api.is_none() && is_settled => sightings::forget(&mut tx, repo, number).await?,
        _ => {}
    }
    sqlx::query!(
        "with settled as (delete from pull_events where repo_id = $1 and number = $2 and generation = $3 and $4)
         update pull_events set applied = true where repo_id = $1 and number = $2 and generation = $3 and not $4 and $5",
        repo.0,
        number.0,
        stored.event_generation,
        is_settled,
        source != Source::Api
    )
    .execute(&mut *tx)
    .await?;
    tx.commit().await?;
    Ok(true)
}

/// Starts, supersedes, describes or cancels the run of a pull request, as `pull` calls for.
async fn follow(
    tx: &mut Tx,
    repo: RepoId,
    pull: &Pull,
    stored: &StoredPull,
    admission: Admission,
) -> Result<bool> {
    // Locks the row, and gives it as it was.
    let before = sqlx::query!(
        r#"insert into pulls (repo_id, number, head, base_branch, open, read_at, updated_at, readings)
           values ($1, $2, $3, $4, false, $5, $6, 1)
           on conflict (repo_id, number) do update set read_at = $5, updated_at = $6, readings = pulls.readings + 1
               where pulls.readings = $7
           returning head as "head: Sha", base_branch, open, run_id as "run: RunId", reopened_at"#,
        repo.0,
        pull.number.0,
        pull.head.as_str(),
        pull.target,
        tx.now,
        pull.updated_at,
        stored.readings
    );
    let Some(before) = before.fetch_optional(&mut **tx).await? else {
        return Ok(false);
    };
    // A pull request that is closed and reopened at once is never seen closed, so the event counts too.
    let was_reopened = pull.open
        && before.run.is_some()
        && (!before.open || stored.reopened_at > before.reopened_at);
    let outdated = if before.head != pull.head {
        Some(Cancellation::NewHead(pull.head.clone()))
    } else if before.base_branch != pull.target {
        Some(Cancellation::Retargeted(pull.target.clone()))
    } else {
        was_reopened.then_some(Cancellation::Reopened)
    };

    let mut run = before.run;
    if let Some(why) = outdated
        && let Some(old) = run.take()
    {
        runs::apply(tx, old, Command::Supersede(why)).await?;
    }
    match run {
        Some(run) if pull.open => {
            runs::lock(tx, run)
                .await?
                .describe(&pull.description)
                .await?
        }
        Some(run) if before.open => {
            runs::apply(tx, run, Command::Cancel(Cancellation::Closed)).await?;
        }
        None if admission != Admission::LeftAlone => {
            run = Some(start_run(tx, repo, pull, admission).await?)
        }
        _ => {}
    }
    let reopened_at = if was_reopened {
        Some(pull.updated_at)
    } else if pull.open {
        stored.reopened_at
    } else {
        None
    };
    sqlx::query!(
        "update pulls set head = $3, base_branch = $4, open = $5, run_id = $6, reopened_at = greatest(reopened_at, $7)
         where repo_id = $1 and number = $2",
        repo.0,
        pull.number.0,
        pull.head.as_str(),
        pull.target,
        pull.open,
        run.map(|run| run.0),
        reopened_at
    )
    .execute(&mut **tx)
    .await?;
    sightings::note(tx, repo, pull).await?;
    if before.open && !pull.open {
        tx.enqueue(Event::PullClosed {
            repo,
            number: pull.number,
        });
        // Another pull request on its commit, such as a fork's, may now decide the gate.
        tx.enqueue(runs::Event::gate_may_fall(repo, &before.head));
    }
    Ok(true)
}

async fn start_run(tx: &mut Tx, repo: RepoId, pull: &Pull, admission: Admission) -> Result<RunId> {
    groups::recheck_if_queued(tx, repo, &pull.head).await?;
    let description = pull.description.clone();
    let run = NewRun {
        pr: Some(pull.number),
        head_branch: pull.head_branch.clone(),
        title: description.title,
        fork: admission == Admission::AsFork,
        inputs: Inputs {
            labels: description.labels,
            draft: description.draft,
            ..Inputs::default()
        },
        ..NewRun::new(
            repo,
            RunEvent::PullRequest,
            &pull.target,
            pull.head.clone(),
            &pull.author,
        )
    };
    runs::create(tx, run).await
}
