//! Offers each pool to the server, and keeps the cluster's jobs in step with the server's attempts.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::time::Duration;

use anyhow::Context;
use futures::future::{LocalBoxFuture, join_all};
use futures::stream::FuturesUnordered;
use futures::{FutureExt, StreamExt};
use reqwest::StatusCode;
use secrecy::ExposeSecret;
use sha2::{Digest, Sha256};
use tokio::sync::watch;
use tokio::time::{Instant, sleep};
use weft_protocol::worker::{Assignment, Claim, Heartbeat, HeartbeatReply, Phase};
use weft_protocol::{AttemptId, Client, ClientError, Machine, RunnerId};

use super::pool::Pool;
use super::shepherd::Shepherd;
use super::{Cluster, LauncherConfig, Native};
use crate::Stop;
use crate::attempt::{Backoff, FAREWELL, pulse};

const LIST_EVERY: Duration = Duration::from_secs(1);
/// With no job in the cluster, there is little to learn.
const LIST_WHEN_IDLE: Duration = Duration::from_secs(10);
const DISCOVER_EVERY: Duration = Duration::from_secs(30);

/// The cluster's jobs, as of a moment.
pub(super) struct Listing {
    pub asked_at: Instant,
    pub jobs: Result<HashMap<AttemptId, Native>, String>,
}

/// A pool, and whether it still has nodes.
type Known<P> = (Pool<P>, bool);

pub(super) struct Launcher<'a, C: Cluster> {
    config: &'a LauncherConfig,
    pub client: Client,
    pub cluster: C,
    pub listing: watch::Sender<Listing>,
    pools: RefCell<HashMap<String, Known<C::Placement>>>,
    /// The attempts in hand, each with its pool and its share of the cap.
    pub held: RefCell<HashMap<AttemptId, (String, Vec<String>)>>,
}

pub(super) async fn run<C: Cluster>(config: &LauncherConfig, cluster: C, stop: &Stop) -> anyhow::Result<()> {
    let launcher = Launcher {
        client: Client::new(&config.url, config.token.clone())?,
        listing: watch::Sender::new(Listing { asked_at: Instant::now(), jobs: Ok(cluster.jobs().await?) }),
        pools: RefCell::default(),
        held: RefCell::default(),
        config,
        cluster,
    };
    let outcome = stop.draining.run_until_cancelled(launcher.serve()).await;
    let names = Vec::from_iter(launcher.pools.borrow().keys().cloned());
    let goodbyes = names.iter().map(|pool| launcher.beat(pool, Phase::Stopped));
    tokio::time::timeout(FAREWELL, join_all(goodbyes)).await.ok();
    outcome.unwrap_or(Ok(()))
}

impl<C: Cluster> Launcher<'_, C> {
    async fn serve(&self) -> anyhow::Result<()> {
        let mut duties: FuturesUnordered<LocalBoxFuture<'_, anyhow::Result<()>>> = FuturesUnordered::new();
        // Every pool adopts its attempts before any job is taken for an orphan.
        for pool in self.discover().await? {
            duties.push(self.offer(pool.clone(), self.register(&pool).await?).boxed_local());
        }
        duties.push(self.keep_listing().boxed_local());
        duties.push(self.keep_discovering().boxed_local());
        duties.next().await.unwrap_or(Ok(()))
    }

    /// Gives the names of the pools that are new.
    async fn discover(&self) -> anyhow::Result<Vec<String>> {
        let found = self.cluster.pools().await?;
        let mut pools = self.pools.borrow_mut();
        pools.values_mut().for_each(|(_, present)| *present = false);
        let is_new =
            |pool: Pool<_>| Some(pool.name.clone()).filter(|name| pools.insert(name.clone(), (pool, true)).is_none());
        Ok(found.into_iter().filter_map(is_new).collect())
    }

    async fn keep_discovering(&self) -> anyhow::Result<()> {
        let (found, mut arrivals) = futures::channel::mpsc::unbounded();
        let discovering = async {
            loop {
                sleep(DISCOVER_EVERY).await;
                match self.discover().await {
                    Ok(new) => new.into_iter().for_each(|pool| drop(found.unbounded_send(pool))),
                    Err(error) => tracing::warn!("cannot look for new pools: {error:#}"),
                }
            }
        };
        let mut later = FuturesUnordered::new();
        let offering = async {
            loop {
                tokio::select! {
                    Some(pool) = arrivals.next() => {
                        later.push(async move { self.offer(String::clone(&pool), self.register(&pool).await?).await });
                    }
                    Some(refusal) = later.next() => return refusal,
                }
            }
        };
        tokio::select! {
            outcome = discovering => outcome,
            outcome = offering => outcome,
        }
    }

    async fn keep_listing(&self) -> anyhow::Result<()> {
        let mut removed = HashSet::new();
        loop {
            let asked_at = Instant::now();
            let jobs = self.cluster.jobs().await.map_err(|error| format!("{error:#}"));
            let listed = Vec::from_iter(jobs.iter().flat_map(HashMap::keys).copied());
            self.listing.send_replace(Listing { asked_at, jobs });
            removed.retain(|attempt| listed.contains(attempt));
            for attempt in listed {
                if self.held.borrow().contains_key(&attempt) || removed.contains(&attempt) {
                    continue;
                }
                match self.cluster.remove(attempt).await {
                    Ok(()) => drop(removed.insert(attempt)),
                    Err(error) => tracing::warn!(attempt = attempt.0, "cannot remove a job: {error:#}"),
                }
            }
            sleep(LIST_EVERY).await;
            while self.held.borrow().is_empty()
                && asked_at.elapsed() < LIST_WHEN_IDLE
                && self.listing.borrow().jobs.as_ref().is_ok_and(HashMap::is_empty)
            {
                sleep(LIST_EVERY).await;
            }
        }
    }

    pub(super) fn pool(&self, name: &str) -> Pool<C::Placement> {
        self.pools.borrow()[name].0.clone()
    }

    fn machine(&self, pool: &str) -> Machine {
        let (pools, listing) = (self.pools.borrow(), self.listing.borrow());
        let (pool, present) = &pools[pool];
        let away = listing.jobs.as_ref().err().map(|error| format!("its cluster does not answer: {error}"));
        pool.machine(&self.config.tags, away.or_else(|| (!present).then(|| "it has no nodes".to_owned())))
    }

    async fn beat(&self, pool: &str, phase: Phase) -> Result<HeartbeatReply, ClientError> {
        // A launcher keeps no files, so it is known again by its token.
        let instance = hex::encode(Sha256::digest(format!("launcher {}", self.config.token.expose_secret().trim())));
        let name = format!("{}/{pool}", self.config.name);
        self.client.heartbeat(&Heartbeat { name, instance, machine: self.machine(pool), phase }).await
    }

    /// Waits for the server, and for an earlier launcher with another token to be counted as gone.
    async fn register(&self, pool: &str) -> anyhow::Result<HeartbeatReply> {
        let mut backoff = Backoff::new();
        let reply = loop {
            match self.beat(pool, Phase::Starting).await {
                Err(error) if error.is_transient() || error.status() == Some(StatusCode::CONFLICT) => {
                    tracing::warn!(pool, "waiting for {}: {:#}", self.client.server(), anyhow::Error::from(error));
                    backoff.wait(LIST_WHEN_IDLE).await;
                }
                reply => break reply.with_context(|| format!("the server refuses the pool {pool}"))?,
            }
        };
        for attempt in &reply.live {
            let gpus = self.client.assignment(attempt).await.map(|assignment| assignment.gpus).unwrap_or_default();
            self.held.borrow_mut().insert(attempt.id, (pool.to_owned(), gpus));
        }
        tracing::info!(pool, adopted = reply.live.len(), "a pool is ready for jobs");
        Ok(reply)
    }

    /// Claims cells up to the pool's cap. Returns only if the server dismisses the launcher.
    async fn offer(&self, pool: String, registered: HeartbeatReply) -> anyhow::Result<()> {
        let (pool, pulse) = (&pool, pulse(registered.lease_ms));
        let shepherd = |attempt| Shepherd { launcher: self, attempt, pulse };
        let adopted = registered.live.into_iter().map(|attempt| shepherd(attempt).adopt().boxed_local());
        let mut attempts = FuturesUnordered::from_iter(adopted);
        let claiming = async {
            let mut key = fastrand::u128(..).to_string();
            loop {
                // An attempt that ends changes the offer, so the claim is made again, under the same key.
                tokio::select! {
                    Some(()) = attempts.next() => {}
                    Some(assignment) = self.claim(pool, registered.runner, &key, pulse) => {
                        key = fastrand::u128(..).to_string();
                        self.held.borrow_mut().insert(assignment.attempt.id, (pool.clone(), assignment.gpus.clone()));
                        attempts.push(shepherd(assignment.attempt.clone()).start(pool, assignment).boxed_local());
                    }
                }
            }
        };
        let beating = async {
            loop {
                sleep(pulse).await;
                if let Ok(Err(error)) = tokio::time::timeout(pulse, self.beat(pool, Phase::Working)).await
                    && crate::runner::is_dismissal(&error)
                {
                    return Err(error).with_context(|| format!("the server refuses the pool {pool}"));
                }
            }
        };
        tokio::select! {
            outcome = claiming => outcome,
            outcome = beating => outcome,
        }
    }

    /// `None` at once if the pool is at its cap.
    async fn claim(&self, pool: &str, runner: RunnerId, key: &str, pulse: Duration) -> Option<Assignment> {
        let mut backoff = Backoff::new();
        loop {
            let machine = self.machine(pool);
            let held = Vec::from_iter(
                self.held.borrow().values().filter(|(its, _)| its == pool).map(|(_, gpus)| gpus.clone()),
            );
            if held.len() >= machine.slots as usize {
                return None;
            }
            let taken: HashSet<_> = held.into_iter().flatten().collect();
            let free_gpus = machine.gpus.iter().map(|gpu| gpu.id.clone()).filter(|id| !taken.contains(id)).collect();
            let asked = Instant::now();
            match self.client.claim(&Claim { runner, key: key.to_owned(), machine, free_gpus }).await {
                Ok(Some(assignment)) => return Some(assignment),
                _ if asked.elapsed() < pulse => backoff.wait(pulse).await,
                _ => backoff = Backoff::new(),
            }
        }
    }
}
