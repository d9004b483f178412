//! Seeded changes on a simulated fleet, judged by the functions that the server and the worker call.
//!
//! `cargo test -p weft-model simulation -- --include-ignored --nocapture` prints the figures.

use std::f64::consts::TAU;

use super::rounds::{Judgement, Rounds};
use super::suspicion::{HISTORY, Measured, suspects};
use super::{Benchmark, Measurement};
use crate::RunnerId;

const BENCHMARKS: usize = 200;
/// The standard deviation of a value, as a share of it.
const NOISE: f64 = 0.03;
/// The share of values that are between 1.2 and 2 times too high.
const OUTLIERS: f64 = 0.02;
/// How long each runner takes, against the fastest.
const RUNNERS: [f64; 5] = [1.0, 1.05, 1.1, 1.15, 1.2];
const SLOWDOWN: f64 = 1.1;

struct Fleet {
    random: fastrand::Rng,
    benchmarks: Vec<Benchmark>,
}

/// What Weft said of one change.
#[derive(Default)]
struct Said {
    slower: Vec<Benchmark>,
    alarms: usize,
    unclear: usize,
    rounds: usize,
}

impl Fleet {
    fn new(seed: u64, benchmarks: usize) -> Self {
        let names = (0..benchmarks).map(|number| number.to_string());
        Self {
            random: fastrand::Rng::with_seed(seed),
            benchmarks: names.map(Benchmark::time).collect(),
        }
    }

    fn noise(&mut self) -> f64 {
        let random = &mut self.random;
        // Box and Muller's way to a normal distribution.
        let normal = (-2.0 * (1.0 - random.f64()).ln()).sqrt() * (TAU * random.f64()).cos();
        let outlier = match random.f64() < OUTLIERS {
            true => 1.2 + 0.8 * random.f64(),
            false => 1.0,
        };
        (1.0 + NOISE * normal) * outlier
    }

    fn any_runner(&mut self) -> usize {
        self.random.usize(..RUNNERS.len())
    }

    /// One run of the job, in which the first `slowed` benchmarks have slowed down.
    fn measure(&mut self, runner: usize, slowed: usize) -> Vec<Measurement> {
        let places = 0..self.benchmarks.len();
        let measure = |place: usize| {
            let cost = if place < slowed { SLOWDOWN } else { 1.0 };
            Measurement {
                value: cost * RUNNERS[runner] * self.noise(),
                benchmark: self.benchmarks[place].clone(),
            }
        };
        places.map(measure).collect()
    }

    fn measure_anywhere(&mut self, slowed: usize) -> Measured {
        let runner = self.any_runner();
        Measured {
            runner: RunnerId(runner as i64),
            values: self.measure(runner, slowed),
        }
    }

    fn try_change(&mut self, slowed: usize) -> Said {
        let history = Vec::from_iter((0..HISTORY).map(|_| self.measure_anywhere(0)));
        if suspects(&self.measure_anywhere(slowed), &history).is_empty() {
            return Said::default();
        }
        let (runner, mut rounds) = (self.any_runner(), Rounds::default());
        while !rounds.are_enough(rounds.count()) {
            rounds.add(&self.measure(runner, 0), &self.measure(runner, slowed));
        }
        let judged = rounds.judge();
        let all = |wanted| judged.iter().filter(move |it| it.judgement == wanted);
        Said {
            slower: Vec::from_iter(all(Judgement::Slower).map(|it| it.benchmark.clone())),
            alarms: all(Judgement::Slower).chain(all(Judgement::Faster)).count(),
            unclear: all(Judgement::Unclear).count(),
            rounds: rounds.count(),
        }
    }

    /// Tries so many changes, and gives the share of which `counts` holds.
    fn share(&mut self, changes: usize, slowed: usize, counts: fn(&Said) -> bool) -> f64 {
        let said = Vec::from_iter((0..changes).map(|_| self.try_change(slowed)));
        let counted = said.iter().filter(|said| counts(said)).count();
        println!(
            "{slowed} of {} slowed: {counted} of {changes} changes; {} left one unclear; {:.1} rounds on average",
            self.benchmarks.len(),
            said.iter().filter(|said| said.unclear > 0).count(),
            said.iter().map(|said| said.rounds).sum::<usize>() as f64 / changes as f64
        );
        counted as f64 / changes as f64
    }
}

fn false_alarms(benchmarks: usize, changes: usize) -> f64 {
    Fleet::new(1, benchmarks).share(changes, 0, |said| said.alarms > 0)
}

/// The share of changes that slow some benchmarks down, in which the first of those is reported.
fn caught(benchmarks: usize, changes: usize, slowed: usize) -> f64 {
    let names_first = |said: &Said| said.slower.contains(&Benchmark::time("0"));
    Fleet::new(2, benchmarks).share(changes, slowed, names_first)
}

#[test]
fn harmless_changes_hardly_ever_raise_an_alarm() {
    assert!(false_alarms(BENCHMARKS, 100) <= 0.01);
}

#[test]
fn one_slower_benchmark_among_two_hundred_is_caught() {
    assert!(caught(BENCHMARKS, 60, 1) >= 0.95);
}

#[test]
fn a_job_with_one_benchmark_is_judged_as_well() {
    assert!(false_alarms(1, 1000) <= 0.01);
    assert!(caught(1, 1000, 1) >= 0.95);
}

#[test]
#[ignore = "it takes minutes, and gives the figures of the manual"]
fn the_rates_hold_over_many_changes() {
    assert!(false_alarms(BENCHMARKS, 2000) <= 0.01);
    assert!(caught(BENCHMARKS, 1000, 1) >= 0.95);
    assert!(caught(BENCHMARKS, 200, BENCHMARKS) >= 0.95);
}
