//! Decides which waiting runner gets which cell.

use std::collections::VecDeque;
use std::time::Duration;

use itertools::Itertools;
use weft_model::CellRow;
use weft_pipelines::Resources;
use weft_protocol::{Gpu, Machine, RunId, RunnerId, Timestamp};

use crate::fleet::{Class, Requirement};

/// After this long, a cell that needs several GPUs, or CPUs or memory, keeps others off a runner until enough are free.
pub(super) const RESERVE_AFTER: Duration = Duration::from_secs(10);
/// Long enough for a machine without GPUs to come back for more, having just finished or taken a cell.
pub(super) const CPU_GRACE: Duration = Duration::from_millis(250);

/// A runner's open claim.
#[derive(Clone, Debug)]
pub(super) struct Offer {
    pub runner: RunnerId,
    pub machine: Machine,
    pub forks: bool,
    pub free_gpus: Vec<String>,
    /// What its jobs have asked for.
    pub taken: Resources,
}

/// The front of one class.
#[derive(Clone, Debug)]
pub(super) struct Queue {
    pub class: Class,
    pub requirement: Requirement,
    pub cells: VecDeque<Queued>,
    /// More cells may stand behind these.
    pub more: bool,
    /// None of the offers that earlier rounds saw could ever take it, so only new ones need be tried.
    pub unservable: bool,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Queued {
    pub cell: CellRow,
    pub run: RunId,
    /// The expected seconds of the longest chain of its run that starts with it.
    pub chain: f64,
    pub rank: Timestamp,
    pub since: Timestamp,
    /// The runner on which it has just errored.
    pub avoid: Option<RunnerId>,
}

pub(super) struct Rules {
    pub now: Timestamp,
    /// How long a cell keeps away from the runner that it avoids.
    pub avoid_for: Duration,
    /// Some runners have no GPUs.
    pub cpu_runners: bool,
}

#[derive(Debug)]
pub(super) struct Match {
    pub runner: RunnerId,
    pub cell: CellRow,
    pub gpus: Vec<Gpu>,
    pub class: Class,
    pub rank: Timestamp,
    pub requirement: Requirement,
}

#[derive(Debug, Default)]
pub(super) struct Round {
    pub matches: Vec<Match>,
    /// It stopped at the end of a queue that has more: read the queues again, and go on.
    pub exhausted: bool,
    /// A cell is waiting out [`CPU_GRACE`].
    pub holding: bool,
    /// A cell is waiting for room on an offer, which it may keep others from.
    awaits_room: bool,
}

impl Round {
    /// Whether the offers that are left can take none of the cells that are left, and play no part in placing them.
    pub(super) fn is_settled(&self) -> bool {
        !(self.exhausted || self.holding || self.awaits_room)
    }
}

/// As [`assign`], where only the `new` offers matter: after a [settled](Round::is_settled) round on the same queues, or if
/// all are unservable. Each claim of a large fleet would otherwise go through all the others.
pub(super) fn assign_to_new(new: &[&Offer], queues: &mut [Queue], rules: &Rules) -> Round {
    let were_unservable = queues.iter().map(|queue| queue.unservable).collect_vec();
    let round = assign(new, new.len(), queues, rules);
    // An offer that was left out may serve a class that these cannot.
    for (queue, was_unservable) in queues.iter_mut().zip(were_unservable) {
        queue.unservable &= was_unservable;
    }
    round
}

/// Gives each offer one cell at most, in order of rank, and takes those cells off their queues. The last `new` offers
/// are those that no round has seen.
///
/// Ranks order a run's cells only within a class. So before a cell takes a runner, any cell of its run that could have that
/// runner too, and has a longer chain, gets its turn.
pub(super) fn assign(offers: &[&Offer], new: usize, queues: &mut [Queue], rules: &Rules) -> Round {
    let capable: Vec<Vec<usize>> = queues
        .iter_mut()
        .map(|queue| capable(offers, new, queue))
        .collect();
    let mut cells = Vec::new();
    for (index, queue) in queues
        .iter()
        .enumerate()
        .filter(|(_, queue)| !queue.unservable)
    {
        cells.extend(queue.cells.iter().map(|cell| (index, *cell)));
    }
    cells.sort_by_key(|(_, cell)| (cell.rank, cell.cell));

    let mut round = Round::default();
    let mut taken = vec![false; offers.len()];
    let of_run = (0..cells.len()).into_group_map_by(|place| cells[*place].1.run);
    let mut has_had_turn = vec![false; cells.len()];
    // The next to have its turn is last.
    let mut turns = (0..cells.len()).rev().collect_vec();
    while let Some(place) = turns.pop() {
        if has_had_turn[place] {
            continue;
        }
        let (index, cell) = cells[place];
        let queue = &mut queues[index];
        let waited = (rules.now - cell.since).to_std().unwrap_or_default();
        let welcome = |offer: &Offer| cell.avoid != Some(offer.runner) || waited >= rules.avoid_for;
        let open = capable[index]
            .iter()
            .filter(|at| !taken[**at] && welcome(offers[**at]));
        let placement = choose(&queue.requirement, open.map(|at| (*at, offers[*at])));
        if let Placement::Fit(at, _) = &placement {
            let goes_first = |other: &&usize| {
                let (class, rival) = &cells[**other];
                rival.chain > cell.chain
                    && !has_had_turn[**other]
                    && capable[*class].binary_search(at).is_ok()
            };
            if let Some(other) = of_run[&cell.run].iter().find(goes_first) {
                turns.extend([place, *other]);
                continue;
            }
        }
        has_had_turn[place] = true;
        match placement {
            Placement::Nobody => {}
            Placement::Nearest(at) => {
                taken[at] = waited >= RESERVE_AFTER;
                round.awaits_room = true;
            }
            Placement::Fit(at, gpus)
                if gpus.is_empty() && spares_gpu_machine(offers[at], waited, rules) =>
            {
                round.holding = true;
            }
            Placement::Fit(at, gpus) => {
                taken[at] = true;
                let class = queue.class;
                let rank = cell.rank;
                let requirement = queue.requirement.clone();
                round.matches.push(Match {
                    runner: offers[at].runner,
                    cell: cell.cell,
                    gpus,
                    class,
                    rank,
                    requirement,
                });
                let was_last = queue
                    .cells
                    .back()
                    .is_some_and(|last| last.cell == cell.cell);
                queue.cells.retain(|other| other.cell != cell.cell);
                if was_last && queue.more {
                    round.exhausted = true;
                    break;
                }
            }
        }
    }
    round
}

fn capable(offers: &[&Offer], new: usize, queue: &mut Queue) -> Vec<usize> {
    let first = if queue.unservable {
        offers.len().saturating_sub(new)
    } else {
        0
    };
    let can = |offer: &Offer| {
        offer.machine.paused.is_none() && queue.requirement.is_met_by(&offer.machine, offer.forks)
    };
    let capable: Vec<_> = (first..offers.len())
        .filter(|at| can(offers[*at]))
        .collect();
    queue.unservable = capable.is_empty();
    capable
}

fn spares_gpu_machine(offer: &Offer, waited: Duration, rules: &Rules) -> bool {
    rules.cpu_runners && !offer.machine.gpus.is_empty() && waited < CPU_GRACE
}

enum Placement {
    Fit(usize, Vec<Gpu>),
    /// No offer has enough free, and this one is the nearest to that.
    Nearest(usize),
    Nobody,
}

fn choose<'a>(
    requirement: &Requirement,
    offers: impl Iterator<Item = (usize, &'a Offer)>,
) -> Placement {
    let lacks_room = |offer: &Offer| !requirement.has_room_on(&offer.machine, offer.taken);
    let Some(wanted) = &requirement.gpus else {
        let smallest = offers
            .min_by_key(|(_, offer)| (lacks_room(offer), offer.machine.gpus.len(), offer.runner));
        return match smallest {
            Some((at, offer)) if lacks_room(offer) => Placement::Nearest(at),
            Some((at, _)) => Placement::Fit(at, Vec::new()),
            None => Placement::Nobody,
        };
    };
    let count = wanted.count as usize;
    let free = |offer: &'a Offer| {
        offer
            .machine
            .gpus
            .iter()
            .filter(|gpu| wanted.can_use(gpu) && offer.free_gpus.contains(&gpu.id))
    };
    // The tightest fit, which leaves whole machines for the cells that need them.
    let distance = |offer: &'a Offer| {
        let free = free(offer).count();
        (free < count || lacks_room(offer), free.abs_diff(count))
    };
    match offers
        .map(|(at, offer)| (distance(offer), offer.runner, at, offer))
        .min_by_key(|&(distance, runner, ..)| (distance, runner))
    {
        Some(((false, _), _, at, offer)) => {
            Placement::Fit(at, free(offer).take(count).cloned().collect())
        }
        Some((.., at, offer)) if count > 1 || lacks_room(offer) => Placement::Nearest(at),
        _ => Placement::Nobody,
    }
}
