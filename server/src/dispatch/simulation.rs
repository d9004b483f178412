//! Seeded fleets and workloads, run through the real matching and ranking.

mod critical_path;

use std::collections::{BTreeMap, HashSet};
use std::time::Duration;

use itertools::Itertools;
use weft_model::CellRow;
use weft_pipelines::{Cpu, Vendor};
use weft_protocol::{Engine, Gpu, Machine, RunId, RunnerId, Timestamp};

use super::matching::{self, Offer, Queue, Queued, RESERVE_AFTER, Rules};
use crate::fleet::{Gpus, Requirement};
use crate::runs::{PRIORITY_GAP, Priority, delays};

const CHIPS: [&str; 2] = ["sm_80", "sm_90"];
const STEP: Duration = Duration::from_secs(120);
const FRONT: usize = 3;

fn machine(chips: &[&str], slots: u32) -> Machine {
    let gpu = |(index, chip): (usize, &&str)| Gpu {
        id: index.to_string(),
        vendor: Vendor::Nvidia,
        arch: (*chip).to_owned(),
        product: None,
        memory_mib: None,
        driver: None,
        quarantine: None,
    };
    Machine {
        engine: Engine::Host,
        os: "linux".into(),
        cpu: Cpu::X64,
        tags: Vec::new(),
        slots,
        gpus: chips.iter().enumerate().map(gpu).collect(),
        max_gpus_per_job: None,
        cpus: None,
        memory_mib: None,
        toolkits: Vec::new(),
        declared: true,
        containers: false,
        image_options: Vec::new(),
        sandbox: false,
        paused: None,
        protocol: 0,
        version: String::new(),
    }
}

fn needing(chip: &str, count: u32) -> Requirement {
    let gpus = (count > 0).then(|| Gpus {
        other_vendors: Vec::new(),
        memory_mib: 0,
        other_chips: Vec::new(),
        vendor: Vendor::Nvidia,
        chip: chip.into(),
        count,
        driver: None,
    });
    Requirement {
        os: "linux".into(),
        gpus,
        ..Requirement::default()
    }
}

struct RunningCell {
    cell: CellRow,
    runner: usize,
    gpus: Vec<String>,
    until: Timestamp,
}

#[derive(Default)]
struct World {
    now: Timestamp,
    machines: Vec<Machine>,
    ready: Vec<(Requirement, Queued)>,
    jobs: Vec<RunningCell>,
    cells: i64,
    started: Vec<i64>,
}

impl World {
    fn submit(&mut self, priority: Priority, cells: &[Requirement]) -> i64 {
        let classes: Vec<_> = cells.iter().map(|cell| (cell.class(), 1.0)).collect();
        let run = RunId(self.cells);
        for (requirement, delay) in cells.iter().zip(delays(priority, 1, &classes)) {
            self.cells += 1;
            let queued = Queued {
                cell: CellRow(self.cells),
                run,
                chain: 1.0,
                rank: self.now + delay,
                since: self.now,
                avoid: None,
            };
            self.ready.push((requirement.clone(), queued));
        }
        self.cells
    }

    fn offers(&self) -> Vec<Offer> {
        let offer = |(index, machine): (usize, &Machine)| {
            let jobs: Vec<_> = self.jobs.iter().filter(|job| job.runner == index).collect();
            let ids = machine.gpus.iter().map(|gpu| gpu.id.clone());
            let free_gpus = ids
                .filter(|id| !jobs.iter().any(|job| job.gpus.contains(id)))
                .collect();
            let runner = RunnerId(index as i64);
            (jobs.len() < machine.slots as usize).then(|| Offer {
                runner,
                machine: machine.clone(),
                forks: false,
                free_gpus,
                taken: Default::default(),
            })
        };
        self.machines.iter().enumerate().filter_map(offer).collect()
    }

    fn fronts(&mut self) -> Vec<Queue> {
        self.ready.sort_by_key(|(_, cell)| (cell.rank, cell.cell));
        let mut queues = BTreeMap::new();
        for (requirement, cell) in &self.ready {
            let key = requirement.class().0;
            let queue = queues.entry(key).or_insert_with(|| Queue {
                class: requirement.class(),
                requirement: requirement.clone(),
                cells: [].into(),
                more: false,
                unservable: false,
            });
            if !queue.more {
                queue.cells.push_back(*cell);
                queue.more = queue.cells.len() == FRONT;
            }
        }
        queues.into_values().collect()
    }

    /// Lets time pass, then has runners claim until none gets anything.
    fn step(&mut self, mut length: impl FnMut() -> u32) {
        self.now += STEP;
        self.jobs.retain(|job| job.until > self.now);
        self.claim(|_| STEP * length());
    }

    fn claim(&mut self, mut length: impl FnMut(CellRow) -> Duration) {
        loop {
            let offers = self.offers();
            let rules = Rules {
                now: self.now,
                avoid_for: STEP,
                cpu_runners: true,
            };
            let round = matching::assign(
                &Vec::from_iter(&offers),
                offers.len(),
                &mut self.fronts(),
                &rules,
            );
            if round.matches.is_empty() {
                return;
            }
            for matched in round.matches {
                let wanted = matched.requirement.gpus.as_ref();
                assert_eq!(
                    matched.gpus.len(),
                    wanted.map_or(0, |gpus| gpus.count as usize)
                );
                assert!(
                    matched
                        .gpus
                        .iter()
                        .all(|gpu| Some(&gpu.arch) == wanted.map(|gpus| &gpus.chip))
                );
                self.ready.retain(|(_, queued)| queued.cell != matched.cell);
                self.started.push(matched.cell.0);
                let runner = matched.runner.0 as usize;
                let gpus = matched.gpus.into_iter().map(|gpu| gpu.id).collect();
                self.jobs.push(RunningCell {
                    cell: matched.cell,
                    runner,
                    gpus,
                    until: self.now + length(matched.cell),
                });
            }
        }
    }

    fn assert_no_gpu_is_shared(&self) {
        let mut held = HashSet::new();
        for job in &self.jobs {
            assert!(
                job.gpus.iter().all(|gpu| held.insert((job.runner, gpu))),
                "cell {} shares a GPU",
                job.cell
            );
        }
    }

    /// A runner may idle beside a cell that fits it only while an earlier multi-GPU cell has reserved it.
    fn assert_nothing_idles(&self) {
        for offer in self.offers() {
            let capable = || {
                self.ready
                    .iter()
                    .filter(|(needs, _)| needs.is_met_by(&offer.machine, false))
            };
            let free = |wanted: &Gpus| {
                offer
                    .machine
                    .gpus
                    .iter()
                    .filter(|gpu| wanted.can_use(gpu) && offer.free_gpus.contains(&gpu.id))
                    .count()
            };
            let fits = |needs: &Requirement| {
                needs
                    .gpus
                    .as_ref()
                    .is_none_or(|wanted| free(wanted) >= wanted.count as usize)
            };
            if let Some((_, cell)) = capable().find(|(needs, _)| fits(needs)) {
                let reserves = |(needs, other): &(Requirement, Queued)| {
                    needs.gpus.as_ref().is_some_and(|gpus| gpus.count > 1)
                        && other.rank <= cell.rank
                        && other.since + RESERVE_AFTER <= self.now
                };
                assert!(
                    capable().any(reserves),
                    "runner {} idles beside cell {}",
                    offer.runner,
                    cell.cell
                );
            }
        }
    }
}

#[test]
fn no_gpu_is_given_out_twice_none_idles_beside_work_and_all_work_runs() {
    let priorities = [
        Priority::Pick,
        Priority::PullRequest,
        Priority::Push,
        Priority::Baseline,
    ];
    for seed in 0..25 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut world = World {
            machines: CHIPS.map(|chip| machine(&[chip; 4], 4)).into(),
            ..World::default()
        };
        for _ in 0..random.usize(0..4) {
            let chips: Vec<_> = (0..random.usize(0..5))
                .map(|_| CHIPS[random.usize(..2)])
                .collect();
            world.machines.push(machine(&chips, random.u32(1..6)));
        }
        for step in 0..2000 {
            if step < 40 && random.bool() {
                let size = random.usize(1..12);
                let cell = |_| {
                    needing(
                        CHIPS[random.usize(..2)],
                        [0, 1, 1, 1, 2, 4][random.usize(..6)],
                    )
                };
                let cells: Vec<_> = (0..size).map(cell).collect();
                world.submit(priorities[random.usize(..4)], &cells);
            }
            world.step(|| random.u32(1..5));
            world.assert_no_gpu_is_shared();
            world.assert_nothing_idles();
            if step >= 40 && world.ready.is_empty() {
                break;
            }
        }
        world.started.sort_unstable();
        assert_eq!(
            world.started,
            Vec::from_iter(1..=world.cells),
            "seed {seed}"
        );
    }
}

#[test]
fn an_endless_stream_of_urgent_small_cells_does_not_starve_a_large_humble_one() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut world = World {
        machines: vec![machine(&["sm_90"; 4], 4)],
        ..World::default()
    };
    let small = [needing("sm_90", 1)];
    world.submit(Priority::Pick, &small);
    let large = world.submit(Priority::Schedule, &[needing("sm_90", 4)]);
    let deadline = world.now + PRIORITY_GAP * (Priority::Schedule as u32 + 1);
    while !world.started.contains(&large) {
        assert!(
            world.now < deadline,
            "it has waited longer than its delay allows"
        );
        while world.ready.len() < 8 {
            world.submit(Priority::Pick, &small);
        }
        world.step(|| random.u32(1..5));
    }
    assert!(
        world.started.len() > 100,
        "the urgent cells go first until it has aged"
    );
}

#[test]
fn a_small_run_takes_turns_with_a_large_one_that_came_first() {
    let mut world = World {
        machines: vec![machine(&["sm_90"], 1)],
        ..World::default()
    };
    world.submit(Priority::PullRequest, &vec![needing("sm_90", 1); 100]);
    let last = world.submit(Priority::PullRequest, &vec![needing("sm_90", 1); 2]);
    (0..4).for_each(|_| world.step(|| 1));
    assert_eq!(world.started, [1, last - 1, 2, last]);
}

#[test]
fn a_cpu_cell_prefers_a_machine_without_gpus_and_a_gpu_cell_the_tightest_fit() {
    let machines = vec![
        machine(&["sm_90"; 4], 4),
        machine(&["sm_90"], 1),
        machine(&[], 1),
    ];
    let mut world = World {
        machines,
        ..World::default()
    };
    world.submit(Priority::Push, &[needing("", 0), needing("sm_90", 1)]);
    world.step(|| 1);
    assert_eq!(
        world.jobs.iter().map(|job| job.runner).collect_vec(),
        [2, 1]
    );
}

#[test]
fn after_a_settled_round_a_new_offer_alone_gets_what_it_would_among_all() {
    let mut shortcuts = 0;
    for seed in 0..200 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut world = World::default();
        for _ in 0..random.usize(1..5) {
            let count = [0, 1, 1, 1, 1, 2][random.usize(..6)];
            world.submit(Priority::Push, &[needing(CHIPS[random.usize(..2)], count)]);
        }
        let rules = Rules {
            now: world.now + RESERVE_AFTER * random.u32(0..2),
            avoid_for: STEP,
            cpu_runners: true,
        };
        let (mut queues, mut offers) = (world.fronts(), Vec::new());
        let mut is_settled = false;
        for runner in 0..12 {
            let machine = machine(&vec![CHIPS[random.usize(..2)]; random.usize(0..3)], 4);
            let ids = machine.gpus.iter().map(|gpu| gpu.id.clone());
            offers.push(Offer {
                runner: RunnerId(runner),
                free_gpus: ids.filter(|_| random.u8(..4) == 0).collect(),
                machine,
                forks: false,
                taken: Default::default(),
            });
            let (all, mut by_shortcut) = (Vec::from_iter(&offers), queues.clone());
            let round = matching::assign(&all, 1, &mut queues, &rules);
            if is_settled {
                shortcuts += 1;
                let short =
                    matching::assign_to_new(&all[all.len() - 1..], &mut by_shortcut, &rules);
                assert_eq!(format!("{short:?}"), format!("{round:?}"), "seed {seed}");
                for (short, whole) in by_shortcut.iter().zip(&queues) {
                    assert!(whole.unservable || !short.unservable, "seed {seed}");
                }
            }
            is_settled = round.is_settled();
            offers.retain(|offer| round.matches.iter().all(|it| it.runner != offer.runner));
        }
    }
    assert!(shortcuts > 1000, "only {shortcuts} rounds were settled");
}
