//! Hands queued cells to the runners that wait for them.
//!
//! Each server keeps its own open claims, and the front of each class of the `ready` table, in memory. That copy is
//! only a hint: a cell is taken by deleting its row, which one server alone can do.

mod assignment;
mod claim;
mod heartbeats;
mod matching;
mod needs;
mod ready;
mod runners;
#[cfg(test)]
mod simulation;
mod start;
mod watch;

use itertools::Itertools;
use parking_lot::Mutex;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use tokio::sync::{Notify, oneshot};
use weft_model::CellRow;
use weft_protocol::RunnerId;
use weft_protocol::worker::Outcome;

pub(crate) use assignment::assignment;
pub(crate) use claim::claim;
use matching::{CPU_GRACE, Match, Offer, Queue, Round, Rules};
pub(crate) use runners::{disown, heartbeat};
pub(crate) use watch::{waiting_requirements, watch};

use crate::auth::AttemptToken;
use crate::fleet;
use crate::platform::Platform;
use crate::platform::batch::Batcher;
use crate::platform::error::Result;
use crate::platform::signals::Signal;
use crate::runs::{self, Pass, Start, attempts};

/// Finds what no signal announced, and cells that have aged.
const POLL: Duration = Duration::from_secs(1);

pub(crate) struct Dispatcher {
    platform: Platform,
    inbox: Mutex<Vec<Message>>,
    arrived: Notify,
    in_service: claim::InService,
    beats: Batcher<heartbeats::Beat, Option<heartbeats::Registered>>,
    look_ups: Batcher<claim::LookUp, Option<claim::Known>>,
    starts: Batcher<Start, Option<start::Started>>,
    passes: Batcher<Pass, bool>,
}

enum Message {
    Claim(Box<Waiting>),
    /// A claim is done with the cell that it was granted.
    GrantDropped {
        cell: CellRow,
        taken: bool,
    },
}

struct Waiting {
    offer: Offer,
    reply: oneshot::Sender<Grant>,
}

/// The right to try to take a cell. Until it is dropped, this server grants the cell to nobody else.
struct Grant {
    dispatcher: Arc<Dispatcher>,
    matched: Match,
    taken: bool,
}

impl Drop for Grant {
    fn drop(&mut self) {
        self.dispatcher.send(Message::GrantDropped {
            cell: self.matched.cell,
            taken: self.taken,
        });
    }
}

impl Dispatcher {
    pub(crate) fn new(platform: Platform) -> Self {
        Self {
            platform,
            inbox: Mutex::default(),
            arrived: Notify::new(),
            in_service: Mutex::default(),
            beats: Batcher::default(),
            look_ups: Batcher::default(),
            starts: Batcher::default(),
            passes: Batcher::default(),
        }
    }

    /// Ends an attempt as its runner says. A plain pass goes with a batch of others, if it can.
    pub(crate) async fn finish(&self, token: AttemptToken, outcome: &Outcome) -> Result<()> {
        fleet::check_gpus(outcome.gpus.as_deref().unwrap_or_default())?;
        fleet::check_gpus(&outcome.sickened)?;
        if let Some(pass) = Pass::new(token, outcome) {
            let platform = self.platform.clone();
            let record = move |passes: Vec<Pass>| {
                let platform = platform.clone();
                async move { runs::record_passes(&platform, &passes).await }
            };
            if self.passes.ask(pass, record).await? {
                return Ok(());
            }
        }
        let attempt = token.attempt(&self.platform).await?;
        Box::pin(attempts::finish(&self.platform, attempt, outcome)).await
    }

    fn send(&self, message: Message) {
        self.inbox.lock().push(message);
        self.arrived.notify_one();
    }

    /// Tells the dispatcher that a runner has room, and gives the channel on which a cell is
    /// granted. The reply is dropped if the offer goes out of date.
    fn offer(&self, offer: Offer) -> oneshot::Receiver<Grant> {
        let (reply, grant) = oneshot::channel();
        self.send(Message::Claim(Box::new(Waiting { offer, reply })));
        grant
    }
}

#[derive(Default)]
struct DispatchState {
    seen: HashMap<RunnerId, Waiting>,
    new: HashMap<RunnerId, Waiting>,
    granted: HashSet<CellRow>,
    queues: Vec<Queue>,
    /// Whether `queues` holds all that was queued.
    current: bool,
    /// Whether the last round left nothing in `queues` for the offers in `seen`.
    settled: bool,
    cpu_runners: bool,
}

/// Matches open claims with queued cells, for as long as the server runs.
pub(crate) async fn work(dispatcher: Arc<Dispatcher>) {
    let platform = &dispatcher.platform;
    let mut state = DispatchState::default();
    let mut signals = platform.signals.subscribe();
    let mut poll = platform.clock.instant();
    loop {
        let messages = std::mem::take(&mut *dispatcher.inbox.lock());
        messages
            .into_iter()
            .for_each(|message| state.receive(message));
        // One read of the queue answers all the signals that have come.
        while let Some(signal) = signals.next().now_or_never() {
            state.hear(signal);
        }
        if poll <= platform.clock.instant() {
            state.current = false;
            poll = platform.clock.instant() + POLL;
        }
        match state.dispatch(&dispatcher).await {
            Ok(true) => poll = poll.min(platform.clock.instant() + CPU_GRACE / 4),
            Ok(false) => {}
            Err(error) => tracing::debug!("cannot read the queue: {error}"),
        }
        loop {
            tokio::select! {
                () = dispatcher.arrived.notified() => break,
                () = platform.clock.sleep_until(poll) => break,
                signal = signals.next() => if state.hear(signal) { break },
            }
        }
    }
}

impl DispatchState {
    fn receive(&mut self, message: Message) {
        match message {
            Message::Claim(waiting) => {
                self.cpu_runners |= waiting.offer.machine.gpus.is_empty();
                self.seen.remove(&waiting.offer.runner);
                self.new.insert(waiting.offer.runner, *waiting);
            }
            Message::GrantDropped { cell, taken } => {
                self.granted.remove(&cell);
                self.current &= taken;
            }
        }
    }

    /// Takes in a wake-up from this server or another, and returns whether it concerns dispatch.
    fn hear(&mut self, signal: Option<Signal>) -> bool {
        match signal {
            Some(Signal::Ready) | None => self.current = false,
            Some(Signal::Runner(runner)) => {
                self.seen.remove(&runner);
                self.new.remove(&runner);
            }
            Some(_) => return false,
        }
        true
    }

    /// Grants what it can. Returns whether a cell is being held back for a moment.
    async fn dispatch(&mut self, dispatcher: &Arc<Dispatcher>) -> sqlx::Result<bool> {
        let platform = &dispatcher.platform;
        // It reads even with no claim open: the worker whose job has just queued a cell is about to ask.
        while !(self.new.is_empty() && self.current) {
            if !self.current {
                self.reload(platform).await?;
            }
            let round = self.play_round(&Rules {
                now: platform.clock.now(),
                avoid_for: platform.settings.lease,
                cpu_runners: self.cpu_runners,
            });
            self.settled = round.is_settled();
            self.seen.extend(self.new.drain());
            for matched in round.matches {
                if let Some(waiting) = self.seen.remove(&matched.runner) {
                    self.granted.insert(matched.cell);
                    // If the claim has gone, the grant is dropped here, which puts the cell back.
                    let grant = Grant {
                        dispatcher: Arc::clone(dispatcher),
                        matched,
                        taken: false,
                    };
                    waiting.reply.send(grant).ok();
                }
            }
            self.current = !round.exhausted;
            if round.holding && self.current {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn play_round(&mut self, rules: &Rules) -> Round {
        self.new.retain(|_, waiting| !waiting.reply.is_closed());
        let new = self.new.values().map(|it| &it.offer);
        if self.settled || self.queues.iter().all(|queue| queue.unservable) {
            return matching::assign_to_new(&new.collect_vec(), &mut self.queues, rules);
        }
        self.seen.retain(|_, waiting| !waiting.reply.is_closed());
        let seen = self.seen.values().map(|it| &it.offer);
        let offers = seen.chain(new).collect_vec();
        matching::assign(&offers, self.new.len(), &mut self.queues, rules)
    }

    async fn reload(&mut self, platform: &Platform) -> sqlx::Result<()> {
        self.settled = false;
        let unservable: HashSet<_> = self
            .queues
            .iter()
            .filter(|queue| queue.unservable)
            .map(|queue| queue.class)
            .collect();
        self.queues = ready::fronts(
            &platform.dispatch_db,
            &self.granted.iter().copied().collect_vec(),
            platform.clock.now(),
        )
        .await?;
        self.queues
            .iter_mut()
            .for_each(|queue| queue.unservable = unservable.contains(&queue.class));
        Ok(())
    }
}
