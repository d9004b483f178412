//! Holds the SQL to the model: after any history, the stored run is the one that the model makes in memory.
//!
//! The history takes the ways that production takes, so this covers partial loads and the batches of starts and passes.

use std::collections::{BTreeMap, BTreeSet};

use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use serde_json::json;
use weft_git::PipelineFile;
use weft_model::CellRow;
use weft_model::reuse::Surroundings;
use weft_model::run::scenario::{Happening, Scene, Sketch, history};
use weft_model::run::{AttemptEnd, CellState, Head, NewPlan};
use weft_pipelines::{Cell, CellId, Cpu, Plan};
use weft_protocol::worker::Outcome;
use weft_protocol::{CellStatus, RepoId, RunEvent, RunnerId, Sha, TokenId};

use super::*;
use crate::auth::AttemptToken;
use crate::fleet::Class;
use crate::platform::{Platform, database};
use crate::runs::NewRun;
use crate::wiring::Modules;
use crate::{Config, Durability, PrivatePostgres};

const HISTORIES: usize = 120;
const REPO: RepoId = RepoId(1);
const SETUP: &str = "
    insert into repos (name, git_url, default_branch, public, added_at) values ('acme/kernels', '', 'main', true, now());
    insert into tokens (name, hash, role, created_at) values ('worker', '', 'worker', now());
    insert into runners (name, instance, token_id, machine, seen_at) values ('runner', '', 1, '{}', now())";

/// A run in the database.
struct Stored<'a> {
    platform: &'a Platform,
    id: RunId,
    commit: Sha,
    /// How many passes a batch has recorded.
    batched: usize,
}

impl Stored<'_> {
    /// Carries out what the model was told as `command`. Says whether it was accepted.
    async fn carry_out(&mut self, happening: &Happening, command: Command) -> bool {
        match (happening, command) {
            (Happening::Plan { cells, .. }, Command::Planned(plan)) => {
                self.offer_plan(cells, &plan).await
            }
            (_, Command::AttemptsStarted(cells)) => self.start(&cells).await,
            (_, Command::AttemptsEnded(ends)) => self.end(&ends).await,
            (_, command) => {
                let mut tx = self.platform.begin().await.unwrap();
                let mut locked = lock(&mut tx, self.id).await.unwrap();
                let is_accepted = match command {
                    Command::Approve => locked.approve("a").await.is_ok(),
                    command => locked.apply(command).await.is_ok(),
                };
                tx.commit().await.unwrap();
                return is_accepted;
            }
        }
        true
    }

    async fn offer_plan(&self, sketches: &[Sketch], offered: &NewPlan) {
        let mut plan: Plan =
            serde_json::from_value(json!({"code": {}, "cells": [], "skipped": [], "warnings": []}))
                .unwrap();
        plan.cells = sketches.iter().map(cell).collect();
        plan.facts.cut_for_draft = offered.state.cut_for_draft;
        plan.facts.fail_fast = offered.state.fail_fast;
        let prepared = Prepared {
            version: offered.state.version,
            title: String::new(),
            subject: None,
            tested: self.commit.clone(),
            base: None,
            ancestors: Vec::new(),
            plan,
            pipeline: PipelineFile::new(".weft.yml", Vec::new()),
            surroundings: Surroundings {
                repo: REPO,
                tree: self.commit.clone(),
                variables: BTreeMap::new(),
                named_in_tree: BTreeSet::new(),
                secrets: None,
            },
            own_inputs: Default::default(),
            for_release: false,
            needs_no_approval: false,
            may_reuse: false,
        };
        let mut tx = self.platform.begin().await.unwrap();
        lock(&mut tx, self.id)
            .await
            .unwrap()
            .offer_plan(&prepared)
            .await
            .unwrap();
        tx.commit().await.unwrap();
    }

    async fn start(&self, cells: &BTreeSet<CellId>) {
        let queued = sqlx::query_as(
            "select key, cell_id, class, rank from ready join cells on id = cell_id where ready.run_id = $1",
        );
        let queued: Vec<(String, i64, i64, _)> = queued
            .bind(self.id.0)
            .fetch_all(&self.platform.db)
            .await
            .unwrap();
        let taken = queued
            .into_iter()
            .filter(|(key, ..)| cells.contains(&key.as_str().into()));
        let starts = taken.map(|(_, cell, class, rank)| Start {
            cell: CellRow(cell),
            class: Class(class),
            rank,
            runner: RunnerId(1),
            token: TokenId(1),
            key: crate::platform::keys::random_token().unwrap(),
            nonce: 7,
            gpus: Vec::new(),
            toolkit: None,
            cpu: Cpu::X64,
            declared: false,
        });
        let starts: Vec<Start> = starts.collect();
        let mut db = self.platform.dispatch_db.acquire().await.unwrap();
        assert_eq!(
            start_attempts(self.platform, &mut db, &starts)
                .await
                .unwrap()
                .len(),
            starts.len()
        );
    }

    /// Offers the passes to a batch, and ends the other attempts one by one, as the dispatcher does.
    async fn end(&mut self, ends: &[AttemptEnd]) {
        let running = self.keys_and_ids(
            "select key, a.id from attempts a join cells c on c.id = a.cell_id
             where a.run_id = $1 and a.status = 'running'",
        );
        let running = running.await;
        let ends = ends
            .iter()
            .filter_map(|end| Some((*running.get(&end.cell)?, Outcome::new(end.verdict, None))));
        let ends: Vec<(i64, Outcome)> = ends.collect();
        let passes = ends.iter().filter_map(|(id, outcome)| {
            Pass::new(
                AttemptToken {
                    attempt: (*id).into(),
                    nonce: Some(7),
                },
                outcome,
            )
        });
        let recorded = record_passes(self.platform, &passes.collect::<Vec<_>>())
            .await
            .unwrap();
        self.batched += recorded
            .iter()
            .filter(|was_recorded| **was_recorded)
            .count();
        for (id, outcome) in &ends {
            let ending = AttemptEnding {
                attempt: (*id).into(),
                outcome,
                lease_expired_by: None,
                is_final: false,
                capacity: None,
            };
            let mut tx = self.platform.begin().await.unwrap();
            lock(&mut tx, self.id)
                .await
                .unwrap()
                .end_attempt(ending)
                .await
                .unwrap();
            tx.commit().await.unwrap();
        }
    }

    async fn keys_and_ids(&self, query: &'static str) -> BTreeMap<CellId, i64> {
        let rows: Vec<(String, i64)> = sqlx::query_as(query)
            .bind(self.id.0)
            .fetch_all(&self.platform.db)
            .await
            .unwrap();
        rows.into_iter().map(|(key, id)| (key.into(), id)).collect()
    }

    async fn assert_is(&self, expected: &Run) {
        let mut tx = self.platform.begin().await.unwrap();
        let record = record::lock(&mut tx, self.id).await.unwrap();
        let stored = load::whole(&mut tx, &record).await.unwrap().run;
        tx.commit().await.unwrap();
        assert_eq!(comparable(&stored), comparable(expected));

        let queries = [
            (
                "select key, id from ready join cells on id = cell_id where ready.run_id = $1",
                &[CellStatus::Queued][..],
            ),
            (
                "select key, a.id from attempts a join cells c on c.id = a.cell_id
                 where a.run_id = $1 and a.finished_at is null",
                &[CellStatus::Running],
            ),
            (
                "select key, id from cells where run_id = $1 and finished_at is null",
                &[CellStatus::Waiting, CellStatus::Queued, CellStatus::Running],
            ),
        ];
        for (query, statuses) in queries {
            let cells = expected
                .cells
                .iter()
                .filter(|cell| statuses.contains(&cell.status));
            let cells: BTreeSet<CellId> = cells.map(|cell| cell.id.clone()).collect();
            assert_eq!(
                self.keys_and_ids(query)
                    .await
                    .into_keys()
                    .collect::<BTreeSet<_>>(),
                cells,
                "{query}"
            );
        }
    }
}

fn cell(sketch: &Sketch) -> Cell {
    let Sketch {
        id,
        job,
        needs,
        required,
        uses_gpus,
        retries,
        rules,
    } = sketch;
    let cell = json!({
        "id": id, "job": job, "needs": needs, "required": required, "gpus": u32::from(*uses_gpus), "retries": retries,
        "why": "", "deploy": rules.is_deploy, "always": rules.runs_always, "guard": rules.is_guarded.then_some("amd"),
    });
    serde_json::from_value(cell).unwrap()
}

/// A run without what may rightly differ: times, rows, and how needs are grouped.
fn comparable(run: &Run) -> (Head, Vec<(CellState, BTreeSet<&CellId>)>) {
    let mut head = Head {
        queued_at: Default::default(),
        ..run.head.clone()
    };
    head.outage
        .iter_mut()
        .for_each(|outage| outage.since = Default::default());
    let cells = run.cells.iter().map(|cell| {
        let needs = cell
            .need_groups
            .iter()
            .flat_map(|group| &run.groups[*group].members);
        let needs = needs.map(|need| &run.cells[*need].id).collect();
        (
            CellState {
                row: None,
                need_groups: Vec::new(),
                ..cell.clone()
            },
            needs,
        )
    });
    (head, cells.collect())
}

/// Plays one history in both places, and gives the number of passes that batches recorded.
async fn play(platform: &Platform, number: usize, happenings: &[Happening]) -> usize {
    let commit: Sha = format!("{number:040x}").parse().unwrap();
    let fork = number.is_multiple_of(5);
    let new = NewRun {
        fork,
        ..NewRun::new(REPO, RunEvent::PullRequest, "main", commit.clone(), "a")
    };
    let mut tx = platform.begin().await.unwrap();
    let id = create(&mut tx, new).await.unwrap();
    tx.commit().await.unwrap();

    let run = Run::new(Head::new(
        id,
        RunEvent::PullRequest,
        fork,
        false,
        platform.clock.now(),
    ));
    let mut scene = Scene::new(run);
    let mut stored = Stored {
        platform,
        id,
        commit,
        batched: 0,
    };
    for happening in happenings {
        println!("history {number}: {happening:?}");
        platform
            .clock
            .advance(std::time::Duration::from_secs(4 * 60));
        let command = scene.command(happening);
        let changes = scene.run.apply(command.clone(), platform.clock.now());
        if let Ok(changes) = &changes {
            scene.note(happening, changes);
        }
        assert_eq!(stored.carry_out(happening, command).await, changes.is_ok());
        if scene.run.cells.iter().any(|cell| cell.rules.is_deploy) {
            // A cancelled deploy keeps its turn for a while.
            platform.clock.advance(platform.settings.lease);
            start_deploys_in_turn(platform, REPO).await.unwrap();
        }
        stored.assert_is(&scene.run).await;
    }
    // The deploys of later histories would wait for this one.
    stored
        .carry_out(&Happening::Supersede, scene.command(&Happening::Supersede))
        .await;
    stored.batched
}

#[tokio::test]
async fn the_stored_run_is_the_one_that_the_model_makes() {
    let _ = rustls::crypto::aws_lc_rs::default_provider().install_default();
    let folder = tempfile::tempdir().unwrap();
    let postgres = PrivatePostgres::start(&folder.path().join("postgres"), Durability::Disposable)
        .await
        .unwrap();
    let options = database::options(&postgres.url()).unwrap();
    database::migrate(&options).await.unwrap();
    let config = Config::new(folder.path());
    let modules = Modules::new(&config, config.listen, options.clone(), options)
        .await
        .unwrap();
    let platform = &modules.services.platform;
    sqlx::raw_sql(SETUP).execute(&platform.db).await.unwrap();

    let mut random = TestRunner::deterministic();
    let mut batched = 0;
    for number in 1..=HISTORIES {
        batched += play(
            platform,
            number,
            &history(50).new_tree(&mut random).unwrap().current(),
        )
        .await;
    }
    assert!(
        batched > HISTORIES / 3,
        "only {batched} passes went through a batch"
    );
    postgres.stop().await;
}
