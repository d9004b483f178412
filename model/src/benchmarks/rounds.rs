//! Judges a comparison. In each round, one runner runs the base once and the change once.
//!
//! The runner asks [`Rounds::are_enough`] when to stop, and the server asks [`Rounds::judge`] what they show.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::ranks::{Ratios, outliers_allowed};
use super::{Benchmark, MAX_BENCHMARKS, Measurement, median};
use crate::bisect::Observation;

/// The numbers of rounds after which the values are tested. Each test is one more chance of a false alarm, so there are few.
const TESTED_AFTER: [usize; 6] = [MIN_ROUNDS, 8, 12, 16, 24, MAX_ROUNDS];
/// Fewer rounds can show nothing.
pub const MIN_ROUNDS: usize = 4;
pub const MAX_ROUNDS: usize = 32;
/// The chance that a comparison of equal code reports any change. All of its benchmarks and tests share it.
const FALSE_ALARMS: f64 = 0.01;
/// A benchmark counts as unchanged only once a change by this share has been ruled out.
pub const RULED_OUT: f64 = 0.1;
/// The chance that the true ratio lies above the range by which a change is ruled out, and again that it lies below.
const MISSES: f64 = 0.025;
/// The chance that noise alone makes some benchmark look as if it had risen a little, which costs further rounds.
const FALSE_DOUBTS: f64 = 0.1;

/// The values of the benchmarks that both the base and the change have.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(transparent)]
pub struct Rounds(Vec<Samples>);

/// One benchmark's values on each side, by round.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Samples {
    #[serde(flatten)]
    benchmark: Benchmark,
    base: Vec<f64>,
    change: Vec<f64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Judgement {
    /// For a score, worse.
    Slower,
    Faster,
    Unchanged,
    Unclear,
}

/// What a comparison shows of one benchmark.
#[derive(Clone, Debug, PartialEq)]
pub struct Judged<'a> {
    pub benchmark: &'a Benchmark,
    pub judgement: Judgement,
    /// The median on the base.
    pub before: f64,
    /// The median on the change.
    pub after: f64,
    pub ratio: f64,
    /// The intervals of all the benchmarks hold their true ratios together, with a chance of 99%. `None` after too few rounds.
    pub interval: Option<[f64; 2]>,
    /// This one range holds the true ratio with a chance of 95%.
    likely: Option<[f64; 2]>,
}

/// How many ratios each range leaves out at either end, after some number of rounds.
#[derive(Clone, Copy)]
struct Outliers {
    of_interval: Option<usize>,
    of_likely: Option<usize>,
    of_plausible: usize,
}

impl Rounds {
    /// Adds a round. A benchmark that one side lacks is left out of it.
    pub fn add(&mut self, base: &[Measurement], change: &[Measurement]) {
        let on_base: HashMap<_, _> = base.iter().map(|it| (&it.benchmark, it.value)).collect();
        let mut both: HashMap<_, _> = change
            .iter()
            .filter_map(|it| Some((&it.benchmark, (*on_base.get(&it.benchmark)?, it.value))))
            .collect();
        for samples in &mut self.0 {
            if let Some((base, change)) = both.remove(&samples.benchmark) {
                samples.base.push(base);
                samples.change.push(change);
            }
        }
        let new = change.iter().filter_map(|it| {
            let (base, change) = both.remove(&it.benchmark)?;
            Some(Samples {
                benchmark: it.benchmark.clone(),
                base: vec![base],
                change: vec![change],
            })
        });
        self.0.extend(new);
        self.0.truncate(MAX_BENCHMARKS);
    }

    /// The most rounds that any benchmark had.
    pub fn count(&self) -> usize {
        let rounds = self.0.iter().map(|samples| samples.base.len());
        rounds.max().unwrap_or(0)
    }

    /// Whether [`Self::add`] could have made this, within the limits.
    pub fn is_valid(&self) -> bool {
        let is_valid = |samples: &Samples| {
            samples.benchmark.is_valid()
                && samples.base.len() == samples.change.len()
                && (1..=MAX_ROUNDS).contains(&samples.base.len())
        };
        self.0.len() <= MAX_BENCHMARKS && self.0.iter().all(is_valid)
    }

    /// Whether, after `done` rounds, another would be of no use.
    pub fn are_enough(&self, done: usize) -> bool {
        let is_clear = |judged: &Judged| judged.judgement != Judgement::Unclear;
        done >= MAX_ROUNDS
            || (done > 0 && self.0.is_empty())
            || (TESTED_AFTER.contains(&done) && self.judge().iter().all(is_clear))
    }

    pub fn judge(&self) -> Vec<Judged<'_>> {
        // Bonferroni's correction: for each benchmark, each test, and each of the two directions.
        let risk = FALSE_ALARMS / (self.0.len() * TESTED_AFTER.len() * 2) as f64;
        let mut known = HashMap::new();
        let mut outliers_after = |rounds| {
            *known.entry(rounds).or_insert_with(|| Outliers {
                of_interval: outliers_allowed(rounds, risk),
                of_likely: outliers_allowed(rounds, MISSES),
                of_plausible: outliers_allowed(
                    rounds,
                    MISSES.min(FALSE_DOUBTS / self.0.len() as f64),
                )
                .unwrap_or(0),
            })
        };
        let judged = self.0.iter().map(|it| it.judge(&mut outliers_after));
        judged.collect()
    }
}

impl Samples {
    /// The latest test that was clear. Rounds that a budget has cut short take the place of the next test.
    fn judge(&self, outliers_after: &mut impl FnMut(usize) -> Outliers) -> Judged<'_> {
        let all = self.base.len().min(self.change.len());
        let last = self.test(all, outliers_after(all));
        if last.judgement != Judgement::Unclear {
            return last;
        }
        let earlier = TESTED_AFTER.into_iter().rev().filter(|it| *it < all);
        let mut earlier = earlier.map(|rounds| self.test(rounds, outliers_after(rounds)));
        earlier
            .find(|judged| judged.judgement != Judgement::Unclear)
            .unwrap_or(last)
    }

    fn test(&self, rounds: usize, outliers: Outliers) -> Judged<'_> {
        let (base, change) = (&self.base[..rounds], &self.change[..rounds]);
        let ratios = Ratios::of(base, change);
        let mut judged = Judged {
            benchmark: &self.benchmark,
            judgement: Judgement::Unclear,
            before: median(base.iter().copied()).unwrap_or_default(),
            after: median(change.iter().copied()).unwrap_or_default(),
            ratio: ratios.estimate(),
            interval: outliers.of_interval.and_then(|it| ratios.without(it)),
            likely: outliers.of_likely.and_then(|it| ratios.without(it)),
        };
        judged.judgement = judged.decide(ratios.without(outliers.of_plausible));
        judged
    }
}

impl Judged<'_> {
    /// `plausible` is the range of ratios that would be no surprise, among so many benchmarks.
    fn decide(&self, plausible: Option<[f64; 2]>) -> Judgement {
        let allows_no_change = |[low, high]: [f64; 2]| low <= 1.0 && 1.0 <= high;
        let is_notable = self.benchmark.is_notable(self.ratio);
        let is_harmless = |range: [f64; 2]| {
            let is_narrow = range.iter().all(|end| (end - 1.0).abs() < RULED_OUT);
            is_narrow && (plausible.is_some_and(allows_no_change) || !is_notable)
        };
        let has_moved = self.interval.is_some_and(|it| !allows_no_change(it));
        match has_moved {
            true if !is_notable => Judgement::Unchanged,
            true if self.benchmark.is_worse(self.ratio) => Judgement::Slower,
            true => Judgement::Faster,
            false if self.likely.is_some_and(is_harmless) => Judgement::Unchanged,
            false => Judgement::Unclear,
        }
    }

    /// For a bisection, in which the base is one of the suspects and the change has made a step by the ratio `step`: whether
    /// the suspect has that step too. It has if less than half of the step is left between the two.
    pub fn shows_step_in_base(&self, step: f64) -> Observation {
        let half = 1.0 + (step - 1.0) / 2.0;
        let is_left = |ratio: f64| match step > 1.0 {
            true => ratio >= half,
            false => ratio <= half,
        };
        match self.likely.map(|range| range.map(is_left)) {
            Some([true, true]) => Observation::Absent,
            Some([false, false]) => Observation::Present,
            _ => Observation::Hidden,
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::benchmarks::Direction;

    fn score() -> Benchmark {
        Benchmark {
            name: "accuracy".into(),
            unit: String::new(),
            direction: Direction::Higher,
        }
    }

    /// Runs rounds until they are enough. `values` gives those of the base and of the change in a round.
    fn compare(benchmark: &Benchmark, mut values: impl FnMut(usize) -> [f64; 2]) -> Rounds {
        let mut rounds = Rounds::default();
        while !rounds.are_enough(rounds.count()) {
            let [base, change] = values(rounds.count()).map(|value| Measurement {
                benchmark: benchmark.clone(),
                value,
            });
            rounds.add(&[base], &[change]);
        }
        rounds
    }

    fn end_of(rounds: &Rounds) -> (Judgement, usize) {
        (rounds.judge()[0].judgement, rounds.count())
    }

    fn steady(benchmark: &Benchmark, base: f64, change: f64) -> (Judgement, usize) {
        end_of(&compare(benchmark, |_| [base, change]))
    }

    #[test]
    fn steady_values_are_cleared_in_four_rounds_and_confirmed_in_eight() {
        let time = Benchmark::time("gemm");
        assert_eq!(steady(&time, 1.0, 1.0), (Judgement::Unchanged, 4));
        assert_eq!(steady(&time, 1.0, 1.02), (Judgement::Unchanged, 4));
        assert_eq!(steady(&time, 1.0, 1.04), (Judgement::Slower, 8));
        assert_eq!(steady(&time, 1.0, 0.5), (Judgement::Faster, 8));
    }

    #[test]
    fn a_score_counts_by_its_direction_even_if_it_is_small_zero_or_negative() {
        for (base, change) in [(0.95, 0.94), (-1.0, -2.0), (0.0, -1.0), (1.0, 0.0)] {
            assert_eq!(steady(&score(), base, change).0, Judgement::Slower);
            assert_eq!(steady(&score(), change, base).0, Judgement::Faster);
        }
        assert_eq!(steady(&score(), 0.0, 0.0).0, Judgement::Unchanged);
    }

    #[test]
    fn a_benchmark_that_is_too_noisy_stays_unclear() {
        let rounds = compare(&Benchmark::time("gemm"), |round| {
            [round % 8, (round + 3) % 8].map(|doublings| 2f64.powi(doublings as i32))
        });
        assert_eq!(end_of(&rounds), (Judgement::Unclear, MAX_ROUNDS));
    }

    #[test]
    fn a_benchmark_that_one_side_lacks_or_measures_otherwise_is_left_out() {
        let measured = |benchmark| Measurement {
            benchmark,
            value: 1.0,
        };
        let mut rounds = Rounds::default();
        rounds.add(
            &[Benchmark::time("accuracy"), Benchmark::time("old")].map(measured),
            &[score(), Benchmark::time("new")].map(measured),
        );
        assert_eq!(rounds.judge(), []);
        assert!(rounds.are_enough(1));
    }

    #[test]
    fn a_suspect_has_a_step_if_less_than_half_of_it_is_left() {
        let seen = |suspect, tip, step| {
            compare(&Benchmark::time("gemm"), |_| [suspect, tip]).judge()[0]
                .shows_step_in_base(step)
        };
        assert_eq!(seen(1.0, 1.2, 1.2), Observation::Absent);
        assert_eq!(seen(1.18, 1.2, 1.2), Observation::Present);
        assert_eq!(seen(1.0, 0.5, 0.5), Observation::Absent);
        assert_eq!(seen(0.5, 0.5, 0.5), Observation::Present);
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: proptest::test_runner::RngSeed::Fixed(1),
            ..ProptestConfig::with_cases(64)
        })]

        #[test]
        fn any_finite_values_give_a_ratio_within_its_interval(
            values in proptest::collection::vec(any::<[f64; 2]>(), MAX_ROUNDS)
        ) {
            let rounds = compare(&score(), |round| values[round]);
            prop_assert!(rounds.is_valid());
            let Judged { ratio, interval, .. } = rounds.judge()[0];
            prop_assert!(interval.is_none_or(|[low, high]| low <= ratio && ratio <= high));
        }
    }
}
