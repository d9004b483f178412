//! The fleet as a forecast sees it: seats, each of which runs one cell at a time.
//!
//! A runner has a seat for each of its slots, and a host's GPU belongs to one of them. That is near enough for a forecast,
//! which leaves out CPUs, memory and a cluster's own queue.

use std::collections::HashMap;

use itertools::Itertools;
use weft_model::schedule::Seats;
use weft_protocol::{Engine, Machine, RunnerId};

use super::{Capacity, Requirement};

/// The most seats of one runner that are counted.
const MAX_SEATS: u32 = 1000;

pub(crate) struct SeatMap<'a> {
    seats: Seats,
    /// Each runner that has a seat here, with the number of its first.
    runners: HashMap<RunnerId, (&'a Machine, usize)>,
}

fn seat_count(machine: &Machine) -> usize {
    machine.slots.clamp(1, MAX_SEATS) as usize
}

/// Which of a machine's seats such cells can use side by side.
fn usable_seats(machine: &Machine, requirement: &Requirement) -> Vec<usize> {
    let Some(wanted) = requirement
        .gpus
        .as_ref()
        .filter(|_| machine.engine == Engine::Host)
    else {
        return (0..seat_count(machine)).collect();
    };
    let gpus = machine
        .gpus
        .iter()
        .positions(|gpu| wanted.can_use(gpu))
        .collect_vec();
    let sets = gpus.chunks_exact(wanted.count.max(1) as usize);
    sets.map(|set| set[0] % seat_count(machine))
        .unique()
        .collect()
}

impl<'a> SeatMap<'a> {
    /// The seats of the runners in service that can take these classes, all free.
    pub(crate) fn new<'b>(
        capacity: &'a Capacity,
        classes: impl Iterator<Item = &'b Requirement>,
    ) -> Self {
        let (mut seats, mut runners) = (Seats::default(), HashMap::new());
        for requirement in classes {
            let mut usable = Vec::new();
            for member in capacity.able_members(requirement) {
                let (machine, first) = *runners.entry(member.id).or_insert_with(|| {
                    let first = seats.free_in.len();
                    seats
                        .free_in
                        .resize(first + seat_count(&member.machine), 0.0);
                    (&member.machine.0, first)
                });
                usable.extend(
                    usable_seats(machine, requirement)
                        .into_iter()
                        .map(|seat| first + seat),
                );
            }
            seats.of_class.push(usable);
        }
        Self { seats, runners }
    }

    pub(crate) fn runners(&self) -> Vec<RunnerId> {
        self.runners.keys().copied().collect()
    }

    /// Notes that an attempt keeps the seat of this GPU, or else any seat of its runner, for `secs` more.
    pub(crate) fn occupy(&mut self, runner: RunnerId, gpu: Option<&str>, secs: f64) {
        let Some(&(machine, first)) = self.runners.get(&runner) else {
            return;
        };
        let own = &mut self.seats.free_in[first..first + seat_count(machine)];
        let of_gpu = machine
            .gpus
            .iter()
            .position(|it| Some(it.id.as_str()) == gpu && machine.engine == Engine::Host);
        let seat = of_gpu.or_else(|| {
            own.iter()
                .position_min_by(|one, other| one.total_cmp(other))
        });
        let seat = &mut own[seat.unwrap_or(0) % seat_count(machine)];
        *seat = seat.max(secs);
    }

    /// Spreads `secs` of other runs' work over the seats of a class.
    pub(crate) fn delay_class(&mut self, class: usize, secs: f64) {
        let Seats { free_in, of_class } = &mut self.seats;
        for seat in &of_class[class] {
            free_in[*seat] += secs / of_class[class].len() as f64;
        }
    }
}

impl From<SeatMap<'_>> for Seats {
    fn from(map: SeatMap<'_>) -> Self {
        map.seats
    }
}
