//! Hands queued cells to the runners that wait for them.
//!
//! Each server keeps its own open claims, and the front of each class of the `ready` table, in memory. That copy is
//! only a hint: a cell is taken by deleting its row, which one server alone can do.

mod assignment;
mod claim;
mod matching;
mod rank;
mod ready;
mod requirement;
#[cfg(test)]
mod simulation;
mod start;
mod watch;

use std::collections::{HashMap, HashSet};
use std::sync::Mutex;
use std::time::Duration;

use futures::FutureExt;
use tokio::sync::{Notify, oneshot};
use weft_protocol::RunnerId;

pub(crate) use assignment::assignment;
pub(crate) use claim::claim;
use matching::{CPU_GRACE, Match, Offer, Queue, Rules};
pub(crate) use rank::{Priority, delays};
pub(crate) use requirement::{Class, Demand, Requirement};
pub(crate) use watch::watch;

use crate::app::App;
use crate::signals::Signal;

/// Finds what no signal announced, and cells that have aged.
const POLL: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(crate) struct Dispatcher {
    inbox: Mutex<Vec<Message>>,
    arrived: Notify,
    regulars: claim::Regulars,
    starts: start::Starts,
}

enum Message {
    Claim(Box<Waiting>),
    /// A claim is done with the cell that it was granted.
    Settled {
        cell: i64,
        taken: bool,
    },
}

struct Waiting {
    offer: Offer,
    reply: oneshot::Sender<Grant>,
}

/// The right to try to take a cell. Until it is dropped, this server grants the cell to nobody else.
struct Grant {
    app: App,
    matched: Match,
    taken: bool,
}

impl Drop for Grant {
    fn drop(&mut self) {
        self.app.dispatcher.send(Message::Settled { cell: self.matched.cell, taken: self.taken });
    }
}

impl Dispatcher {
    fn send(&self, message: Message) {
        crate::lock(&self.inbox).push(message);
        self.arrived.notify_one();
    }

    /// The reply is dropped if the offer goes out of date.
    fn offer(&self, offer: Offer) -> oneshot::Receiver<Grant> {
        let (reply, grant) = oneshot::channel();
        self.send(Message::Claim(Box::new(Waiting { offer, reply })));
        grant
    }
}

#[derive(Default)]
struct State {
    seen: HashMap<RunnerId, Waiting>,
    new: HashMap<RunnerId, Waiting>,
    granted: HashSet<i64>,
    queues: Vec<Queue>,
    /// Whether `queues` holds all that was queued.
    current: bool,
    cpu_runners: bool,
}

pub(crate) async fn work(app: App) {
    let (mut state, mut signals) = (State::default(), app.signals.subscribe());
    let mut poll = app.clock.now();
    loop {
        let messages = std::mem::take(&mut *crate::lock(&app.dispatcher.inbox));
        messages.into_iter().for_each(|message| state.receive(message));
        // One read of the queue answers all the signals that have come.
        while let Some(signal) = signals.next().now_or_never() {
            state.hear(signal);
        }
        if poll <= app.clock.now() {
            (state.current, poll) = (false, app.clock.now() + POLL);
        }
        match state.dispatch(&app).await {
            Ok(true) => poll = poll.min(app.clock.now() + CPU_GRACE / 4),
            Ok(false) => {}
            Err(error) => tracing::debug!("cannot read the queue: {error}"),
        }
        loop {
            tokio::select! {
                () = app.dispatcher.arrived.notified() => break,
                () = app.clock.sleep_until(poll) => break,
                signal = signals.next() => if state.hear(signal) { break },
            }
        }
    }
}

impl State {
    fn receive(&mut self, message: Message) {
        match message {
            Message::Claim(waiting) => {
                self.cpu_runners |= waiting.offer.machine.gpus.is_empty();
                self.seen.remove(&waiting.offer.runner);
                self.new.insert(waiting.offer.runner, *waiting);
            }
            Message::Settled { cell, taken } => {
                self.granted.remove(&cell);
                self.current &= taken;
            }
        }
    }

    /// Returns whether the signal was of interest.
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
    async fn dispatch(&mut self, app: &App) -> sqlx::Result<bool> {
        // It reads even with no claim open: the worker whose job has just queued a cell is about to ask.
        while !(self.new.is_empty() && self.current) {
            if !self.current {
                self.reload(app).await?;
            }
            self.seen.retain(|_, waiting| !waiting.reply.is_closed());
            self.new.retain(|_, waiting| !waiting.reply.is_closed());
            let offers: Vec<_> = self.seen.values().chain(self.new.values()).map(|waiting| &waiting.offer).collect();
            let rules = Rules { now: app.clock.now(), avoid_for: app.config.lease, cpu_runners: self.cpu_runners };
            let round = matching::assign(&offers, self.new.len(), &mut self.queues, &rules);
            self.seen.extend(self.new.drain());
            for matched in round.matches {
                if let Some(waiting) = self.seen.remove(&matched.runner) {
                    self.granted.insert(matched.cell);
                    // If the claim has gone, the grant is dropped here, which puts the cell back.
                    drop(waiting.reply.send(Grant { app: app.clone(), matched, taken: false }));
                }
            }
            self.current = !round.exhausted;
            if round.holding && self.current {
                return Ok(true);
            }
        }
        Ok(false)
    }

    async fn reload(&mut self, app: &App) -> sqlx::Result<()> {
        let barren: HashSet<_> = self.queues.iter().filter(|queue| queue.barren).map(|queue| queue.class).collect();
        self.queues = ready::fronts(&app.dispatch_db, &Vec::from_iter(self.granted.iter().copied())).await?;
        self.queues.iter_mut().for_each(|queue| queue.barren = barren.contains(&queue.class));
        Ok(())
    }
}
