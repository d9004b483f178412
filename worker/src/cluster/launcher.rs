//! Offers each pool to the server, and keeps the cluster's jobs in step with the server's attempts.

use std::cell::{Cell, RefCell};
use std::collections::{HashMap, HashSet};
use std::pin::pin;
use std::time::Duration;

use futures::future::{LocalBoxFuture, join_all};
use futures::stream::{self, FuturesUnordered};
use futures::{FutureExt, StreamExt};
use secrecy::ExposeSecret;
use sha2::{Digest, Sha256};
use tokio::sync::watch;
use tokio::time::{Instant, sleep};
use weft_protocol::worker::AttemptKey;
use weft_protocol::{AttemptId, Client, Machine};

use super::pool::Pool;
use super::shepherd::Shepherd;
use super::{Cluster, LauncherConfig, Native, Patience};
use crate::Stop;
use crate::runner::{Claims, IfTaken, Offer, Presence};

const DISCOVER_EVERY: Duration = Duration::from_secs(30);

/// The cluster's jobs, as of a moment.
pub(super) struct Listing {
    pub asked_at: Instant,
    pub jobs: Result<HashMap<AttemptId, Native>, String>,
}

/// A pool, and whether it still has nodes.
type Known<P> = (Pool<P>, bool);

struct Registered {
    pool: String,
    presence: Presence,
    /// The attempts that an earlier launcher left.
    live: Vec<AttemptKey>,
}

pub(super) struct Launcher<'a, C: Cluster> {
    config: &'a LauncherConfig,
    pub client: Client,
    pub cluster: C,
    /// The server's address as jobs reach it.
    pub url_for_jobs: String,
    pub patience: Patience,
    pub listing: watch::Sender<Listing>,
    pools: RefCell<HashMap<String, Known<C::Placement>>>,
    /// The attempts in hand, each with its pool and its share of the cap.
    pub held: RefCell<HashMap<AttemptId, (String, Vec<String>)>>,
    /// The jobs that it has removed. Slurm goes on listing them for some minutes.
    removed: RefCell<HashSet<AttemptId>>,
    /// A removal has failed since the last listing.
    has_left_a_job: Cell<bool>,
}

pub(super) async fn run<C: Cluster>(
    config: &LauncherConfig,
    cluster: C,
    url_for_jobs: String,
    patience: Patience,
    stop: &Stop,
) -> anyhow::Result<()> {
    let launcher = Launcher {
        client: Client::new(&config.url, config.token.clone())?,
        listing: watch::Sender::new(Listing {
            asked_at: Instant::now(),
            jobs: Ok(cluster.jobs().await?),
        }),
        pools: RefCell::default(),
        held: RefCell::default(),
        removed: RefCell::default(),
        has_left_a_job: Cell::new(false),
        url_for_jobs,
        patience,
        config,
        cluster,
    };
    let outcome = stop.draining.run_until_cancelled(launcher.serve()).await;
    let names = Vec::from_iter(launcher.pools.borrow().keys().cloned());
    join_all(
        names
            .iter()
            .map(async |pool| launcher.presence(pool).leave(launcher.machine(pool)).await),
    )
    .await;
    outcome.unwrap_or(Ok(()))
}

impl<C: Cluster> Launcher<'_, C> {
    /// Returns only if the cluster cannot be asked for its pools, or the server dismisses the launcher.
    async fn serve(&self) -> anyhow::Result<()> {
        let mut offers: FuturesUnordered<LocalBoxFuture<'_, anyhow::Result<()>>> =
            FuturesUnordered::new();
        // Every pool adopts its attempts before any job is taken for an orphan.
        for pool in self.discover().await? {
            offers.push(self.offer(self.register(pool).await?).boxed_local());
        }
        let mut listing = pin!(self.keep_listing());
        let mut discoveries = pin!(stream::repeat(()).then(async |()| {
            sleep(DISCOVER_EVERY).await;
            self.discover()
                .await
                .inspect_err(|error| tracing::warn!("cannot look for new pools: {error:#}"))
        }));
        loop {
            tokio::select! {
                Some(refusal) = offers.next() => return refusal,
                never = &mut listing => match never {},
                Some(found) = discoveries.next() => for pool in found.unwrap_or_default() {
                    offers.push(async move { self.offer(self.register(pool).await?).await }.boxed_local());
                },
            }
        }
    }

    /// Gives the names of the pools that are new.
    async fn discover(&self) -> anyhow::Result<Vec<String>> {
        let found = self.cluster.pools().await?;
        let mut pools = self.pools.borrow_mut();
        pools.values_mut().for_each(|(_, present)| *present = false);
        let is_new = |pool: Pool<_>| {
            Some(pool.name.clone())
                .filter(|name| pools.insert(name.clone(), (pool, true)).is_none())
        };
        Ok(found.into_iter().filter_map(is_new).collect())
    }

    async fn keep_listing(&self) -> std::convert::Infallible {
        let mut failures = 0;
        loop {
            self.remove_orphans().await;
            self.cluster.until_next_listing(failures).await;
            // Only this launcher submits its jobs, so with none in hand there is nothing to learn.
            if !self.has_left_a_job.take() && failures == 0 && self.held.borrow().is_empty() {
                // The pools' offers are looked at again all the same.
                self.listing.send_modify(|_| ());
                continue;
            }
            let asked_at = Instant::now();
            let jobs = self.cluster.jobs().await;
            let jobs = jobs.map_err(|error| format!("{error:#}"));
            failures = if jobs.is_ok() { 0 } else { failures + 1 };
            if let Ok(jobs) = &jobs {
                self.removed.borrow_mut().retain(|it| jobs.contains_key(it));
            }
            self.listing.send_replace(Listing { asked_at, jobs });
        }
    }

    /// Removes the listed jobs that no attempt in hand accounts for.
    async fn remove_orphans(&self) {
        let listed = Vec::from_iter(
            self.listing
                .borrow()
                .jobs
                .iter()
                .flat_map(HashMap::keys)
                .copied(),
        );
        for attempt in listed {
            if !self.held.borrow().contains_key(&attempt)
                && !self.removed.borrow().contains(&attempt)
            {
                self.remove(attempt).await;
            }
        }
    }

    pub(super) async fn remove(&self, attempt: AttemptId) {
        match self.cluster.remove(attempt).await {
            Ok(()) => drop(self.removed.borrow_mut().insert(attempt)),
            Err(error) => {
                self.has_left_a_job.set(true);
                tracing::warn!(attempt = attempt.0, "cannot remove a job: {error:#}");
            }
        }
    }

    pub(super) fn pool(&self, name: &str) -> Pool<C::Placement> {
        self.pools.borrow()[name].0.clone()
    }

    fn machine(&self, pool: &str) -> Machine {
        let (pools, listing) = (self.pools.borrow(), self.listing.borrow());
        let (pool, present) = &pools[pool];
        let away = listing
            .jobs
            .as_ref()
            .err()
            .map(|error| format!("its cluster does not answer: {error}"));
        pool.machine(
            &self.config.tags,
            away.or_else(|| (!present).then(|| "it has no nodes".to_owned())),
        )
    }

    fn presence(&self, pool: &str) -> Presence {
        // A launcher keeps no files, so it is known again by its token.
        let instance = hex::encode(Sha256::digest(format!(
            "launcher {}",
            self.config.token.expose_secret().trim()
        )));
        Presence::new(
            self.client.clone(),
            format!("{}/{pool}", self.config.name),
            instance,
        )
    }

    /// Waits for the server, and for an earlier launcher with another token to be counted as gone.
    async fn register(&self, pool: String) -> anyhow::Result<Registered> {
        let presence = self.presence(&pool);
        let live = presence
            .register(|| self.machine(&pool), IfTaken::Wait)
            .await?;
        for attempt in &live {
            let gpus = self
                .client
                .assignment(attempt)
                .await
                .map(|assignment| assignment.gpus)
                .unwrap_or_default();
            self.held
                .borrow_mut()
                .insert(attempt.id, (pool.clone(), gpus));
        }
        tracing::info!(pool, adopted = live.len(), "a pool is ready for jobs");
        Ok(Registered {
            pool,
            presence,
            live,
        })
    }

    /// Claims cells up to the pool's cap. Returns only if the server dismisses the launcher.
    async fn offer(
        &self,
        Registered {
            pool,
            presence,
            live,
        }: Registered,
    ) -> anyhow::Result<()> {
        let shepherd = |attempt| Shepherd {
            launcher: self,
            attempt,
            pulse: presence.pulse(),
        };
        let mut attempts = FuturesUnordered::from_iter(
            live.into_iter()
                .map(|it| shepherd(it).adopt().boxed_local()),
        );
        let (mut claims, mut listing) = (Claims::new(&presence), self.listing.subscribe());
        let mut heartbeats = pin!(presence.keep_up(|| self.machine(&pool), || ()));
        loop {
            let offer = self.room_in(&pool);
            tokio::select! {
                assignment = claims.next(offer) => {
                    self.held.borrow_mut().insert(assignment.attempt.id, (pool.clone(), assignment.gpus.clone()));
                    attempts.push(shepherd(assignment.attempt.clone()).start(&pool, assignment).boxed_local());
                }
                Some(()) = attempts.next() => {}
                // The pool may have grown or lost its nodes meanwhile.
                _ = listing.changed() => {}
                refusal = &mut heartbeats => return Err(refusal),
            }
        }
    }

    fn room_in(&self, pool: &str) -> Option<Offer> {
        let held = self.held.borrow();
        Offer::new(
            self.machine(pool),
            held.values()
                .filter(|(its, _)| its == pool)
                .map(|(_, gpus)| gpus),
        )
    }
}
