//! Puts the modules together: what they share, and who carries out each task and reacts to each event.

use std::net::SocketAddr;
use std::sync::Arc;

use axum::Router;
use serde::Deserialize;
use serde_json::Value;
use sqlx::postgres::PgConnectOptions;
use tokio_util::sync::CancellationToken;

use crate::config::Config;
use crate::dispatch::Dispatcher;
use crate::github::{self, GitHub};
use crate::mirrors::{self, Mirrors, TidyMirror};
use crate::platform::blobs::Blobs;
use crate::platform::error::Result;
use crate::platform::keys::Keys;
use crate::platform::signals::Signals;
use crate::platform::tasks::{Next, Try};
use crate::platform::{Parts, Platform, database};
use crate::retention::{self, Retention};
use crate::services::Services;
use crate::{analysis, announce, http, notify, picks, planning, releases, runs, sync};

/// A server's modules, ready to work. It is cheap to clone.
#[derive(Clone)]
pub(crate) struct Modules {
    pub services: Services,
    pub dispatcher: Arc<Dispatcher>,
    github: GitHub,
}

/// Any stored task.
#[derive(Deserialize)]
#[serde(untagged)]
enum AnyTask {
    RunEvent(runs::Event),
    SyncEvent(sync::Event),
    AnalysisEvent(analysis::Event),
    Sync(sync::SyncTask),
    Analysis(analysis::AnalysisTask),
    Benchmarks(analysis::BenchmarkTask),
    Picks(picks::PickTask),
    Releases(releases::ReleaseTask),
    GitHub(github::GitHubTask),
    Announce(announce::AnnounceTask),
    Deliver(notify::DeliverNotices),
    TidyMirror(TidyMirror),
    Retention(Retention),
}

impl Modules {
    /// `address` is the one that the server listens on.
    pub(crate) async fn new(
        config: &Config,
        address: SocketAddr,
        pooled: PgConnectOptions,
        direct: PgConnectOptions,
    ) -> anyhow::Result<Self> {
        let (db, dispatch_db) = database::pools(pooled, direct, config.database_connections);
        let public_url = config
            .public_url
            .clone()
            .unwrap_or_else(|| format!("http://{address}"));
        let platform = Platform::new(Parts {
            settings: config.settings(),
            public_url: public_url.trim().trim_end_matches('/').to_owned(),
            clock: config.clock.clone(),
            blobs: Blobs::open(config.blob_url.as_deref(), &config.data_dir)?,
            signals: Signals::new(),
            turns: Default::default(),
            keys: Keys::load(config.secret_key.as_ref(), &config.data_dir, &db).await?,
            counters: Default::default(),
            stopping: CancellationToken::new(),
            db,
            dispatch_db,
        });
        let github = GitHub::new(platform.clone(), &config.github)?;
        let forge = Arc::new(github.clone());
        let mirrors = Arc::new(Mirrors::new(
            platform.clone(),
            forge.clone(),
            config.data_dir.join("mirrors"),
        ));
        let dispatcher = Arc::new(Dispatcher::new(platform.clone()));
        Ok(Self {
            services: Services {
                platform,
                forge,
                mirrors,
            },
            dispatcher,
            github,
        })
    }

    /// Has each module catch up with what happened while no server ran.
    pub(crate) async fn resume(&self) -> Result<()> {
        sync::resume_upkeep(&self.services).await?;
        self.services.enqueue(Retention::Retention).await?;
        announce::resume(&self.services).await?;
        github::resume(&self.github).await
    }

    pub(crate) fn router(&self) -> Router {
        http::router(
            self.services.clone(),
            self.dispatcher.clone(),
            github::routes(&self.github),
        )
    }

    /// Carries out a stored task.
    pub(crate) async fn perform(self, payload: Value, history: Try) -> Result<Next> {
        let services = &self.services;
        match serde_json::from_value(payload)? {
            AnyTask::RunEvent(event) => self.react(event, history).await,
            AnyTask::SyncEvent(sync::Event::PullClosed { repo, number }) => {
                picks::on_close(services, repo, number).await
            }
            AnyTask::AnalysisEvent(analysis::Event::CulpritFound { repo, run }) => {
                announce::tell_of_culprits(services, repo, run).await
            }
            AnyTask::AnalysisEvent(analysis::Event::BenchmarksCompared { repo, run }) => {
                picks::on_end(services, repo, run).await?;
                announce::tell_of_steps(services, repo, run).await
            }
            AnyTask::Benchmarks(task) => task.perform(services, history).await,
            AnyTask::Announce(task) => task.perform(services).await,
            AnyTask::Deliver(task) => task.perform(services).await,
            AnyTask::Sync(task) => task.perform(services, history).await,
            AnyTask::Analysis(task) => task.perform(services).await,
            AnyTask::Picks(task) => task.perform(services, history).await,
            AnyTask::Releases(task) => task.perform(services, history).await,
            AnyTask::SyncEvent(sync::Event::TagPlaced { repo, tag }) => {
                releases::on_tag(services, repo, tag).await
            }
            AnyTask::GitHub(task) => task.perform(&self.github, services, history).await,
            AnyTask::TidyMirror(TidyMirror::TidyMirror { repo }) => {
                mirrors::tidy(&services.mirrors, repo).await
            }
            AnyTask::Retention(Retention::Retention) => retention::sweep(services).await,
        }
    }

    async fn react(&self, event: runs::Event, history: Try) -> Result<Next> {
        let services = &self.services;
        match event {
            runs::Event::PlanWanted {
                run,
                is_counted: true,
                ..
            } => planning::plan_run(services, run).await,
            runs::Event::PlanWanted { run, .. } => {
                planning::count_changed_inputs(services, run).await
            }
            runs::Event::PlannedForRelease { repo, run } => {
                picks::on_plan(services, repo, run).await
            }
            runs::Event::ComparisonWanted { run, .. } => {
                planning::compare_inputs(services, run, history).await
            }
            runs::Event::DeploysChanged { repo } => {
                runs::start_deploys_in_turn(services, repo).await
            }
            runs::Event::GraceOver { run, .. } => {
                let mut tx = services.begin().await?;
                runs::apply(&mut tx, run, runs::Command::GraceOver).await?;
                tx.commit().await.map(|()| Next::Done)
            }
            runs::Event::GateChanged { repo, commit, .. } => {
                github::report(&self.github, repo, &commit, history).await
            }
            runs::Event::MarkChanged { repo, commit } => {
                github::send_marks(&self.github, repo, &commit).await
            }
            runs::Event::RunEnded { repo, run } => {
                // A validation goes by findings, so those come first.
                analysis::on_end(services, run, history).await?;
                announce::on_end(services, run).await?;
                releases::on_end(services, run).await?;
                picks::on_end(services, repo, run).await
            }
            runs::Event::RunReopened { run, .. } => analysis::review_benchmarks(services, run)
                .await
                .map(|()| Next::Done),
            runs::Event::LogClosed { attempt } => runs::logs::archive(services, attempt).await,
        }
    }
}
