//! Starts the attempts of granted cells, in batches.

use serde::Serialize;
use sqlx::types::Json;
use weft_pipelines::{Cpu, Version};
use weft_protocol::worker::Claim;
use weft_protocol::{Gpu, RunnerId, Timestamp, TokenId};

use super::Class;
use super::assignment::{self, Brief};
use super::matching::Match;
use crate::app::App;
use crate::batch::Batcher;
use crate::error::Result;
use crate::signals::Signal;

#[derive(Default)]
pub(super) struct Starts(Batcher<Start, Option<Started>>);

#[derive(Clone, Serialize)]
struct Start {
    cell: i64,
    class: Class,
    rank: Timestamp,
    runner: RunnerId,
    token: TokenId,
    key: String,
    gpus: Vec<Gpu>,
    toolkit: Option<Version>,
    cpu: Cpu,
    declared: bool,
}

/// An attempt on its way to its claim.
struct Started {
    app: App,
    brief: Option<Brief>,
}

impl Drop for Started {
    /// If the claim has hung up, its repeat may be waiting already, and must look again.
    fn drop(&mut self) {
        if let Some(unheard) = &self.brief {
            self.app.signals.send(Signal::Runner(unheard.runner));
        }
    }
}

/// `None` if the cell has been taken or cancelled, the runner may no longer have one, or the claim has had its cell.
pub(super) async fn start(app: &App, token: TokenId, claim: &Claim, matched: &Match) -> Result<Option<Brief>> {
    let start = Start {
        cell: matched.cell,
        class: matched.class,
        rank: matched.rank,
        runner: claim.runner,
        token,
        key: claim.key.clone(),
        gpus: matched.gpus.clone(),
        toolkit: matched.requirement.toolkit_on(&claim.machine).cloned(),
        cpu: claim.machine.cpu,
        declared: claim.machine.declared,
    };
    let shared = app.clone();
    let started = app.dispatcher.starts.0.ask(start, move |starts| start_all(shared.clone(), starts)).await?;
    Ok(started.and_then(|mut started| started.brief.take()))
}

async fn start_all(app: App, starts: Vec<Start>) -> Result<Vec<Option<Started>>> {
    let mut db = app.dispatch_db.acquire().await?;
    let now = app.clock.now();
    // A conflict is a claim that has had its cell. No attempt starts before its cell was queued, whatever two servers'
    // clocks say. A committed row of `ready` is never updated, so its ctid names it.
    let attempts = sqlx::query_scalar!(
        r#"with free as (
             select asked.*, queued.*
             from jsonb_to_recordset($1) as asked (cell bigint, class bigint, rank timestamptz, runner bigint,
                     token bigint, key text, gpus jsonb, toolkit text, cpu text, declared bool),
                 lateral (select ctid as place, run_id, since from ready
                     where (class, rank, cell_id) = (asked.class, asked.rank, asked.cell) for update skip locked) queued
             where (select token_id = asked.token and not draining and not stopped from runners where id = asked.runner)
                 and (select revoked_at is null from tokens where id = asked.token)),
         started as (
             insert into attempts (cell_id, run_id, runner_id, claim_key, status, gpus, toolkit, cpu, declared,
                 lease_until, queued_at, started_at)
             select cell, run_id, runner, key, 'running', gpus, toolkit, cpu, declared, $3, since, greatest(since, $2)
             from free on conflict do nothing returning id, cell_id),
         taken as (delete from ready where ctid = any(array(select place from free join started on cell_id = cell)))
         update cells set status = 'running', why = null, attempt_id = (select id from started where cell_id = cells.id)
         where id = any(array(select cell_id from started)) returning attempt_id as "attempt!""#,
        Json(&starts) as _,
        now,
        now + app.config.lease
    );
    let attempts = attempts.fetch_all(&mut *db).await?;
    let mut briefs = assignment::briefs(&mut db, &attempts).await?;
    let started = |start: &Start| {
        let at = briefs.iter().position(|brief| brief.runner == start.runner && brief.claim_key == start.key)?;
        Some(Started { app: app.clone(), brief: Some(briefs.swap_remove(at)) })
    };
    Ok(starts.iter().map(started).collect())
}
